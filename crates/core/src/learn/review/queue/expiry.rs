//! How exchanges leave the queue without a review.

use serde::{Deserialize, Serialize};

use super::ReviewQueue;
use crate::store::{Log, LogKind, Note, Notes, Partition, Store, params};
use crate::time::{DAY, Millis};
use crate::{Result, text};

/// How many of a project's exchanges have waited too long.
#[derive(Default, Serialize, Deserialize)]
struct ExpiryCount {
    total: u64,
    /// The start of the last day on which any expired, and how many did then.
    day: Millis,
    on_that_day: u64,
}

impl ReviewQueue<'_> {
    /// Erases the text of the exchanges that were held before `before`, and returns their number. Their keys
    /// stay, so that a server knows a repeated report. A review of them is discarded. Needs the write lock.
    pub(crate) fn erase_held_before(self, before: Millis) -> Result<u64> {
        let values = params![self.0.account, self.0.project, before];
        let sql = "UPDATE exchanges SET turn = NULL, replay = NULL
                   WHERE account_id = $1 AND project_id = $2 AND turn IS NOT NULL AND at < $3";
        let erased = self.0.store.count_changed(sql, values)?;
        let claims = "SELECT DISTINCT claim_id FROM exchanges
                      WHERE account_id = $1 AND project_id = $2 AND at < $3 AND claim_id IS NOT NULL";
        self.dissolve_claims(claims, values)?;
        Ok(erased)
    }

    /// Removes the exchanges that were queued before `before`, and returns their number. A typed command can
    /// queue them again from their transcripts. Needs the write lock.
    pub(crate) fn discard_queued_before(self, before: Millis) -> Result<u64> {
        let values = params![self.0.account, self.0.project, before];
        let claims = "SELECT DISTINCT claim_id FROM exchanges
                      WHERE account_id = $1 AND project_id = $2 AND queued_at < $3 AND claim_id IS NOT NULL";
        self.dissolve_claims(claims, values)?;
        let sql = "DELETE FROM exchanges WHERE account_id = $1 AND project_id = $2 AND turn IS NOT NULL AND queued_at < $3";
        self.0.store.count_changed(sql, values)
    }

    /// As [`ReviewQueue::erase_held_before`], for all that waits, and logs why.
    pub(crate) fn erase_all(self, why: &str) -> Result<()> {
        self.0.write(|| self.log_erased(self.erase_held_before(Millis::MAX)?, why))
    }

    /// As [`ReviewQueue::discard_queued_before`], for all that waits, and logs why.
    pub(crate) fn discard_all(self, why: &str) -> Result<()> {
        self.0.write(|| self.log_erased(self.discard_queued_before(Millis::MAX)?, why))
    }

    fn log_erased(self, erased: u64, why: &str) -> Result<()> {
        if erased == 0 {
            return Ok(());
        }
        Log(self.0).add(LogKind::Erased, &text::count(erased as usize, "unreviewed exchange"), why)
    }

    /// Counts exchanges that waited too long. A busy project loses some every few minutes, so a day's share one
    /// line of the log. Needs the write lock.
    pub(crate) fn record_expiry(self, expired: u64, why: &str) -> Result<()> {
        if expired == 0 {
            return Ok(());
        }
        let now = self.0.store.now();
        let today = now - now.rem_euclid(DAY);
        let mut count = self.expiry_count()?;
        if count.day != today {
            count = ExpiryCount { total: count.total, day: today, on_that_day: 0 };
        }
        count.total += expired;
        count.on_that_day += expired;
        Notes(self.0).set(Note::Expired, serde_json::json!(count))?;
        Log(self.0).remove_since(today, LogKind::Expired)?;
        Log(self.0).add(
            LogKind::Expired,
            &text::count(count.on_that_day as usize, "unreviewed exchange"),
            why,
        )
    }

    pub fn count_expired(self) -> Result<u64> {
        Ok(self.expiry_count()?.total)
    }

    fn expiry_count(self) -> Result<ExpiryCount> {
        let stored = Notes(self.0).get(Note::Expired)?;
        Ok(stored.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default())
    }

    /// By project, when the account's oldest waiting exchange was queued; 0 if that is not known.
    pub(crate) fn oldest_by_project(self) -> Result<Vec<(String, Millis)>> {
        let Partition { store, account, .. } = self.0;
        let sql = "SELECT project_id, min(queued_at) FROM exchanges WHERE account_id = $1 AND turn IS NOT NULL GROUP BY project_id";
        store.all(sql, params![account], |row| Ok((row.text()?, row.int()?)))
    }

    /// Format 1 did not record when an exchange was queued, so its wait is counted from now.
    pub(crate) fn start_waiting_time(self) -> Result<()> {
        let Partition { store, account, project } = self.0;
        let sql = "UPDATE exchanges SET queued_at = $3
                   WHERE account_id = $1 AND project_id = $2 AND turn IS NOT NULL AND queued_at = 0";
        store.execute(sql, params![account, project, store.now()])
    }

    /// The account and project of each of a server's queues that has an exchange from before `before`.
    pub(crate) fn served_with_older(store: &Store, before: Millis) -> Result<Vec<(String, String)>> {
        let sql = "SELECT DISTINCT account_id, project_id FROM exchanges
                   WHERE turn IS NOT NULL AND at < $1 AND account_id IN (SELECT account_id FROM members)";
        store.all(sql, params![before], |row| Ok((row.text()?, row.text()?)))
    }

    pub(crate) fn remove_served_keys(store: &Store, before: Millis) -> Result<()> {
        let sql = "DELETE FROM exchanges WHERE turn IS NULL AND at < $1 AND account_id IN (SELECT account_id FROM members)";
        store.execute(sql, params![before])
    }
}
