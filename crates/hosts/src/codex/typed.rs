//! What a Codex user typed.

use crate::reading::Typed;

/// Editors and the desktop app list open and attached files, and put this before the user's words.
const REQUEST_HEADINGS: &[&str] = &["## My request for Codex:", "## My request:"];
/// How Codex begins the text that it sends in the user's name, beyond what [`Typed::of`] knows.
const NOTICES: &[&str] = &["# AGENTS.md instructions", "<skill>", "<heartbeat>"];

pub(super) fn typed(text: &str) -> Option<Typed<'_>> {
    if NOTICES.iter().any(|notice| text.trim_start().starts_with(notice)) {
        return None;
    }
    match REQUEST_HEADINGS.iter().find_map(|heading| text.rsplit_once(heading)) {
        Some((_, request)) => Some(Typed::of(request).unwrap_or_default()),
        None => Typed::of(text),
    }
}
