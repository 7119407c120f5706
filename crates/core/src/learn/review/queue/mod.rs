//! The `exchanges` and `claims` tables: what waits for review, and which review holds it.
//!
//! A reviewed exchange keeps its row without its text, so that no copy of it is ever queued again.

mod claims;
mod expiry;
mod waiting;

use std::collections::HashMap;

pub(crate) use claims::LEASE;
pub(super) use claims::{Claim, MAX_ATTEMPTS};

use super::{Batch, Origin, Sign, Turn, Turns};
use crate::Result;
use crate::library::Skills;
use crate::search::Symptom;
use crate::store::{Partition, Value, params};
use crate::time::Millis;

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
                   SET calls = $8, sign = $9, promise = $10, chars = $11, source = $12, turn = $13,
                       is_passed_over = CASE WHEN excluded.sign IS NULL THEN exchanges.is_passed_over ELSE 0 END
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
        // Naming the projects lets the primary key find the row.
        let sql = "DELETE FROM exchanges WHERE account_id = $1 AND id = $2 AND turn IS NOT NULL
                   AND project_id IN (SELECT id FROM projects WHERE account_id = $1)";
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

    /// A batch's turns, one session after another and each in order.
    pub(super) fn turns(self, batch: &Batch) -> Result<Vec<Turn>> {
        let sql = "SELECT position, turn FROM exchanges
                   WHERE account_id = $1 AND project_id = $2 AND id = $3 AND turn IS NOT NULL";
        let mut turns = Vec::new();
        let mut session_starts = HashMap::<String, Millis>::new();
        for key in &batch.keys {
            let values = params![self.0.account, self.0.project, key];
            let stored = self.0.store.first(sql, values, |row| Ok((row.int()?, row.versioned::<Turn>()?)))?;
            let Some((position, turn)) = stored else { continue };
            let start = session_starts.entry(turn.session.clone()).or_insert(turn.at);
            *start = turn.at.min(*start);
            turns.push((position, turn));
        }
        turns.sort_by_cached_key(|(position, turn)| {
            (session_starts[&turn.session], turn.session.clone(), *position, turn.at)
        });
        Ok(turns.into_iter().map(|(_, turn)| turn).collect())
    }

    /// Keeps the provider request that a replay goes on from. Each holds all that came before it, so
    /// only a session's last is kept.
    pub(crate) fn keep_replay_request(self, session: &str, key: u64, request: &str) -> Result<()> {
        let sql = "UPDATE exchanges SET replay = CASE WHEN id = $4 THEN $5 END
                   WHERE account_id = $1 AND project_id = $2 AND session = $3 AND turn IS NOT NULL";
        self.0.store.execute(sql, params![self.0.account, self.0.project, session, id_of(key), request])
    }

    /// The session of a batch's best exchange, with the request to replay, if that is stored.
    pub(crate) fn replay_request(self, batch: &Batch) -> Result<Option<(String, String)>> {
        let sql = "SELECT session, replay FROM exchanges
                   WHERE account_id = $1 AND project_id = $2 AND turn IS NOT NULL AND origin = $4
                       AND session = (SELECT session FROM exchanges WHERE account_id = $1 AND project_id = $2 AND id = $3)
                   ORDER BY at DESC LIMIT 1";
        let values = params![self.0.account, self.0.project, &batch.keys[0], Value::json(&batch.origin)];
        let latest = self.0.store.first(sql, values, |row| Ok((row.text()?, row.optional_text()?)))?;
        let Some((session, Some(request))) = latest else { return Ok(None) };
        Ok(Some((session, request)))
    }
}
