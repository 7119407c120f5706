//! The skills of one account as one project sees them, and every way to change them.
//!
//! The database is the record, and files are its published form. Follow `wellworn edit ship`:
//!
//! 1. The service calls [`Library::sync_skill`]. If the user has changed `ship/SKILL.md` by hand since it
//!    was published, that text becomes a revision first. Reading never does this by itself: [`Skills`]
//!    only answers from the database.
//! 2. The user saves their editor, and [`Library::edit`] makes an [`Operation`]: the new text, and the
//!    [`Version`] that it was written against.
//! 3. [`Library::apply`] takes the write lock and looks at the file once more. If the skill is no longer
//!    that version, nothing is written. Otherwise it appends a [`Revision`] and commits.
//! 4. The publisher writes the file, flushes it, notes which revision is on disk, and brings the search
//!    index up to date. After a crash between 3 and 4, the next command finds the skill behind and
//!    publishes it.
//!
//! An approval, an import and an undo go the same way, so each can be undone. Files as the record would
//! be simpler, but two processes could then overwrite each other, and a server's replicas share no disk.

pub mod bundled;
mod decisions;
pub mod export;
mod external;
mod found;
pub mod import;
mod index_parts;
mod indexer;
mod listing;
mod operations;
mod package;
mod proposal;
mod proposals;
mod publish;
mod records;
mod repository;
pub(crate) mod shareable;
mod skills;
mod undo;
mod write;

use std::cell::Cell;
use std::path::{Path, PathBuf};

pub use crate::search::Failure;
pub use crate::skill::{Scope, State};
pub(crate) use external::index_file as external_index_file;
pub use external::{External, Reach, SkillFolder};
pub use found::{Found, find_skills};
pub use import::{Transfer, Transferred};
pub(crate) use index_parts::IndexParts;
pub use indexer::Indexer;
pub(crate) use indexer::{BASE_FILE, BULK_LOCK, CHANGES_FILE};
pub use listing::{Entry, OpenSkill, SkillList};
pub(crate) use operations::named;
pub(crate) use package::SKILL_FILE;
pub use proposal::{Change, Draft, Mark, Proposal, ProposalStatus, Source, Support};
pub(crate) use proposals::Closing;
pub use proposals::Proposals;
use publish::Publisher;
pub use publish::skills_folder;
pub(crate) use publish::{read_skill, skill_file, skill_name};
pub use records::{
    Actor, Content, FileFate, OtherFile, OtherFileChange, Owner, Revision, RevisionAction, Shelf, Skill,
    Version,
};
pub(crate) use repository::{FollowedFiles, stays_inside};
pub use repository::{Repository, RepositorySkill, TrustStatus};
pub use skills::{ImportedCounts, Skills};
pub use undo::Rollback;
pub(crate) use write::Operation;

use crate::project::{Project, Reference};
use crate::store::{Accounts, Log, Partition, Store};
use crate::{Error, Result};

#[derive(Clone)]
pub struct Library<'a> {
    store: &'a Store,
    account: &'a str,
    pub project: Project,
    surroundings: Surroundings<'a>,
    /// The bytes that the account may store. Only a server sets a limit.
    quota: Option<u64>,
    /// Set while many skills are written, which are then indexed once.
    defers_indexing: Cell<bool>,
    /// Set when a change leaves an index that the worker should merge.
    needs_merge: Cell<bool>,
}

/// Where a library lives.
#[derive(Clone)]
pub enum Surroundings<'a> {
    /// On the user's machine, skills are published as files below `data`.
    Machine {
        data: &'a Path,
        /// The working tree that is in use, if the project has one here.
        checkout: Option<PathBuf>,
        /// Where hosts and other tools keep their own skills.
        external_folders: Vec<SkillFolder>,
    },
    /// A server has no files.
    Server {
        /// The administrator's skills, and the names that plugins hold.
        provided: Vec<External>,
    },
}

impl<'a> Surroundings<'a> {
    /// A data folder, with no checkout and no other tools' skills.
    pub fn data_folder(data: &'a Path) -> Surroundings<'a> {
        Surroundings::Machine { data, checkout: None, external_folders: Vec::new() }
    }

    /// A server, without what it provides, which costs queries.
    pub fn bare_server() -> Surroundings<'a> {
        Surroundings::Server { provided: Vec::new() }
    }
}

impl<'a> Library<'a> {
    pub fn new(
        store: &'a Store,
        account: &'a str,
        project: Project,
        surroundings: Surroundings<'a>,
    ) -> Library<'a> {
        let (defers_indexing, needs_merge) = Default::default();
        Library { store, account, project, surroundings, quota: None, defers_indexing, needs_merge }
    }

    pub(crate) fn with_quota(self, bytes: u64) -> Library<'a> {
        Library { quota: Some(bytes), ..self }
    }

    /// Refuses `bytes` more if they would take the account over its quota. Needs the write lock.
    pub(crate) fn take_room(&self, bytes: usize) -> Result<()> {
        match self.quota {
            Some(quota) => Accounts::of(self.store).take_room(self.account, bytes as u64, quota),
            None => Ok(()),
        }
    }

    /// Counts `bytes` more that are stored even over the quota.
    pub(crate) fn count_stored(&self, bytes: usize) -> Result<()> {
        match self.quota {
            Some(_) => Accounts::of(self.store).take_room(self.account, bytes as u64, u64::MAX),
            None => Ok(()),
        }
    }

    pub fn partition(&self) -> Partition<'_> {
        Partition { store: self.store, account: self.account, project: &self.project.id }
    }

    pub fn skills(&self) -> Skills<'_> {
        Skills(self.partition())
    }

    pub fn proposals(&self) -> Proposals<'_> {
        Proposals(self.partition())
    }

    pub fn log(&self) -> Log<'_> {
        Log(self.partition())
    }

    pub fn indexer(&self) -> Indexer<'_> {
        Indexer { library: self }
    }

    fn publisher(&self) -> Option<Publisher<'_>> {
        match self.surroundings {
            Surroundings::Machine { .. } if self.store.is_copy() => None,
            Surroundings::Machine { data, .. } => Some(Publisher { library: self, data }),
            Surroundings::Server { .. } => None,
        }
    }

    pub fn checkout(&self) -> Option<&Path> {
        match &self.surroundings {
            Surroundings::Machine { checkout, .. } => checkout.as_deref(),
            Surroundings::Server { .. } => None,
        }
    }

    pub fn shelf(&self, scope: Scope) -> Shelf {
        let project = if scope == Scope::Project { self.project.id.clone() } else { String::new() };
        Shelf { scope, project }
    }

    pub fn get(&self, name: &str) -> Result<Skill> {
        self.skills().find(name)?.ok_or_else(|| Error::NoSuchSkill(name.to_owned()))
    }

    /// Where a skill's file is published.
    pub fn path(&self, skill: &Skill) -> Option<PathBuf> {
        Some(self.publisher()?.location_of(skill).file)
    }

    /// What a skill relied on that is gone from the checkout.
    pub fn staleness(&self, skill: &Skill) -> Result<Vec<String>> {
        let Some(checkout) = self.checkout() else { return Ok(Vec::new()) };
        Ok(Reference::missing(&self.skills().relies_on(skill)?, checkout))
    }

    /// Records as revisions whatever was added, edited or removed in the skills folders.
    pub fn sync_from_disk(&self) -> Result<()> {
        Scope::STORED.into_iter().try_for_each(|scope| self.sync_scope(scope))
    }

    /// As [`Library::sync_from_disk`] for one scope.
    pub(crate) fn sync_scope(&self, scope: Scope) -> Result<()> {
        match self.publisher() {
            Some(publisher) => publisher.sync_shelf(&self.shelf(scope)),
            None => Ok(()),
        }
    }

    /// As [`Library::sync_from_disk`] for one name, and for a package's other files too.
    pub fn sync_skill(&self, name: &str) -> Result<()> {
        if let Some(publisher) = self.publisher() {
            for scope in Scope::STORED {
                publisher.sync_skill(&self.shelf(scope), name)?;
            }
        }
        Ok(())
    }

    /// As [`Library::sync_from_disk`] for one shelf, and for the other files of its packages too.
    pub(crate) fn sync_packages(&self, shelf: &Shelf) -> Result<()> {
        self.publisher().map_or(Ok(()), |publisher| publisher.sync_packages(shelf))
    }

    /// Records the archived copies that the database does not know, as after a repair.
    pub fn recover_archives(&self) -> Result<()> {
        self.publisher().map_or(Ok(()), Publisher::recover_archives)
    }

    /// Runs `work`, which must not write, against one snapshot. Many small queries then take one lock.
    pub(crate) fn read<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.store.read(work)
    }

    /// Runs `work` as one transaction, then publishes what it changed.
    pub(crate) fn write<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let began = self.store.now();
        let value = self.store.write(self.account, work)?;
        if let Some(publisher) = self.publisher()
            && !self.store.is_in_transaction()
        {
            publisher.publish(began)?;
        }
        Ok(value)
    }
}
