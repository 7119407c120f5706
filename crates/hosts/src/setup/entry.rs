//! One thing that Wellworn wants in a host's file.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{NAME, is_toml, json, json_hooks, toml};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SetupEntry {
    pub file: PathBuf,
    /// The way to it from the top of the file, such as `hooks`, `Stop`.
    pub(super) keys: Vec<String>,
    pub(super) change: EntryChange,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum EntryChange {
    /// The whole file is ours.
    Write(String),
    Set(Value),
    /// A key that the file must have. A value that is there stays, and it goes only with the last of the rest.
    Require(Value),
    /// Adds to a list.
    Append(Value),
    /// Adds to a text that lists paths.
    Join(String),
}

/// A file's text after an entry went in.
pub(super) struct WithEntry {
    pub text: String,
    /// How many of the entry's keys were there before. Removal leaves those.
    pub existing_keys: usize,
}

impl SetupEntry {
    fn new(file: &Path, keys: &[&str], change: EntryChange) -> SetupEntry {
        SetupEntry { file: file.to_owned(), keys: keys.iter().map(|key| key.to_string()).collect(), change }
    }

    pub(crate) fn write(file: &Path, content: impl Into<String>) -> SetupEntry {
        SetupEntry::new(file, &[], EntryChange::Write(content.into()))
    }

    pub(crate) fn set(file: &Path, keys: &[&str], value: Value) -> SetupEntry {
        SetupEntry::new(file, keys, EntryChange::Set(value))
    }

    pub(crate) fn require(file: &Path, key: &str, value: Value) -> SetupEntry {
        SetupEntry::new(file, &[key], EntryChange::Require(value))
    }

    pub(crate) fn append(file: &Path, keys: &[&str], value: Value) -> SetupEntry {
        SetupEntry::new(file, keys, EntryChange::Append(value))
    }

    pub(crate) fn join(file: &Path, keys: &[&str], path: &Path) -> SetupEntry {
        SetupEntry::new(file, keys, EntryChange::Join(path.to_string_lossy().into_owned()))
    }

    /// Where in its file it goes.
    pub fn place(&self) -> &str {
        self.keys.first().map_or("a file of Wellworn's own", |key| key)
    }

    /// Whether it records a host's trust in other entries.
    pub(super) fn is_trust(&self) -> bool {
        self.keys.last().is_some_and(|key| key == "trusted_hash")
    }

    /// The hook's command, if this entry is a hook.
    pub(super) fn hook_command(&self) -> Option<&str> {
        match &self.change {
            EntryChange::Append(group) => json_hooks::command_of(group),
            _ => None,
        }
    }

    /// The keys of our MCP server, if this entry is the server or one of its fields.
    pub(super) fn server_keys(&self) -> Option<&[String]> {
        self.keys.get(..2).filter(|keys| keys[1] == NAME)
    }

    /// Whether it is an item of a list that the user could have put there too.
    pub(super) fn is_plain_item(&self) -> bool {
        matches!(self.change, EntryChange::Append(_) | EntryChange::Join(_)) && self.hook_command().is_none()
    }

    /// Whether it is `old`, or a newer form that takes `old`'s place in the file.
    pub(super) fn succeeds(&self, old: &SetupEntry) -> bool {
        if self.is_plain_item() || old.is_plain_item() {
            return self == old;
        }
        self.keys == old.keys
    }

    /// `old` is the form in which this entry was last written, if it was.
    pub(super) fn added_to(&self, text: &str, old: Option<&SetupEntry>) -> Result<WithEntry, String> {
        match &self.change {
            EntryChange::Write(content) => Ok(WithEntry { text: content.clone(), existing_keys: 0 }),
            EntryChange::Set(value) if is_toml(&self.file) => toml::set(text, &self.keys, value),
            _ => json::add(text, self, old),
        }
    }

    pub(super) fn is_in(&self, text: &str) -> Result<bool, String> {
        Ok(self.added_to(text, None)?.text == text)
    }

    pub(super) fn taken_from(&self, text: &str, existing_keys: usize) -> Result<String, String> {
        match &self.change {
            EntryChange::Write(_) => Ok(String::new()),
            // Its place may since have gone to a hook of the user's, with their trust in that one.
            _ if self.is_trust() && !self.is_in(text)? => Ok(text.to_owned()),
            _ if is_toml(&self.file) => toml::remove(text, self, existing_keys),
            _ => json::remove(text, self, existing_keys),
        }
    }
}
