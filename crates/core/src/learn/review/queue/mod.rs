//! The `exchanges` and `claims` tables: what waits for review, and which review holds it.
//!
//! A reviewed exchange keeps its row without its text, so that no copy of it is ever queued again.

mod claims;

use std::collections::HashMap;
use std::path::Path;

pub(crate) use claims::LEASE;
pub(super) use claims::{Claim, MAX_ATTEMPTS};

use super::batch::{self, Waiting};
use super::{Batch, Origin, Sign, Turn, Turns};
use crate::library::Skills;
use crate::search::Symptom;
use crate::settings::Settings;
use crate::store::{DriverError, Log, LogKind, Partition, Row, Store, Value, params};
use crate::time::Millis;
use crate::{Result, text};

#[derive(Clone, Copy)]
pub struct ReviewQueue<'a>(pub Partition<'a>);

fn id_of(key: u64) -> String {
    format!("{key:016x}")
}

impl ReviewQueue<'_> {
    /// Queues what is new. An exchange that was claimed or settled stays as it is, in any copy.
    pub fn enqueue(self, turns: &Turns) -> Result<()> {
        let Partition { store, account, project } = self.0;
        let sql = "INSERT INTO exchanges (account_id, project_id, id, session, position, at, origin, calls, sign, promise,
                       chars, source, turn, queued_at)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14)
                   ON CONFLICT (account_id, project_id, id) DO UPDATE
                   SET calls = $8, sign = $9, promise = $10, chars = $11, source = $12, turn = $13
                   WHERE exchanges.turn IS NOT NULL AND exchanges.claim_id IS NULL";
        let answered = self.answered_lessons(turns)?;
        for queued in &turns.queued {
            let sign = queued.sign.filter(|_| !answered.contains(&queued.key));
            let route = turns.routes.get(&queued.key).cloned().unwrap_or_default();
            let values = params![
                account,
                project,
                id_of(queued.key),
                &queued.turn.session,
                queued.position as i64,
                queued.turn.at,
                Value::json(&Origin { route, ..turns.origin.clone() }),
                queued.calls.map(|calls| calls as i64),
                sign.map(|sign| sign.to_string()),
                queued.promise(),
                queued.turn.size() as i64,
                &turns.source,
                Value::versioned(&queued.turn),
                store.now(),
            ];
            store.execute(sql, values)?;
        }
        Ok(())
    }

    /// The keys of the turns whose fixed failure a skill already answers. They are no reason for a call.
    fn answered_lessons(self, turns: &Turns) -> Result<Vec<u64>> {
        let lessons: Vec<_> =
            turns.queued.iter().filter(|queued| queued.sign == Some(Sign::Lesson)).collect();
        if lessons.is_empty() {
            return Ok(Vec::new());
        }
        let mut symptoms = Vec::new();
        for (_, content) in Skills(self.0).live_contents()? {
            symptoms.extend(content.parse().map(|file| Symptom::all_of(&file)).unwrap_or_default());
        }
        let answered = lessons.into_iter().filter(|queued| queued.turn.is_answered_by(&symptoms));
        Ok(answered.map(|queued| queued.key).collect())
    }

    /// Takes exchanges that the user has kept out of learning from the queues of all projects.
    pub(crate) fn withdraw(self, keys: &[u64]) -> Result<()> {
        let sql = "DELETE FROM exchanges WHERE account_id = $1 AND id = $2 AND turn IS NOT NULL";
        keys.iter().try_for_each(|key| self.0.store.execute(sql, params![self.0.account, id_of(*key)]))
    }

    /// Whether this exchange waits, or has ever waited.
    pub(crate) fn knows_exchange(self, key: u64) -> Result<bool> {
        let sql = "SELECT id FROM exchanges WHERE account_id = $1 AND project_id = $2 AND id = $3";
        self.0.store.exists(sql, params![self.0.account, self.0.project, id_of(key)])
    }

    pub(crate) fn knows_session(self, marker: &str) -> Result<bool> {
        let sql =
            "SELECT id FROM exchanges WHERE account_id = $1 AND project_id = $2 AND session = $3 LIMIT 1";
        self.0.store.exists(sql, params![self.0.account, self.0.project, marker])
    }

    /// All that waits from `since` on, or only one `session`'s, oldest first. Parked evidence does not wait.
    pub fn batches(self, settings: &Settings, since: Millis, session: Option<&str>) -> Result<Vec<Batch>> {
        let sql = "SELECT exchanges.id, session, at, origin, calls, sign, promise, chars, source, claim_id
                   FROM exchanges LEFT JOIN claims ON claims.id = exchanges.claim_id
                   WHERE exchanges.account_id = $1 AND exchanges.project_id = $2 AND turn IS NOT NULL AND at >= $3
                       AND parked_because IS NULL
                   ORDER BY position, at";
        let mut gone_sources = HashMap::new();
        let mut waiting = Vec::new();
        self.0.store.each(sql, params![self.0.account, self.0.project, since], |row| {
            waiting.push(read_waiting(row, settings, &mut gone_sources)?);
            Ok(())
        })?;
        if let Some(session) = session {
            batch::retain_session(&mut waiting, session);
        }
        Ok(batch::cut(waiting))
    }

    pub(super) fn turns(self, batch: &Batch) -> Result<Vec<Turn>> {
        let sql = "SELECT turn FROM exchanges WHERE account_id = $1 AND project_id = $2 AND id = $3 AND turn IS NOT NULL";
        let mut turns = Vec::new();
        for key in &batch.keys {
            turns.extend(
                self.0.store.first(sql, params![self.0.account, self.0.project, key], |row| {
                    row.versioned::<Turn>()
                })?,
            );
        }
        Ok(turns)
    }

    /// Keeps the provider request that a replay goes on from. Each holds all that came before it, so
    /// only a session's last is kept.
    pub(crate) fn keep_replay_request(self, session: &str, key: u64, request: &str) -> Result<()> {
        let sql = "UPDATE exchanges SET replay = CASE WHEN id = $4 THEN $5 END
                   WHERE account_id = $1 AND project_id = $2 AND session = $3 AND turn IS NOT NULL";
        self.0.store.execute(sql, params![self.0.account, self.0.project, session, id_of(key), request])
    }

    /// The part of `batch` that is its first conversation, with the request to replay, if that is stored.
    pub(crate) fn replayable_part(
        self,
        batch: &Batch,
        settings: &Settings,
    ) -> Result<Option<(Batch, String)>> {
        let sql = "SELECT session, replay FROM exchanges
                   WHERE account_id = $1 AND project_id = $2 AND turn IS NOT NULL AND origin = $4
                       AND session = (SELECT session FROM exchanges WHERE account_id = $1 AND project_id = $2 AND id = $3)
                   ORDER BY at DESC LIMIT 1";
        let first_key = &batch.keys[0];
        let values = params![self.0.account, self.0.project, first_key, Value::json(&batch.origin)];
        let latest = self.0.store.first(sql, values, |row| Ok((row.text()?, row.optional_text()?)))?;
        let Some((session, Some(request))) = latest else { return Ok(None) };
        let own_batches = self.batches(settings, Millis::MIN, Some(&session))?;
        Ok(own_batches.into_iter().find(|own| own.keys.contains(first_key)).map(|own| (own, request)))
    }

    /// Erases the text of the exchanges that were held before `before`, and logs why. Their keys stay,
    /// so that a server knows a repeated report. A review of them is discarded.
    pub(crate) fn erase_held_before(self, before: Millis, why: &str) -> Result<()> {
        self.0.write(|| {
            let values = params![self.0.account, self.0.project, before];
            let sql = "UPDATE exchanges SET turn = NULL, replay = NULL
                       WHERE account_id = $1 AND project_id = $2 AND turn IS NOT NULL AND at < $3";
            let erased = self.0.store.count_changed(sql, values)?;
            let claims = "SELECT DISTINCT claim_id FROM exchanges
                          WHERE account_id = $1 AND project_id = $2 AND at < $3 AND claim_id IS NOT NULL";
            self.dissolve_claims(claims, values)?;
            self.log_erased(erased, why)
        })
    }

    /// Removes the exchanges that were queued before `before`, and logs why. A typed command can queue
    /// them again from their transcripts.
    pub(crate) fn discard_queued_before(self, before: Millis, why: &str) -> Result<()> {
        self.0.write(|| {
            let values = params![self.0.account, self.0.project, before];
            let claims = "SELECT DISTINCT claim_id FROM exchanges
                          WHERE account_id = $1 AND project_id = $2 AND queued_at < $3 AND claim_id IS NOT NULL";
            self.dissolve_claims(claims, values)?;
            let sql = "DELETE FROM exchanges WHERE account_id = $1 AND project_id = $2 AND turn IS NOT NULL AND queued_at < $3";
            self.log_erased(self.0.store.count_changed(sql, values)?, why)
        })
    }

    fn log_erased(self, erased: u64, why: &str) -> Result<()> {
        if erased == 0 {
            return Ok(());
        }
        Log(self.0).add(LogKind::Erased, &text::count(erased as usize, "unreviewed exchange"), why)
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

fn read_waiting(
    row: &mut Row,
    settings: &Settings,
    gone_sources: &mut HashMap<String, bool>,
) -> Result<Waiting, DriverError> {
    let (key, session, at, origin) = (row.text()?, row.text()?, row.int()?, row.json()?);
    let calls = match row.optional_int() {
        Ok(None) => None,
        Ok(Some(calls)) if calls >= 0 => Some(calls as u64),
        _ => {
            return Err(DriverError::Damaged(
                "an exchange's count of tool calls is not a valid number".into(),
            ));
        }
    };
    let counted_calls = calls.filter(|calls| *calls >= settings.min_tool_calls);
    let sign = row.optional_text()?.and_then(|sign| sign.parse().ok());
    let (promise, chars, source, claim) =
        (row.int()?, row.int()? as usize, row.text()?, row.optional_text()?);
    let is_source_gone = *gone_sources
        .entry(source)
        .or_insert_with_key(|source| !source.is_empty() && !Path::new(source).exists());
    let batch = Batch {
        origin,
        promise,
        calls: counted_calls.unwrap_or_default(),
        sign,
        chars,
        keys: vec![key],
        claim,
        is_source_gone,
        has_work: counted_calls.is_some() || sign.is_some(),
        at,
        ..Batch::default()
    };
    Ok(Waiting { session, batch })
}
