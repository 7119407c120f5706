//! How much a skill is used, and how well it works.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::{Effect, Use, Uses};
use crate::library::{Entry, Library, Revision, RevisionAction, Scope, Skill, State};
use crate::settings::Settings;
use crate::{Result, text, time};

const TREND_LENGTH: usize = 10;

#[derive(Debug, Serialize, JsonSchema)]
pub struct SkillStats {
    #[serde(flatten)]
    pub entry: Entry,
    pub uses: usize,
    /// How often it was sent and not followed. Those are no uses.
    pub ignored: usize,
    pub sessions: usize,
    pub last_used: Option<String>,
    /// The uses of its present text that were judged.
    pub invocations: u64,
    pub successes: u64,
    /// `None` while there are too few to tell.
    pub success_rate: Option<f64>,
    /// The last outcomes, oldest first.
    pub trend: Vec<bool>,
    pub idle_sessions: u64,
    pub is_failing: bool,
    pub is_idle: bool,
    /// What it relies on that is gone.
    pub stale: Vec<String>,
    /// `None` if it answers no failure or correction, or if that was not asked for.
    pub effect: Option<Effect>,
}

impl SkillStats {
    pub fn of(library: &Library, skill: Skill, settings: &Settings) -> Result<SkillStats> {
        let (ignored, uses): (Vec<Use>, Vec<Use>) =
            Uses(library.partition()).of(&skill)?.into_iter().partition(|used| used.was_ignored);
        let record = TrackRecord::of(library, &skill)?;
        let idle_sessions = idle_sessions(library, &skill)?;
        let sessions: HashSet<&str> =
            uses.iter().map(|used| used.session.as_str()).filter(|session| !session.is_empty()).collect();
        let outcomes: Vec<bool> = uses.iter().filter_map(|used| used.succeeded).collect();
        let may_be_idle = skill.state == State::Active && skill.shelf.scope != Scope::Bundled;
        Ok(SkillStats {
            uses: uses.iter().filter(|used| used.was_seen()).count(),
            ignored: ignored.len(),
            sessions: sessions.len(),
            last_used: uses.iter().rfind(|used| used.was_seen()).map(|used| time::iso(used.at)),
            invocations: record.invocations,
            successes: record.successes,
            success_rate: record
                .is_telling(settings)
                .then(|| record.successes as f64 / record.invocations as f64),
            trend: outcomes[outcomes.len().saturating_sub(TREND_LENGTH)..].to_vec(),
            idle_sessions,
            is_failing: record.is_failing(settings),
            is_idle: may_be_idle && is_too_idle(idle_sessions, settings),
            stale: library.staleness(&skill)?,
            effect: None,
            entry: library.entry(skill),
        })
    }

    pub fn health(&self) -> String {
        match self.success_rate {
            Some(rate) => format!("{:.0}% of {}", rate * 100.0, self.invocations),
            None if self.invocations == 0 => "-".into(),
            None => format!("too few to tell ({} of {})", self.successes, self.invocations),
        }
    }

    /// What deserves a look.
    pub fn flags(&self) -> Vec<String> {
        let mut flags = Vec::new();
        match &self.entry.reason {
            Some(why_dormant) => flags.push(why_dormant.clone()),
            None if self.is_failing => flags.push("failing".into()),
            None => {}
        }
        if self.is_idle {
            flags.push(format!("idle for {} sessions", self.idle_sessions));
        }
        if self.ignored > 0 {
            flags.push(format!("sent and not followed {}", text::count(self.ignored, "time")));
        }
        flags.extend(self.stale.iter().map(|gone| format!("stale: {gone}")));
        flags
    }
}

/// The revisions whose uses make a skill's record: those with its present body, since it last woke.
///
/// So a switch, a new name or a stay in the archive changes nothing, and undoing an edit brings the earlier
/// record back.
pub(super) struct RecordScope(HashSet<i64>);

impl RecordScope {
    pub fn of(history: &[Revision]) -> RecordScope {
        let body = |revision: &Revision| revision.content.parse().ok().map(|file| file.body);
        let present_body = history.last().and_then(body);
        let mut generations = HashSet::new();
        let mut is_asleep = false;
        for revision in history.iter().filter(|revision| revision.state != State::Archived) {
            if is_asleep && revision.state == State::Active {
                generations.clear();
            }
            is_asleep = revision.state == State::Dormant;
            if body(revision) == present_body {
                generations.insert(revision.generation);
            }
        }
        RecordScope(generations)
    }

    pub fn counts(&self, generation: i64) -> bool {
        self.0.contains(&generation)
    }
}

/// The invocations of a skill's present text that count, and how many of them succeeded.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct TrackRecord {
    pub invocations: u64,
    pub successes: u64,
}

impl TrackRecord {
    pub fn of(library: &Library, skill: &Skill) -> Result<TrackRecord> {
        let mut record = TrackRecord::default();
        let uses = Uses(library.partition()).of(skill)?;
        let imported = library.skills().imported_counts(skill)?;
        if uses.is_empty() && imported.is_none() {
            return Ok(record);
        }
        let history = library.skills().history(skill)?;
        let scope = RecordScope::of(&history);
        let is_imported_text = history
            .iter()
            .any(|revision| scope.counts(revision.generation) && revision.action == RevisionAction::Import);
        if let Some(counts) = imported.filter(|_| is_imported_text) {
            record =
                TrackRecord { invocations: counts.invocations as u64, successes: counts.successes as u64 };
        }
        for succeeded in
            uses.iter().filter(|used| scope.counts(used.revision)).filter_map(|used| used.succeeded)
        {
            record.invocations += 1;
            record.successes += u64::from(succeeded);
        }
        Ok(record)
    }

    fn is_telling(self, settings: &Settings) -> bool {
        self.invocations >= settings.dormant_after.max(1)
    }

    pub fn is_failing(self, settings: &Settings) -> bool {
        self.is_telling(settings) && self.successes * 100 < settings.dormant_below_percent * self.invocations
    }
}

/// The project's completed sessions in which a skill was on offer, since it was last changed, used, or
/// spared by the rejection of a proposal.
pub(super) fn idle_sessions(library: &Library, skill: &Skill) -> Result<u64> {
    let spared_at = library.proposals().last_rejection_for(skill)?.unwrap_or_default();
    let hosts = Uses(library.partition()).hosts_of_sessions(skill.touched_at.max(spared_at))?;
    if hosts.is_empty() {
        return Ok(0);
    }
    let traits = library.skills().content(skill)?.parse().map(|file| file.traits).unwrap_or_default();
    // Nothing shows when an always-on skill was of use, and a manual one is never on offer.
    if traits.always_on || traits.is_manual {
        return Ok(0);
    }
    Ok(hosts.iter().filter(|host| traits.is_for_host(host)).count() as u64)
}

pub(super) fn is_too_idle(idle_sessions: u64, settings: &Settings) -> bool {
    settings.idle_sessions > 0 && idle_sessions >= settings.idle_sessions
}
