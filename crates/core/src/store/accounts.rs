//! The `accounts` table. All other rows hang on one of its rows, and go when that goes.

use std::collections::HashMap;

use super::{Store, Value, params};
use crate::{Error, Result};

/// What counts towards a quota: skills with their history and other files, proposals, and the conversations that
/// wait for review.
const STORED_BYTES: &str = "CAST(
    (SELECT coalesce(sum(octet_length(file)), 0) FROM revisions JOIN skills ON skills.id = skill_id
     WHERE account_id = accounts.id)
    + (SELECT coalesce(sum(octet_length(content)), 0) FROM attachments WHERE account_id = accounts.id)
    + (SELECT coalesce(sum(octet_length(content)), 0) FROM proposals WHERE account_id = accounts.id)
    + (SELECT coalesce(sum(octet_length(turn) + coalesce(octet_length(replay), 0)), 0) FROM exchanges
       WHERE account_id = accounts.id AND turn IS NOT NULL)
    AS BIGINT)";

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

    /// As [`Accounts::changes`] for several accounts, in one query. A deleted one has `None`.
    pub(crate) fn changes_of(self, ids: &[&str]) -> Result<Vec<Option<i64>>> {
        // With `IN`, PostgreSQL would read all of a table of some thousand rows.
        let columns: Vec<String> = (1..=ids.len())
            .map(|number| format!("(SELECT changes FROM accounts WHERE id = ${number})"))
            .collect();
        let values: Vec<Value> = ids.iter().map(|id| Value::from(*id)).collect();
        let counts = self.store.first(&format!("SELECT {}", columns.join(", ")), &values, |row| {
            ids.iter().map(|_| row.optional_int()).collect()
        })?;
        Ok(counts.unwrap_or_default())
    }

    /// The bytes that count towards the account's quota.
    pub(crate) fn stored_bytes(self, id: &str) -> Result<u64> {
        let sql = format!("SELECT {STORED_BYTES} FROM accounts WHERE id = $1");
        Ok(self.store.first(&sql, params![id], |row| row.int())?.unwrap_or_default() as u64)
    }

    /// The same for each of a server's members, by its id. No other account has a quota.
    pub(crate) fn stored_bytes_of_members(self) -> Result<HashMap<String, u64>> {
        let sql = format!(
            "SELECT id, {STORED_BYTES} FROM accounts JOIN members ON members.account_id = accounts.id"
        );
        Ok(self.store.all(&sql, &[], |row| Ok((row.text()?, row.int()? as u64)))?.into_iter().collect())
    }

    /// Makes sure that `bytes` more fit within `quota`. Call it in the write that stores them, before it does.
    ///
    /// Measuring reads all of the account's rows. So the account keeps a figure that rises with each write and
    /// does not fall when something is erased, and is measured only when that figure reaches the quota.
    pub(crate) fn take_room(self, id: &str, bytes: u64, quota: u64) -> Result<()> {
        let raise =
            "UPDATE accounts SET stored_at_most = stored_at_most + $2 WHERE id = $1 RETURNING stored_at_most";
        let at_most = self.store.first(raise, params![id, bytes as i64], |row| row.optional_int())?.flatten();
        if at_most.is_some_and(|at_most| at_most as u64 <= quota) {
            return Ok(());
        }
        let stored = self.stored_bytes(id)?;
        if stored + bytes > quota {
            return Err(Error::OverQuota { stored, quota });
        }
        let correct = "UPDATE accounts SET stored_at_most = $2 WHERE id = $1";
        self.store.execute(correct, params![id, (stored + bytes) as i64])
    }

    pub(crate) fn delete(self, id: &str) -> Result<()> {
        self.store.execute("DELETE FROM accounts WHERE id = $1", params![id])
    }
}
