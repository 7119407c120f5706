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
        let problem =
            self.first("PRAGMA quick_check(1)", &[], |row| row.text())?.filter(|verdict| verdict != "ok");
        problem.map_or(Ok(()), |problem| Err(self.damaged(problem.replace('\n', " "))))
    }
}
