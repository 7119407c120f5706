//! What a Cursor user typed.

use crate::reading::Typed;

/// How Cursor begins the prompts that it sends in the user's name.
const NOTICES: &[&str] = &["The beginning of the above subagent result", "Briefly inform the user"];
/// It may follow the plan's title.
const PLAN_APPROVED: &str = "Implement the plan as specified, it is attached";

pub(super) fn typed(prompt: &str) -> Option<Typed<'_>> {
    let typed = Typed::of(prompt)?;
    if NOTICES.iter().any(|notice| typed.words.starts_with(notice)) {
        return None;
    }
    if typed.words.lines().any(|line| line.starts_with(PLAN_APPROVED)) {
        return Some(Typed::default());
    }
    Some(typed)
}

/// The prompt in a message of a transcript. Attached files come before it, and may quote its tag.
pub(super) fn prompt_in(message: &str) -> Option<&str> {
    let (before_end, _) = message.rsplit_once("</user_query>")?;
    match before_end.rsplit_once("\n<user_query>") {
        Some((_, prompt)) => Some(prompt),
        None => before_end.split_once("<user_query>").map(|(_, prompt)| prompt),
    }
}
