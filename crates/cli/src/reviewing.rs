//! What `learn` and `review` share: their options, and showing a run as it goes.

use std::sync::Mutex;
use std::time::Duration;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use wellworn_core::learn::review::{ReviewReport, Usage};
use wellworn_core::service::Workspace;
use wellworn_core::service::intake::Tally;
use wellworn_core::service::learning::{Consent, Dialogue, Estimate, Goal, LearnRequest, Learned, Learning};
use wellworn_core::service::reviews::Reviewers;
use wellworn_core::text::{self, count};
use wellworn_hosts::reviewer::{Choice, ChoiceError};

use crate::app::App;
use crate::commands::sessions;
use crate::failure::{Reported, WrongUsage};
use crate::output;

#[derive(clap::Args)]
#[group(id = "reviewing")]
pub struct Args {
    #[command(flatten)]
    history: sessions::Args,
    /// Who writes the skills: auto (each session's own agent), none (no model), an
    /// agent's name, PROVIDER/MODEL or command:CMD [default: the `reviewer` setting]
    #[arg(long)]
    reviewer: Option<String>,
    /// Show the calls, tokens and cost to expect, and stop
    #[arg(long)]
    dry_run: bool,
    /// Print what would be sent, and stop
    #[arg(long)]
    show_prompt: bool,
}

impl Args {
    pub fn stops_early(&self) -> bool {
        self.dry_run || self.show_prompt
    }

    /// `offer_drafts` is called before the user is asked about a model.
    pub fn run(
        &self,
        app: &App,
        here: &Workspace,
        goal: Goal,
        offer_drafts: impl FnOnce(&mut Learned) -> Result<()>,
    ) -> Result<Learned> {
        let choice = self.choice(app, here)?;
        let is_auto = matches!(choice, Choice::Auto(_));
        let consent = match goal {
            _ if self.stops_early() => Consent::DryRun { shows_prompts: self.show_prompt },
            Goal::History { .. } => {
                Consent::of(app.options.yes, app.is_interactive(), self.reviewer.is_some() || !is_auto)
            }
            // Typing `review` is asking for one.
            Goal::Oldest { .. } | Goal::IfDue => Consent::Given,
        };
        let reviewers = choice.is_available(&app.env).then(|| app.agents().chosen(choice));
        let (transcripts, selection) = self.history.list(app)?;
        let request = LearnRequest {
            transcripts: app.agents().sources(transcripts),
            selection,
            reviewers: reviewers.as_ref().map(|reviewers| reviewers as &dyn Reviewers),
            goal,
            consent,
        };
        let terminal = Terminal::new(self, app.options.json, matches!(goal, Goal::History { .. }))?;
        let mut learning = Learning::start(here, request, &terminal)?;
        learning.draft()?;
        if matches!(consent, Consent::Ask | Consent::Absent) && reviewers.is_some() && !app.options.json {
            offer_drafts(&mut learning.learned)?;
        }
        let learned = learning.review()?;
        let makes_no_call = learned
            .estimate
            .as_ref()
            .is_none_or(|estimate| estimate.calls == 0 && !estimate.obstacles.is_empty());
        if terminal.is_learn && is_auto && learned.read > 0 && makes_no_call {
            output::tell(
                "note",
                "no agent that held these sessions can review them here, so the skills are drafted without a model",
            );
        }
        Ok(learned)
    }

    fn choice(&self, app: &App, here: &Workspace) -> Result<Choice> {
        let settings = here.settings()?;
        match Choice::parse(self.reviewer.as_ref().unwrap_or(&settings.reviewer), &settings, &app.env) {
            Err(problem @ ChoiceError::Unknown(_)) if self.reviewer.is_some() => {
                Err(WrongUsage(problem.to_string()).into())
            }
            choice => Ok(choice?),
        }
    }
}

/// A failed review has been shown already, and fails the command.
pub fn check_reports(reports: &[ReviewReport]) -> Result<()> {
    if reports.iter().any(|report| report.outcome.is_failure()) { Err(Reported.into()) } else { Ok(()) }
}

struct Terminal<'a> {
    args: &'a Args,
    is_json: bool,
    is_learn: bool,
    bar: ProgressBar,
    spinner: Mutex<Option<ProgressBar>>,
}

impl<'a> Terminal<'a> {
    fn new(args: &'a Args, is_json: bool, is_learn: bool) -> Result<Terminal<'a>> {
        let bar = ProgressBar::no_length()
            .with_style(ProgressStyle::with_template("Reading {pos}/{len} transcripts {wide_bar}")?);
        Ok(Terminal { args, is_json, is_learn, bar, spinner: Mutex::default() })
    }

    fn say(&self, line: &str) {
        if !self.is_json {
            // A review that has been paid for is finished even if nobody reads on.
            let _ = output::line(line);
        }
    }

    fn replace_spinner(&self, new: Option<ProgressBar>) {
        if let Ok(mut spinner) = self.spinner.lock()
            && let Some(old) = std::mem::replace(&mut *spinner, new)
        {
            old.finish_and_clear();
        }
    }
}

impl Dialogue for Terminal<'_> {
    fn reading(&self, total: usize) {
        self.bar.set_length(total as u64);
        self.bar.inc(1);
    }

    fn has_read(&self, tally: &Tally) -> wellworn_core::Result<()> {
        self.bar.finish_and_clear();
        output::warn(&tally.warnings);
        if tally.switched_off > 0 {
            let left_out = count(tally.switched_off, "transcript");
            self.note(&format!("{left_out} left out: learning is switched off where they ran"));
        }
        self.args.history.check_found(tally.read + tally.unchanged + tally.switched_off)?;
        if self.is_learn && !self.args.show_prompt {
            self.say(&what_was_read(tally));
        }
        Ok(())
    }

    fn note(&self, note: &str) {
        output::tell("note", note);
    }

    fn show_plan(&self, estimate: &Estimate) {
        for why in &estimate.obstacles {
            self.note(&format!("some of the work cannot be reviewed now: {why}"));
        }
        for prompt in &estimate.prompts {
            self.say(prompt);
        }
        if estimate.calls == 0 {
            return;
        }
        let Usage { input, output, usd, .. } = estimate.usage;
        let cost = usd.map_or("an unknown price".to_owned(), |usd| format!("about ${usd:.2} at list prices"));
        let calls = count(estimate.calls, "call");
        let reviewers = text::list(&estimate.reviewers, "and");
        let line =
            format!("Expect {calls} to {reviewers}: about {input} tokens in and {output} out, for {cost}.");
        if self.is_json || self.args.show_prompt {
            output::tell("plan", &line);
        } else {
            self.say(&line);
        }
    }

    fn agrees(&self) -> bool {
        matches!(
            output::choose("Have the model read this history, and write better skills? [y/n]", "yn"),
            Ok(Some('y'))
        )
    }

    fn reviewing(&self, number: usize, total: usize) {
        let spinner = ProgressBar::new_spinner().with_message(format!("Review {number} of {total}"));
        spinner.enable_steady_tick(Duration::from_millis(100));
        self.replace_spinner(Some(spinner));
    }

    fn has_reviewed(&self, number: usize, total: usize, report: Option<&ReviewReport>) {
        self.replace_spinner(None);
        let Some(ReviewReport { outcome, detail, .. }) = report else {
            return self.note("another review is working on some of this evidence");
        };
        if outcome.is_failure() {
            output::tell("error", &format!("{outcome}: {detail}"));
        } else {
            self.say(&format!("Review {number} of {total}, {outcome}: {detail}"));
        }
    }
}

fn what_was_read(tally: &Tally) -> String {
    match (tally.read, tally.unchanged) {
        (0, 0) => sessions::NONE_FOUND.to_owned(),
        (read, 0) => format!("Read {}.", count(read, "transcript")),
        (0, unchanged) => format!("Nothing new in {}.", count(unchanged, "transcript")),
        (read, unchanged) => {
            format!("Read {}; {unchanged} unchanged.", count(read, "new or changed transcript"))
        }
    }
}
