//! The skill for answering a review on a forge.

use super::phrases::{self, numbered, quoted};
use super::{Outline, SkillText, task_text};

pub(super) fn write(outline: &Outline, is_mended: bool, is_pushed: bool) -> SkillText {
    let topic = outline.main;
    let fetch_count = topic.steps.iter().take_while(|step| step.forms[0].only_looks).count();
    let (fetches, answers) = topic.steps.split_at(fetch_count);
    let mut steps: Vec<String> = fetches.iter().map(phrases::step).collect();
    if is_mended {
        steps.push("Check each comment against the code, and fix what it is right about.".to_owned());
    }
    // Whether to push unasked is the user's to say, so the step only gives the order.
    if is_pushed && !answers.is_empty() {
        steps.push("Go on only once the fixes are pushed.".to_owned());
    }
    steps.extend(answers.iter().map(phrases::step));

    let mut when = "when a pull request has review comments to work through".to_owned();
    if let Some(wording) = task_text::wordings(outline).first() {
        when += &format!(" or when the user says something like {}", quoted(wording));
    }
    task_text::finish(outline, "Address review comments".to_owned(), &when, numbered(&steps))
}
