//! Exchanges that wait for review, and how they are cut into batches.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::turn::{Queued, Sign, Turn, Turns};
use crate::Result;
use crate::library::Library;
use crate::settings::Settings;
use crate::shell::Outcome;
use crate::store::{Store, Value, params};
use crate::time::Millis;

const MAX_TURNS: usize = 12;
const MAX_CHARS: usize = 32_000;

/// Who held a conversation. Its evidence goes to the same host and model unless the user says otherwise.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Origin {
    pub host: String,
    pub provider: String,
    pub model: String,
    /// Tells one login to the host from another. Empty for a transcript that the user brought.
    #[serde(default)]
    pub account: String,
    #[serde(default, skip_serializing_if = "RecordedRoute::is_unrecorded")]
    pub route: RecordedRoute,
    /// Where it was held, if the settings there give the host a route of their own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub folder: Option<PathBuf>,
}

/// What hooks noted of a conversation's endpoint, provider and account.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RecordedRoute {
    /// No hook ran, as in history from before set-up.
    #[default]
    Unrecorded,
    Digest(String),
    /// The conversation took more than one route.
    Changed,
    /// A hook ran, but could not work the route out.
    Untraceable,
}

impl RecordedRoute {
    fn is_unrecorded(&self) -> bool {
        *self == RecordedRoute::Unrecorded
    }
}

/// The exchanges for one review.
#[derive(Clone, Debug, Default)]
pub struct Batch {
    pub origin: Origin,
    /// How much there seems to be to learn.
    pub promise: i64,
    /// The tool calls that count towards the next review.
    pub calls: u64,
    pub sign: Option<Sign>,
    pub(super) chars: usize,
    pub(super) keys: Vec<String>,
    /// Set once it has been claimed: from then on it is reviewed exactly as it is.
    pub(super) claim: Option<String>,
    pub(super) is_source_gone: bool,
    pub(super) has_work: bool,
    pub(super) at: Millis,
}

struct Waiting {
    session: String,
    /// A batch of this one exchange.
    alone: Batch,
}

impl Turns {
    /// Queues what is new. An exchange that was claimed or settled stays as it is, in any copy.
    pub(crate) fn enqueue(&self, store: &Store, account: &str, project: &str) -> Result<()> {
        for key in &self.withdrawn {
            let sql = "DELETE FROM exchanges WHERE account_id = $1 AND project_id = $2 AND id = $3 AND turn IS NOT NULL";
            store.execute(sql, params![account, project, format!("{key:016x}")])?;
        }
        for (position, Queued { key, turn, calls, sign }) in self.queued.iter().enumerate() {
            let route = self.routes.get(key).cloned().unwrap_or_default();
            let origin = Origin { route, ..self.origin.clone() };
            let work = turn
                .facts()
                .filter(|fact| {
                    fact.is_command()
                        && fact.kind != super::FactKind::Look
                        && fact.outcome != Outcome::Unknown
                })
                .count();
            let promise = work.min(5) as i64 + sign.map_or(0, |sign| 10 * (sign as i64 + 1));
            let sql = "INSERT INTO exchanges (account_id, project_id, id, session, position, at, origin, calls, sign, promise, chars, source, turn)
                       VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)
                       ON CONFLICT (account_id, project_id, id) DO UPDATE SET calls = $8, sign = $9, promise = $10, chars = $11, source = $12, turn = $13
                       WHERE exchanges.turn IS NOT NULL AND exchanges.claim_id IS NULL";
            let (calls, sign) = (calls.map(|calls| calls as i64), sign.map(|sign| sign.to_string()));
            store.execute(
                sql,
                params![
                    account,
                    project,
                    format!("{key:016x}"),
                    &turn.session,
                    position as i64,
                    turn.at,
                    Value::json(&origin),
                    calls,
                    sign,
                    promise,
                    turn.size() as i64,
                    &self.source,
                    Value::json(turn)
                ],
            )?;
        }
        Ok(())
    }
}

impl Library<'_> {
    /// All that waits for review from `since` on, or only one `session`'s, oldest first. Parked evidence does not wait.
    pub fn batches(&self, settings: &Settings, since: Millis, session: Option<&str>) -> Result<Vec<Batch>> {
        let mut waiting = self.waiting(settings, since)?;
        let shared: Vec<String> = waiting
            .iter()
            .filter(|it| session.is_some_and(|session| it.session != session))
            .filter_map(|it| it.alone.claim.clone())
            .collect();
        waiting.retain(|it| {
            session.is_none_or(|session| it.session == session)
                && it.alone.claim.as_ref().is_none_or(|claim| !shared.contains(claim))
        });
        let mut started = HashMap::new();
        for it in &waiting {
            started.entry(it.session.clone()).or_insert(it.alone.at);
        }
        waiting.sort_by_cached_key(|it| (started[&it.session], it.session.clone()));
        let mut lanes = BTreeMap::<_, Vec<Batch>>::new();
        for Waiting { alone, .. } in waiting {
            let lane = lanes
                .entry((
                    alone.claim.clone(),
                    alone.origin.clone(),
                    alone.is_source_gone && alone.claim.is_none(),
                ))
                .or_default();
            match lane.last_mut() {
                Some(batch)
                    if batch.claim.is_some()
                        || batch.keys.len() < MAX_TURNS && batch.chars + alone.chars <= MAX_CHARS =>
                {
                    batch.absorb(alone)
                }
                _ => lane.push(alone),
            }
        }
        let mut batches: Vec<Batch> = lanes.into_values().flatten().collect();
        batches.sort_by_key(|batch| batch.at);
        Ok(batches)
    }

    fn waiting(&self, settings: &Settings, since: Millis) -> Result<Vec<Waiting>> {
        let sql = "SELECT exchanges.id, session, at, origin, calls, sign, promise, chars, source, claim_id FROM exchanges
                   LEFT JOIN claims ON claims.id = exchanges.claim_id
                   WHERE exchanges.account_id = $1 AND exchanges.project_id = $2 AND turn IS NOT NULL AND at >= $3 AND parked_because IS NULL
                   ORDER BY position, at";
        let mut exists = HashMap::new();
        let mut waiting = Vec::new();
        self.store.each(sql, params![self.account, &self.project.id, since], |row| {
            let (key, session, at, origin) = (row.text()?, row.text()?, row.int()?, row.json()?);
            let calls = row
                .optional_int()
                .ok()
                .map(|calls| calls.map(u64::try_from).transpose())
                .and_then(Result::ok);
            let calls = calls.ok_or_else(|| {
                crate::store::Failure::Damaged(
                    "an exchange's count of tool calls is not a valid number".into(),
                )
            })?;
            let calls = calls.filter(|calls| *calls >= settings.min_tool_calls);
            let sign = row.optional_text()?.and_then(|sign| sign.parse().ok());
            let (promise, chars, source, claim) =
                (row.int()?, row.int()? as usize, row.text()?, row.optional_text()?);
            let is_source_gone = !*exists
                .entry(source)
                .or_insert_with_key(|source: &String| source.is_empty() || Path::new(source).exists());
            let has_work = calls.is_some() || sign.is_some();
            let alone = Batch {
                origin,
                promise,
                calls: calls.unwrap_or_default(),
                sign,
                chars,
                keys: vec![key],
                claim,
                is_source_gone,
                has_work,
                at,
            };
            waiting.push(Waiting { session, alone });
            Ok(())
        })?;
        Ok(waiting)
    }

    pub(super) fn turns(&self, batch: &Batch) -> Result<Vec<Turn>> {
        let sql = "SELECT turn FROM exchanges WHERE account_id = $1 AND project_id = $2 AND id = $3 AND turn IS NOT NULL";
        let turns = batch
            .keys
            .iter()
            .map(|key| self.store.first(sql, params![self.account, &self.project.id, key], |row| row.json()));
        turns.filter_map(Result::transpose).collect()
    }
}

impl Batch {
    fn absorb(&mut self, other: Batch) {
        self.promise += other.promise;
        self.calls += other.calls;
        self.sign = self.sign.max(other.sign);
        self.chars += other.chars;
        self.keys.extend(other.keys);
        self.is_source_gone |= other.is_source_gone;
        self.has_work |= other.has_work;
        self.at = self.at.min(other.at);
    }

    pub fn turns(&self) -> usize {
        self.keys.len()
    }

    /// Whether reviewing it takes a call. The others are settled or parked without one.
    pub fn needs_call(&self) -> bool {
        self.has_work && !self.is_source_gone
    }
}
