//! What a Gemini CLI user typed.

use crate::reading::Typed;

/// How the message begins that reports a command which the user ran.
pub(super) const USER_COMMAND: &str = "I ran the following shell command:\n```sh\n";
const NOTICES: &[&str] = &["System: Please continue", USER_COMMAND];

pub(super) fn typed(text: &str) -> Option<Typed<'_>> {
    Typed::of(text).filter(|typed| !NOTICES.iter().any(|notice| typed.words.starts_with(notice)))
}
