//! Skills and revisions as the store holds them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

use super::Library;
use crate::skill::{Problem, SkillFile};
use crate::store::{Failure, Row, Value, params, stored_as_text};
use crate::time::Millis;
use crate::{Result, digest};

/// On a name clash the earlier wins.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display, EnumString, Serialize, Deserialize,
)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum Scope {
    Project,
    Personal,
    Instance,
    Bundled,
    /// Another tool's: seen, never stored or written.
    External,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, Serialize)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum Owner {
    /// Learned, and never changed by a person.
    Agent,
    User,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, Serialize, Deserialize)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum State {
    Active,
    Dormant,
    Archived,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, Serialize)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    Create,
    Patch,
    Archive,
    HandEdit,
    Edit,
    Restore,
    Undo,
    Revert,
    Promote,
    Set,
    Import,
    Install,
    Sleep,
    Revive,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, Serialize)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum Actor {
    User,
    Agent,
    /// Wellworn itself.
    System,
}

stored_as_text!(Scope, Owner, State, Action, Actor);

impl Scope {
    /// The scopes whose skills are in the account's own store.
    pub const STORED: [Scope; 3] = [Scope::Project, Scope::Personal, Scope::Bundled];
}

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

#[derive(Clone, Debug)]
pub struct Revision {
    pub generation: i64,
    pub shelf: Shelf,
    pub owner: Owner,
    pub state: State,
    pub action: Action,
    pub actor: Actor,
    pub reason: String,
    pub proposal: Option<String>,
    pub restores: Option<i64>,
    pub at: Millis,
    pub content: Content,
}

impl Skill {
    /// Neither archived nor broken.
    pub fn is_live(&self) -> bool {
        self.state != State::Archived && self.problem.is_none()
    }
}

impl Content {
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

    pub fn parse(&self) -> Result<SkillFile, Problem> {
        SkillFile::read(&self.file)
    }

    /// Whether the files are the same, flat or not.
    pub(super) fn is_same_package(&self, other: &Content) -> bool {
        self.file == other.file && self.attachments == other.attachments
    }

    pub(super) fn digest(&self) -> String {
        digest::sha256(&self.file)
    }
}

const SKILL_COLUMNS: &str = "id, generation, digest, scope, project_id, name, description, problem, owner, state, updated_at, touched_at, \
    is_flat, published_generation, published_stamp";
const REVISION_COLUMNS: &str = "generation, scope, project_id, owner, state, action, actor, reason, proposal_id, restores, created_at, file, attachments, is_flat";

impl Library<'_> {
    /// The account's skills that meet `condition`, whose parameters start at `$2`.
    pub(crate) fn stored_skills(&self, condition: &str, values: &[Value]) -> Result<Vec<Skill>> {
        let sql = format!("SELECT {SKILL_COLUMNS} FROM skills WHERE account_id = $1 AND {condition}");
        self.store.all(&sql, &[&[self.account.into()], values].concat(), |row| {
            Ok(Skill {
                version: Version { skill: row.text()?, generation: row.int()?, digest: row.text()? },
                shelf: Shelf { scope: row.parsed()?, project: row.text()? },
                name: row.text()?,
                description: row.text()?,
                problem: row.optional_text()?,
                owner: row.parsed()?,
                state: row.parsed()?,
                updated_at: row.int()?,
                touched_at: row.int()?,
                is_flat: row.flag()?,
                published_generation: row.int()?,
                published_stamp: row.text()?,
            })
        })
    }

    pub(super) fn stored(&self, shelf: &Shelf, name: &str) -> Result<Option<Skill>> {
        Ok(self
            .stored_skills(
                "scope = $2 AND project_id = $3 AND name = $4",
                params![shelf.scope, &shelf.project, name],
            )?
            .pop())
    }

    pub(super) fn stored_by_id(&self, id: &str) -> Result<Option<Skill>> {
        Ok(self.stored_skills("id = $2", params![id])?.pop())
    }

    /// Every revision of a skill, oldest first.
    pub fn history(&self, skill: &Skill) -> Result<Vec<Revision>> {
        let sql = format!("SELECT {REVISION_COLUMNS} FROM revisions WHERE skill_id = $1 ORDER BY generation");
        self.store.all(&sql, params![&skill.version.skill], revision)
    }

    pub(super) fn revision(&self, skill: &Skill, generation: i64) -> Result<Revision> {
        let sql = format!("SELECT {REVISION_COLUMNS} FROM revisions WHERE skill_id = $1 AND generation = $2");
        let found = self.store.first(&sql, params![&skill.version.skill, generation], revision)?;
        found.ok_or_else(|| self.store.damaged(format!("revision {generation} of {} is missing", skill.name)))
    }

    /// Each live skill that this project can see with its content, in scope order, as stored.
    pub(crate) fn live_contents(&self) -> Result<Vec<(Skill, Content)>> {
        let mut skills = self.stored_skills("project_id IN ('', $2)", params![&self.project.id])?;
        skills.retain(Skill::is_live);
        skills.sort_by(|a, b| (a.shelf.scope, &a.name).cmp(&(b.shelf.scope, &b.name)));
        skills.into_iter().map(|skill| self.content(&skill).map(|content| (skill, content))).collect()
    }

    /// What a skill's steps have been seen to rely on in the checkout.
    pub(crate) fn relies_on(&self, skill: &Skill) -> Result<Vec<crate::project::Reference>> {
        Ok(self
            .store
            .first("SELECT relies_on FROM skills WHERE id = $1", params![&skill.version.skill], |row| {
                row.json()
            })?
            .unwrap_or_default())
    }

    pub fn content(&self, skill: &Skill) -> Result<Content> {
        Ok(self.revision(skill, skill.version.generation)?.content)
    }
}

fn revision(row: &mut Row) -> Result<Revision, Failure> {
    Ok(Revision {
        generation: row.int()?,
        shelf: Shelf { scope: row.parsed()?, project: row.text()? },
        owner: row.parsed()?,
        state: row.parsed()?,
        action: row.parsed()?,
        actor: row.parsed()?,
        reason: row.text()?,
        proposal: row.optional_text()?,
        restores: row.optional_int()?,
        at: row.int()?,
        content: Content { file: row.bytes()?, attachments: row.json()?, is_flat: row.flag()? },
    })
}
