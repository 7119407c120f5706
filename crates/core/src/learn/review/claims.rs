//! A claim binds a batch to one review at a time. Its holder renews a short lease, so a killed
//! review blocks nothing for long, and its generation keeps a late answer from settling anything.

use super::{Batch, Job, Receipt};
use crate::library::Library;
use crate::store::{Value, params};
use crate::time::{self, Millis};
use crate::{Result, digest};

pub(crate) const LEASE: Millis = 20_000;
pub(super) const MAX_ATTEMPTS: i64 = 3;

#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Claim {
    pub id: String,
    pub generation: i64,
    /// This one included.
    pub attempts: i64,
}

impl Library<'_> {
    /// Takes a batch, unless another review holds it or has taken part of it.
    pub(super) fn claim(&self, batch: &Batch, lease: Millis) -> Result<Option<Claim>> {
        self.write(|| {
            let id = batch.claim.clone().unwrap_or_else(|| digest::random_id(12));
            if batch.claim.is_none() {
                let is_free = "SELECT id FROM exchanges WHERE account_id = $1 AND project_id = $2 AND id = $3 AND claim_id IS NULL AND turn IS NOT NULL";
                for key in &batch.keys {
                    if self.store.first(is_free, params![self.account, &self.project.id, key], |_| Ok(()))?.is_none() {
                        return Ok(None);
                    }
                }
                self.store.execute("INSERT INTO claims (id, account_id, project_id) VALUES ($1, $2, $3)", params![&id, self.account, &self.project.id])?;
                let bind = "UPDATE exchanges SET claim_id = $4 WHERE account_id = $1 AND project_id = $2 AND id = $3";
                batch.keys.iter().try_for_each(|key| self.store.execute(bind, params![self.account, &self.project.id, key, &id]).map(drop))?;
            }
            let take = "UPDATE claims SET generation = generation + 1, attempts = attempts + 1, lease_until = $2, job = NULL
                        WHERE id = $1 AND lease_until <= $3 AND parked_because IS NULL RETURNING generation, attempts";
            let now = time::now();
            self.store.first(take, params![&id, now + lease, now], |row| Ok(Claim { id: id.clone(), generation: row.int()?, attempts: row.int()? }))
        })
    }

    /// Stores a job with its claim, and returns the ticket by which to take it back.
    pub(super) fn keep_job(&self, job: &Job, receipt: &Receipt) -> Result<String> {
        self.store.execute(
            "UPDATE claims SET job = $2 WHERE id = $1",
            params![&job.claim.id, Value::json(&(job, receipt))],
        )?;
        Ok(format!("{}-{}", job.claim.id, job.claim.generation))
    }

    /// A ticket is good once.
    pub(super) fn take_job(&self, ticket: &str) -> Result<Option<(Job, Receipt)>> {
        let (id, generation) = ticket
            .split_once('-')
            .and_then(|(id, generation)| Some((id, generation.parse::<i64>().ok()?)))
            .unwrap_or_default();
        let ours =
            "WHERE id = $1 AND generation = $2 AND account_id = $3 AND project_id = $4 AND job IS NOT NULL";
        let values = params![id, generation, self.account, &self.project.id];
        let job = self.store.first(&format!("SELECT job FROM claims {ours}"), values, |row| row.json())?;
        self.store.execute(&format!("UPDATE claims SET job = NULL {ours}"), values).map(|_| job)
    }

    /// Extends the lease, and tells whether the claim is still ours.
    pub(super) fn renew(&self, claim: &Claim) -> Result<bool> {
        let sql = "UPDATE claims SET lease_until = $3 WHERE id = $1 AND generation = $2";
        Ok(self.store.execute(sql, params![&claim.id, claim.generation, time::now() + LEASE])? == 1)
    }

    /// Lets go without settling. An attempt that was nobody's failure is given back.
    pub(super) fn release(&self, claim: &Claim, has_failed: bool) -> Result<()> {
        let sql =
            "UPDATE claims SET lease_until = 0, attempts = attempts - $3 WHERE id = $1 AND generation = $2";
        self.store.execute(sql, params![&claim.id, claim.generation, !has_failed]).map(drop)
    }

    /// Erases the claim's evidence. Its keys stay, so that it is never queued again.
    pub(super) fn settle(&self, claim: &Claim) -> Result<()> {
        self.store.execute(
            "UPDATE exchanges SET turn = NULL, replay = NULL, source = '', claim_id = NULL WHERE claim_id = $1",
            params![&claim.id],
        )?;
        self.store.execute("DELETE FROM claims WHERE id = $1", params![&claim.id]).map(drop)
    }

    /// Sets the claim aside with its evidence, so that the queue moves on.
    pub(super) fn park(&self, claim: &Claim, because: &str) -> Result<()> {
        self.store.execute("UPDATE exchanges SET source = '' WHERE claim_id = $1", params![&claim.id])?;
        self.store
            .execute(
                "UPDATE claims SET parked_because = $2, lease_until = 0 WHERE id = $1",
                params![&claim.id, because],
            )
            .map(drop)
    }

    /// Why each parked claim was parked.
    pub fn parked(&self) -> Result<Vec<String>> {
        let sql = "SELECT parked_because FROM claims WHERE account_id = $1 AND project_id = $2 AND parked_because IS NOT NULL";
        self.store.all(sql, params![self.account, &self.project.id], |row| row.text())
    }

    /// Puts parked claims back in the queue, and returns how many there were.
    pub fn unpark(&self) -> Result<u64> {
        let sql = "UPDATE claims SET parked_because = NULL, attempts = 0 WHERE account_id = $1 AND project_id = $2 AND parked_because IS NOT NULL";
        self.store.execute(sql, params![self.account, &self.project.id])
    }
}
