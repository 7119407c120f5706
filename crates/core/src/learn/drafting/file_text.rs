//! The skill for a task that consists of files or folders, and has no commands.

use super::SkillText;
use super::phrases::{code_list, numbered};
use crate::learn::topics::{Neighbour, Topic};
use crate::shell::path::file_name;
use crate::text::{self, code, count};

fn text_of(title: String, when: &str, body: String, topic: &Topic) -> SkillText {
    SkillText {
        description: format!("{title}: use {when}."),
        reason: format!("Agents did this in {}.", count(topic.sessions, "session")),
        triggers: Vec::new(),
        commands: Vec::new(),
        title,
        body,
    }
}

pub(super) fn pair(topic: &Topic) -> SkillText {
    let names: Vec<String> = topic.files.iter().map(|file| file_name(file).to_owned()).collect();
    let title = match &names[..] {
        [one, other] if one == other => format!("Keep the {one} files in step"),
        _ => format!("Keep {} in step", text::list(&names, "and")),
    };
    let body = format!(
        "{} hardly ever change apart. When you change one, make the matching change in the other.\n",
        code_list(&topic.files, "and"),
    );
    text_of(title, &format!("when changing {}", code_list(&topic.files, "or")), body, topic)
}

pub(super) fn change_note(topic: &Topic) -> SkillText {
    let body = format!(
        "Before you commit a change that users will notice, add a file such as {} that tells of it. Name it and \
         write it as those beside it are.\n",
        code(&topic.files[0])
    );
    text_of("Add a note for the changelog".to_owned(), "before committing a change", body, topic)
}

pub(super) fn document(topic: &Topic, sessions_with_code: usize) -> SkillText {
    let pattern = &topic.files[0];
    let document = match pattern.strip_prefix("**/") {
        Some(name) => format!("the {} of the part that you are changing", code(name)),
        None => code(pattern),
    };
    let steps = [
        format!("Read {document}."),
        "If your change adds to what it records, or makes any of it untrue, update it in the same change. Follow \
         the form of its other entries."
            .to_owned(),
    ];
    let title = format!("Keep {} up to date", topic.title);
    let reason = format!(
        "Of {} that changed code, {} also updated it.",
        count(sessions_with_code, "session"),
        topic.sessions
    );
    SkillText {
        reason,
        ..text_of(title, "when changing code, before calling it done", numbered(&steps), topic)
    }
}

pub(super) fn neighbours(topic: &Topic, neighbours: &[Neighbour]) -> SkillText {
    let mut body = "Work on this project has needed these other repositories, which are checked out on this \
                    machine. Use them, and do not guess at what is in them.\n\n"
        .to_owned();
    let mut names = Vec::new();
    for neighbour in neighbours {
        body += &format!("- {}", code(&neighbour.folder));
        if !neighbour.parts.is_empty() {
            body += &format!(", mostly {}", code_list(&neighbour.parts, "and"));
        }
        if neighbour.committed_in > 1 {
            body += ". Work here has called for commits there too";
        }
        body += ".\n";
        names.push(file_name(&neighbour.folder).to_owned());
    }
    let title = match &names[..] {
        [name] => format!("Use the {name} checkout"),
        _ => "Use the neighbouring checkouts".to_owned(),
    };
    let when = format!("when the work concerns {}", text::list(&names, "or"));
    SkillText { triggers: names, ..text_of(title, &when, body, topic) }
}
