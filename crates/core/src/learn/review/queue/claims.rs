//! A claim binds a batch to one review at a time. Its holder renews a short lease, so a killed
//! review blocks nothing for long, and its generation keeps a late answer from settling anything.

use serde::{Deserialize, Serialize};

use super::ReviewQueue;
use crate::learn::review::{Batch, StartedReview};
use crate::store::{Note, Notes, Partition, Value, params};
use crate::time::Millis;
use crate::{Result, digest};

pub(crate) const LEASE: Millis = 20_000;
pub(crate) const MAX_ATTEMPTS: i64 = 3;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Claim {
    pub id: String,
    pub generation: i64,
    /// This one included.
    pub attempts: i64,
}

impl ReviewQueue<'_> {
    /// Takes a batch, unless another review holds it or has taken part of it.
    pub(crate) fn claim(self, batch: &Batch, lease: Millis) -> Result<Option<Claim>> {
        self.0.write(|| {
            self.remove_empty_claims()?;
            let id = match &batch.claim {
                Some(id) => id.clone(),
                None if self.is_unclaimed(batch)? => self.bind(batch)?,
                None => return Ok(None),
            };
            let take = "UPDATE claims SET generation = generation + 1, attempts = attempts + 1, lease_until = $2, job = NULL
                        WHERE id = $1 AND lease_until <= $3 AND parked_because IS NULL RETURNING generation, attempts";
            let now = self.0.store.now();
            self.0.store.first(take, params![&id, now + lease, now], |row| {
                Ok(Claim { id: id.clone(), generation: row.int()?, attempts: row.int()? })
            })
        })
    }

    /// A review of topics alone holds no exchanges, so nothing leads back to its claim if it fails.
    fn remove_empty_claims(self) -> Result<()> {
        let sql = "DELETE FROM claims WHERE account_id = $1 AND project_id = $2 AND lease_until <= $3 AND id NOT IN
                   (SELECT claim_id FROM exchanges WHERE account_id = $1 AND project_id = $2 AND claim_id IS NOT NULL)";
        self.0.store.execute(sql, params![self.0.account, self.0.project, self.0.store.now()])
    }

    fn is_unclaimed(self, batch: &Batch) -> Result<bool> {
        let sql = "SELECT id FROM exchanges
                   WHERE account_id = $1 AND project_id = $2 AND id = $3 AND claim_id IS NULL AND turn IS NOT NULL";
        for key in &batch.keys {
            if !self.0.store.exists(sql, params![self.0.account, self.0.project, key])? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Makes a claim for a batch's exchanges, and returns its id.
    fn bind(self, batch: &Batch) -> Result<String> {
        let Partition { store, account, project } = self.0;
        let id = digest::random_id(12);
        store.execute(
            "INSERT INTO claims (id, account_id, project_id) VALUES ($1, $2, $3)",
            params![&id, account, project],
        )?;
        let sql = "UPDATE exchanges SET claim_id = $4, is_passed_over = 0
                   WHERE account_id = $1 AND project_id = $2 AND id = $3";
        for key in &batch.keys {
            store.execute(sql, params![account, project, key, &id])?;
        }
        self.use_up_interval(batch)?;
        Ok(id)
    }

    /// An exchange that has been claimed or has gained a sign since the batch was chosen stays as it is.
    fn use_up_interval(self, batch: &Batch) -> Result<()> {
        let Partition { store, account, project } = self.0;
        let pass_over = "UPDATE exchanges SET is_passed_over = 1
                         WHERE account_id = $1 AND project_id = $2 AND id = $3 AND claim_id IS NULL AND sign IS NULL";
        for key in &batch.passed_over {
            store.execute(pass_over, params![account, project, key])?;
        }
        let clear = "UPDATE exchanges SET turn = NULL, replay = NULL, source = ''
                     WHERE account_id = $1 AND project_id = $2 AND id = $3 AND claim_id IS NULL AND promise = 0";
        for key in &batch.cleared {
            store.execute(clear, params![account, project, key])?;
        }
        Ok(())
    }

    /// Removes the claims whose ids `query` selects, and frees their exchanges.
    pub(super) fn dissolve_claims(self, query: &str, values: &[Value]) -> Result<()> {
        let store = self.0.store;
        for id in store.all(query, values, |row| row.text())? {
            store.execute("UPDATE exchanges SET claim_id = NULL WHERE claim_id = $1", params![&id])?;
            store.execute("DELETE FROM claims WHERE id = $1", params![&id])?;
        }
        Ok(())
    }

    /// Stores a review that someone else will answer, and returns the ticket by which to take it back.
    pub(crate) fn keep_for_answer(self, review: &StartedReview) -> Result<String> {
        let Claim { id, generation, .. } = &review.job.claim;
        self.0
            .store
            .execute("UPDATE claims SET job = $2 WHERE id = $1", params![id, Value::versioned(review)])?;
        Ok(format!("{id}-{generation}"))
    }

    /// A ticket is good once. Needs the write lock.
    pub(crate) fn take_by_ticket(self, ticket: &str) -> Result<Option<StartedReview>> {
        let Some((id, generation)) = ticket.split_once('-') else { return Ok(None) };
        let Ok(generation) = generation.parse::<i64>() else { return Ok(None) };
        let sql = "SELECT job FROM claims
                   WHERE id = $1 AND generation = $2 AND account_id = $3 AND project_id = $4 AND job IS NOT NULL";
        let review =
            self.0
                .store
                .first(sql, params![id, generation, self.0.account, self.0.project], |row| row.versioned())?;
        if review.is_some() {
            self.0.store.execute("UPDATE claims SET job = NULL WHERE id = $1", params![id])?;
        }
        Ok(review)
    }

    /// Extends the lease, and tells whether the claim is still ours.
    pub(crate) fn renew(self, claim: &Claim) -> Result<bool> {
        let sql = "UPDATE claims SET lease_until = $3 WHERE id = $1 AND generation = $2";
        let store = self.0.store;
        Ok(store.count_changed(sql, params![&claim.id, claim.generation, store.now() + LEASE])? == 1)
    }

    /// Lets go after a failure, which counts as an attempt.
    pub(crate) fn release(self, claim: &Claim) -> Result<()> {
        let sql = "UPDATE claims SET lease_until = 0 WHERE id = $1 AND generation = $2";
        self.0.store.execute(sql, params![&claim.id, claim.generation])
    }

    /// Lets go after an attempt that was nobody's failure, and does not count it.
    pub(crate) fn give_back(self, claim: &Claim) -> Result<()> {
        let sql =
            "UPDATE claims SET lease_until = 0, attempts = attempts - 1 WHERE id = $1 AND generation = $2";
        self.0.store.execute(sql, params![&claim.id, claim.generation])
    }

    /// Erases the claim's evidence. Its keys stay, so that it is never queued again.
    pub(crate) fn settle(self, claim: &Claim) -> Result<()> {
        let sql = "UPDATE exchanges SET turn = NULL, replay = NULL, source = '', claim_id = NULL WHERE claim_id = $1";
        self.0.store.execute(sql, params![&claim.id])?;
        self.0.store.execute("DELETE FROM claims WHERE id = $1", params![&claim.id])
    }

    /// Sets the claim aside with its evidence, so that the queue moves on.
    pub(crate) fn park(self, claim: &Claim, because: &str) -> Result<()> {
        self.0.store.execute("UPDATE exchanges SET source = '' WHERE claim_id = $1", params![&claim.id])?;
        let sql = "UPDATE claims SET parked_because = $2, lease_until = 0 WHERE id = $1";
        self.0.store.execute(sql, params![&claim.id, because])
    }

    pub fn count_parked(self) -> Result<usize> {
        let sql = "SELECT count(*) FROM claims WHERE account_id = $1 AND project_id = $2 AND parked_because IS NOT NULL";
        let count = self.0.store.first(sql, params![self.0.account, self.0.project], |row| row.int())?;
        Ok(count.unwrap_or_default() as usize)
    }

    /// Puts parked claims back in the queue, and ends the pause that their failures caused.
    pub(crate) fn unpark(self) -> Result<()> {
        let sql = "UPDATE claims SET parked_because = NULL, attempts = 0
                   WHERE account_id = $1 AND project_id = $2 AND parked_because IS NOT NULL";
        if self.0.store.count_changed(sql, params![self.0.account, self.0.project])? > 0 {
            Notes(self.0).set(Note::RetriedAt, self.0.store.now())?;
        }
        Ok(())
    }

    /// Erases all that waits or is parked.
    pub(crate) fn forget(self) -> Result<()> {
        let values = params![self.0.account, self.0.project];
        self.0.store.execute(
            "DELETE FROM exchanges WHERE account_id = $1 AND project_id = $2 AND turn IS NOT NULL",
            values,
        )?;
        self.0.store.execute("DELETE FROM claims WHERE account_id = $1 AND project_id = $2", values)
    }
}
