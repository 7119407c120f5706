//! The figures that `stats` and `status` show.

use std::collections::HashSet;

use serde::Serialize;

use crate::learn::review::{Cadence, Ended, Usage};
use crate::library::{Entry, Library, Skill, State, Status};
use crate::project::Reference;
use crate::settings::Settings;
use crate::{Result, time};

const TREND_LENGTH: usize = 10;

#[derive(Debug, Serialize)]
pub struct SkillStats {
    #[serde(flatten)]
    pub entry: Entry,
    pub uses: usize,
    pub sessions: usize,
    pub last_used: Option<String>,
    /// Of the current revision.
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
}

#[derive(Debug, Serialize)]
pub struct Totals {
    pub learning: bool,
    pub reviews: usize,
    pub saved: usize,
    pub pending: usize,
    pub rejected: usize,
    pub dropped: usize,
    pub failures: usize,
    pub timeouts: usize,
    pub parked: usize,
    pub last_review: Option<(String, Ended)>,
    #[serde(flatten)]
    pub cadence: Cadence,
    pub usage: Usage,
}

impl Library<'_> {
    pub fn stats_of(&self, skill: Skill, settings: &Settings) -> Result<SkillStats> {
        let (uses, record, idle_sessions) =
            (self.uses(&skill)?, self.record_of(&skill)?, self.idle_sessions(&skill)?);
        let outcomes: Vec<bool> = uses.iter().filter_map(|it| it.succeeded).collect();
        Ok(SkillStats {
            uses: uses.iter().filter(|it| !it.host.is_empty()).count(),
            sessions: uses
                .iter()
                .map(|it| &it.session)
                .filter(|session| !session.is_empty())
                .collect::<HashSet<_>>()
                .len(),
            last_used: uses.iter().rfind(|it| !it.host.is_empty()).map(|it| time::iso(it.at)),
            invocations: record.invocations,
            successes: record.successes,
            success_rate: (record.invocations >= settings.dormant_after.max(1))
                .then(|| record.successes as f64 / record.invocations as f64),
            trend: outcomes[outcomes.len().saturating_sub(TREND_LENGTH)..].to_vec(),
            is_failing: record.is_failing(settings),
            is_idle: settings.idle_sessions > 0
                && idle_sessions >= settings.idle_sessions
                && skill.state == State::Active
                && skill.shelf.scope != crate::library::Scope::Bundled,
            idle_sessions,
            stale: self.staleness(&skill)?,
            entry: self.entry(skill),
        })
    }

    /// What a skill relied on that is gone from the checkout.
    pub fn staleness(&self, skill: &Skill) -> Result<Vec<String>> {
        self.checkout
            .as_ref()
            .map_or(Ok(Vec::new()), |checkout| Ok(Reference::missing(&self.relies_on(skill)?, checkout)))
    }

    pub fn totals(&self, settings: &Settings) -> Result<Totals> {
        let (receipts, proposals) = (self.receipts()?, self.proposals()?);
        let ended = |how: Ended| receipts.iter().filter(|receipt| receipt.ended == how).count();
        let with = |status: Status| proposals.iter().filter(move |proposal| proposal.status == status);
        let since = self.learning_since(settings)?;
        Ok(Totals {
            learning: settings.learning && settings.max_changes > 0,
            reviews: receipts.len(),
            saved: with(Status::Approved)
                .filter(|it| it.draft.change != crate::library::Change::Archive)
                .count(),
            pending: with(Status::Open).count(),
            rejected: with(Status::Rejected).count(),
            dropped: receipts.iter().map(|receipt| receipt.dropped).sum(),
            failures: ended(Ended::Failed),
            timeouts: ended(Ended::TimedOut),
            parked: self.parked()?.len(),
            last_review: receipts.last().map(|receipt| (time::iso(receipt.at), receipt.ended)),
            cadence: Cadence::of(
                &self.batches(settings, since.unwrap_or(time::Millis::MIN), None)?,
                settings,
            ),
            usage: receipts.iter().fold(Usage::default(), |sum, receipt| sum + receipt.usage),
        })
    }
}

impl SkillStats {
    pub fn health(&self) -> String {
        match self.success_rate {
            Some(rate) => format!("{:.0}% of {}", rate * 100.0, self.invocations),
            None if self.invocations == 0 => "-".into(),
            None => format!("too few to tell ({} of {})", self.successes, self.invocations),
        }
    }

    /// What deserves a look.
    pub fn flags(&self) -> Vec<String> {
        let flags = [
            self.entry.reason.clone(),
            (self.is_failing && self.entry.reason.is_none()).then(|| "failing".into()),
            self.is_idle.then(|| format!("idle for {} sessions", self.idle_sessions)),
        ];
        flags.into_iter().flatten().chain(self.stale.iter().map(|gone| format!("stale: {gone}"))).collect()
    }
}

impl Totals {
    pub fn line(&self) -> String {
        let count = crate::text::count;
        let last =
            self.last_review.as_ref().map_or("none yet".to_owned(), |(at, ended)| format!("{at}, {ended}"));
        let next = match (self.learning, self.cadence.is_due) {
            (false, _) => "learning is off".to_owned(),
            (true, true) => "the next is due".to_owned(),
            (true, false) => {
                format!("{} until the next", count(self.cadence.calls_until_due as usize, "tool call"))
            }
        };
        let counts = [
            count(self.reviews, "review"),
            count(self.saved, "skill") + " saved",
            format!("{} rejected", self.rejected + self.dropped),
            count(self.failures, "failure"),
            count(self.timeouts, "timeout"),
        ];
        format!("{}; last: {last}; {next}", counts.join(", "))
    }

    pub fn cost_line(&self) -> String {
        let Usage { input, cached, output, usd } = self.usage;
        format!(
            "{input} tokens in ({cached} cached), {output} out{}",
            usd.map(|usd| format!(", ${usd:.2}")).unwrap_or_default()
        )
    }
}
