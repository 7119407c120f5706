//! Every GraphQL call is the same command, and no two agents spell a query alike. What it does is in its
//! operation: the field that a mutation calls, or the field that a query is after.

use super::sentences;
pub(super) use crate::shell::api::operation;
use crate::shell::spaced;

/// Whether one operation works on what the other looks up, as `resolveReviewThread` and `reviewThreads` do.
pub(super) fn works_on(operation: &str, looked_up: &str) -> bool {
    let own = sentences::terms(&spaced(operation));
    let others = sentences::terms(&spaced(looked_up));
    !others.is_empty() && others.iter().all(|term| own.contains(term))
}
