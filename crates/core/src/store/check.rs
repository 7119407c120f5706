//! Looks for damage in an embedded database.

use super::Store;
use crate::Result;

impl Store {
    pub(super) fn is_embedded(&self) -> Result<bool> {
        self.located(self.driver.has_table("sqlite_master"))
    }

    /// Reads all of an embedded database, to find damage that no query has met yet.
    pub fn check(&self) -> Result<()> {
        if !self.is_embedded()? {
            return Ok(());
        }
        match self.first("PRAGMA quick_check(1)", &[], |row| row.text())? {
            Some(verdict) if verdict != "ok" => Err(self.damaged(verdict.replace('\n', " "))),
            _ => Ok(()),
        }
    }
}
