//! An API's client does everything, so a call is known by what it is after.

use super::Command;

const ARGUMENT: &str = "query=";

/// `resolveReviewThread` for `query=mutation { t: resolveReviewThread(input: $x) { id } }`, and
/// `reviewThreads` for `query={ repository(name: $r) { pullRequest(number: 1) { reviewThreads(first: 9) … } } }`.
pub(crate) fn operation(argument: &str) -> Option<&str> {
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

/// Whether it is a call such as `gh api`.
pub(crate) fn is_call(command: &Command) -> bool {
    command.task().split(' ').nth(1) == Some("api")
}

/// The operation of a GraphQL call, or the last fixed part of a path: `/comments` for `pulls/7/comments`.
pub(crate) fn target(command: &Command) -> Option<String> {
    if !is_call(command) {
        return None;
    }
    let arguments = command.arguments();
    if let Some(operation) = arguments.iter().find_map(|argument| operation(argument)) {
        return Some(operation.to_owned());
    }
    let mut addresses = arguments.iter().filter_map(|argument| argument.split('?').next());
    let path = addresses.find(|address| address.contains('/') && !address.contains([' ', '=']))?;
    let is_fixed =
        |part: &&str| !part.is_empty() && part.chars().all(|c| c.is_ascii_lowercase() || "-_".contains(c));
    path.split('/').skip(1).filter(is_fixed).last().map(|part| format!("/{part}"))
}
