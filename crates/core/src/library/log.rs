//! The reasons behind what Wellworn skipped, dropped or withdrew, for `log` to show.

use serde::Serialize;

use super::Library;
use crate::Result;
use crate::guard::Clean;
use crate::store::params;
use crate::time::{self, Millis};

const KEPT_ENTRIES: i64 = 5000;

#[derive(Debug, Serialize)]
pub struct LogEntry {
    #[serde(serialize_with = "time::serialize")]
    pub at: Millis,
    pub kind: String,
    pub subject: String,
    pub detail: String,
}

impl Library<'_> {
    pub(crate) fn log(&self, kind: &str, subject: &Clean, detail: &Clean) -> Result<()> {
        self.store.write(self.account, || {
            let sql = "INSERT INTO log (account_id, project_id, position, at, kind, subject, detail)
                       SELECT $1, $2, coalesce(max(position), 0) + 1, $3, $4, $5, $6 FROM log WHERE account_id = $1 AND project_id = $2
                       RETURNING position";
            let values = params![self.account, &self.project.id, time::now(), kind, &**subject, &**detail];
            let position = self.store.first(sql, values, |row| row.int())?.unwrap_or_default();
            let trim = "DELETE FROM log WHERE account_id = $1 AND project_id = $2 AND position <= $3";
            self.store.execute(trim, params![self.account, &self.project.id, position - KEPT_ENTRIES]).map(drop)
        })
    }

    /// The project's log, oldest first.
    pub fn log_entries(&self) -> Result<Vec<LogEntry>> {
        let sql = "SELECT at, kind, subject, detail FROM log WHERE account_id = $1 AND project_id = $2 ORDER BY position";
        self.store.all(sql, params![self.account, &self.project.id], |row| {
            Ok(LogEntry { at: row.int()?, kind: row.text()?, subject: row.text()?, detail: row.text()? })
        })
    }
}
