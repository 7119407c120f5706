//! Whether a project in which learning is on can learn.

use super::Workspace;
use super::worker::Agents;
use crate::Result;
use crate::learn::Switches;
use crate::learn::review::{Batch, Ended, Job, Receipts};
use crate::settings::Settings;
use crate::store::{LogEntry, LogKind};
use crate::time::{self, CLOCK_SLACK};

pub(super) fn correct_future_times(workspace: &Workspace, agents: &impl Agents) -> Result<()> {
    Switches(workspace.library.partition()).correct_future_times(&|limit| agents.latest_work_before(limit))
}

/// What keeps the worker from learning here whichever agent is at work, with the remedy.
pub fn obstacle(workspace: &Workspace, agents: &impl Agents) -> Result<Option<String>> {
    if let Some(key) = blocking_setting(&workspace.settings()?) {
        return Ok(Some(format!("`{key}` lets no review run: run `wellworn config unset {key}`")));
    }
    correct_future_times(workspace, agents)?;
    workspace.note_switches()?;
    if let Some(since) = workspace.reviewing_since()?
        && since > workspace.now() + CLOCK_SLACK
    {
        return Ok(Some(format!(
            "only work after {} counts, which is in the future. Check the clock, then set `learning` to false and to true again",
            time::iso(since)
        )));
    }
    Ok(None)
}

fn blocking_setting(settings: &Settings) -> Option<&'static str> {
    if settings.max_changes == 0 {
        Some("max_changes")
    } else if !settings.has_reviewer() {
        None
    } else if settings.daily_reviews == 0 {
        Some("daily.reviews")
    } else if settings.daily_tokens < Job::rough_estimate(&Batch::default()).total() {
        Some("daily.tokens")
    } else if settings.daily_usd == 0.0 {
        Some("daily.usd")
    } else if settings.deadline_seconds == 0 {
        Some("deadline_seconds")
    } else {
        None
    }
}

/// What went wrong in the last review that made a call, if it failed.
pub fn last_failure(workspace: &Workspace) -> Result<Option<String>> {
    let last = Receipts(workspace.library.partition()).latest(1)?.pop();
    Ok(last.filter(|receipt| receipt.ended.is_failure()).map(|receipt| receipt.detail.to_string()))
}

/// The last review that ran or was skipped.
pub fn last_review(workspace: &Workspace) -> Result<Option<LogEntry>> {
    workspace.library.log().last(LogKind::Review)
}

pub fn was_last_review_skipped(workspace: &Workspace) -> Result<bool> {
    Ok(last_review(workspace)?.is_some_and(|entry| entry.subject.parse() == Ok(Ended::Skipped)))
}
