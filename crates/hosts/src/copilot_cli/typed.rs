//! What a Copilot CLI user typed.

use crate::reading::{Typed, without_machine_text};

const SKILL_INVOKED: &str = "The user explicitly invoked the \"/";
const SCHEDULED: &str = "[Scheduled prompt #";

pub(super) fn typed(text: &str) -> Option<Typed<'_>> {
    // `/NAME` is replaced with the skill's text, which ends in the user's words.
    if let Some(skill) = invoked_skill(text) {
        let (expansion, _) = text.rsplit_once("</skill-context>").unwrap_or_default();
        let (_, words) = expansion.rsplit_once("\n\nARGUMENTS: ").unwrap_or_default();
        return Some(Typed { words: words.trim(), skill: Some(skill) });
    }
    Typed::of(text).filter(|typed| !typed.words.starts_with(SCHEDULED))
}

/// The skill that the user started by name, from the prompt as the model gets it.
pub(super) fn invoked_skill(text: &str) -> Option<&str> {
    let (name, _) = without_machine_text(text).strip_prefix(SKILL_INVOKED)?.split_once('"')?;
    Some(name)
}
