//! What only a server keeps: its accounts, their credentials, the administrator's limits and
//! skills, and the schedule of reviews. All of it is in the database, so replicas share nothing else.

mod accounts;
mod credentials;
mod index;
mod limits;
mod members;
mod oversight;
mod provided;
mod schedule;

pub use accounts::StorageUse;
pub use credentials::{ApiToken, Credential, Credentials, NewToken, TokenMaker};
pub use index::Index;
pub use limits::limits;
pub use members::{Account, AccountChange, Members};
pub use oversight::{Charged, ReviewLine};
pub use schedule::{Hold, RENEW_HOLDS_EVERY, Schedule};

use std::path::Path;

use crate::Result;
use crate::library::{IndexParts, Library, Surroundings};
use crate::project::{Project, Projects};
use crate::store::{Accounts, Notes, Partition, Store};

/// The account that holds the instance's own settings and skills. Its lock guards the list of accounts.
pub(crate) const INSTANCE: &str = "instance";

#[derive(Clone, Copy)]
pub struct Instance<'s> {
    pub store: &'s Store,
}

impl<'s> Instance<'s> {
    /// Makes a database ready to be served. After that, an `Instance` is only its store.
    pub fn prepare(store: &'s Store) -> Result<Instance<'s>> {
        Accounts::of(store).ensure(INSTANCE)?;
        Ok(Instance { store })
    }

    /// Runs a first recall's queries for nobody. A new connection is several times slower at each, since the
    /// database has yet to read how its tables are laid out.
    pub fn warm_up(self) -> Result<()> {
        self.credentials().authenticate(Credential::Token, "")?;
        Projects { store: self.store, account: INSTANCE }.find(Path::new(INSTANCE))?;
        IndexParts::of(&self.library()).by_skill()?;
        Ok(())
    }

    pub fn members(self) -> Members<'s> {
        Members { store: self.store }
    }

    pub fn credentials(self) -> Credentials<'s> {
        Credentials { store: self.store }
    }

    pub fn schedule(self) -> Schedule<'s> {
        Schedule { store: self.store }
    }

    /// The administrator's skills.
    pub(crate) fn library(self) -> Library<'s> {
        Library::new(self.store, INSTANCE, Project::default(), Surroundings::bare_server())
    }

    fn notes(self) -> Notes<'s> {
        Notes(Partition::of_account(self.store, INSTANCE))
    }
}
