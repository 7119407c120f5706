//! Which replica reviews which project. A hold only shares out the work and keeps to the capacity:
//! it is the review's own claim that keeps a change from being applied twice.

use std::time::Duration;

use super::{Account, INSTANCE, Instance};
use crate::learn::review::{Ended, LEASE, Lane};
use crate::library::Library;
use crate::project::Project;
use crate::store::params;
use crate::time::{self, Millis};
use crate::{Error, Result};

pub const RENEW_HOLDS_EVERY: Duration = Duration::from_millis(LEASE as u64 / 4);
const HOUR: Millis = 3_600_000;
/// How long a reported exchange is known again, once nothing of it is left but its key.
const KEYS_KEPT: Millis = 90 * 24 * HOUR;

/// A replica's turn at one project's review.
pub struct Hold {
    pub id: String,
    pub account: Account,
    pub project: Project,
}

impl Instance<'_> {
    /// Takes the project that has been due longest, if the capacity allows one more review.
    pub fn hold_next(&self) -> Result<Option<Hold>> {
        let next = || {
            let sql = "SELECT account_id, project_id FROM due_reviews WHERE not_before <= $1 AND held_until <= $1 ORDER BY not_before LIMIT 1";
            self.store.first(sql, params![time::now()], |row| Ok((row.text()?, row.text()?)))
        };
        // Most of the time nothing is due, and finding that out should take no lock.
        if next()?.is_none() {
            return Ok(None);
        }
        self.store.write(INSTANCE, || {
            let has_room = self.queue_length()?.1 < self.settings()?.review_capacity;
            let Some((account, project)) = next()?.filter(|_| has_room) else { return Ok(None) };
            let id = crate::digest::random_id(8);
            let sql = "UPDATE due_reviews SET holder = $3, held_until = $4 WHERE account_id = $1 AND project_id = $2";
            self.store.execute(sql, params![&account, &project, &id, time::now() + LEASE])?;
            let (account, project) = self.resolve(&account, &project)?;
            Ok(Some(Hold { id, account, project }))
        })
    }

    pub fn renew_hold(&self, id: &str) -> Result<()> {
        self.store
            .execute(
                "UPDATE due_reviews SET held_until = $2 WHERE holder = $1",
                params![id, time::now() + LEASE],
            )
            .map(drop)
    }

    /// Lets go after a review that `ended` so, or after none. The project stays on the schedule while it is due.
    pub fn release(&self, hold: &Hold, ended: Option<Ended>) -> Result<()> {
        let pause = match ended {
            None => LEASE / 4,
            Some(Ended::Failed | Ended::TimedOut) => HOUR / 12,
            Some(Ended::Skipped) => HOUR,
            Some(_) => 0,
        };
        self.store.write(&hold.account.id, || {
            let library = Library::new(self.store, &hold.account.id, hold.project.clone(), None);
            match library.due(Lane::Server, &self.settings()?, |_| true)? {
                None => self.store.execute("DELETE FROM due_reviews WHERE holder = $1", params![&hold.id]),
                Some(_) => {
                    let sql = "UPDATE due_reviews SET holder = '', held_until = 0, not_before = $2 WHERE holder = $1";
                    self.store.execute(sql, params![&hold.id, time::now() + pause])
                }
            }
            .map(drop)
        })
    }

    /// How many projects are due, and how many of those are being reviewed.
    pub fn queue_length(&self) -> Result<(u64, u64)> {
        let sql = "SELECT count(*), count(CASE WHEN held_until > $1 THEN 1 END) FROM due_reviews";
        Ok(self
            .store
            .first(sql, params![time::now()], |row| Ok((row.int()? as u64, row.int()? as u64)))?
            .unwrap_or_default())
    }

    /// Erases what has expired: conversations that were never reviewed, old keys and credentials.
    pub fn sweep(&self) -> Result<()> {
        let before = time::now() - self.settings()?.keep_hours as Millis * HOUR;
        let served = "at < $1 AND account_id IN (SELECT account_id FROM members)";
        let sql = format!(
            "SELECT DISTINCT account_id, project_id FROM exchanges WHERE turn IS NOT NULL AND {served}"
        );
        for (account, project) in
            self.store.all(&sql, params![before], |row| Ok((row.text()?, row.text()?)))?
        {
            let (account, project) = self.resolve(&account, &project)?;
            Library::new(self.store, &account.id, project, None)
                .erase_waiting(before, "`server.keep_hours` had passed")?;
        }
        self.store.execute(
            &format!("DELETE FROM exchanges WHERE turn IS NULL AND {served}"),
            params![time::now() - KEYS_KEPT],
        )?;
        self.sweep_credentials()
    }

    fn resolve(&self, account: &str, project: &str) -> Result<(Account, Project)> {
        let account = self.account(account)?;
        let found = self.projects(&account).all()?.into_iter().find(|it| it.id == project);
        Ok((account, found.ok_or_else(|| Error::Invalid("the project has been deleted".into()))?))
    }
}
