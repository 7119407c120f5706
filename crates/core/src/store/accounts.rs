//! The `accounts` table. All other rows hang on one of its rows, and go when that goes.

use super::{Store, params};
use crate::Result;

#[derive(Clone, Copy)]
pub struct Accounts<'a> {
    store: &'a Store,
}

impl<'a> Accounts<'a> {
    pub fn of(store: &'a Store) -> Accounts<'a> {
        Accounts { store }
    }

    pub fn ensure(self, id: &str) -> Result<()> {
        if self.store.exists("SELECT id FROM accounts WHERE id = $1", params![id])? {
            return Ok(());
        }
        let sql = "INSERT INTO accounts (id, created_at) VALUES ($1, $2) ON CONFLICT DO NOTHING";
        self.store.execute(sql, params![id, self.store.now()])
    }

    /// Tells every server that what it keeps in memory of this account is out of date.
    pub(crate) fn count_change(self, id: &str) -> Result<()> {
        self.store.execute("UPDATE accounts SET changes = changes + 1 WHERE id = $1", params![id])
    }

    /// Rises with each change to one of the account's skills.
    pub(crate) fn changes(self, id: &str) -> Result<i64> {
        let changes =
            self.store.first("SELECT changes FROM accounts WHERE id = $1", params![id], |row| row.int())?;
        Ok(changes.unwrap_or_default())
    }

    pub(crate) fn delete(self, id: &str) -> Result<()> {
        self.store.execute("DELETE FROM accounts WHERE id = $1", params![id])
    }
}
