//! What history reviews have dealt with, so that a second `learn` pays only for what is new.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::store::{Note, Notes, Partition};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Seen {
    /// By id, the sessions that a topic had when it was sent.
    sent: HashMap<u64, usize>,
    /// The same for those that had no room.
    passed_over: HashMap<u64, usize>,
}

impl Seen {
    pub fn load(partition: Partition) -> Result<Seen> {
        let stored = Notes(partition).get(Note::SeenTopics)?;
        Ok(stored.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default())
    }

    pub(super) fn add_to_record(&self, partition: Partition) -> Result<()> {
        let mut all = Seen::load(partition)?;
        all.add(self);
        Notes(partition).set(Note::SeenTopics, serde_json::json!(all))
    }

    pub fn add(&mut self, later: &Seen) {
        self.sent.extend(&later.sent);
        self.passed_over.extend(&later.passed_over);
    }

    /// Makes what had no room count as new again.
    pub fn go_deeper(&mut self) {
        self.passed_over.clear();
    }

    /// A topic is new again once half as many sessions more show it.
    pub fn is_new(&self, id: u64, sessions: usize) -> bool {
        let before = self.sent.get(&id).max(self.passed_over.get(&id));
        before.is_none_or(|before| 2 * sessions >= 3 * before.max(&1))
    }

    pub(super) fn note(&mut self, id: u64, sessions: usize, is_sent: bool) {
        if is_sent {
            self.sent.insert(id, sessions)
        } else {
            self.passed_over.insert(id, sessions)
        };
    }
}
