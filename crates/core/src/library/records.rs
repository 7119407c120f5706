//! Skills and revisions as the store holds them.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

use crate::skill::{FormatProblem, Scope, SkillFile, State};
use crate::store::stored_as_text;
use crate::time::Millis;
use crate::{Result, digest};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, Serialize, Deserialize, JsonSchema)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum Owner {
    /// Learned, and never changed by a person.
    Agent,
    User,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, Serialize, JsonSchema)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum RevisionAction {
    Create,
    Patch,
    Archive,
    HandEdit,
    Edit,
    Restore,
    Undo,
    Revert,
    Promote,
    Rename,
    Set,
    Import,
    Export,
    Trust,
    Sync,
    Install,
    Sleep,
    Revive,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, Serialize, JsonSchema)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum Actor {
    User,
    Agent,
    /// Wellworn itself.
    System,
}

stored_as_text!(Scope, Owner, State, RevisionAction, Actor);

/// A scope, and for `project` scope the project's id. Names are unique on a shelf.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Shelf {
    pub scope: Scope,
    pub project: String,
}

/// What an operation expects its target to be.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Version {
    pub skill: String,
    pub generation: i64,
    pub digest: String,
}

#[derive(Clone, Debug)]
pub struct Skill {
    pub version: Version,
    pub shelf: Shelf,
    pub name: String,
    pub description: String,
    /// Why its file does not load. Such a skill is reported and otherwise left out.
    pub problem: Option<String>,
    pub owner: Owner,
    pub state: State,
    pub updated_at: Millis,
    /// Revisions before this one were those of a deleted skill of the same name.
    pub(crate) first_generation: i64,
    /// When it was last changed or used.
    pub(crate) touched_at: Millis,
    /// Published as `<name>.md`, as the user dropped it in.
    pub(super) is_flat: bool,
    pub(super) published_generation: i64,
    pub(super) published_stamp: String,
}

/// A skill's file, byte for byte, and the other files of its package.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Content {
    pub file: Vec<u8>,
    pub(super) attachments: BTreeMap<String, Attachment>,
    pub(super) is_flat: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Attachment {
    pub digest: String,
    pub is_executable: bool,
}

/// A file of a package beside its skill file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OtherFile {
    /// Its path in the package, with `/` between the parts.
    pub name: String,
    pub bytes: Vec<u8>,
    pub is_executable: bool,
}

/// What a revision does to one of those files.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct OtherFileChange {
    pub name: String,
    pub fate: FileFate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize, JsonSchema)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum FileFate {
    Added,
    Changed,
    Removed,
}

#[derive(Clone, Debug)]
pub struct Revision {
    pub generation: i64,
    pub shelf: Shelf,
    pub owner: Owner,
    pub state: State,
    pub action: RevisionAction,
    pub actor: Actor,
    pub reason: String,
    pub proposal: Option<String>,
    pub restores: Option<i64>,
    /// The skill's name before this revision, if it had another.
    pub renamed_from: Option<String>,
    pub at: Millis,
    /// For a change that was found in the skill's file, when that file was written.
    pub(crate) written_at: Option<Millis>,
    pub content: Content,
}

impl Skill {
    pub fn id(&self) -> &str {
        &self.version.skill
    }

    pub fn is_archived(&self) -> bool {
        self.state == State::Archived
    }

    /// Neither archived nor broken.
    pub fn is_live(&self) -> bool {
        self.state != State::Archived && self.problem.is_none()
    }
}

impl Content {
    /// Windows does not record which files are programs. Without this, files read back there would seem
    /// edited, and `sync` would take the flag off them on every machine.
    pub(super) fn keep_executable_flags_of(&mut self, earlier: &Content) {
        if !cfg!(windows) {
            return;
        }
        for (name, attachment) in &mut self.attachments {
            attachment.is_executable = earlier.attachments.get(name).is_some_and(|old| old.is_executable);
        }
    }

    pub fn new(file: impl Into<Vec<u8>>) -> Content {
        Content { file: file.into(), ..Content::default() }
    }

    /// The same package with another skill file.
    pub fn with_file(&self, file: impl Into<Vec<u8>>) -> Content {
        Content { file: file.into(), attachments: self.attachments.clone(), is_flat: self.is_flat }
    }

    pub fn text(&self) -> std::borrow::Cow<'_, str> {
        crate::text::decode(&self.file)
    }

    pub fn parse(&self) -> Result<SkillFile, FormatProblem> {
        SkillFile::read(&self.file)
    }

    /// The paths of the package's other files, in order.
    pub fn other_file_names(&self) -> Vec<String> {
        self.attachments.keys().cloned().collect()
    }

    /// How the package's other files differ from those of `before`, by path.
    pub fn file_changes_since(&self, before: &Content) -> Vec<OtherFileChange> {
        let names: BTreeSet<&String> = before.attachments.keys().chain(self.attachments.keys()).collect();
        let mut changes = Vec::new();
        for name in names {
            let fate = match (before.attachments.get(name), self.attachments.get(name)) {
                (old, new) if old == new => continue,
                (None, _) => FileFate::Added,
                (_, None) => FileFate::Removed,
                _ => FileFate::Changed,
            };
            changes.push(OtherFileChange { name: name.clone(), fate });
        }
        changes
    }

    /// Whether the files are the same, flat or not.
    pub(super) fn is_same_package(&self, other: &Content) -> bool {
        self.file == other.file && self.attachments == other.attachments
    }

    pub(super) fn digest(&self) -> String {
        digest::sha256(&self.file)
    }
}
