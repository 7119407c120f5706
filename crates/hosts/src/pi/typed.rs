//! What a Pi user typed.

use crate::reading::{Typed, without_machine_text};

pub(super) fn typed(text: &str) -> Option<Typed<'_>> {
    // `/skill:NAME` is replaced with the skill's text, and the user's words follow.
    if let Some(rest) = text.strip_prefix("<skill name=\"")
        && let Some((skill, rest)) = rest.split_once('"')
        && let Some((_, words)) = rest.rsplit_once("</skill>")
    {
        return Some(Typed { words: without_machine_text(words), skill: Some(skill) });
    }
    // `pi @FILE` puts the file before the user's words.
    if text.starts_with("<file name=\"")
        && let Some((_, words)) = text.rsplit_once("</file>")
    {
        return Some(Typed::of(words).unwrap_or_default());
    }
    Typed::of(text)
}
