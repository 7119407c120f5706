//! How often a moment at which a skill might be sent came up in a history, and how often the skill's work did too.

use std::collections::{HashMap, HashSet};

use super::{History, Topic};
use crate::search::CommandPattern;
use crate::shell::Command;

/// Counts of independent sessions.
#[derive(Clone, Copy, Debug)]
pub(in crate::learn) struct Reached {
    /// Those that came to the moment.
    pub sessions: usize,
    /// Those among them in which one of the topics occurred.
    pub with_topic: usize,
}

impl History {
    pub(in crate::learn) fn reached(&self, moment: &CommandPattern, topics: &[&Topic]) -> Reached {
        let mut topic_exchanges = HashSet::new();
        for topic in topics {
            topic_exchanges.extend(topic.occurrences.iter().map(|occurrence| occurrence.exchange));
        }
        let mut topic_sessions = HashSet::new();
        for exchange in self.exchanges.iter().filter(|exchange| topic_exchanges.contains(&exchange.key)) {
            topic_sessions.insert(exchange.moment.session);
        }

        // By transcript, the position of the first edit that makes the moment count.
        let mut first_edits = HashMap::new();
        if moment.waits_for_edits() {
            for (position, edit) in self.edits.iter().enumerate() {
                if moment.lists(&edit.path) {
                    first_edits.entry(edit.moment.thread).or_insert(position);
                }
            }
        }
        let mut reaching = HashSet::new();
        for attempt in &self.attempts {
            let mut launchers =
                attempt.spelling.run.through.iter().filter_map(|launcher| Command::parse(launcher));
            if !moment.matches(&attempt.spelling.command, &[])
                && !launchers.any(|launcher| moment.matches(&launcher, &[]))
            {
                continue;
            }
            let first_edit = first_edits.get(&attempt.moment.thread);
            if !moment.waits_for_edits() || first_edit.is_some_and(|edit| *edit < attempt.edits_before) {
                reaching.insert(attempt.moment.session);
            }
        }
        Reached { sessions: reaching.len(), with_topic: reaching.intersection(&topic_sessions).count() }
    }
}
