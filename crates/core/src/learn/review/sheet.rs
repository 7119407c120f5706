//! The topics in one packet.

use serde::{Deserialize, Serialize};

use super::summary::SummaryLine;
use super::{Fact, TopicSummary};
use crate::guard::Clean;
use crate::learn::topics::Removal;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TopicSheet {
    /// How many sessions the topics were counted in, and their dates.
    pub extent: Clean,
    /// The most valuable first.
    pub topics: Vec<TopicSummary>,
    /// Commands and files that recur but made no topic.
    pub habits: Vec<SummaryLine>,
    /// The user's short messages that are in no topic, oldest first.
    pub messages: Vec<SummaryLine>,
    /// What those sessions deleted or moved. Only those are sent that the packet names anyway.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub removals: Vec<Removal>,
    /// Every command that worked in those sessions. They are not sent, but can vouch for an answer's.
    #[serde(skip)]
    pub worked: Vec<String>,
}

impl TopicSheet {
    pub fn is_empty(&self) -> bool {
        self.topics.is_empty() && self.habits.is_empty() && self.messages.is_empty()
    }

    /// The characters that it takes up in a packet.
    pub fn size(&self) -> usize {
        let loose_lines = self.habits.iter().chain(&self.messages).map(SummaryLine::size);
        self.topics.iter().map(TopicSummary::size).chain(loose_lines).sum()
    }

    pub fn current(&self) -> impl Iterator<Item = &TopicSummary> {
        self.topics.iter().filter(|topic| topic.stale.is_none())
    }

    pub fn facts(&self) -> impl Iterator<Item = &Fact> {
        self.current().flat_map(|topic| &topic.lines).chain(&self.habits).filter_map(SummaryLine::fact)
    }

    pub fn lines(&self) -> impl Iterator<Item = &SummaryLine> {
        self.topics.iter().flat_map(|topic| &topic.lines).chain(&self.habits).chain(&self.messages)
    }

    /// What the user said, unless they took it back later.
    pub fn user_words(&self) -> impl Iterator<Item = &Clean> {
        let lines = self.current().flat_map(|topic| &topic.lines).chain(&self.messages);
        lines.filter_map(|line| match line {
            SummaryLine::User { text, .. } => Some(text),
            _ => None,
        })
    }

    /// The topics that `quotes` come from. A quote that several have counts for the first.
    pub fn cited<'q>(&self, quotes: impl Iterator<Item = &'q String>) -> Vec<&TopicSummary> {
        let texts: Vec<String> = self.topics.iter().map(TopicSummary::text).collect();
        let mut cited: Vec<usize> =
            quotes.filter_map(|quote| texts.iter().position(|text| text.contains(quote.trim()))).collect();
        cited.sort();
        cited.dedup();
        cited.into_iter().map(|position| &self.topics[position]).collect()
    }
}
