//! The skill for answering a review on a forge.

use super::phrases::{self, numbered, quoted};
use super::{Outline, SkillText, task_text};
use crate::learn::topics::TaskStep;

pub(super) fn write(outline: &Outline, is_mended: bool, is_pushed: bool) -> SkillText {
    let topic = outline.main;
    let fetch_count = topic.steps.iter().take_while(|step| step.forms[0].only_looks).count();
    let (fetches, answers) = topic.steps.split_at(fetch_count);
    let mut steps: Vec<String> = fetches.iter().map(step).collect();
    if is_mended {
        steps.push("Check each comment against the code, and fix what it is right about.".to_owned());
    }
    // Whether to push unasked is the user's to say, so the step only gives the order.
    if is_pushed && !answers.is_empty() {
        steps.push("Go on only once the fixes are pushed.".to_owned());
    }
    steps.extend(answers.iter().map(step));

    let mut when = "when a pull request has review comments to work through".to_owned();
    if let Some(wording) = task_text::wordings(outline).first() {
        when += &format!(" or when the user says something like {}", quoted(wording));
    }
    task_text::finish(outline, "Address review comments".to_owned(), &when, numbered(&steps))
}

/// A call of an API does not read as what it does, so the step says that first.
fn step(step: &TaskStep) -> String {
    let form = &step.forms[0];
    let call = form.text.to_lowercase();
    let aim = match (form.only_looks, call.contains("resolve"), call.contains("repl")) {
        (true, ..) if call.contains("thread") => "List the review's threads",
        (true, ..) if form.task.ends_with("reviews") => "Read the reviews' summaries",
        (true, ..) => "Read the comments on the code",
        (false, true, true) => "Reply to each thread that is dealt with, and resolve it",
        (false, true, false) => "Resolve each thread that is dealt with",
        (false, false, _) => "Reply to each comment",
    };
    phrases::step_to(Some(aim), step)
}
