use anyhow::Result;
use serde_json::json;
use wellworn_core::service::learning::Goal;

use crate::app::App;
use crate::{output, reviewing};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    reviewing: reviewing::Args,
    /// First put parked reviews back in the queue
    #[arg(long)]
    retry: bool,
    /// Review as the background worker does: only if one is due, learning is on and the daily caps allow
    #[arg(long, conflicts_with = "retry")]
    if_due: bool,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let goal = if args.if_due { Goal::IfDue } else { Goal::Oldest { retries_parked: args.retry } };
    let learned = args.reviewing.run(app, &app.workspace()?, goal, |_| Ok(()))?;
    let has_no_plan = learned.estimate.as_ref().is_none_or(|estimate| estimate.calls == 0);
    let nothing_to_plan = (args.reviewing.stops_early() && has_no_plan)
        .then(|| "there is nothing to send to a model".to_owned());
    let no_review = learned.no_review.or(nothing_to_plan);
    if app.options.json {
        output::json(
            &json!({"estimate": learned.estimate, "reviews": learned.reports, "detail": no_review}),
        )?;
    } else if let Some(why) = no_review {
        output::line(format!("No review: {why}."))?;
    } else if args.if_due {
        for report in &learned.reports {
            output::line(format!("Review {}: {}", report.outcome, report.detail))?;
        }
    }
    reviewing::check_reports(&learned.reports)
}
