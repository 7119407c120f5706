//! An account's projects, its storage, and its switch for learning.

use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;

use super::{Account, Instance};
use crate::learn::review::ReviewQueue;
use crate::project::{Project, Projects};
use crate::settings::Settings;
use crate::store::{Accounts, Partition};
use crate::{Error, Result, guard};

const MAX_PROJECT_CHARS: usize = 200;

/// How much of its quota an account uses.
#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
pub struct StorageUse {
    /// Skills with their history, proposals, and conversations that wait for review.
    pub used_bytes: u64,
    pub quota_bytes: u64,
}

impl StorageUse {
    pub fn is_nearly_full(self) -> bool {
        self.used_bytes * 10 >= self.quota_bytes * 9
    }
}

impl std::fmt::Display for StorageUse {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{:.1} of {} MB", self.used_bytes as f64 / 1e6, self.quota_bytes / 1_000_000)
    }
}

impl Instance<'_> {
    pub fn storage(self, account: &Account, limits: &Settings) -> Result<StorageUse> {
        let used_bytes = Accounts::of(self.store).stored_bytes(&account.id)?;
        Ok(StorageUse { used_bytes, quota_bytes: limits.quota_bytes() })
    }

    /// Switching off also erases the conversations that wait for review.
    pub fn set_learning(self, account: &Account, is_on: bool) -> Result<()> {
        self.store.write(&account.id, || {
            self.members().set_learning(account, is_on)?;
            if is_on {
                return Ok(());
            }
            for project in self.projects(account)? {
                let partition = Partition { store: self.store, account: &account.id, project: &project.id };
                ReviewQueue(partition).erase_all("learning was switched off")?;
            }
            Ok(())
        })
    }

    /// The settings that hold for an account at this moment.
    pub fn current_settings(self, account: &str) -> Result<Settings> {
        Ok(self.members().with_id(account)?.settings(&self.settings()?))
    }

    pub fn projects(self, account: &Account) -> Result<Vec<Project>> {
        Projects { store: self.store, account: &account.id }.all()
    }

    /// The project that a client calls `name`. Unless `create` is set, an unknown one is seen as empty.
    pub fn project(self, account: &Account, name: &str, create: bool) -> Result<Project> {
        let is_printable = !name.chars().any(|c| c.is_control() || guard::is_hidden(c));
        if name.is_empty() || name.chars().count() > MAX_PROJECT_CHARS || !is_printable {
            return Err(Error::Invalid("a project's name has 1 to 200 printable characters".into()));
        }
        let projects = Projects { store: self.store, account: &account.id };
        if create {
            return projects.by_root(Path::new(name));
        }
        Ok(projects.find(Path::new(name))?.unwrap_or_else(|| Project {
            id: "none".into(),
            name: name.into(),
            root: name.into(),
        }))
    }
}
