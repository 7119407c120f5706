//! Which replica reviews which project. A hold only shares out the work and keeps to the capacity:
//! it is the review's own claim that keeps a change from being applied twice.

use std::time::Duration;

use super::{Account, INSTANCE, Instance};
use crate::learn::review::{Asker, Cadence, LEASE, ReviewQueue};
use crate::project::{Project, Projects};
use crate::settings::Settings;
use crate::store::{Partition, Store, params};
use crate::time::{DAY, HOUR, Millis};
use crate::{Error, Result, digest};

pub const RENEW_HOLDS_EVERY: Duration = Duration::from_millis(LEASE as u64 / 4);
/// How long a reported exchange is known again, once nothing of it is left but its key.
const KEYS_KEPT: Millis = 90 * DAY;

/// A replica's turn at one project's review.
pub struct Hold {
    pub id: String,
    pub account: Account,
    pub project: Project,
}

/// The `due_reviews` table.
#[derive(Clone, Copy)]
pub struct Schedule<'a> {
    pub(super) store: &'a Store,
}

impl Schedule<'_> {
    /// Has the server look at a project's queue.
    pub(crate) fn add(self, account: &str, project: &str) -> Result<()> {
        let sql = "INSERT INTO due_reviews (account_id, project_id, not_before) VALUES ($1, $2, $3)
                   ON CONFLICT (account_id, project_id) DO UPDATE SET not_before = $3 WHERE due_reviews.not_before > $3";
        self.store.execute(sql, params![account, project, self.store.now()])
    }

    /// The same, if the server owes the project a review.
    pub(crate) fn add_if_due(self, project: Partition, settings: &Settings) -> Result<()> {
        let mut sums = ReviewQueue(project).sums(settings, Millis::MIN)?;
        sums.retain(|sum| Asker::of(&sum.origin) == Asker::Server);
        if Cadence::of(&sums, settings).is_due {
            self.add(project.account, project.project)?;
        }
        Ok(())
    }

    /// Has the server look at every project that is due now. Usually an exchange makes one due, but so can a
    /// change of the limits.
    pub(super) fn add_all_due(self, settings: &Settings) -> Result<()> {
        for (account, project) in ReviewQueue::served_with_counts(self.store)? {
            self.add_if_due(Partition { store: self.store, account: &account, project: &project }, settings)?;
        }
        Ok(())
    }

    /// Takes the project that has been due longest, if the capacity allows one more review.
    pub fn hold_next(self) -> Result<Option<Hold>> {
        // Most of the time nothing is due, and finding that out should take no lock.
        if self.longest_due()?.is_none() {
            return Ok(None);
        }
        let instance = Instance { store: self.store };
        self.store.write(INSTANCE, || {
            let (_, under_way) = self.length()?;
            if under_way >= instance.settings()?.review_capacity {
                return Ok(None);
            }
            let Some((account, project)) = self.longest_due()? else { return Ok(None) };
            let id = digest::random_id(8);
            let sql = "UPDATE due_reviews SET holder = $3, held_until = $4 WHERE account_id = $1 AND project_id = $2";
            self.store.execute(sql, params![&account, &project, &id, self.store.now() + LEASE])?;
            let known = Projects { store: self.store, account: &account }.with_id(&project)?;
            let known = known.ok_or_else(|| Error::Invalid("the project has been deleted".into()))?;
            Ok(Some(Hold { id, account: instance.members().with_id(&account)?, project: known.project }))
        })
    }

    /// Its account's and its project's ids.
    fn longest_due(self) -> Result<Option<(String, String)>> {
        let sql = "SELECT account_id, project_id FROM due_reviews WHERE not_before <= $1 AND held_until <= $1 ORDER BY not_before LIMIT 1";
        self.store.first(sql, params![self.store.now()], |row| Ok((row.text()?, row.text()?)))
    }

    pub fn renew(self, hold: &str) -> Result<()> {
        self.store.execute(
            "UPDATE due_reviews SET held_until = $2 WHERE holder = $1",
            params![hold, self.store.now() + LEASE],
        )
    }

    /// Lets go of a project that is still due.
    pub(crate) fn put_off(self, hold: &Hold, pause: Millis) -> Result<()> {
        let sql = "UPDATE due_reviews SET holder = '', held_until = 0, not_before = $2 WHERE holder = $1";
        self.store.execute(sql, params![&hold.id, self.store.now() + pause])
    }

    pub(crate) fn remove(self, hold: &Hold) -> Result<()> {
        self.store.execute("DELETE FROM due_reviews WHERE holder = $1", params![&hold.id])
    }

    /// How many projects are due, and how many of those are being reviewed.
    pub fn length(self) -> Result<(u64, u64)> {
        let sql = "SELECT count(*), count(CASE WHEN held_until > $1 THEN 1 END) FROM due_reviews";
        let counts = self
            .store
            .first(sql, params![self.store.now()], |row| Ok((row.int()? as u64, row.int()? as u64)))?;
        Ok(counts.unwrap_or_default())
    }
}

impl Instance<'_> {
    /// Erases what has expired: conversations that were never reviewed, old keys and credentials. Also
    /// schedules any review that is due and has been missed.
    pub fn sweep(self) -> Result<()> {
        let settings = self.settings()?;
        let before = self.store.now() - settings.keep_hours as Millis * HOUR;
        for (account, project) in ReviewQueue::served_with_older(self.store, before)? {
            let queue = ReviewQueue(Partition { store: self.store, account: &account, project: &project });
            self.store.write(&account, || {
                queue.record_expiry(
                    queue.erase_held_before(before)?,
                    "erased, since `server.keep_hours` had passed",
                )
            })?;
        }
        self.schedule().add_all_due(&settings)?;
        ReviewQueue::remove_served_keys(self.store, self.store.now() - KEYS_KEPT)?;
        self.credentials().remove_expired()
    }
}
