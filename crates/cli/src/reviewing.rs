//! What `learn` and `review` share: choosing the reviewer, showing the plan, and running it.

use std::collections::BTreeSet;

use anyhow::Result;
use indicatif::ProgressBar;
use serde::Serialize;
use wellworn_core::learn::review::{Batch, Ended, Job, Report, Reviewer, Reviews, Usage};
use wellworn_core::text::{self, count};
use wellworn_hosts::reviewer::{Choice, ChoiceError};

use crate::app::App;
use crate::failure::Usage as WrongUsage;
use crate::output;

#[derive(clap::Args)]
#[group(id = "reviewing")]
pub struct Args {
    /// Who writes the skills: auto (each session's own agent), none (the miner, with no model), an
    /// agent's name, PROVIDER/MODEL or command:CMD [default: the `reviewer` setting]
    #[arg(long)]
    pub reviewer: Option<String>,
    /// Show the calls, tokens and cost to expect, and stop
    #[arg(long)]
    pub dry_run: bool,
    /// Print what would be sent, and stop
    #[arg(long)]
    pub show_prompt: bool,
}

/// A batch and who would review it.
pub struct Planned<'a> {
    pub reviews: &'a Reviews<'a>,
    pub batch: Batch,
    pub reviewer: Box<dyn Reviewer>,
}

#[derive(Serialize)]
pub struct Estimate {
    pub calls: usize,
    #[serde(flatten)]
    usage: Usage,
    reviewers: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    prompts: Vec<String>,
}

impl Args {
    pub fn choice(&self, app: &App) -> Result<Choice> {
        let settings = app.settings()?;
        let choice = Choice::parse(self.reviewer.as_ref().unwrap_or(&settings.reviewer), &settings, &app.env);
        match choice {
            Err(problem @ ChoiceError::Unknown(_)) if self.reviewer.is_some() => {
                Err(WrongUsage(problem.to_string()).into())
            }
            choice => Ok(choice?),
        }
    }

    pub fn stops_early(&self) -> bool {
        self.dry_run || self.show_prompt
    }

    /// Says what the plan is expected to cost, and with `--show-prompt` what it would send.
    pub fn announce(&self, app: &App, plan: &[Planned]) -> Result<Estimate> {
        let mut estimate =
            Estimate { calls: 0, usage: Usage::default(), reviewers: Vec::new(), prompts: Vec::new() };
        for Planned { reviews, batch, reviewer } in plan.iter().filter(|it| it.batch.needs_call()) {
            let usage = Reviews::estimate(batch);
            estimate.calls += 1;
            estimate.usage = estimate.usage + Usage { usd: reviewer.price(&usage), ..usage };
            let name = match reviewer.endpoint() {
                Some(endpoint) => format!("{} at {endpoint}", reviewer.profile()),
                None => reviewer.profile(),
            };
            if !estimate.reviewers.contains(&name) {
                estimate.reviewers.push(name);
            }
            if self.show_prompt {
                estimate.prompts.push(Job::new(reviews.packet(batch)?).prompt().whole());
            }
        }
        if !app.options.json {
            estimate.prompts.iter().try_for_each(output::line)?;
        }
        let Usage { input, output, usd, .. } = estimate.usage;
        let cost = usd.map_or("an unknown price".to_owned(), |usd| format!("about ${usd:.2} at list prices"));
        let line = format!(
            "Expect {} to {}: about {input} tokens in and {output} out, for {cost}.",
            count(estimate.calls, "call"),
            text::list(&estimate.reviewers, "and")
        );
        match (estimate.calls, app.options.json || self.show_prompt) {
            (0, _) => {}
            (_, true) => output::tell("plan", &line),
            (_, false) => output::line(line)?,
        }
        Ok(estimate)
    }
}

/// Pairs each batch with its reviewer, and says why any has none.
pub fn plan<'a>(
    app: &App,
    reviews: &'a Reviews<'a>,
    batches: Vec<Batch>,
    choice: &Choice,
) -> Vec<Planned<'a>> {
    let mut obstacles = BTreeSet::new();
    let planned = |batch: Batch| {
        let reviewer = choice
            .reviewer(&batch.origin, &app.env, reviews.mode, &reviews.library.project.root)
            .map_err(|why| obstacles.insert(why))
            .ok()?;
        Some(Planned { reviews, batch, reviewer })
    };
    let plan = batches.into_iter().filter_map(planned).collect();
    if choice.is_available(&app.env) {
        obstacles.iter().for_each(|why| output::tell("note", &format!("some evidence is left: {why}")));
    }
    plan
}

/// Runs the plan in order, and stops if a reviewer cannot be reached.
pub fn run(app: &App, plan: &[Planned]) -> Result<Vec<Report>> {
    let mut reports = Vec::new();
    for (index, Planned { reviews, batch, reviewer }) in plan.iter().enumerate() {
        let spinner =
            ProgressBar::new_spinner().with_message(format!("Review {} of {}", index + 1, plan.len()));
        spinner.enable_steady_tick(std::time::Duration::from_millis(100));
        let report = reviews.run(batch, &**reviewer);
        spinner.finish_and_clear();
        let Some(report) = report? else {
            output::tell("note", "another review is working on some of this evidence");
            continue;
        };
        let line = format!("{}: {}", report.outcome, report.detail);
        match (has_failed(&report), app.options.json) {
            (true, _) => output::tell("error", &line),
            (false, false) => output::line(format!("Review {} of {}, {line}", index + 1, plan.len()))?,
            (false, true) => {}
        }
        let must_stop = report.is_unreachable || report.outcome == Ended::Skipped;
        reports.push(report);
        if must_stop {
            break;
        }
    }
    Ok(reports)
}

pub fn has_failed(report: &Report) -> bool {
    matches!(report.outcome, Ended::Failed | Ended::TimedOut)
}
