//! What one conversation has been sent. Hooks keep it in a small file that they only append to.

use std::io::Write;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Launch;
use crate::time::Millis;
use crate::{digest, files};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Sent {
    Catalogue(Millis),
    Pointer(String),
    Body {
        name: String,
        generation: i64,
        at: Millis,
        is_always_on: bool,
        is_named: bool,
    },
    /// A body that came into sight in another way: the agent read its file, or inherited it.
    Seen(String),
    /// A skill whose body was too large has held a command.
    Held(String),
    Launch(Launch),
    SubagentStarted,
    /// A subagent whose events look like its parent's has been at work since this time.
    SubagentAtWork(Millis),
    SubagentReturned,
    /// The last file that was read or edited.
    File(String),
    /// A file that was edited, at any time in the conversation.
    Edited(String),
    /// How much of the transcript has been searched for a compaction.
    Searched(u64),
    /// All that was sent before is out of the model's sight.
    Compacted,
}

#[derive(Debug, Default)]
pub struct Conversation {
    pub entries: Vec<Sent>,
    saved: usize,
    path: Option<PathBuf>,
}

impl Conversation {
    pub fn folder(data: &Path) -> PathBuf {
        data.join("conversations")
    }

    pub fn open(data: &Path, host: &str, session: &str) -> Conversation {
        Conversation::at(Conversation::folder(data).join(digest::marker(&[host, session])))
    }

    pub fn at(path: PathBuf) -> Conversation {
        let text = files::read_text(&path).unwrap_or_default();
        let entries: Vec<Sent> = text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
        Conversation { saved: entries.len(), entries, path: Some(path) }
    }

    pub fn save(&mut self) -> std::io::Result<()> {
        let Some(path) = &self.path else { return Ok(()) };
        if self.saved == self.entries.len() {
            return Ok(());
        }
        let mut lines = String::new();
        for entry in &self.entries[self.saved..] {
            lines += &format!("{}\n", serde_json::json!(entry));
        }
        self.saved = self.entries.len();
        files::open_to_append(path)?.write_all(lines.as_bytes())
    }

    fn in_sight(&self) -> impl Iterator<Item = &Sent> {
        self.entries.iter().rev().take_while(|entry| **entry != Sent::Compacted)
    }

    /// When it got the catalogue that it still has in sight.
    pub fn started(&self) -> Option<Millis> {
        self.in_sight().find_map(|entry| if let Sent::Catalogue(at) = entry { Some(*at) } else { None })
    }

    pub(super) fn has_body(&self, skill: &str) -> bool {
        self.in_sight()
            .any(|entry| matches!(entry, Sent::Body { name, .. } | Sent::Seen(name) if name == skill))
    }

    pub(super) fn has_held(&self, skill: &str) -> bool {
        self.in_sight().any(|entry| matches!(entry, Sent::Held(name) if name == skill))
    }

    /// Notes as seen all that `parent` has in sight.
    pub(super) fn inherit(&mut self, parent: &Conversation) {
        for entry in parent.in_sight() {
            match entry {
                Sent::Body { name, .. } => self.entries.push(Sent::Seen(name.clone())),
                Sent::Catalogue(_) | Sent::Pointer(_) | Sent::Seen(_) => self.entries.push(entry.clone()),
                _ => {}
            }
        }
    }

    /// When the subagent that is at work in this conversation's name was launched, if one is.
    pub fn subagent_at_work(&self) -> Option<Millis> {
        for entry in self.entries.iter().rev() {
            match entry {
                Sent::SubagentAtWork(since) => return Some(*since),
                Sent::SubagentReturned => return None,
                _ => {}
            }
        }
        None
    }

    pub(super) fn edited_files(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().filter_map(|entry| match entry {
            Sent::Edited(file) => Some(file.as_str()),
            _ => None,
        })
    }

    pub fn note_edit(&mut self, file: &str) {
        if !self.edited_files().any(|known| known == file) {
            self.entries.push(Sent::Edited(file.to_owned()));
        }
    }

    pub fn note_seen(&mut self, name: &str) {
        if !self.has_body(name) {
            self.entries.push(Sent::Seen(name.to_owned()));
        }
    }

    /// How much of the transcript has been searched for a compaction.
    pub fn searched_length(&self) -> Option<u64> {
        self.entries.iter().rev().find_map(|entry| match entry {
            Sent::Searched(length) => Some(*length),
            _ => None,
        })
    }

    pub(super) fn has_pointer(&self, skill: &str) -> bool {
        self.has_body(skill)
            || self.in_sight().any(|entry| matches!(entry, Sent::Pointer(name) if name == skill))
    }

    pub(super) fn note_body(&mut self, card: &crate::search::Card, is_named: bool, at: Millis) {
        self.entries.push(Sent::Body {
            name: card.name.clone(),
            generation: card.generation,
            at,
            is_always_on: card.traits.always_on,
            is_named,
        });
    }

    /// Notes that the host has itself put a skill's body before the model.
    pub fn note_loaded(&mut self, name: &str, at: Millis) {
        self.entries.push(Sent::Body {
            name: name.to_owned(),
            generation: 0,
            at,
            is_always_on: false,
            is_named: true,
        });
    }

    pub fn active_file(&self) -> Option<&str> {
        self.entries
            .iter()
            .rev()
            .find_map(|entry| if let Sent::File(file) = entry { Some(file.as_str()) } else { None })
    }
}
