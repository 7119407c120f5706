//! Cuts waiting exchanges into the batches that one review each can take.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::{HistoryBatch, Origin, Sign};
use crate::time::Millis;

const MAX_TURNS: usize = 12;
const MAX_CHARS: usize = 32_000;

/// The exchanges for one review.
#[derive(Clone, Debug, Default)]
pub struct Batch {
    pub origin: Origin,
    /// How much there seems to be to learn.
    pub promise: i64,
    /// The tool calls that count towards the next review.
    pub calls: u64,
    pub sign: Option<Sign>,
    /// Set in a history review.
    pub history: Option<HistoryBatch>,
    /// In place of the `max_changes` setting.
    pub max_changes: Option<u64>,
    pub(super) chars: usize,
    pub(super) keys: Vec<String>,
    /// Set once it has been claimed: from then on it is reviewed exactly as it is.
    pub(super) claim: Option<String>,
    pub(super) is_source_gone: bool,
    pub(super) has_work: bool,
    pub(super) at: Millis,
}

/// One waiting exchange, as a batch of its own.
pub(super) struct Waiting {
    pub session: String,
    pub batch: Batch,
}

/// Keeps only one session's exchanges. A claim that holds another session's too is not this one's to take.
pub(super) fn retain_session(waiting: &mut Vec<Waiting>, session: &str) {
    let others = waiting.iter().filter(|exchange| exchange.session != session);
    let shared_claims: HashSet<String> = others.filter_map(|exchange| exchange.batch.claim.clone()).collect();
    waiting.retain(|exchange| {
        let is_shared = exchange.batch.claim.as_ref().is_some_and(|claim| shared_claims.contains(claim));
        exchange.session == session && !is_shared
    });
}

/// Batches, oldest first. A session's exchanges stay together, and a batch has one origin.
pub(super) fn cut(mut waiting: Vec<Waiting>) -> Vec<Batch> {
    let mut session_starts = HashMap::new();
    for exchange in &waiting {
        session_starts.entry(exchange.session.clone()).or_insert(exchange.batch.at);
    }
    waiting.sort_by_cached_key(|exchange| (session_starts[&exchange.session], exchange.session.clone()));

    let mut groups = BTreeMap::<_, Vec<Batch>>::new();
    for Waiting { batch: exchange, .. } in waiting {
        let is_orphan = exchange.is_source_gone && exchange.claim.is_none();
        let group = groups.entry((exchange.claim.clone(), exchange.origin.clone(), is_orphan)).or_default();
        match group.last_mut() {
            Some(batch) if batch.claim.is_some() || batch.has_room_for(&exchange) => batch.absorb(exchange),
            _ => group.push(exchange),
        }
    }
    let mut batches: Vec<Batch> = groups.into_values().flatten().collect();
    batches.sort_by_key(|batch| batch.at);
    batches
}

impl Batch {
    fn has_room_for(&self, other: &Batch) -> bool {
        self.keys.len() < MAX_TURNS && self.chars + other.chars <= MAX_CHARS
    }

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

    /// A batch of topics, with no exchanges.
    pub fn of_topics(origin: Origin) -> Batch {
        Batch { origin, ..Batch::default() }
    }

    pub(super) fn exchange_keys(&self) -> HashSet<u64> {
        self.keys.iter().filter_map(|key| u64::from_str_radix(key, 16).ok()).collect()
    }

    pub fn turns(&self) -> usize {
        self.keys.len()
    }

    /// Whether reviewing it takes a call. The others are settled or parked without one.
    pub fn needs_call(&self) -> bool {
        let has_topics = self.history.as_ref().is_some_and(|history| !history.sheet.is_empty());
        (self.has_work || has_topics) && !self.is_source_gone
    }
}
