use anyhow::Result;
use serde_json::json;
use wellworn_core::learn;
use wellworn_core::learn::review::{Cadence, Mode, Report, Reviews};
use wellworn_core::text::count;

use super::sessions;
use crate::app::App;
use crate::failure::Reported;
use crate::reviewing;
use crate::{automatic, output};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    history: sessions::Args,
    #[command(flatten)]
    reviewing: reviewing::Args,
    /// Take up parked evidence again
    #[arg(long)]
    retry: bool,
    /// Review as the background worker does: only if one is due, learning is on and the daily caps allow
    #[arg(long, conflicts_with = "retry")]
    if_due: bool,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let (library, choice) = (app.library()?, args.reviewing.choice(app)?);
    let settings = || app.settings();
    let reviews = Reviews::new(&library, &settings, if args.if_due { Mode::Automatic } else { Mode::Typed });
    let idle = |why: &str| {
        if app.options.json {
            output::json(&json!({"reviews": [], "detail": why}))
        } else {
            output::line(format!("No review: {why}."))
        }
    };
    library.learning_since(&settings()?)?;
    if let Some(why) = reviews.why_off()? {
        return idle(why);
    }
    args.history.read(app, choice.is_available(&app.env))?;
    if args.retry && !args.reviewing.stops_early() {
        library.unpark()?;
    }
    let batches = reviews.batches()?;
    let cadence = Cadence::of(&batches, &settings()?);
    if args.if_due && !cadence.is_due {
        return idle(&format!(
            "none is due for another {}",
            count(cadence.calls_until_due as usize, "tool call")
        ));
    }
    if args.if_due && !args.reviewing.stops_early() {
        return reported(app, automatic::review_if_due(app, reviews, Some(choice), None)?);
    }
    let has_evidence = !batches.is_empty() || !choice.is_available(&app.env);
    let mut plan = reviewing::plan(app, &reviews, batches, &choice);
    // What takes no call is cleared on the way to the oldest evidence that does.
    plan.truncate(plan.iter().position(|it| it.batch.needs_call()).map_or(usize::MAX, |index| index + 1));
    if plan.is_empty() && has_evidence && !args.reviewing.stops_early() {
        let drafted = count(learn::propose_mined(&library, false)?.proposed.len(), "draft");
        return idle(&format!(
            "there is no reviewer to hand, so the built-in miner was used, and made {drafted}"
        ));
    }
    if plan.is_empty() {
        let parked = library.parked()?.len();
        return idle(&if !choice.is_available(&app.env) {
            "there is no reviewer to hand; name one with --reviewer".into()
        } else if parked == 0 {
            "there is no new evidence".into()
        } else {
            format!("{} parked until `wellworn review --retry`", count(parked, "claim"))
        });
    }
    let estimate = args.reviewing.announce(app, &plan)?;
    let reports = if args.reviewing.stops_early() { Vec::new() } else { reviewing::run(app, &plan)? };
    if app.options.json {
        output::json(&json!({"estimate": estimate, "reviews": reports}))?;
    }
    if reports.iter().any(reviewing::has_failed) { Err(Reported.into()) } else { Ok(()) }
}

fn reported(app: &App, reports: Vec<Report>) -> Result<()> {
    match app.options.json {
        true => output::json(&json!({"reviews": reports}))?,
        false => reports
            .iter()
            .try_for_each(|report| output::line(format!("Review {}: {}", report.outcome, report.detail)))?,
    }
    if reports.iter().any(reviewing::has_failed) { Err(Reported.into()) } else { Ok(()) }
}
