//! Chooses what a reviewer is sent of a project's history.
//!
//! A route's topics are counted in that route's own conversations, so that no other's text reaches it.

use std::collections::HashSet;
use std::path::Path;

use super::facts::{Fact, FactKind, Ground};
use super::summary::SummaryLine;
use super::{Seen, TopicSheet, TopicSummary};
use crate::guard::Clean;
use crate::learn::RouteHistory;
use crate::learn::topics::{CheckoutFacts, History, Recurrence, Topic};
use crate::shell::{Outcome, Place};
use crate::{digest, guard, text, time};

/// All that `learn` sends of one project by default, and all that it may change.
pub const CHARS_PER_HISTORY: usize = 120_000;
pub const CHANGES_PER_HISTORY: u64 = 10;
/// What an automatic review gets of the other occurrences of its topics.
const RELATED_CHARS: usize = 5000;
/// The shares of a packet that topics leave for what is in none, and that warnings may take.
const LOOSE_PERCENT: usize = 40;
const WARNING_PERCENT: usize = 6;
const BUSY_FILES: usize = 25;

/// The topics of one history review.
#[derive(Clone, Debug, Default)]
pub struct HistoryBatch {
    pub sheet: TopicSheet,
    pub is_whole_history: bool,
    /// The room for the project's notes.
    pub notes_chars: usize,
    /// What a valid answer adds to the record.
    pub seen: Seen,
}

impl RouteHistory {
    pub(super) fn recurrence(&self) -> Recurrence {
        Recurrence::of(&self.history)
    }

    /// The topics that occur both in these exchanges and in other sessions.
    pub(super) fn related_to(
        &self,
        exchanges: &HashSet<u64>,
        checkout: Option<&Path>,
        is_strict: bool,
    ) -> TopicSheet {
        let ground = Ground::of_project(checkout);
        let mut sheet = self.empty_sheet(&ground);
        let mut room = Room(RELATED_CHARS);
        for topic in self.topics.iter().filter(|topic| topic.sessions > 1) {
            if topic.occurrences.iter().any(|occurrence| exchanges.contains(&occurrence.exchange))
                && let Some(summary) = TopicSummary::of(topic, &ground, is_strict)
                && room.take(summary.size())
            {
                sheet.topics.push(summary);
            }
        }
        sheet
    }

    /// The best of what is new to `route`, in `chars` characters.
    pub fn best(
        &self,
        route: &str,
        seen: &Seen,
        chars: usize,
        checkout: Option<&Path>,
        is_strict: bool,
    ) -> HistoryBatch {
        let ground = Ground::of_project(checkout);
        let batch = HistoryBatch {
            sheet: self.empty_sheet(&ground),
            is_whole_history: self.is_whole(),
            ..HistoryBatch::default()
        };
        let mut packer = Packer { route, seen, ground: &ground, is_strict, batch, room: Room(chars) };
        let warnings = packer.warnings(&self.topics, chars * WARNING_PERCENT / 100);
        packer.leaving(chars * LOOSE_PERCENT / 100, |packer| packer.add_topics(&self.topics));
        packer.leaving(packer.room.0 / 2, |packer| packer.add_habits(&self.history, &self.checkout));
        packer.add_messages(&self.history);
        let mut batch = packer.batch;
        // A warning alone is not worth a call.
        if !batch.sheet.is_empty() {
            batch.sheet.topics.extend(warnings);
        }
        batch
    }

    fn empty_sheet(&self, ground: &Ground) -> TopicSheet {
        let mut extent = text::count(self.history.session_count(), "session");
        if let Some((first, last)) = self.history.span() {
            extent += &format!(", {} to {}", time::date(first), time::date(last));
        }
        let mut removals = self.checkout.removals.clone();
        for removal in &mut removals {
            removal.moved_to.take_if(|place| !ground.may_show_file(place));
        }
        TopicSheet {
            removals,
            extent: guard::clean(&extent),
            worked: self.history.commands_that_worked(),
            ..TopicSheet::default()
        }
    }
}

/// Fills one batch, best first, with what is new and fits.
struct Packer<'a> {
    route: &'a str,
    seen: &'a Seen,
    ground: &'a Ground<'a>,
    is_strict: bool,
    batch: HistoryBatch,
    room: Room,
}

impl Packer<'_> {
    /// Runs `add`, and keeps `chars` out of its reach.
    fn leaving(&mut self, chars: usize, add: impl FnOnce(&mut Self)) {
        let kept = chars.min(self.room.0);
        self.room.0 -= kept;
        add(self);
        self.room.0 += kept;
    }

    /// Whether something is new and has room. Either way it has now been dealt with.
    fn admits(&mut self, key: &[&str], sessions: usize, size: usize) -> bool {
        let id = digest::key(&[self.route, &key.join("\n")]);
        if !self.seen.is_new(id, sessions) {
            return false;
        }
        let fits = self.room.take(size);
        self.batch.seen.note(id, sessions, fits);
        fits
    }

    fn warnings(&mut self, topics: &[Topic], chars: usize) -> Vec<TopicSummary> {
        let mut stale: Vec<&Topic> = topics.iter().filter(|topic| is_stale(topic)).collect();
        stale.sort_by_key(|topic| std::cmp::Reverse(topic.sessions));
        let mut own_room = Room(chars);
        let summaries =
            stale.into_iter().filter_map(|topic| TopicSummary::of(topic, self.ground, self.is_strict));
        summaries.filter(|summary| own_room.take(summary.size()) && self.room.take(summary.size())).collect()
    }

    fn add_topics(&mut self, topics: &[Topic]) {
        for topic in topics.iter().filter(|topic| !is_stale(topic)) {
            if let Some(summary) = TopicSummary::of(topic, self.ground, self.is_strict)
                && self.admits(&[&topic.key], topic.sessions, summary.size())
            {
                self.batch.sheet.topics.push(summary);
            }
        }
    }

    fn add_habits(&mut self, history: &History, checkout: &CheckoutFacts) {
        for file in history.busy_files(checkout).into_iter().take(BUSY_FILES) {
            let line = SummaryLine::Finding(guard::clean(&format!(
                "Changed in {} sessions: {}",
                file.sessions, file.path
            )));
            if self.ground.may_show_file(&file.path)
                && self.admits(&["file", &file.path], file.sessions, line.size())
            {
                self.batch.sheet.habits.push(line);
            }
        }
        let mut shown: HashSet<Clean> = self.batch.sheet.facts().map(|fact| fact.subject.clone()).collect();
        let mut commands = Vec::new();
        for specimen in history.specimens(checkout) {
            let Some(fact) = self.ground.command(specimen.run) else { continue };
            if self.is_strict && fact.kind == FactKind::Mutating {
                continue;
            }
            let is_repeat = !shown.insert(fact.subject.clone());
            let mut counts =
                format!("like it in {} sessions, last {}", specimen.sessions, time::date(specimen.last_seen));
            if let Some(at) = specimen.only_at {
                counts += &format!("; this one only on {}", time::date(at));
            }
            let kind = if fact.kind == FactKind::Look { FactKind::Check } else { fact.kind };
            let line = SummaryLine::Did {
                fact: Fact { kind, outcome: Outcome::Succeeded, ..fact },
                counts: guard::clean(&counts),
            };
            let size = if is_repeat { 0 } else { line.size() };
            if self.admits(&[specimen.task, &specimen.feature], specimen.sessions, size) && !is_repeat {
                commands.push((specimen.task, line));
            }
        }
        commands.sort_by_key(|(task, _)| *task);
        self.batch.sheet.habits.extend(commands.into_iter().map(|(_, line)| line));
    }

    fn add_messages(&mut self, history: &History) {
        let quoted: HashSet<String> = self.batch.sheet.lines().map(SummaryLine::text).collect();
        let mut chosen = Vec::new();
        for message in history.short_messages() {
            let line = SummaryLine::user(&message);
            let is_quoted = quoted.contains(&line.text());
            let size = if is_quoted { 0 } else { line.size() };
            if self.admits(&[&message.occurrence.exchange.to_string()], 1, size) && !is_quoted {
                chosen.push((message.occurrence.at, line));
            }
        }
        chosen.sort_by_key(|(at, _)| *at);
        self.batch.sheet.messages = chosen.into_iter().map(|(_, line)| line).collect();
    }
}

fn is_stale(topic: &Topic) -> bool {
    topic.doubt.as_ref().is_some_and(|doubt| doubt.is_stale())
}

impl<'a> Ground<'a> {
    /// Topics name paths from the project's root, wherever that was.
    fn of_project(checkout: Option<&'a Path>) -> Ground<'a> {
        Ground { place: Place::new("/project", "/project"), checkout }
    }
}

/// The characters that are left.
struct Room(usize);

impl Room {
    fn take(&mut self, chars: usize) -> bool {
        let fits = chars <= self.0;
        if fits {
            self.0 -= chars;
        }
        fits
    }
}
