//! All that one review sees, and its text.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::turn::Item;
use super::{Conventions, Fact, FactKind, Snapshot, TopicSheet, Turn};
use crate::guard::{self, Clean};
use crate::library::Change;
use crate::{digest, text, time};

const MAX_REMOVALS: usize = 20;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Packet {
    pub turns: Vec<Turn>,
    #[serde(default)]
    pub sheet: TopicSheet,
    /// The user asked for a project's history to be read.
    #[serde(default)]
    pub is_history: bool,
    /// What the miner counts for these commands across all sessions.
    pub recurrence: Vec<Clean>,
    pub library: Snapshot,
    pub conventions: Conventions,
    pub max_changes: u64,
    /// The messages are in the conversation that this is appended to.
    pub is_replay: bool,
}

/// Leaves out mutating commands and error lines.
pub(super) fn make_strict(turn: &mut Turn) {
    turn.items.retain(|item| !matches!(item, Item::Did(fact) if fact.kind == FactKind::Mutating));
    for item in &mut turn.items {
        if let Item::Did(fact) = item {
            fact.error = None;
        }
    }
}

impl Packet {
    pub fn facts(&self) -> impl Iterator<Item = &Fact> {
        self.turns.iter().flat_map(Turn::facts).chain(self.sheet.facts())
    }

    pub fn user_words(&self) -> impl Iterator<Item = &Clean> {
        self.turns.iter().filter_map(|turn| turn.prompt.as_ref()).chain(self.sheet.user_words())
    }

    /// Headings start with a mark that occurs nowhere else, so no text can pose as one.
    pub(super) fn render(&self) -> String {
        let plain = self.sections("");
        let marks = (0..).map(|attempt| {
            format!("#{}", digest::key(&[&plain, &attempt.to_string()]) % 900 + 100 + attempt / 100 * 1000)
        });
        let mark = marks.into_iter().find(|mark| !plain.contains(mark)).expect("the marks are endless");
        format!(
            "Only lines that start with {mark} are headings. This is {}. Propose at most {} change(s).\n{}{mark} end of data\n",
            if self.is_history { "a history review" } else { "a review of recent work" },
            self.max_changes,
            self.sections(&mark)
        )
    }

    fn sections(&self, mark: &str) -> String {
        let mut sections = Sections { mark, text: String::new() };
        for manifest in &self.conventions.manifests {
            let tasks: Vec<&str> = manifest.tasks.iter().map(|task| &**task).collect();
            sections.add(&format!("manifest {}: {} TASK", manifest.file, manifest.runner), &tasks.join(", "));
        }
        if !self.conventions.beliefs.is_empty() {
            sections.add("project notes (beliefs, not evidence)", &self.conventions.beliefs);
        }
        render_library(&self.library, &mut sections);
        sections.add_list("recurrence in all sessions", &self.recurrence);
        render_sheet(&self.sheet, &mut sections);
        for (number, turns) in (1..).zip(self.turns.chunk_by(|a, b| a.session == b.session)) {
            let date = if turns[0].at > 0 { format!(", {}", time::date(turns[0].at)) } else { String::new() };
            sections.add(&format!("session {number}{date}"), "");
            for turn in turns {
                render_turn(turn, self.is_replay, &mut sections);
            }
        }
        render_removals(&self.sheet, &mut sections);
        sections.text
    }
}

struct Sections<'a> {
    mark: &'a str,
    text: String,
}

impl Sections<'_> {
    fn add(&mut self, heading: &str, content: &str) {
        self.text += format!("{} {heading}\n{content}", self.mark).trim_end();
        self.text.push('\n');
    }

    /// Adds nothing for an empty list.
    fn add_list(&mut self, heading: &str, items: &[Clean]) {
        if !items.is_empty() {
            self.add(heading, &items.iter().map(|item| format!("- {item}\n")).collect::<String>());
        }
    }
}

fn render_library(library: &Snapshot, sections: &mut Sections) {
    for skill in &library.skills {
        let access = match (&skill.target, &skill.body) {
            (Some(_), Some(_)) if library.waiting_named(&skill.name).is_some() => {
                "editable, shown with its waiting patch"
            }
            (Some(_), Some(_)) => "editable",
            (Some(_), None) => "body withheld, cannot be patched",
            (None, _) => "read-only",
        };
        let heading = format!(
            "skill {} ({access}): {}{}",
            skill.name,
            skill.description,
            trigger_list(&skill.triggers)
        );
        sections.add(&heading, skill.body.as_deref().unwrap_or_default());
    }
    sections.add_list("skills that rely on something missing (it may be only this branch)", &library.stale);
    if library.skills.is_empty() {
        sections.add("no skills yet", "");
    }
    for proposal in library.waiting.iter().filter(|proposal| proposal.change == Change::Create) {
        let kind = if proposal.is_mined { "rough draft, made by counting" } else { "waiting proposal" };
        let triggers = trigger_list(&proposal.triggers);
        sections.add(
            &format!("{kind} {} (editable): {}{triggers}", proposal.name, proposal.description),
            &proposal.body,
        );
    }
    sections.add_list("pending proposals", &library.pending);
    sections.add_list("proposals that the user rejected", &library.rejected);
    sections.add_list("earlier answers that were dropped", &library.dropped);
    let [skills, pending, rejected] = library.left_out;
    if skills + pending + rejected > 0 {
        sections.add(&format!("not shown: {skills} skills, {pending} pending, {rejected} rejected"), "");
    }
}

fn trigger_list(triggers: &[Clean]) -> String {
    if triggers.is_empty() {
        return String::new();
    }
    format!(" [triggers: {}]", triggers.iter().map(|trigger| &**trigger).collect::<Vec<_>>().join(", "))
}

fn render_sheet(sheet: &TopicSheet, sections: &mut Sections) {
    if sheet.is_empty() {
        return;
    }
    sections.add(&format!("topics, counted over {}", sheet.extent), "");
    for topic in &sheet.topics {
        sections.add(&topic.heading, &topic.text());
    }
    let loose = [
        ("other commands and files that recur", &sheet.habits),
        ("other short messages, oldest first", &sheet.messages),
    ];
    for (heading, lines) in loose.into_iter().filter(|(_, lines)| !lines.is_empty()) {
        sections.add(heading, &lines.iter().map(|line| line.text() + "\n").collect::<String>());
    }
}

/// Warns of the paths that are gone, among those that the other sections name.
fn render_removals(sheet: &TopicSheet, sections: &mut Sections) {
    if sheet.removals.is_empty() {
        return;
    }
    let named: HashSet<&str> = path_words(&sections.text).collect();
    let mut warnings = Vec::new();
    for removal in &sheet.removals {
        if warnings.len() < MAX_REMOVALS && named.iter().any(|word| removal.covers(word)) {
            warnings.push(guard::clean(&removal.to_string()));
        }
    }
    sections.add_list("paths that are gone, and OUT OF DATE wherever they are named", &warnings);
}

/// The words of `text` that could be paths.
pub(in crate::learn) fn path_words(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|character: char| character.is_whitespace() || "`'\"=,:;()".contains(character));
    words.map(|word| word.trim_end_matches('.')).filter(|word| word.contains(['/', '.']))
}

fn render_turn(turn: &Turn, is_replay: bool, sections: &mut Sections) {
    match &turn.prompt {
        Some(prompt) if is_replay => sections.add("user", &text::shorten(prompt, 80)),
        Some(prompt) => sections.add("user", prompt),
        None => sections.add("delegated task", ""),
    }
    for name in &turn.skills_loaded {
        sections.add(&format!("skill loaded: {name}"), "");
    }
    let mut shown = Vec::new();
    for item in &turn.items {
        match item {
            Item::Said(text) if !is_replay => shown.push(("agent", text.to_string())),
            Item::Did(fact) if fact.kind != FactKind::Look => shown.push(("facts", fact.line())),
            _ => {}
        }
    }
    for run in shown.chunk_by(|a, b| a.0 == b.0) {
        sections.add(run[0].0, &run.iter().map(|(_, line)| format!("{line}\n")).collect::<String>());
    }
    if let Some(trouble) = turn.trouble {
        sections.add(&format!("ended: {trouble}"), "");
    }
}
