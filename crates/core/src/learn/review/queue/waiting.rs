//! Reads what waits: as sums, which is quick, or exchange by exchange, to make a batch.

use std::collections::HashMap;
use std::path::Path;

use super::ReviewQueue;
use crate::Result;
use crate::learn::review::batch::{self, WaitingExchange};
use crate::learn::review::cadence::ClaimState;
use crate::learn::review::{Batch, Origin, QueueSum, choice};
use crate::settings::Settings;
use crate::store::{DriverError, Row, Store, params};
use crate::time::Millis;

impl ReviewQueue<'_> {
    /// The sums of what counts towards a review, from `since` on. The index `counted_exchanges` holds all that
    /// this reads, so the exchanges' own rows stay on the disk.
    pub(crate) fn sums(self, settings: &Settings, since: Millis) -> Result<Vec<QueueSum>> {
        let sql = "SELECT origin, calls, signs, lease_until FROM (
                       SELECT origin, claim_id, count(sign) AS signs,
                           CAST(sum(CASE WHEN calls >= $4 THEN calls END) AS BIGINT) AS calls
                       FROM exchanges
                       WHERE account_id = $1 AND project_id = $2 AND turn IS NOT NULL AND is_passed_over = 0 AND at >= $3
                       GROUP BY origin, claim_id
                   ) AS counted LEFT JOIN claims ON claims.id = counted.claim_id
                   WHERE parked_because IS NULL";
        let now = self.0.store.now();
        let values = params![self.0.account, self.0.project, since, settings.min_tool_calls as i64];
        self.0.store.all(sql, values, |row| {
            let origin = row.json()?;
            let calls = read_calls(row)?;
            let has_sign = row.int()? > 0;
            let claim = match row.optional_int()? {
                None => ClaimState::Unclaimed,
                Some(lease_until) if lease_until > now => ClaimState::Held,
                Some(_) => ClaimState::Released,
            };
            Ok(QueueSum { origin, calls: calls.unwrap_or(0), has_work: calls.is_some(), has_sign, claim })
        })
    }

    /// The batch for an automatic review of the work from `since` on, if one is due. Only exchanges of these
    /// `origins` count, and only those of `session` are taken, if there is one.
    pub(crate) fn due_batch(
        self,
        settings: &Settings,
        since: Millis,
        origins: &[&Origin],
        session: Option<&str>,
    ) -> Result<Option<Batch>> {
        let mut waiting = self.waiting(settings, since)?;
        waiting.retain(|exchange| origins.contains(&&exchange.origin));
        Ok(choice::choose(&waiting, settings.every_tool_calls, session))
    }

    /// All that waits, in the order in which a typed command reviews it.
    pub fn batches(self, settings: &Settings) -> Result<Vec<Batch>> {
        Ok(batch::cut(self.waiting(settings, Millis::MIN)?))
    }

    /// Parked exchanges do not wait.
    pub(crate) fn count_waiting(self) -> Result<usize> {
        let sql = "SELECT count(*) FROM exchanges LEFT JOIN claims ON claims.id = exchanges.claim_id
                   WHERE exchanges.account_id = $1 AND exchanges.project_id = $2 AND turn IS NOT NULL
                       AND parked_because IS NULL";
        let count = self.0.store.first(sql, params![self.0.account, self.0.project], |row| row.int())?;
        Ok(count.unwrap_or_default() as usize)
    }

    /// The account and project of each of a server's queues in which something counts towards a review.
    pub(crate) fn served_with_counts(store: &Store) -> Result<Vec<(String, String)>> {
        let sql = "SELECT DISTINCT account_id, project_id FROM exchanges
                   WHERE turn IS NOT NULL AND is_passed_over = 0 AND account_id IN (SELECT account_id FROM members)";
        store.all(sql, &[], |row| Ok((row.text()?, row.text()?)))
    }

    /// Each session's exchanges are in order.
    fn waiting(self, settings: &Settings, since: Millis) -> Result<Vec<WaitingExchange>> {
        let sql = "SELECT exchanges.id, session, at, origin, calls, sign, promise, chars, claim_id, lease_until,
                       source, is_passed_over
                   FROM exchanges LEFT JOIN claims ON claims.id = exchanges.claim_id
                   WHERE exchanges.account_id = $1 AND exchanges.project_id = $2 AND turn IS NOT NULL AND at >= $3
                       AND parked_because IS NULL
                   ORDER BY position, at";
        let now = self.0.store.now();
        let mut gone_sources = HashMap::<String, bool>::new();
        let mut waiting = Vec::new();
        self.0.store.each(sql, params![self.0.account, self.0.project, since], |row| {
            waiting.push(WaitingExchange {
                key: row.text()?,
                session: row.text()?,
                at: row.int()?,
                origin: row.json()?,
                calls: read_calls(row)?.filter(|calls| *calls >= settings.min_tool_calls),
                sign: row.optional_text()?.and_then(|sign| sign.parse().ok()),
                promise: row.int()?,
                chars: row.int()? as usize,
                claim: row.optional_text()?,
                is_held: row.optional_int()?.is_some_and(|lease_until| lease_until > now),
                is_source_gone: *gone_sources
                    .entry(row.text()?)
                    .or_insert_with_key(|source| !source.is_empty() && !Path::new(source).exists()),
                is_passed_over: row.flag()?,
            });
            Ok(())
        })?;
        Ok(waiting)
    }
}

fn read_calls(row: &mut Row) -> Result<Option<u64>, DriverError> {
    match row.optional_int() {
        Ok(None) => Ok(None),
        Ok(Some(calls)) if calls >= 0 => Ok(Some(calls as u64)),
        _ => Err(DriverError::Damaged("an exchange's count of tool calls is not a valid number".into())),
    }
}
