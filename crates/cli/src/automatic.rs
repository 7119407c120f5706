//! Reviews that nobody asked for: finding one that may run, and telling the user what came of it.

use anyhow::Result;
use wellworn_core::learn::review::{Batch, Cadence, Ended, Report, Reviews};
use wellworn_core::settings::ReviewMode;
use wellworn_core::{digest, learn, text};
use wellworn_hosts::reviewer::{Choice, ChoiceError};
use wellworn_hosts::{Host, Visit};

use crate::app::App;

/// Runs reviews until none is due or one does not settle. `choice` stands in for the setting.
pub fn review_if_due(
    app: &App,
    mut reviews: Reviews,
    choice: Option<Choice>,
    visit: Option<&Visit>,
) -> Result<Vec<Report>> {
    let (settings, mut reports) = (reviews.settings()?, Vec::new());
    if reviews.why_off()?.is_some() {
        return Ok(reports);
    }
    if settings.review_mode == ReviewMode::Replay {
        reviews.is_replay = true;
        reports.extend(visit.map(|visit| skip_replay(app, &reviews, visit)).transpose()?.flatten());
    } else {
        let choice = choice.map_or_else(|| Choice::parse(&settings.reviewer, &settings, &app.env), Ok);
        while reports.last().is_none_or(|last: &Report| last.outcome.is_settled())
            && let Some(report) = next(app, &reviews, &choice)?
        {
            reports.push(report);
        }
    }
    reports.iter().try_for_each(|report| announce(app, &reviews, report))?;
    Ok(reports)
}

fn next(app: &App, reviews: &Reviews, choice: &Result<Choice, ChoiceError>) -> Result<Option<Report>> {
    let (settings, batches) = (reviews.settings()?, reviews.batches()?);
    if !Cadence::of(&batches, &settings).is_due {
        return Ok(None);
    }
    let choice = match choice {
        Ok(Choice::None) => return mine(app, reviews).map(|()| None),
        Ok(choice) => choice,
        Err(problem) => return Ok(Some(reviews.skip(&problem.to_string())?)),
    };
    // Evidence whose reviewer is out of reach does not hold up the rest.
    let mut first_obstacle = None;
    for batch in &batches {
        let obstacle = || {
            choice
                .allowance(&batch.origin, &app.env, app.spool())
                .obstacle(&settings)
                .filter(|_| batch.needs_call())
        };
        let reviewer = choice.reviewer(&batch.origin, &app.env, reviews.mode, &reviews.library.project.root);
        match reviewer.map(|reviewer| (reviewer, obstacle())).map_err(|why| why.to_string()) {
            Ok((reviewer, None)) => return Ok(reviews.run(batch, &*reviewer)?),
            Ok((_, Some(why))) | Err(why) => first_obstacle.get_or_insert(why),
        };
    }
    Ok(first_obstacle.map(|why| reviews.skip(&why)).transpose()?)
}

fn mine(app: &App, reviews: &Reviews) -> Result<()> {
    let drafted = learn::propose_mined(reviews.library, false)?.proposed;
    let notice = format!("{} waiting: `wellworn pending`", text::count(drafted.len(), "new draft"));
    Ok(if drafted.is_empty() { Ok(()) } else { app.spool().announce(&reviews.library.project.id, &notice) }?)
}

/// A host that can replay does so in its shim. For the others, a due review is recorded as skipped.
fn skip_replay(app: &App, reviews: &Reviews, visit: &Visit) -> Result<Option<Report>> {
    let Some(host) = wellworn_hosts::host(&visit.host).filter(|host| host.replay_obstacle().is_some()) else {
        return Ok(None);
    };
    Ok(begin_replay(app, reviews, host, &visit.session, None)?.err().flatten())
}

/// A ticket and the prompt to append to a session, if its review is due and may run.
pub fn begin_replay(
    app: &App,
    reviews: &Reviews,
    host: &dyn Host,
    session: &str,
    obstacle: Option<&str>,
) -> Result<Result<(String, String), Option<Report>>> {
    let Some(batch) = reviews.due_for_replay(&digest::marker(&[host.name(), session]))? else {
        return Ok(Err(None));
    };
    let Batch { origin, .. } = &batch;
    let spent = host.allowance(&app.env, app.spool(), &origin.provider).obstacle(&reviews.settings()?);
    if let Some(why) = host.replay_obstacle().or(obstacle).or(spent.as_deref()) {
        return Ok(Err(Some(reviews.skip(why)?)));
    }
    Ok(reviews
        .hand_out(&batch, &format!("{} {} (replay)", host.name(), origin.model))?
        .map(|(ticket, job)| (ticket, job.prompt().whole())))
}

pub fn announce(app: &App, reviews: &Reviews, report: &Report) -> Result<()> {
    let setback = matches!(report.outcome, Ended::Skipped | Ended::Failed | Ended::TimedOut)
        .then(|| reviews.repeated_setback())
        .transpose()?
        .flatten();
    let notices = report.changes.iter().filter_map(|change| change.notice()).chain(setback);
    Ok(notices
        .into_iter()
        .try_for_each(|notice| app.spool().announce(&reviews.library.project.id, &notice))?)
}
