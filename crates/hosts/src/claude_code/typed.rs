//! What a Claude Code user typed.

use crate::reading::Typed;

/// How Claude Code begins the text that it sends in the user's name, where no element wraps it all.
const NOTICES: &[&str] = &[
    "<task-notification>",
    "<local-command-",
    "<bash-",
    "[Request interrupted by user",
    "Another Claude session sent a message:",
    "Stop hook feedback:",
    "Operation stopped by hook",
    "Tool loaded.",
];

pub(super) fn typed(text: &str) -> Option<Typed<'_>> {
    let is_notice = |text: &str| NOTICES.iter().any(|notice| text.starts_with(notice));
    if is_notice(text.trim_start()) {
        return None;
    }
    Typed::of(text).filter(|typed| !is_notice(typed.words))
}
