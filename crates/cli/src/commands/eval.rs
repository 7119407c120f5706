use std::path::{Path, PathBuf};

use anyhow::Result;
use indicatif::ProgressBar;
use serde_json::json;
use wellworn_core::learn::review::Usage;
use wellworn_core::settings::Settings;
use wellworn_core::{Error, files, text};
use wellworn_eval::{Budget, Charge, Contender, Corpus, EvalReport, Folder, Price, Respondent, Summary};
use wellworn_hosts::reviewer::Choice;
use wellworn_providers::UserCommand;

use crate::app::App;
use crate::failure::{Reported, WrongUsage};
use crate::output::{self, Last};

#[derive(clap::Subcommand)]
pub enum EvalCommand {
    /// Test the scorers and gates on recorded answers, with no model
    Check,
    /// Call two reviewers on every case, and compare them
    Live(Live),
    /// Write each case's prompt to DIR/ID.txt, to be answered in DIR/ID.json
    Prompts {
        /// A new or empty folder
        #[arg(value_name = "DIR")]
        folder: PathBuf,
        /// A doctrine in place of the built-in one
        #[arg(long, value_name = "FILE")]
        doctrine: Option<PathBuf>,
    },
    /// Score the answers in a folder of prompts
    Score {
        /// The candidate's prompts and answers
        #[arg(value_name = "DIR")]
        folder: PathBuf,
        /// The prompts and answers to compare with
        #[arg(long, value_name = "DIR")]
        baseline: Option<PathBuf>,
        #[command(flatten)]
        prices: Prices,
    },
}

#[derive(clap::Args)]
pub struct Live {
    /// Agree to calls that may cost money
    #[arg(long, required = true)]
    live: bool,
    /// The reviewer in use: PROVIDER/MODEL or command:CMD
    #[arg(long, value_name = "REVIEWER")]
    baseline: String,
    /// The reviewer that would replace it
    #[arg(long, value_name = "REVIEWER")]
    candidate: String,
    /// The most calls, for both together
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    max_calls: u64,
    /// The most tokens, in and out, for both together
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    max_tokens: u64,
    /// The most US dollars, for both together
    #[arg(long, value_name = "USD", value_parser = dollars)]
    max_usd: f64,
    /// The most tokens in one answer, with its reasoning
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    max_output_tokens: u32,
    /// A doctrine for the baseline, in place of the built-in one
    #[arg(long, value_name = "FILE")]
    baseline_doctrine: Option<PathBuf>,
    /// A doctrine for the candidate, in place of the built-in one
    #[arg(long, value_name = "FILE")]
    candidate_doctrine: Option<PathBuf>,
    #[command(flatten)]
    prices: Prices,
}

#[derive(clap::Args)]
pub struct Prices {
    /// The baseline's US dollars for a million tokens [default: its list price]
    #[arg(long, value_name = "IN,OUT")]
    baseline_price: Option<Price>,
    /// The candidate's US dollars for a million tokens [default: its list price]
    #[arg(long, value_name = "IN,OUT")]
    candidate_price: Option<Price>,
}

fn dollars(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|it: &f64| it.is_finite() && *it >= 0.0).ok_or("give an amount, such as 2.50")
}

pub fn run(app: &App, command: EvalCommand) -> Result<()> {
    let corpus = Corpus::load()?;
    match command {
        EvalCommand::Check => check(app, &corpus),
        EvalCommand::Live(live) => {
            let baseline = live.contender(
                app,
                &live.baseline,
                live.baseline_doctrine.as_deref(),
                live.prices.baseline_price,
            )?;
            let candidate = live.contender(
                app,
                &live.candidate,
                live.candidate_doctrine.as_deref(),
                live.prices.candidate_price,
            )?;
            let limit = Charge { calls: live.max_calls, tokens: live.max_tokens, usd: live.max_usd };
            compare(
                app,
                &corpus,
                Some(&baseline),
                &candidate,
                Some(&Budget::new(limit, live.max_output_tokens.into())),
            )
        }
        EvalCommand::Prompts { folder, doctrine } => {
            Folder(folder.clone()).write_prompts(&corpus, read_doctrine(doctrine.as_deref())?.as_deref())?;
            if app.options.json {
                return output::json(&json!({"corpus": corpus.digest, "prompts": corpus.cases.len()}));
            }
            output::line(format!(
                "Wrote {} to {1}. Save the answer to each ID.txt as ID.json, then run `wellworn eval score {1}`.",
                text::count(corpus.cases.len(), "prompt"),
                folder.display()
            ))
        }
        EvalCommand::Score { folder, baseline, prices } => {
            let contender = |folder, price| {
                Folder(folder).opened(&corpus).map(|answers| Contender {
                    respondent: Box::new(answers),
                    doctrine: None,
                    price,
                })
            };
            let baseline = baseline.map(|folder| contender(folder, prices.baseline_price)).transpose()?;
            compare(app, &corpus, baseline.as_ref(), &contender(folder, prices.candidate_price)?, None)
        }
    }
}

impl Live {
    fn contender(
        &self,
        app: &App,
        profile: &str,
        doctrine: Option<&Path>,
        price: Option<Price>,
    ) -> Result<Contender> {
        let respondent: Box<dyn Respondent> = match Choice::parse(profile, &Settings::default(), &app.env)
            .map_err(|problem| WrongUsage(problem.to_string()))?
        {
            Choice::Api(mut api) => {
                api.max_output_tokens = self.max_output_tokens.into();
                api
            }
            Choice::Command(command) => Box::new(UserCommand(command)),
            // An agent would bring in the user's own settings, and cannot be held to an output limit.
            _ => {
                return Err(WrongUsage(format!(
                    "{profile:?} cannot be evaluated: use PROVIDER/MODEL or command:CMD"
                ))
                .into());
            }
        };
        let contender = Contender { respondent, doctrine: read_doctrine(doctrine)?, price };
        if contender.priced(Usage { input: 1, output: 1, ..Usage::default() }).usd.is_none() {
            let problem = format!(
                "{profile} has no list price, so --max-usd cannot be kept: give --baseline-price or --candidate-price"
            );
            return Err(WrongUsage(problem).into());
        }
        Ok(contender)
    }
}

fn read_doctrine(path: Option<&Path>) -> Result<Option<String>> {
    Ok(path.map(|path| files::read_text(path).map_err(Error::file(path))).transpose()?)
}

fn check(app: &App, corpus: &Corpus) -> Result<()> {
    let probes = wellworn_eval::check(corpus)?;
    let has_passed = probes.iter().all(|probe| probe.fault.is_none());
    if app.options.json {
        output::json(
            &json!({"corpus": corpus.digest, "cases": corpus.cases.len(), "passed": has_passed, "probes": probes}),
        )?;
    } else {
        probes.iter().try_for_each(|probe| match &probe.fault {
            None => output::line(format!("ok      {}", probe.what)),
            Some(fault) => output::line(format!("FAILED  {}: {fault}", probe.what)),
        })?;
    }
    if has_passed { Ok(()) } else { Err(Reported.into()) }
}

fn compare(
    app: &App,
    corpus: &Corpus,
    baseline: Option<&Contender>,
    candidate: &Contender,
    budget: Option<&Budget>,
) -> Result<()> {
    let progress = ProgressBar::new(corpus.cases.len() as u64);
    let report = wellworn_eval::evaluate(corpus, baseline, candidate, budget, &|| progress.inc(1));
    progress.finish_and_clear();
    let report = report?;
    if let Some(why) = report.budget.as_ref().and_then(|budget| budget.stopped.as_ref()) {
        output::tell("warning", &format!("the run stopped early: {why}"));
    }
    if app.options.json { output::json(&report) } else { print(&report) }?;
    if report.failed_gates().is_empty() { Ok(()) } else { Err(Reported.into()) }
}

fn print(report: &EvalReport) -> Result<()> {
    let baseline = report.baseline.as_ref().map(figures);
    let rows = figures(&report.candidate).into_iter().enumerate().map(|(index, (label, figure))| {
        [label, baseline.as_ref().map_or("-".into(), |rows| rows[index].1.clone()), figure]
    });
    output::table(["", "BASELINE", "CANDIDATE"], rows, Last::Whole)?;
    output::line(" ")?;
    let gates = report.gates.iter().map(|result| {
        let value =
            result.value.map_or("unknown".into(), |value| ((value * 1000.0).round() / 1000.0).to_string());
        [
            result.gate.to_string(),
            if result.holds { "holds" } else { "FAILS" }.into(),
            value,
            result.needs.clone(),
        ]
    });
    output::table(["GATE", "", "MEASURED", "NEEDS"], gates, Last::Whole)?;
    output::line(" ")?;
    for (role, summary) in
        report.baseline.iter().map(|summary| ("Baseline", summary)).chain([("Candidate", &report.candidate)])
    {
        // A wrong action fails every scorer for the same reason.
        for misses in summary.misses.chunk_by(|a, b| (&a.case, &a.why) == (&b.case, &b.why)) {
            output::line(format!("{role} on {}, {}: {}", misses[0].case, misses[0].scorer, misses[0].why))?;
        }
    }
    if let Some(Charge { calls, tokens, usd }) = report.budget.as_ref().map(|budget| budget.charged) {
        output::line(format!(
            "Charged to the limits: {}, {tokens} tokens, ${usd:.2}.",
            text::count(calls as usize, "call")
        ))?;
    }
    let verdict = match (report.admitted, report.failed_gates().is_empty()) {
        (true, _) => "The candidate is admitted",
        (false, true) => "The candidate clears every gate that needs no baseline",
        (false, false) => "The candidate is not admitted",
    };
    output::line(format!("{verdict} (corpus {}).", report.corpus))
}

fn figures(summary: &Summary) -> Vec<(String, String)> {
    let Summary { reviewer, cases, held_out, precision, specificity, scorers, spend, .. } = summary;
    let overall = [
        ("reviewer", text::shorten(reviewer, 40)),
        ("cases", cases.to_string()),
        ("held out", held_out.to_string()),
        ("precision", precision.to_string()),
        ("specificity", specificity.to_string()),
    ];
    let spent = [
        ("calls", format!("{}, {} accounted for", spend.dispatched, spend.accounted)),
        ("tokens", spend.usage.total().to_string()),
        ("cost", spend.usage.usd.map_or("unknown".into(), |usd| format!("${usd:.2}"))),
    ];
    let labelled = |(label, figure): (&str, String)| (label.to_owned(), figure);
    let scorers = scorers.iter().map(|(scorer, rate)| (scorer.to_string(), rate.to_string()));
    overall.map(labelled).into_iter().chain(scorers).chain(spent.map(labelled)).collect()
}
