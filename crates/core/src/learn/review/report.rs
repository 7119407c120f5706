//! What a front end is told of a review that has ended.

use schemars::JsonSchema;
use serde::Serialize;

use super::{CallError, Ended, Proposed, Usage};
use crate::guard::Clean;
use crate::learn::admit::Admission;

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
