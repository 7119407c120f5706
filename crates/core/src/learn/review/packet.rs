//! All that one review sees, and its text.

use std::fmt::Write;

use serde::{Deserialize, Serialize};

use super::turn::Item;
use super::{Conventions, Fact, FactKind, Snapshot, Turn};
use crate::digest;
use crate::guard::Clean;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Packet {
    pub turns: Vec<Turn>,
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
        self.turns.iter().flat_map(Turn::facts)
    }

    /// Headings start with a mark that occurs nowhere else, so no text can pose as one.
    pub(super) fn render(&self) -> String {
        let plain = self.sections("");
        let marks = (0..).map(|attempt| {
            format!("#{}", digest::key(&[&plain, &attempt.to_string()]) % 900 + 100 + attempt / 100 * 1000)
        });
        let mark = marks.into_iter().find(|mark| !plain.contains(mark)).expect("the marks are endless");
        format!(
            "Only lines that start with {mark} are headings. Propose at most {} change(s).\n{}{mark} end of data\n",
            self.max_changes,
            self.sections(&mark)
        )
    }

    fn sections(&self, mark: &str) -> String {
        let mut text = String::new();
        let mut section = |heading: &str, content: &str| {
            let _ = writeln!(
                text,
                "{mark} {heading}{}{}",
                if content.is_empty() { "" } else { "\n" },
                content.trim_end()
            );
        };
        let lines = |items: &[Clean]| items.iter().map(|item| format!("- {item}\n")).collect::<String>();
        for manifest in &self.conventions.manifests {
            let tasks: Vec<&str> = manifest.tasks.iter().map(|task| &**task).collect();
            section(&format!("manifest {}: {} TASK", manifest.file, manifest.runner), &tasks.join(", "));
        }
        if !self.conventions.beliefs.is_empty() {
            section("project notes (beliefs, not evidence)", &self.conventions.beliefs);
        }
        let library = &self.library;
        for skill in &library.skills {
            let access = match (&skill.target, &skill.body) {
                (Some(_), Some(_)) => "editable",
                (Some(_), None) => "body withheld, cannot be patched",
                (None, _) => "read-only",
            };
            let triggers = if skill.triggers.is_empty() {
                String::new()
            } else {
                format!(
                    " [triggers: {}]",
                    lines(&skill.triggers).replace("- ", "").trim().replace('\n', ", ")
                )
            };
            section(
                &format!("skill {} ({access}): {}{triggers}", skill.name, skill.description),
                skill.body.as_deref().unwrap_or_default(),
            );
        }
        if !library.stale.is_empty() {
            section(
                "skills that rely on something missing (it may be only this branch)",
                &lines(&library.stale),
            );
        }
        if library.skills.is_empty() {
            section("no skills yet", "");
        }
        let lists = [
            ("pending proposals", &library.pending),
            ("proposals that the user rejected", &library.rejected),
            ("recurrence in all sessions", &self.recurrence),
        ];
        lists
            .iter()
            .filter(|(_, items)| !items.is_empty())
            .for_each(|(heading, items)| section(heading, &lines(items)));
        if let [skills, pending, rejected] = library.left_out
            && skills + pending + rejected > 0
        {
            section(&format!("not shown: {skills} skills, {pending} pending, {rejected} rejected"), "");
        }
        for (number, turns) in self.turns.chunk_by(|a, b| a.session == b.session).enumerate() {
            section(&format!("session {}", number + 1), "");
            turns.iter().for_each(|turn| render_turn(turn, self.is_replay, &mut section));
        }
        text
    }
}

fn render_turn(turn: &Turn, is_replay: bool, section: &mut impl FnMut(&str, &str)) {
    section(
        if turn.prompt.is_some() { "user" } else { "delegated task" },
        &crate::text::shorten(
            turn.prompt.as_deref().unwrap_or_default(),
            if is_replay { 80 } else { usize::MAX },
        ),
    );
    turn.skills_loaded.iter().for_each(|name| section(&format!("skill loaded: {name}"), ""));
    let shown: Vec<&Item> = turn
        .items
        .iter()
        .filter(|item| if let Item::Did(fact) = item { fact.kind != FactKind::Look } else { !is_replay })
        .collect();
    for items in shown.chunk_by(|a, b| std::mem::discriminant(*a) == std::mem::discriminant(*b)) {
        let lines = items.iter().map(|item| match item {
            Item::Said(text) => format!("{text}\n"),
            Item::Did(fact) => fact.line() + "\n",
        });
        section(
            if matches!(items[0], Item::Said(_)) { "agent" } else { "facts" },
            &lines.collect::<String>(),
        );
    }
    turn.trouble.iter().for_each(|trouble| section(&format!("ended: {trouble}"), ""));
}
