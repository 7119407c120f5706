//! What an OpenCode user typed.

use wellworn_core::shell::path;

use crate::reading::{Typed, without_machine_text};

pub(super) fn typed(text: &str) -> Option<Typed<'_>> {
    // A skill started by name is replaced with its text and this trailer. The user's words come last.
    if let Some((_, trailer)) = text.split_once("\nBase directory for this skill: ") {
        let folder = trailer.lines().next().unwrap_or_default();
        let words = trailer.split_once("\n\n").map_or("", |(_, words)| words);
        return Some(Typed { words: without_machine_text(words), skill: Some(path::file_name(folder)) });
    }
    Typed::of(unquoted(text))
}

/// `opencode run` puts quotes around an argument that has spaces.
pub(super) fn unquoted(text: &str) -> &str {
    text.trim().strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(text)
}
