//! An account's projects, and its switch for learning.

use std::path::Path;

use super::{Account, Instance};
use crate::learn::review::ReviewQueue;
use crate::project::{Project, Projects};
use crate::settings::Settings;
use crate::store::Partition;
use crate::time::Millis;
use crate::{Error, Result, guard};

const MAX_PROJECT_CHARS: usize = 200;

impl Instance<'_> {
    /// Switching off also erases the conversations that wait for review.
    pub fn set_learning(self, account: &Account, is_on: bool) -> Result<()> {
        self.store.write(&account.id, || {
            self.members().set_learning(account, is_on)?;
            if is_on {
                return Ok(());
            }
            for project in self.projects(account)? {
                let partition = Partition { store: self.store, account: &account.id, project: &project.id };
                ReviewQueue(partition).erase_held_before(Millis::MAX, "learning was switched off")?;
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
