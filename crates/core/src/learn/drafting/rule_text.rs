//! The skill for something that the user keeps saying. It quotes them, and adds nothing of its own.

use super::SkillText;
use super::phrases::{self, capitalised, code_list, numbered, quoted};
use crate::learn::topics::{TaskStep, Topic, TopicKind};
use crate::text::{self, count};

const MOST_OTHER_WORDINGS: usize = 3;

pub(super) fn write(topic: &Topic) -> SkillText {
    let title = capitalised(&topic.title);
    let clearest = quoted(&topic.wordings[0]);
    let sessions = count(topic.sessions, "session");
    let mut body = match topic.kind {
        TopicKind::Rule if topic.sessions == 1 => {
            "The user made this a rule. Follow it without being reminded:".to_owned()
        }
        TopicKind::Rule => {
            format!("The user has had to say this in {sessions}. Follow it without being reminded:")
        }
        _ => format!("The user has asked for this in {sessions}:"),
    };
    body += &format!("\n\n> {clearest}\n");
    if topic.wordings.len() > 1 {
        body += "\nAt other times:\n\n";
        for wording in topic.wordings[1..].iter().take(MOST_OTHER_WORDINGS) {
            body += &format!("- {}\n", quoted(wording));
        }
    }
    // What followed a rule is mostly the rest of the work, unless the rule names it.
    let is_relevant = |step: &&TaskStep| {
        topic.kind == TopicKind::Request
            || topic.subjects.iter().any(|subject| step.task.contains(&subject.to_lowercase()))
                && step.forms[0].is_particular
    };
    let mut steps: Vec<String> = topic.steps.iter().filter(is_relevant).map(phrases::step).collect();
    if !topic.files.is_empty() && topic.kind == TopicKind::Request {
        steps.insert(0, format!("Make the change in {}.", code_list(&topic.files, "and")));
    }
    if !steps.is_empty() {
        body += &format!("\n## What was then done\n\n{}", numbered(&steps));
    }
    let subjects =
        if topic.subjects.is_empty() { "it".to_owned() } else { text::list(&topic.subjects, "or") };
    let (description, reason) = match topic.kind {
        TopicKind::Rule => (
            format!(
                "{title}: the user's standing instruction for this project. Use in any work that involves {subjects}."
            ),
            format!("You said this in {sessions}."),
        ),
        _ => (
            format!("{title}: use when the user says something like {clearest}"),
            format!("You asked for this in {sessions}."),
        ),
    };
    SkillText {
        triggers: if topic.kind == TopicKind::Request { vec![topic.title.to_string()] } else { Vec::new() },
        commands: topic.steps.iter().map(|step| step.forms[0].text.to_string()).collect(),
        title,
        description,
        body,
        reason,
    }
}
