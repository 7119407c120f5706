//! What learning has done in a project, and what happens next.

use schemars::JsonSchema;
use serde::Serialize;

use super::Workspace;
use super::reviews::Reviewers;
use super::schedule::{Forecast, NextReview};
use crate::learn::review::{Asker, Cadence, Circumstances, Ended, Mode, Receipt, Receipts, Usage};
use crate::library::{Change, ProposalStatus};
use crate::store::LogEntry;
use crate::text::count;
use crate::time::Millis;
use crate::{Result, time};

#[derive(Debug, Serialize, JsonSchema)]
pub struct LearningStatus {
    #[serde(flatten)]
    pub totals: Totals,
    #[serde(flatten)]
    pub cadence: Cadence,
    pub next_review: ReviewOutlook,
    /// Why the next automatic review cannot start, or could not if it were due.
    pub blocked_by: Option<String>,
    pub waiting_exchanges: usize,
    #[serde(skip)]
    how_to_retry: &'static str,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Totals {
    pub learning: bool,
    /// Those that have ended. Their usage is in `usage`.
    pub reviews: usize,
    /// Reviews that were begun and have had no answer: under way, killed, or claimed and left.
    pub unanswered: usize,
    /// New skills.
    pub saved: usize,
    /// Changes to skills that existed.
    pub patched: usize,
    pub pending: usize,
    pub rejected: usize,
    pub dropped: usize,
    pub failures: usize,
    pub timeouts: usize,
    pub parked: usize,
    /// Exchanges that waited too long, and were erased without a review.
    pub expired_exchanges: u64,
    /// Its time, and how it ended.
    pub last_review: Option<(String, Ended)>,
    #[serde(skip)]
    last_review_at: Millis,
    pub usage: Usage,
}

/// Where the next automatic review stands. A later one in this list is more worth telling.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ReviewOutlook {
    Off,
    NoReviewer,
    NotDue,
    /// It is due, and `blocked_by` says what is in its way.
    Blocked,
    Running,
    /// It is due, and a server's client must claim it.
    AwaitsClaim,
    /// It is due, and the worker starts it when an agent's turn ends.
    AwaitsTurn,
    /// It is due, and the server starts it as soon as it has a place free.
    Due,
}

/// Asks the same questions as the worker or the server does before a review, and starts none.
pub fn of(workspace: &Workspace, reviewers: &dyn Reviewers) -> Result<LearningStatus> {
    workspace.note_switches()?;
    let totals = totals(workspace)?;
    let (next_review, forecast) = nearest_review(workspace, reviewers, &totals)?;
    let blocked_by = match forecast.next {
        NextReview::Blocked(obstacle) => Some(obstacle.detail),
        NextReview::Off => workspace.runner(Mode::Automatic).why_off()?.map(str::to_owned),
        NextReview::NotDue => forecast.later_obstacle.map(|obstacle| obstacle.detail),
        NextReview::Running | NextReview::Due(_) => None,
    };
    Ok(LearningStatus {
        totals,
        cadence: forecast.cadence,
        next_review,
        blocked_by,
        waiting_exchanges: workspace.queue().count_waiting()?,
        how_to_retry: workspace.how_to_retry(),
    })
}

/// A server keeps two counts, one for itself and one for the client. The status tells of the nearer.
fn nearest_review(
    workspace: &Workspace,
    reviewers: &dyn Reviewers,
    totals: &Totals,
) -> Result<(ReviewOutlook, Forecast)> {
    let outlook = |forecast: &Forecast, if_due: ReviewOutlook| match forecast.next {
        NextReview::Off if totals.learning => ReviewOutlook::NoReviewer,
        NextReview::Off => ReviewOutlook::Off,
        NextReview::NotDue => ReviewOutlook::NotDue,
        NextReview::Running => ReviewOutlook::Running,
        NextReview::Blocked(_) => ReviewOutlook::Blocked,
        NextReview::Due(_) => if_due,
    };
    if workspace.machine().is_ok() {
        let forecast = Forecast::of(workspace, Some(reviewers), None)?;
        return Ok((outlook(&forecast, ReviewOutlook::AwaitsTurn), forecast));
    }
    let by_server = Forecast::of(workspace, Some(reviewers), Some(Asker::Server))?;
    let by_client = Forecast::of(workspace, None, Some(Asker::Client))?;
    let server_outlook = outlook(&by_server, ReviewOutlook::Due);
    let client_outlook = outlook(&by_client, ReviewOutlook::AwaitsClaim);
    if (client_outlook, by_client.cadence.counted_calls) > (server_outlook, by_server.cadence.counted_calls) {
        Ok((client_outlook, by_client))
    } else {
        Ok((server_outlook, by_server))
    }
}

pub fn totals(workspace: &Workspace) -> Result<Totals> {
    let receipts = Receipts(workspace.library.partition()).all()?;
    let ended: Vec<&Receipt> = receipts.iter().filter(|receipt| receipt.ended.is_over()).collect();
    let ended_as = |how: Ended| ended.iter().filter(|receipt| receipt.ended == how).count();
    let proposals = workspace.library.proposals().all()?;
    let with = |status: ProposalStatus| proposals.iter().filter(move |proposal| proposal.status == status);
    let approved = |change: Change| {
        with(ProposalStatus::Approved).filter(|proposal| proposal.draft.change == change).count()
    };
    Ok(Totals {
        learning: workspace.settings()?.is_learning(),
        reviews: ended.len(),
        unanswered: receipts.len() - ended.len(),
        saved: approved(Change::Create),
        patched: approved(Change::Patch),
        pending: with(ProposalStatus::Open).count(),
        rejected: with(ProposalStatus::Rejected).count(),
        dropped: ended.iter().map(|receipt| receipt.dropped).sum(),
        failures: ended_as(Ended::Failed),
        timeouts: ended_as(Ended::TimedOut),
        parked: workspace.queue().count_parked()?,
        expired_exchanges: workspace.queue().count_expired()?,
        last_review: ended.last().map(|receipt| (time::iso(receipt.at), receipt.ended)),
        last_review_at: ended.last().map_or(0, |receipt| receipt.at),
        usage: ended.iter().fold(Usage::default(), |sum, receipt| sum + receipt.usage),
    })
}

/// The project's log, oldest first.
pub fn log(workspace: &Workspace) -> Result<Vec<LogEntry>> {
    super::deliveries::move_to_log(workspace)?;
    workspace.library.log().entries()
}

impl LearningStatus {
    /// The status in one line.
    pub fn line(&self) -> String {
        self.line_with(time::iso)
    }

    pub fn line_with(&self, show_time: fn(Millis) -> String) -> String {
        let totals = &self.totals;
        let mut counts = vec![count(totals.reviews, "review"), count(totals.saved, "skill") + " saved"];
        if totals.patched > 0 {
            counts.push(format!("{} patched", totals.patched));
        }
        counts.push(format!("{} rejected", totals.rejected + totals.dropped));
        counts.push(count(totals.failures, "failure"));
        counts.push(count(totals.timeouts, "timeout"));
        let last = match &totals.last_review {
            Some((_, ended)) => format!("{}, {ended}", show_time(totals.last_review_at)),
            None => "none yet".to_owned(),
        };
        format!("{}; last: {last}; {}", counts.join(", "), self.what_is_next())
    }

    fn what_is_next(&self) -> String {
        match self.next_review {
            ReviewOutlook::Off => "learning is off".into(),
            ReviewOutlook::NoReviewer => "no model reviews, since `reviewer` is none".into(),
            ReviewOutlook::NotDue => {
                format!("{} until the next", count(self.cadence.calls_until_due as usize, "tool call"))
            }
            ReviewOutlook::Blocked => {
                format!("the next is blocked: {}", self.blocked_by.as_deref().unwrap_or_default())
            }
            ReviewOutlook::Running => "one is running".into(),
            ReviewOutlook::AwaitsClaim => "the next is due, and waits for your agent to claim it".into(),
            ReviewOutlook::AwaitsTurn => "the next is due, and starts when an agent's turn ends".into(),
            ReviewOutlook::Due => "the next is due".into(),
        }
    }

    /// A sentence for each thing about the queue that the line leaves out, apart from what is parked.
    pub fn queue_lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        if self.waiting_exchanges > 0 {
            lines.push(format!("{} waiting for a review", count(self.waiting_exchanges, "exchange")));
        }
        if self.totals.expired_exchanges > 0 {
            let expired = count(self.totals.expired_exchanges as usize, "exchange");
            lines.push(format!("{expired} expired without a review"));
        }
        if self.totals.unanswered > 0 && self.next_review != ReviewOutlook::Running {
            lines.push(format!("{} begun, with no answer", count(self.totals.unanswered, "review")));
        }
        if let Some(why) = &self.blocked_by
            && self.next_review == ReviewOutlook::NotDue
        {
            lines.push(format!("If a review were due now, it would be blocked: {why}"));
        }
        lines
    }

    pub fn parked_line(&self) -> Option<String> {
        if self.totals.parked == 0 {
            return None;
        }
        Some(format!("{} parked; {}", count(self.totals.parked, "review"), self.how_to_retry))
    }
}

impl Totals {
    pub fn cost_line(&self) -> String {
        let Usage { input, cached, output, usd } = self.usage;
        let price = usd.map(|usd| format!(", ${usd:.2}")).unwrap_or_default();
        format!("{input} tokens in ({cached} cached), {output} out{price}")
    }
}
