//! Every GraphQL call is the same command, and no two agents spell a query alike. What it does is in its
//! operation: the field that a mutation calls, or the field that a query is after.

use super::sentences;
pub(super) use crate::shell::api::operation;
use crate::shell::spaced;

/// Whether `query` asks for the `id` of each thing that `operation` lists, and not only of things within them.
pub(super) fn selects_ids(query: &str, operation: &str) -> bool {
    let listed = query.split_once(operation).and_then(|(_, rest)| rest.split_once("nodes"));
    let Some((_, fields)) = listed else { return false };
    let mut depth = 0;
    for part in fields.split_inclusive(['{', '}']) {
        if depth == 1 && crate::text::words(part).any(|word| word == "id") {
            return true;
        }
        depth += if part.ends_with('{') { 1 } else { -1 };
        if depth == 0 {
            break;
        }
    }
    false
}

/// Whether one operation works on what the other looks up, as `resolveReviewThread` and `reviewThreads` do.
pub(super) fn works_on(operation: &str, looked_up: &str) -> bool {
    let own = sentences::terms(&spaced(operation));
    let others = sentences::terms(&spaced(looked_up));
    !others.is_empty() && others.iter().all(|term| own.contains(term))
}
