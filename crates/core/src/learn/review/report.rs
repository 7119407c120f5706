//! What a front end is told of a review that has ended.

use schemars::JsonSchema;
use serde::Serialize;

use super::{CallError, Ended, Proposed, Usage};
use crate::guard::{self, Clean};
use crate::learn::admit::{Admission, Verdict};
use crate::text;

const DETAIL_CHARS: usize = 600;

#[derive(Debug, Serialize, JsonSchema)]
pub struct ReviewReport {
    pub outcome: Ended,
    #[schemars(with = "String")]
    pub detail: Clean,
    pub changes: Vec<Admission>,
    pub usage: Usage,
    /// What the reviewer answered, if it was asked.
    #[serde(skip)]
    pub answer: Option<Result<Vec<Proposed>, CallError>>,
    /// It was skipped for the same reason as the review before it, and so was not logged again.
    #[serde(skip)]
    pub is_repeat: bool,
}

impl ReviewReport {
    /// Whether the reviewer itself failed, so that the next batch would fare no better.
    pub fn is_unreachable(&self) -> bool {
        matches!(
            self.answer,
            Some(Err(CallError::Failed(_)
                | CallError::Refused { .. }
                | CallError::Busy { .. }
                | CallError::TimedOut))
        )
    }
}

/// How a review ended, before that is logged.
pub(super) struct ReviewEnding {
    pub outcome: Ended,
    pub detail: String,
    /// For a server's administrator. It quotes no conversation, skill or provider.
    pub summary: String,
}

impl ReviewEnding {
    /// For a reason that is all our own words.
    pub fn because(outcome: Ended, reason: &str) -> ReviewEnding {
        ReviewEnding { outcome, detail: reason.to_owned(), summary: reason.to_owned() }
    }

    /// For a valid answer. The change that got furthest decides the outcome.
    pub fn of_changes(changes: &[Admission]) -> ReviewEnding {
        let outcome = match changes.iter().map(|change| change.verdict).min() {
            None => Ended::NoChange,
            Some(Verdict::Applied) => Ended::Saved,
            Some(Verdict::Waiting | Verdict::Merged) => Ended::Proposed,
            Some(Verdict::Dropped) => Ended::Dropped,
        };
        let lines: Vec<String> = changes.iter().map(Admission::to_string).collect();
        let detail = if lines.is_empty() { "nothing worth keeping".into() } else { lines.join("; ") };
        ReviewEnding { outcome, detail, summary: String::new() }
    }

    /// A report with no changes and no cost.
    pub fn report(&self) -> ReviewReport {
        // Guarding comes first, since half a secret is not recognised.
        let shortened = text::shorten(&guard::clean(&self.detail), DETAIL_CHARS);
        ReviewReport {
            outcome: self.outcome,
            detail: guard::clean(&shortened.replace('\n', " ")),
            changes: Vec::new(),
            usage: Usage::default(),
            answer: None,
            is_repeat: false,
        }
    }
}
