//! The exchanges that one review takes, and how a typed command cuts the whole queue into such batches.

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
    /// Set in a history review.
    pub history: Option<HistoryBatch>,
    /// In place of the `max_changes` setting.
    pub max_changes: Option<u64>,
    pub(super) chars: usize,
    /// The last is the first to be left out if the reviewer is short of room.
    pub(super) keys: Vec<String>,
    /// Set once it has been claimed: from then on it is reviewed exactly as it is.
    pub(super) claim: Option<String>,
    pub(super) is_source_gone: bool,
    pub(super) has_work: bool,
    pub(super) has_request: bool,
    pub(super) at: Millis,
    /// The keys of the other exchanges of an automatic review's interval, which will stop counting.
    pub(super) passed_over: Vec<String>,
    /// The same for those that have nothing to learn. They will leave the queue.
    pub(super) cleared: Vec<String>,
}

/// What the queue knows of an exchange without reading its text.
#[derive(Clone, Debug, Default)]
pub(super) struct WaitingExchange {
    pub key: String,
    pub session: String,
    pub at: Millis,
    pub origin: Origin,
    /// Its tool calls, if it finished with enough of them to count.
    pub calls: Option<u64>,
    pub sign: Option<Sign>,
    /// How much there seems to be to learn. 0 is nothing.
    pub promise: i64,
    pub chars: usize,
    pub claim: Option<String>,
    /// A review is working on it now.
    pub is_held: bool,
    pub is_source_gone: bool,
    /// Its calls have led to a review already, which had no room for it.
    pub is_passed_over: bool,
}

impl WaitingExchange {
    pub fn has_work(&self) -> bool {
        self.calls.is_some() || self.sign.is_some()
    }

    /// Whether the user asked for something to be remembered, or corrected the agent.
    pub fn is_request(&self) -> bool {
        matches!(self.sign, Some(Sign::Remember | Sign::Correction))
    }

    /// Whether one review may take both. A claim stays as it is, and what is to be parked stays apart.
    pub fn goes_with(&self, other: &WaitingExchange) -> bool {
        self.group() == other.group()
    }

    fn group(&self) -> (Option<&String>, &Origin, bool) {
        (self.claim.as_ref(), &self.origin, self.is_source_gone && self.claim.is_none())
    }
}

/// Cuts all that waits into batches. A session's exchanges stay together, and a batch has one origin.
///
/// Batches that hold a request come first, then those that have been tried before, then the oldest.
pub(super) fn cut(mut waiting: Vec<WaitingExchange>) -> Vec<Batch> {
    let mut session_starts = HashMap::new();
    for exchange in &waiting {
        session_starts.entry(exchange.session.clone()).or_insert(exchange.at);
    }
    waiting.sort_by_cached_key(|exchange| (session_starts[&exchange.session], exchange.session.clone()));

    let mut groups = BTreeMap::<_, Vec<Batch>>::new();
    for exchange in &waiting {
        let group = groups.entry(exchange.group()).or_default();
        match group.last_mut() {
            Some(batch) if batch.has_room_for(exchange) => batch.add(exchange),
            _ => group.push(Batch::of(exchange)),
        }
    }
    let mut batches: Vec<Batch> = groups.into_values().flatten().collect();
    batches.sort_by_key(|batch| (!batch.has_request, batch.claim.is_none(), batch.at));
    batches
}

impl Batch {
    pub(super) fn of(exchange: &WaitingExchange) -> Batch {
        let mut batch = Batch {
            origin: exchange.origin.clone(),
            claim: exchange.claim.clone(),
            at: exchange.at,
            ..Batch::default()
        };
        batch.add(exchange);
        batch
    }

    /// A batch of topics, with no exchanges.
    pub fn of_topics(origin: Origin) -> Batch {
        Batch { origin, ..Batch::default() }
    }

    /// A claim always has room for its own exchanges.
    pub(super) fn has_room_for(&self, exchange: &WaitingExchange) -> bool {
        self.claim.is_some() || (self.keys.len() < MAX_TURNS && self.chars + exchange.chars <= MAX_CHARS)
    }

    pub(super) fn add(&mut self, exchange: &WaitingExchange) {
        self.keys.push(exchange.key.clone());
        self.promise += exchange.promise;
        self.chars += exchange.chars;
        self.is_source_gone |= exchange.is_source_gone;
        self.has_work |= exchange.has_work();
        self.has_request |= exchange.is_request();
        self.at = self.at.min(exchange.at);
    }

    /// Leaves out its last exchange. That one goes on waiting, but pays for no second review.
    pub(super) fn leave_out_last(&mut self) {
        self.passed_over.extend(self.keys.pop());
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
