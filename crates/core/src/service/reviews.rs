//! Which review runs next, and what follows it. Every review goes through [`run`], or through [`hand_out`]
//! and [`hand_in`] when someone else asks the model.

use std::path::Path;

use super::workspace::Site;
use super::{Workspace, outcomes};
use crate::instance::{Hold, RENEW_HOLDS_EVERY};
use crate::learn::review::{
    Allowance, Batch, Cadence, CallError, Circumstances, Ended, Job, Mode, Origin, Receipts, Reply,
    ReviewReport, ReviewRunner, Reviewer, Start,
};
use crate::settings::{ReviewMode, Settings};
use crate::store::LogKind;
use crate::time::{HOUR, MINUTE, Millis};
use crate::{Result, digest};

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

    /// A reviewer that goes on from a stored provider request.
    fn replaying(&self, _origin: &Origin, _request: &str) -> Option<Box<dyn Reviewer>> {
        None
    }
}

/// Who asks the model, on a server. Each has its own count, so that neither holds up the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Asker {
    /// The exchange named one of the administrator's provider accounts.
    Server,
    /// The client keeps its own keys, and claims the job.
    Client,
}

impl Asker {
    pub(super) fn of(origin: &Origin) -> Asker {
        if origin.provider.is_empty() { Asker::Client } else { Asker::Server }
    }
}

/// A review whose question has been handed to someone else.
pub struct HandedOut {
    pub ticket: String,
    pub model: String,
    pub job: Job,
}

/// What waits for a review in this mode, oldest first. On a server, only what is `asker`'s to ask.
pub(super) fn waiting(workspace: &Workspace, mode: Mode, asker: Option<Asker>) -> Result<Vec<Batch>> {
    let since = match mode {
        Mode::Typed => Some(Millis::MIN),
        Mode::Automatic => workspace.reviewing_since()?,
    };
    let Some(since) = since else { return Ok(Vec::new()) };
    let mut batches = workspace.queue().batches(&workspace.settings()?, since, None)?;
    batches.retain(|batch| asker.is_none_or(|asker| Asker::of(&batch.origin) == asker));
    Ok(batches)
}

/// How far the next automatic review is.
pub(super) fn cadence(workspace: &Workspace, asker: Option<Asker>) -> Result<Cadence> {
    Ok(Cadence::of(&waiting(workspace, Mode::Automatic, asker)?, &workspace.settings()?))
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
        if report.outcome.is_setback() {
            workspace.announce(repeated_setback(workspace)?)?;
        }
        workspace.announce(outcomes::run_upkeep(workspace)?)?;
    }
    Ok(report)
}

/// What the user should hear when reviews keep not happening: at the third in a row, then seldom.
fn repeated_setback(workspace: &Workspace) -> Result<Option<String>> {
    let log = workspace.library.log().entries()?;
    let reviews = log.iter().rev().filter(|entry| entry.kind == LogKind::Review);
    let setbacks: Vec<_> =
        reviews.take_while(|entry| entry.subject.parse().is_ok_and(Ended::is_setback)).collect();
    if setbacks.len() % 50 != 3 {
        return Ok(None);
    }
    Ok(Some(format!(
        "the last {} reviews did not run: {}. See `wellworn log`.",
        setbacks.len(),
        setbacks[0].detail
    )))
}

fn skip(workspace: &Workspace, why: &str) -> Result<ReviewReport> {
    follow_up(workspace, Mode::Automatic, workspace.runner(Mode::Automatic).skip(why)?)
}

/// Runs automatic reviews until none is due or one does not settle.
pub fn run_due(workspace: &Workspace, reviewers: &dyn Reviewers) -> Result<Vec<ReviewReport>> {
    workspace.note_switches()?;
    let mut reports = Vec::new();
    let mut runner = workspace.runner(Mode::Automatic);
    if runner.why_off()?.is_some() || workspace.settings()?.review_mode == ReviewMode::Replay {
        return Ok(reports);
    }
    while let Some(report) = run_next_due(workspace, &mut runner, reviewers, None)? {
        let is_settled = report.outcome.is_settled();
        reports.push(report);
        if !is_settled {
            break;
        }
    }
    Ok(reports)
}

/// Reviews the oldest batch that has a reviewer, if a review is due. Evidence whose reviewer is out of reach
/// holds up no other, and makes no other due.
fn run_next_due(
    workspace: &Workspace,
    runner: &mut ReviewRunner,
    reviewers: &dyn Reviewers,
    asker: Option<Asker>,
) -> Result<Option<ReviewReport>> {
    let settings = workspace.settings()?;
    let batches = waiting(workspace, Mode::Automatic, asker)?;
    if !Cadence::of(&batches, &settings).is_due {
        return Ok(None);
    }
    let mut in_reach = Vec::new();
    let mut first_reviewer = None;
    let mut first_obstacle = None;
    for batch in batches {
        match reviewer_in_reach(workspace, reviewers, &batch, &settings) {
            Ok(reviewer) => {
                in_reach.push(batch);
                first_reviewer = first_reviewer.or(Some(reviewer));
            }
            Err(why) => first_obstacle = first_obstacle.or(Some(why)),
        }
    }
    let Some(reviewer) = first_reviewer.filter(|_| Cadence::of(&in_reach, &settings).is_due) else {
        return first_obstacle.map(|why| skip(workspace, &why)).transpose();
    };
    let batch = &in_reach[0];
    if settings.review_mode == ReviewMode::Replay
        && let Some((part, request)) = workspace.queue().replayable_part(batch, &settings)?
        && let Some(replaying) = reviewers.replaying(&part.origin, &request)
    {
        runner.is_replay = true;
        return run(workspace, runner, &part, &*replaying);
    }
    run(workspace, runner, batch, &*reviewer)
}

/// The reviewer that may be asked about a batch automatically, or why there is none.
pub(super) fn reviewer_in_reach(
    workspace: &Workspace,
    reviewers: &dyn Reviewers,
    batch: &Batch,
    settings: &Settings,
) -> Result<Box<dyn Reviewer>, String> {
    let reviewer = reviewers.reviewer(&batch.origin, Mode::Automatic, &workspace.project().root)?;
    match reviewers.allowance(&batch.origin).obstacle(settings) {
        Some(why) if batch.needs_call() => Err(why),
        _ => Ok(reviewer),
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
    let report =
        run_next_due(workspace, &mut workspace.runner(Mode::Automatic), reviewers, Some(Asker::Server))?;
    let pause = match report.as_ref().map(|report| report.outcome) {
        None => RENEW_HOLDS_EVERY.as_millis() as Millis,
        Some(Ended::Failed | Ended::TimedOut) => 5 * MINUTE,
        Some(Ended::Skipped) => HOUR,
        Some(_) => 0,
    };
    workspace.library.write(|| {
        let batches = waiting(workspace, Mode::Automatic, Some(Asker::Server))?;
        if Cadence::of(&batches, &workspace.current_settings()?).is_due {
            instance.schedule().put_off(hold, pause)
        } else {
            instance.schedule().remove(hold)
        }
    })?;
    Ok(report)
}

fn hand_out(
    workspace: &Workspace,
    runner: &ReviewRunner,
    batch: &Batch,
    profile: &str,
) -> Result<Start<HandedOut>> {
    Ok(match runner.hand_out(batch, profile)? {
        Start::Started((ticket, job)) => {
            Start::Started(HandedOut { ticket, model: batch.origin.model.clone(), job })
        }
        Start::EndedWithoutCall(report) => {
            Start::EndedWithoutCall(follow_up(workspace, Mode::Automatic, report)?)
        }
        Start::Busy => Start::Busy,
    })
}

/// Hands the oldest due review to a server's client. `None` if none is due.
pub fn claim_for_client(workspace: &Workspace) -> Result<Option<Start<HandedOut>>> {
    let batches = waiting(workspace, Mode::Automatic, Some(Asker::Client))?;
    let is_due = Cadence::of(&batches, &workspace.settings()?).is_due;
    let Some(batch) = batches.first().filter(|_| is_due) else { return Ok(None) };
    let profile = format!("host/{}", batch.origin.model);
    hand_out(workspace, &workspace.runner(Mode::Automatic), batch, profile.trim_end_matches('/')).map(Some)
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
    let Some(batch) = due_for_replay(workspace, &digest::marker(&[request.host, request.session]))? else {
        return Ok(None);
    };
    let spent = (request.allowance)(&batch.origin.provider).obstacle(&workspace.settings()?);
    if let Some(why) = request.obstacle.or(spent.as_deref()) {
        return Ok(Some(Start::EndedWithoutCall(skip(workspace, why)?)));
    }
    let mut runner = workspace.runner(Mode::Automatic);
    runner.is_replay = true;
    hand_out(workspace, &runner, &batch, &format!("{} {} (replay)", request.host, batch.origin.model))
        .map(Some)
}

/// A session's evidence, if a review is due. Other sessions cannot be replayed, so their calls count only
/// until the next review.
fn due_for_replay(workspace: &Workspace, session: &str) -> Result<Option<Batch>> {
    let settings = workspace.settings()?;
    workspace.note_switches()?;
    let Some(since) = workspace.reviewing_since()? else { return Ok(None) };
    let own = workspace.queue().batches(&settings, since, Some(session))?;
    let receipts = Receipts(workspace.library.partition()).all()?;
    let last_review = receipts
        .iter()
        .filter(|receipt| receipt.ended.is_settled())
        .map(|receipt| receipt.at)
        .fold(since, i64::max);
    let since_last_review = workspace.queue().batches(&settings, last_review, None)?;
    let is_due = Cadence::of(&own, &settings).is_due || Cadence::of(&since_last_review, &settings).is_due;
    Ok(own.into_iter().find(|batch| is_due && batch.needs_call()))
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

/// Puts the reviews that were parked after three failures back in the queue.
pub fn retry(workspace: &Workspace) -> Result<()> {
    workspace.queue().unpark()?;
    if let Site::Server { instance, .. } = workspace.site {
        instance.schedule().add(workspace.library.partition().account, &workspace.project().id)?;
    }
    Ok(())
}
