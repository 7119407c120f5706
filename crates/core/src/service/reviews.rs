//! Runs the review that the schedule names, and what follows it. Every review goes through [`run`], or through [`hand_out`]
//! and [`hand_in`] when someone else asks the model.

use std::path::Path;

use super::schedule::{self, Forecast, NextReview};
use super::workspace::Site;
use super::{Workspace, outcomes};
use crate::instance::{Hold, RENEW_HOLDS_EVERY};
use crate::learn::review::{
    Allowance, Asker, Batch, CallError, Circumstances, Job, Mode, Origin, Reply, ReviewObstacle,
    ReviewReport, ReviewRunner, Reviewer, Start,
};
use crate::settings::ReviewMode;
use crate::store::{Note, Notes};
use crate::time::{MINUTE, Millis};
use crate::{Result, digest};

/// How soon a server looks again at a project whose review failed or was skipped, if no exchange comes first.
const PAUSE_AFTER_SETBACK: Millis = 5 * MINUTE;

/// Finds the reviewer for a conversation. A front end knows which there are.
pub trait Reviewers {
    /// The reviewer, or why there is none. `root` is the project's.
    fn reviewer(&self, origin: &Origin, mode: Mode, root: &Path) -> Result<Box<dyn Reviewer>, String>;

    /// Whether each conversation goes to its own agent, and not all to one reviewer that the user named.
    fn follows_routes(&self) -> bool {
        true
    }

    /// What is left on the account that would pay.
    fn allowance(&self, _origin: &Origin) -> Allowance {
        Allowance::Metered
    }

    /// Why a host cannot review on top of its own conversation, if it cannot.
    fn replay_obstacle(&self, _host: &str) -> Option<&'static str> {
        None
    }

    /// A reviewer that goes on from a stored provider request.
    fn replaying(&self, _origin: &Origin, _request: &str) -> Option<Box<dyn Reviewer>> {
        None
    }
}

/// A review whose question has been handed to someone else.
pub struct HandedOut {
    pub ticket: String,
    pub model: String,
    pub job: Job,
}

/// Reviews one batch. `None` means that another review holds it.
pub(super) fn run(
    workspace: &Workspace,
    runner: &ReviewRunner,
    batch: &Batch,
    reviewer: &dyn Reviewer,
) -> Result<Option<ReviewReport>> {
    let Some(report) = runner.run(batch, reviewer)? else { return Ok(None) };
    follow_up(workspace, runner.mode, report).map(Some)
}

/// Runs upkeep after an automatic review, and tells the user what came of both.
fn follow_up(workspace: &Workspace, mode: Mode, report: ReviewReport) -> Result<ReviewReport> {
    if mode == Mode::Automatic {
        workspace.announce(report.changes.iter().filter_map(|change| change.notice()))?;
        announce_setbacks(workspace, &report)?;
        if !report.is_repeat {
            workspace.announce(outcomes::run_upkeep(workspace)?)?;
        }
    }
    Ok(report)
}

/// Tells the user when reviews keep not happening: at the third in a row, and then seldom.
fn announce_setbacks(workspace: &Workspace, report: &ReviewReport) -> Result<()> {
    // A server has nobody to tell.
    if workspace.machine().is_err() {
        return Ok(());
    }
    let notes = Notes(workspace.library.partition());
    if !report.outcome.is_setback() {
        return notes.remove(Note::Setbacks);
    }
    let setbacks = 1 + notes.get(Note::Setbacks)?.and_then(|count| count.parse::<u64>().ok()).unwrap_or(0);
    notes.set(Note::Setbacks, setbacks)?;
    if setbacks % 50 != 3 {
        return Ok(());
    }
    workspace.announce([format!(
        "the last {setbacks} reviews did not run: {}. See `wellworn log`.",
        report.detail
    )])
}

fn skip(workspace: &Workspace, obstacle: ReviewObstacle) -> Result<ReviewReport> {
    follow_up(workspace, Mode::Automatic, workspace.runner(Mode::Automatic).skip(obstacle)?)
}

/// Runs automatic reviews until none is due or one does not settle.
pub fn run_due(workspace: &Workspace, reviewers: &dyn Reviewers) -> Result<Vec<ReviewReport>> {
    workspace.note_switches()?;
    let mut reports = Vec::new();
    let settings = workspace.settings()?;
    // Most turns end here, before any reviewer is looked for.
    if !schedule::cadence(workspace, &settings, None)?.is_due {
        return Ok(reports);
    }
    while let Some(report) = run_next(workspace, reviewers, None)? {
        let is_settled = report.outcome.is_settled();
        reports.push(report);
        if !is_settled {
            break;
        }
    }
    Ok(reports)
}

/// Runs the next review, or records why it cannot run. `None` if there is nothing to do.
fn run_next(
    workspace: &Workspace,
    reviewers: &dyn Reviewers,
    asker: Option<Asker>,
) -> Result<Option<ReviewReport>> {
    let forecast = Forecast::of(workspace, Some(reviewers), asker)?;
    let batch = match forecast.next {
        NextReview::Due(batch) => batch,
        NextReview::Blocked(obstacle) => return skip(workspace, obstacle).map(Some),
        NextReview::Off | NextReview::NotDue | NextReview::Running => return Ok(None),
    };
    let mut runner = workspace.runner(Mode::Automatic);
    if workspace.settings()?.review_mode == ReviewMode::Replay {
        // On a user's machine, the host's shim asks for its replay itself. Only a host that cannot is left to log.
        if workspace.machine().is_ok() {
            return forecast.later_obstacle.map(|obstacle| skip(workspace, obstacle)).transpose();
        }
        if let Some((session, request)) = workspace.queue().replay_request(&batch)?
            && let Some(replaying) = reviewers.replaying(&batch.origin, &request)
            && let NextReview::Due(part) =
                Forecast::for_session(workspace, Some(reviewers), asker, Some(&session))?.next
            && part.origin == batch.origin
        {
            runner.is_replay = true;
            return run(workspace, &runner, &part, &*replaying);
        }
    }
    match reviewers.reviewer(&batch.origin, Mode::Automatic, &workspace.project().root) {
        Ok(reviewer) => run(workspace, &runner, &batch, &*reviewer),
        Err(why) => skip(workspace, ReviewObstacle::because(&why)).map(Some),
    }
}

/// Takes a replica's turn at a project: runs one review, and lets go. The project stays on the schedule
/// while it is due.
pub fn run_held(
    workspace: &Workspace,
    hold: &Hold,
    reviewers: &dyn Reviewers,
) -> Result<Option<ReviewReport>> {
    let Site::Server { instance, .. } = workspace.site else { return Ok(None) };
    let report = run_next(workspace, reviewers, Some(Asker::Server))?;
    let pause = match &report {
        None => RENEW_HOLDS_EVERY.as_millis() as Millis,
        Some(report) if report.outcome.is_setback() => PAUSE_AFTER_SETBACK,
        Some(_) => 0,
    };
    workspace.library.write(|| {
        let settings = workspace.current_settings()?;
        if settings.is_learning() && schedule::needs_server(workspace, &settings)? {
            instance.schedule().put_off(hold, pause)
        } else {
            instance.schedule().remove(hold)
        }
    })?;
    Ok(report)
}

/// Hands the next review to whoever asked for it, or records why it cannot run. `None` if none is due.
fn hand_out(
    workspace: &Workspace,
    runner: &ReviewRunner,
    next: NextReview,
    profile_of: impl Fn(&Origin) -> String,
) -> Result<Option<Start<HandedOut>>> {
    let batch = match next {
        NextReview::Due(batch) => batch,
        NextReview::Blocked(obstacle) => {
            return Ok(Some(Start::EndedWithoutCall(skip(workspace, obstacle)?)));
        }
        NextReview::Running => return Ok(Some(Start::Busy)),
        NextReview::Off | NextReview::NotDue => return Ok(None),
    };
    Ok(Some(match runner.hand_out(&batch, &profile_of(&batch.origin))? {
        Start::Started((ticket, job)) => Start::Started(HandedOut { ticket, model: batch.origin.model, job }),
        Start::EndedWithoutCall(report) => {
            Start::EndedWithoutCall(follow_up(workspace, Mode::Automatic, report)?)
        }
        Start::Busy => Start::Busy,
    }))
}

/// Hands the next review to a server's client. `None` if none is due.
pub fn claim_for_client(workspace: &Workspace) -> Result<Option<Start<HandedOut>>> {
    let next = Forecast::of(workspace, None, Some(Asker::Client))?.next;
    let profile_of = |origin: &Origin| format!("host/{}", origin.model).trim_end_matches('/').to_owned();
    hand_out(workspace, &workspace.runner(Mode::Automatic), next, profile_of)
}

/// A conversation that its host could review on top of itself.
pub struct ReplayRequest<'a> {
    pub host: &'a str,
    pub session: &'a str,
    /// Why it cannot after all.
    pub obstacle: Option<&'a str>,
    /// What is left on the account with a provider.
    pub allowance: &'a dyn Fn(&str) -> Allowance,
}

pub fn is_replay_on(workspace: &Workspace) -> Result<bool> {
    Ok(workspace.settings()?.review_mode == ReviewMode::Replay
        && workspace.runner(Mode::Automatic).why_off()?.is_none())
}

/// Hands a session's review to its own host. `None` if none is due.
pub fn begin_replay(workspace: &Workspace, request: ReplayRequest) -> Result<Option<Start<HandedOut>>> {
    workspace.note_switches()?;
    let session = digest::marker(&[request.host, request.session]);
    let mut next = Forecast::for_session(workspace, None, None, Some(&session))?.next;
    if let NextReview::Due(batch) = &next {
        let spent = (request.allowance)(&batch.origin.provider).obstacle(&workspace.settings()?);
        if let Some(why) = request.obstacle.or(spent.as_deref()) {
            next = NextReview::Blocked(ReviewObstacle::because(why));
        }
    }
    let mut runner = workspace.runner(Mode::Automatic);
    runner.is_replay = true;
    hand_out(workspace, &runner, next, |origin| format!("{} {} (replay)", request.host, origin.model))
}

/// Finishes a review that was handed out. `None` if the ticket is not, or no longer, good. `reply` is told
/// the profile that was asked for.
pub fn hand_in(
    workspace: &Workspace,
    ticket: &str,
    reply: impl FnOnce(&str) -> Result<Reply, CallError>,
) -> Result<Option<ReviewReport>> {
    let Some(report) = workspace.runner(Mode::Automatic).hand_in(ticket, reply)? else { return Ok(None) };
    follow_up(workspace, Mode::Automatic, report).map(Some)
}

/// Puts parked reviews back in the queue. They are due at once.
pub fn retry(workspace: &Workspace) -> Result<()> {
    workspace.library.write(|| {
        workspace.queue().unpark()?;
        if let Site::Server { instance, .. } = workspace.site {
            let partition = workspace.library.partition();
            instance.schedule().add_if_due(partition, &workspace.settings()?)?;
        }
        Ok(())
    })
}
