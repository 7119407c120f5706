//! Every GraphQL call is the same command, and no two agents spell a query alike. What it does is in its
//! operation: the field that a mutation calls, or the field that a query is after.

use super::sentences;
use crate::shell::spaced;

const ARGUMENT: &str = "query=";

/// `resolveReviewThread` for `query=mutation { t: resolveReviewThread(input: $x) { id } }`, and
/// `reviewThreads` for `query={ repository(name: $r) { pullRequest(number: 1) { reviewThreads(first: 9) … } } }`.
pub(super) fn operation(argument: &str) -> Option<&str> {
    let query = argument.trim_start_matches(['\'', '"']).strip_prefix(ARGUMENT)?;
    let (head, body) = query.split_once('{')?;
    let mut fields = Vec::new();
    for (end, _) in body.match_indices('(') {
        let name = body[..end].rsplit(|character: char| !character.is_ascii_alphanumeric()).next();
        fields.extend(name.filter(|name| !name.is_empty()));
    }
    if head.contains("mutation") {
        return fields.first().copied();
    }
    // The first field only says where to look, and plain names further in are lists such as `comments`.
    let compound = fields.iter().rev().find(|field| field.contains(char::is_uppercase));
    compound.or(fields.get(1)).or(fields.first()).copied()
}

/// Whether one operation works on what the other looks up, as `resolveReviewThread` and `reviewThreads` do.
pub(super) fn works_on(operation: &str, looked_up: &str) -> bool {
    let own = sentences::terms(&spaced(operation));
    let others = sentences::terms(&spaced(looked_up));
    !others.is_empty() && others.iter().all(|term| own.contains(term))
}
