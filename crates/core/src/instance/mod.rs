//! What only a server keeps: its accounts, their credentials, the administrator's limits and
//! skills, and the schedule of reviews. All of it is in the database, so replicas share nothing else.

mod accounts;
mod credentials;
mod index;
mod limits;
mod oversight;
mod provided;
mod schedule;

pub use accounts::Account;
pub use credentials::{Credential, Token};
pub use index::Index;
pub use limits::limits;
pub use oversight::{Charged, ReviewLine};
pub use schedule::{Hold, RENEW_HOLDS_EVERY};

use crate::Result;
use crate::library::Library;
use crate::project::Project;
use crate::store::Store;

/// The account that holds the instance's own settings and skills. Its lock guards the list of accounts.
const INSTANCE: &str = "instance";

#[derive(Clone, Copy)]
pub struct Instance<'s> {
    pub store: &'s Store,
}

impl<'s> Instance<'s> {
    /// Makes a database ready to be served. After that, an `Instance` is only its store.
    pub fn prepare(store: &'s Store) -> Result<Instance<'s>> {
        store.ensure_account(INSTANCE).map(|()| Instance { store })
    }

    /// An account's library apart from any project.
    fn general<'a>(&self, account: &'a str) -> Library<'a>
    where
        's: 'a,
    {
        let nowhere = Project { id: String::new(), name: String::new(), root: Default::default() };
        Library::new(self.store, account, nowhere, None)
    }
}
