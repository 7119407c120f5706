//! The `log` table: what Wellworn did and why, and what the user decided.

use schemars::JsonSchema;
use serde::Serialize;

use super::{DriverError, Partition, Row, Store, params, stored_as_text};
use crate::time::{self, Millis};
use crate::{Result, guard};

const KEPT_ENTRIES: i64 = 5000;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    serde::Deserialize,
    JsonSchema,
    strum::Display,
    strum::EnumString,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum LogKind {
    /// A review ended. The subject says how.
    Review,
    /// Conversations were erased without a review.
    Erased,
    /// The same, because they had waited too long.
    Expired,
    /// A proposal was applied with nobody being asked.
    Learned,
    /// A proposal began to wait for the user.
    Waiting,
    /// The user's decisions on a proposal.
    Approved,
    Rejected,
    Reopened,
    /// The user trusted a text of the repository's.
    Trusted,
    /// A skill no longer follows the repository.
    Detached,
    Imported,
    Exported,
    /// A skill was sent to an agent.
    Sent,
    /// A command was held until a skill had been read.
    Held,
    /// A dormant or archived skill was offered back, since its failure came again.
    Offered,
    Dormant,
    /// An agent's edit to a skill's file was taken back.
    Undone,
    /// The rest are the ways in which a proposal closes with nobody deciding it.
    Stale,
    Withdrawn,
    Quarantined,
}

stored_as_text!(LogKind);

#[derive(Debug, Serialize, JsonSchema)]
pub struct LogEntry {
    #[serde(serialize_with = "time::serialize")]
    #[schemars(with = "String")]
    pub at: Millis,
    pub kind: LogKind,
    pub subject: String,
    pub detail: String,
}

#[derive(Clone, Copy)]
pub struct Log<'a>(pub Partition<'a>);

impl Log<'_> {
    /// Adds an entry. Its text passes through the guard.
    pub(crate) fn add(self, kind: LogKind, subject: &str, detail: &str) -> Result<()> {
        self.add_with_summary(kind, subject, detail, "")
    }

    /// A server's administrator sees the `summary` in place of the `detail`.
    pub(crate) fn add_with_summary(
        self,
        kind: LogKind,
        subject: &str,
        detail: &str,
        summary: &str,
    ) -> Result<()> {
        self.add_at(self.0.store.now(), kind, subject, detail, summary)
    }

    /// Adds an entry for something that happened earlier.
    pub(crate) fn add_at(
        self,
        at: Millis,
        kind: LogKind,
        subject: &str,
        detail: &str,
        summary: &str,
    ) -> Result<()> {
        let Partition { store, account, project } = self.0;
        let subject = guard::clean(subject);
        let detail = guard::clean(detail);
        self.0.write(|| {
            let insert =
                "INSERT INTO log (account_id, project_id, position, at, kind, subject, detail, summary)
                          SELECT $1, $2, coalesce(max(position), 0) + 1, $3, $4, $5, $6, $7
                          FROM log WHERE account_id = $1 AND project_id = $2
                          RETURNING position";
            let values = params![account, project, at, kind, &*subject, &*detail, summary];
            let position = store.first(insert, values, |row| row.int())?.unwrap_or_default();
            let trim = "DELETE FROM log WHERE account_id = $1 AND project_id = $2 AND position <= $3";
            store.execute(trim, params![account, project, position - KEPT_ENTRIES])
        })
    }

    /// The project's log, oldest first.
    pub fn entries(self) -> Result<Vec<LogEntry>> {
        let Partition { store, account, project } = self.0;
        let sql = "SELECT at, kind, subject, detail FROM log
                   WHERE account_id = $1 AND project_id = $2 ORDER BY at, position";
        store.all(sql, params![account, project], read_entry)
    }

    /// The entry of this kind that was added last.
    pub(crate) fn last(self, kind: LogKind) -> Result<Option<LogEntry>> {
        let Partition { store, account, project } = self.0;
        let sql = "SELECT at, kind, subject, detail FROM log
                   WHERE account_id = $1 AND project_id = $2 AND kind = $3 ORDER BY position DESC LIMIT 1";
        store.first(sql, params![account, project, kind], read_entry)
    }

    /// Removes the entries of one kind from `since` on, for one that sums them up.
    pub(crate) fn remove_since(self, since: Millis, kind: LogKind) -> Result<()> {
        let Partition { store, account, project } = self.0;
        let sql = "DELETE FROM log WHERE account_id = $1 AND project_id = $2 AND kind = $3 AND at >= $4";
        store.execute(sql, params![account, project, kind, since])
    }

    /// The latest reviews of all of a server's members, newest first, each with its summary for a detail, and
    /// its account's name.
    pub(crate) fn reviews_of_members(store: &Store, limit: i64) -> Result<Vec<(LogEntry, String)>> {
        let sql = "SELECT at, kind, subject, summary, name
                   FROM log JOIN members ON members.account_id = log.account_id
                   WHERE kind = 'review' ORDER BY at DESC LIMIT $1";
        store.all(sql, params![limit], |row| Ok((read_entry(row)?, row.text()?)))
    }

    pub(crate) fn erase(self) -> Result<()> {
        let Partition { store, account, project } = self.0;
        store.execute("DELETE FROM log WHERE account_id = $1 AND project_id = $2", params![account, project])
    }
}

fn read_entry(row: &mut Row) -> Result<LogEntry, DriverError> {
    Ok(LogEntry { at: row.int()?, kind: row.parsed()?, subject: row.text()?, detail: row.text()? })
}
