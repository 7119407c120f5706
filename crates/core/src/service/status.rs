//! What learning has done in a project, and when the next review is due.

use schemars::JsonSchema;
use serde::Serialize;

use super::Workspace;
use super::reviews::{self, Reviewers};
use crate::learn::review::{Cadence, Ended, Mode, Receipts, Usage};
use crate::library::{Change, ProposalStatus};
use crate::settings::ReviewMode;
use crate::store::LogEntry;
use crate::time::Millis;
use crate::{Result, time};

#[derive(Debug, Serialize, JsonSchema)]
pub struct Totals {
    pub learning: bool,
    pub reviews: usize,
    pub saved: usize,
    pub pending: usize,
    pub rejected: usize,
    pub dropped: usize,
    pub failures: usize,
    pub timeouts: usize,
    pub parked: usize,
    /// Its time, and how it ended.
    pub last_review: Option<(String, Ended)>,
    #[serde(flatten)]
    pub cadence: Cadence,
    pub usage: Usage,
}

pub fn totals(workspace: &Workspace) -> Result<Totals> {
    let settings = workspace.settings()?;
    let receipts = Receipts(workspace.library.partition()).all()?;
    let proposals = workspace.library.proposals().all()?;
    let ended = |how: Ended| receipts.iter().filter(|receipt| receipt.ended == how).count();
    let with = |status: ProposalStatus| proposals.iter().filter(move |proposal| proposal.status == status);
    workspace.note_switches()?;
    let since = workspace.reviewing_since()?.unwrap_or(Millis::MIN);
    Ok(Totals {
        learning: settings.is_learning(),
        reviews: receipts.len(),
        saved: with(ProposalStatus::Approved)
            .filter(|proposal| proposal.draft.change != Change::Archive)
            .count(),
        pending: with(ProposalStatus::Open).count(),
        rejected: with(ProposalStatus::Rejected).count(),
        dropped: receipts.iter().map(|receipt| receipt.dropped).sum(),
        failures: ended(Ended::Failed),
        timeouts: ended(Ended::TimedOut),
        parked: workspace.queue().count_parked()?,
        last_review: receipts.last().map(|receipt| (time::iso(receipt.at), receipt.ended)),
        cadence: Cadence::of(&workspace.queue().batches(&settings, since, None)?, &settings),
        usage: receipts.iter().fold(Usage::default(), |sum, receipt| sum + receipt.usage),
    })
}

/// What waits for a review, and what is in its way.
#[derive(Debug, Serialize)]
pub struct Outlook {
    pub waiting_exchanges: usize,
    /// Why the next automatic review could not run, even if it were due.
    pub blocked_by: Option<String>,
}

/// Asks the same questions as the worker does before a review, and starts none.
pub fn outlook(workspace: &Workspace, reviewers: &dyn Reviewers) -> Result<Outlook> {
    let queued = reviews::waiting(workspace, Mode::Typed, None)?;
    Ok(Outlook {
        waiting_exchanges: queued.iter().map(|batch| batch.turns()).sum(),
        blocked_by: obstacle(workspace, reviewers)?,
    })
}

fn obstacle(workspace: &Workspace, reviewers: &dyn Reviewers) -> Result<Option<String>> {
    let runner = workspace.runner(Mode::Automatic);
    if let Some(why) = runner.why_off()? {
        return Ok(Some(why.to_owned()));
    }
    let settings = workspace.settings()?;
    let mut first_obstacle = None;
    for batch in reviews::waiting(workspace, Mode::Automatic, None)? {
        // A replay needs no reviewer: the conversation's own host makes the call.
        if settings.review_mode != ReviewMode::Replay
            && let Err(why) = reviews::reviewer_in_reach(workspace, reviewers, &batch, &settings)
        {
            first_obstacle = first_obstacle.or(Some(why));
            continue;
        }
        return runner.why_limited(&batch);
    }
    Ok(first_obstacle)
}

/// The project's log, oldest first.
pub fn log(workspace: &Workspace) -> Result<Vec<LogEntry>> {
    super::deliveries::move_to_log(workspace)?;
    workspace.library.log().entries()
}

impl Totals {
    pub fn line(&self) -> String {
        let count = crate::text::count;
        let last =
            self.last_review.as_ref().map_or("none yet".to_owned(), |(at, ended)| format!("{at}, {ended}"));
        let next = match (self.learning, self.cadence.is_due) {
            (false, _) => "learning is off".to_owned(),
            (true, true) => "the next is due".to_owned(),
            (true, false) => {
                format!("{} until the next", count(self.cadence.calls_until_due as usize, "tool call"))
            }
        };
        let counts = [
            count(self.reviews, "review"),
            count(self.saved, "skill") + " saved",
            format!("{} rejected", self.rejected + self.dropped),
            count(self.failures, "failure"),
            count(self.timeouts, "timeout"),
        ];
        format!("{}; last: {last}; {next}", counts.join(", "))
    }

    pub fn cost_line(&self) -> String {
        let Usage { input, cached, output, usd } = self.usage;
        format!(
            "{input} tokens in ({cached} cached), {output} out{}",
            usd.map(|usd| format!(", ${usd:.2}")).unwrap_or_default()
        )
    }
}
