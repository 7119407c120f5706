//! The skills of one account as one project sees them, and every way to change them.
//!
//! The database is the record. Each change is one [`write::Operation`], which leaves a revision.
//! Files are published afterwards, and a file that a person changed becomes a revision first.

mod bundled;
pub mod card;
mod export;
mod external;
mod found;
mod import;
mod index;
mod listing;
mod log;
mod operations;
mod package;
mod proposals;
mod publish;
mod records;
mod write;

use std::cell::Cell;
use std::path::{Path, PathBuf};

pub use external::External;
pub use found::{Found, find_skills};
pub use import::{Transfer, Transferred};
pub(crate) use index::BULK_LOCK;
pub use listing::{Entry, Listing};
pub use log::LogEntry;
pub use operations::Planned;
pub use proposals::{Change, Draft, Failure, Mark, Proposal, Source, Status, Support};
pub use publish::skills_folder;
pub(crate) use publish::{read_skill, skill_file, skill_name};
pub use records::{Action, Actor, Content, Owner, Revision, Scope, Shelf, Skill, State, Version};
pub(crate) use write::Operation;

use crate::project::Project;
use crate::store::{Store, params};
use crate::{Error, Result};

#[derive(Clone)]
pub struct Library<'s> {
    pub(crate) store: &'s Store,
    pub(crate) account: &'s str,
    pub project: Project,
    /// Where files are published. A server has no such folder.
    data: Option<&'s Path>,
    /// The working tree that is in use. A server has none.
    pub(crate) checkout: Option<PathBuf>,
    external_folders: Vec<PathBuf>,
    /// On a server, the administrator's skills and the names that plugins hold.
    pub(crate) provided: Vec<External>,
    defers_indexing: Cell<bool>,
    is_untidy: Cell<bool>,
}

impl<'s> Library<'s> {
    pub fn new(store: &'s Store, account: &'s str, project: Project, data: Option<&'s Path>) -> Library<'s> {
        Library {
            store,
            account,
            project,
            data,
            checkout: None,
            external_folders: Vec::new(),
            provided: Vec::new(),
            defers_indexing: Cell::new(false),
            is_untidy: Cell::new(false),
        }
    }

    /// The library as seen from a working tree, beside other tools' skills in `external_folders`.
    pub fn in_checkout(self, checkout: PathBuf, external_folders: Vec<PathBuf>) -> Library<'s> {
        Library { checkout: Some(checkout), external_folders, ..self }
    }

    pub(crate) fn is_published(&self) -> bool {
        self.data.is_some()
    }

    pub fn shelf(&self, scope: Scope) -> Shelf {
        Shelf {
            scope,
            project: if scope == Scope::Project { self.project.id.clone() } else { String::new() },
        }
    }

    /// Every skill that this project can see, archived and broken ones too, by name and then scope.
    /// Changes made to the files are taken in first.
    pub fn skills(&self) -> Result<Vec<Skill>> {
        let mut skills = Vec::new();
        for scope in Scope::STORED {
            skills.extend(self.synced_shelf(&self.shelf(scope))?);
        }
        skills.sort_by(|a, b| (&a.name, a.shelf.scope).cmp(&(&b.name, b.shelf.scope)));
        Ok(skills)
    }

    /// The skill that `name` means here: the first in scope order, and an archived one last.
    pub fn find(&self, name: &str) -> Result<Option<Skill>> {
        let mut found = Vec::new();
        for scope in Scope::STORED {
            found.extend(self.synced(&self.shelf(scope), name)?);
        }
        Ok(found.into_iter().min_by_key(|skill| skill.state == State::Archived))
    }

    pub fn get(&self, name: &str) -> Result<Skill> {
        self.find(name)?.ok_or_else(|| Error::NoSuchSkill(name.to_owned()))
    }

    /// Where a skill's file is published.
    pub fn path(&self, skill: &Skill) -> Option<PathBuf> {
        Some(
            package::Location::within(
                &publish::folder(self.data?, &skill.shelf, skill.state),
                &skill.name,
                skill.is_flat,
            )
            .file,
        )
    }

    /// Runs `work` as one transaction, then publishes what it changed.
    pub(crate) fn write<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let began = crate::time::now();
        let value = self.store.write(self.account, work)?;
        if !self.store.is_in_transaction() {
            self.publish(began)?;
        }
        Ok(value)
    }

    /// The account's library apart from any project, for what holds in all of them.
    pub(crate) fn everywhere(&self) -> Library<'s> {
        self.on_shelf(&self.shelf(Scope::Personal))
    }

    /// The library of the project that a shelf belongs to.
    fn on_shelf(&self, shelf: &Shelf) -> Library<'s> {
        Library::new(
            self.store,
            self.account,
            Project { id: shelf.project.clone(), ..self.project.clone() },
            self.data,
        )
    }

    pub(crate) fn note(&self, name: &str) -> Result<Option<String>> {
        let sql = "SELECT value FROM notes WHERE account_id = $1 AND project_id = $2 AND name = $3";
        self.store.first(sql, params![self.account, &self.project.id, name], |row| row.text())
    }

    pub(crate) fn set_note(&self, name: &str, value: &str) -> Result<()> {
        let sql = "INSERT INTO notes (account_id, project_id, name, value) VALUES ($1, $2, $3, $4)
                   ON CONFLICT (account_id, project_id, name) DO UPDATE SET value = $4";
        self.store.execute(sql, params![self.account, &self.project.id, name, value]).map(drop)
    }
}
