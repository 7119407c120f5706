//! How often a skill's trouble happened before the skill was made, and how often since.
//!
//! A success rate says that a skill does no harm. This says whether it does any good, and it needs no
//! judgement of any use: it counts the same thing, in the same way, in every session on either side.

use std::collections::{HashMap, HashSet};
use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

use crate::evidence::{Evidence, StepKind};
use crate::guard::Clean;
use crate::search::Symptom;
use crate::shell::Command;
use crate::skill::Traits;
use crate::text;
use crate::time::Millis;

const FEWEST_SESSIONS_SINCE: usize = 5;
/// Until it would have happened in this many sessions at its old rate, its absence may be chance.
const FEWEST_EXPECTED: f64 = 2.0;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Effect {
    pub trouble: PreventedTrouble,
    pub before: Period,
    pub since: Period,
    pub is_too_early: bool,
}

/// What a skill is there to prevent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum PreventedTrouble {
    Failure,
    /// The user has to tell the agent.
    Correction,
}

#[derive(Clone, Copy, Debug, Default, Serialize, JsonSchema)]
pub struct Period {
    pub sessions: usize,
    /// The sessions in which it happened.
    pub affected: usize,
    pub occurrences: usize,
}

/// A project's sessions, and the errors in them.
#[derive(Default)]
pub(crate) struct Timeline {
    sessions: Vec<TimelineSession>,
    /// A session's forks and child agents share a marker with it, and count as that session.
    session_of_marker: HashMap<u64, usize>,
    session_of_exchange: HashMap<u64, usize>,
    errors: Vec<CommandErrors>,
}

struct TimelineSession {
    host: String,
    started: Millis,
}

struct CommandErrors {
    session: usize,
    call: u64,
    command: Command,
    lines: Vec<Clean>,
}

impl Timeline {
    pub fn add(&mut self, evidence: &Evidence) {
        // A chat with no tool call had no chance to go wrong.
        let Some(first_step) = evidence.steps().next() else { return };
        let known = evidence.family.iter().find_map(|marker| self.session_of_marker.get(marker));
        let session = known.copied().unwrap_or(self.sessions.len());
        match self.sessions.get_mut(session) {
            Some(known) => known.started = known.started.min(first_step.at),
            None => {
                self.sessions.push(TimelineSession { host: evidence.host.clone(), started: first_step.at })
            }
        }
        for marker in &evidence.family {
            self.session_of_marker.insert(*marker, session);
        }
        for exchange in &evidence.exchanges {
            self.session_of_exchange.entry(exchange.key).or_insert(session);
        }
        for step in evidence.steps() {
            if let StepKind::Ran(run) = &step.kind
                && !run.errors.is_empty()
            {
                let lines = run.errors.clone();
                self.errors.push(CommandErrors { session, call: step.key, command: run.command(), lines });
            }
        }
    }

    /// For a skill with these `traits`, which was made at `made_at` and answers `symptoms`.
    pub fn effect_on_failures(&self, symptoms: &[Symptom], traits: &Traits, made_at: Millis) -> Effect {
        let mut calls = HashSet::new();
        let mut occurrences = Vec::new();
        for errors in &self.errors {
            let shows =
                |symptom: &Symptom| errors.lines.iter().any(|line| symptom.matches(&errors.command, line));
            if symptoms.iter().any(shows) && calls.insert(errors.call) {
                occurrences.push(errors.session);
            }
        }
        self.effect(PreventedTrouble::Failure, &occurrences, traits, made_at)
    }

    /// The same for a rule, which the user stated in the exchanges with these keys.
    pub fn effect_on_corrections(
        &self,
        exchanges: &HashSet<u64>,
        traits: &Traits,
        made_at: Millis,
    ) -> Effect {
        let occurrences: Vec<usize> =
            exchanges.iter().filter_map(|key| self.session_of_exchange.get(key)).copied().collect();
        self.effect(PreventedTrouble::Correction, &occurrences, traits, made_at)
    }

    /// `occurrences` has the session of each.
    fn effect(
        &self,
        trouble: PreventedTrouble,
        occurrences: &[usize],
        traits: &Traits,
        made_at: Millis,
    ) -> Effect {
        let mut before = Period::default();
        let mut since = Period::default();
        for (index, session) in self.sessions.iter().enumerate() {
            if !traits.is_for_host(&session.host) {
                continue;
            }
            let period = if session.started < made_at { &mut before } else { &mut since };
            let count = occurrences.iter().filter(|occurred_in| **occurred_in == index).count();
            period.sessions += 1;
            period.affected += usize::from(count > 0);
            period.occurrences += count;
        }
        let expected = before.share_affected() * since.sessions as f64;
        let may_be_chance = before.affected > 0 && expected.max(since.affected as f64) < FEWEST_EXPECTED;
        Effect {
            trouble,
            before,
            since,
            is_too_early: since.sessions < FEWEST_SESSIONS_SINCE || may_be_chance,
        }
    }
}

impl Period {
    pub fn share_affected(self) -> f64 {
        self.affected as f64 / self.sessions.max(1) as f64
    }
}

impl fmt::Display for Period {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let sessions = text::count(self.sessions, "session");
        write!(formatter, "{} of {sessions} ({:.0}%)", self.affected, 100.0 * self.share_affected())
    }
}

impl fmt::Display for Effect {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Effect { trouble, before, since, is_too_early } = self;
        if before.sessions == 0 {
            write!(formatter, "no session is known from before it")?;
        } else {
            write!(formatter, "its {trouble} came up in {before} before it")?;
        }
        if *is_too_early {
            let sessions = text::count(since.sessions, "session");
            write!(formatter, "; too early to tell, with {sessions} since")
        } else if before.sessions == 0 {
            write!(formatter, "; its {trouble} came up in {since} since")
        } else {
            write!(formatter, ", and in {since} since")
        }
    }
}
