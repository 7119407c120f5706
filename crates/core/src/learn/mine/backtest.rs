//! What recall on failure would have been worth: replays history in time order, learning only from
//! sessions that came before.

use std::collections::{BTreeSet, HashSet};

use serde::Serialize;

use super::fix::Fix;
use super::history::{Builder, History, Seen, Step};
use super::sightings::{self, REACH, Sighting, repair_key};
use crate::evidence::Evidence;
use crate::library::{Failure, Library};
use crate::recall::Symptom;
use crate::shell::Purpose;
use crate::{Result, guard, text};

#[derive(Debug, Default, Serialize)]
pub struct Backtest {
    /// Failed commands, other than looking around.
    pub failures: usize,
    /// Those for which an earlier session's lesson would have been offered.
    pub answered: usize,
    /// Those where the agent went on to use that same fix.
    pub confirmed: usize,
    /// The distinct lessons among the confirmed.
    pub lessons: usize,
    /// The tool calls spent finding those fixes again.
    pub calls_spent: u32,
}

struct Known<'h> {
    symptom: Symptom,
    sighting: Sighting<'h>,
}

impl Backtest {
    /// Of one project's sessions.
    pub fn of(evidence: impl IntoIterator<Item = Evidence>) -> Backtest {
        let mut builder = Builder::default();
        evidence.into_iter().for_each(|it| builder.add(it));
        Backtest::replay(&builder.finish())
    }

    pub fn of_stored(library: &Library) -> Result<Backtest> {
        Ok(Backtest::replay(&History::load(library)?))
    }

    pub(crate) fn replay(history: &History) -> Backtest {
        let mut sightings: Vec<Sighting> =
            history.threads.iter().flat_map(|thread| sightings::in_thread(thread)).collect();
        sightings.sort_by_key(|it| it.attempt.step.at);
        let mut distinct = HashSet::new();
        let known = sightings.into_iter().filter(|it| it.success.is_some()).filter_map(|sighting| {
            let failure = Failure {
                command: guard::clean(&sighting.failure.command.head()),
                error: sighting.failure.error.as_ref()?.line.clone(),
            };
            Some(Known { symptom: Symptom::of(&failure)?, sighting })
        });
        let known: Vec<Known> =
            known.filter(|it| distinct.insert((it.symptom.clone(), it.sighting.fix.clone()))).collect();
        let (mut result, mut counted, mut lessons) = (Backtest::default(), HashSet::new(), BTreeSet::new());
        for (thread, index) in
            history.threads.iter().flat_map(|thread| (0..thread.len()).map(move |index| (thread, index)))
        {
            let Some(failure) = thread[index].seen().filter(|it| it.failed() && counted.insert(it.step.key))
            else {
                continue;
            };
            let is_offered = |it: &&Known| {
                let earlier = it.sighting.success.unwrap_or(it.sighting.attempt).step;
                let is_for_this_host =
                    it.sighting.fix != Fix::Unsandboxed || earlier.host == failure.step.host;
                earlier.at < failure.step.at
                    && earlier.session != failure.step.session
                    && is_for_this_host
                    && failure
                        .error
                        .as_ref()
                        .is_some_and(|error| it.symptom.matches(&failure.command, &error.line))
            };
            let offered: Vec<&Known> = known.iter().filter(is_offered).collect();
            result.failures += 1;
            result.answered += usize::from(!offered.is_empty());
            if let Some((lesson, used)) =
                offered.iter().find_map(|it| Some((it, used(&it.sighting, failure, &thread[index + 1..])?)))
            {
                result.confirmed += 1;
                result.calls_spent += used.step.call.saturating_sub(failure.step.call).max(1);
                lessons.insert(super::lessons::keys(&lesson.sighting).swap_remove(0));
            }
        }
        Backtest { lessons: lessons.len(), ..result }
    }

    pub fn add(&mut self, other: Backtest) {
        self.failures += other.failures;
        self.answered += other.answered;
        self.confirmed += other.confirmed;
        self.lessons += other.lessons;
        self.calls_spent += other.calls_spent;
    }

    pub fn line(&self) -> String {
        let (failures, lessons, calls) = (
            text::count(self.failures, "failed command"),
            text::count(self.lessons, "lesson"),
            text::count(self.calls_spent as usize, "tool call"),
        );
        format!(
            "Of {failures}, an earlier lesson would have answered {}; for {} the agent then used that same fix ({lessons}), after {calls} spent finding it again.",
            self.answered, self.confirmed
        )
    }
}

/// The step after `failure` in which the agent applied the lesson's fix.
fn used<'h>(lesson: &Sighting, failure: Seen, later: &'h [Step]) -> Option<Seen<'h>> {
    later.iter().take(REACH).filter_map(Step::seen).find(|step| match &lesson.fix {
        Fix::Repair(keys) => {
            keys.contains(&repair_key(*step))
                && (step.command.purpose == Purpose::Fix)
                    == lesson
                        .repairs
                        .iter()
                        .any(|it| it.task() == step.task() && it.command.purpose == Purpose::Fix)
        }
        fix @ Fix::Substitute(_) => fix.is_in(*step),
        fix => step.task() == failure.task() && fix.is_in(*step) && !fix.is_in(failure),
    })
}
