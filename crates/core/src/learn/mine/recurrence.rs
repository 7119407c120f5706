//! The miner's counts, for a reviewer who sees only a few sessions.

use std::collections::{HashMap, HashSet};

use super::history::{Builder, History};
use super::sightings;
use crate::Result;
use crate::evidence::Evidence;
use crate::guard::{self, Clean};
use crate::learn::review::{Fact, FactKind};
use crate::library::Library;
use crate::shell::{Command, Role};

const MAX_LINES: usize = 12;

/// For each task, the independent sessions in which it ran and in which it failed.
pub(crate) struct Recurrence(HashMap<String, [HashSet<usize>; 2]>);

impl Recurrence {
    pub fn of(library: &Library) -> Result<Recurrence> {
        let mut tasks = HashMap::<String, [HashSet<usize>; 2]>::new();
        for seen in History::load(library)?.runs().filter(|seen| seen.command.role == Role::Work) {
            let [ran, failed] = tasks.entry(seen.task().to_owned()).or_default();
            ran.insert(seen.step.session);
            failed.extend(seen.failed().then_some(seen.step.session));
        }
        Ok(Recurrence(tasks))
    }

    /// A line for each of these facts' tasks that recurs, the commonest first.
    pub fn lines<'f>(&self, facts: impl Iterator<Item = &'f Fact>) -> Vec<Clean> {
        let commands = facts
            .filter(|fact| matches!(fact.kind, FactKind::Check | FactKind::Mutating))
            .filter_map(|fact| Command::parse(&fact.subject));
        let counted = commands.filter_map(|command| self.0.get_key_value(command.task()));
        let mut counts: Vec<_> = counted
            .map(|(task, [ran, failed])| (ran.len(), failed.len(), task))
            .filter(|(ran, ..)| *ran > 1)
            .collect();
        counts.sort_by(|a, b| b.cmp(a));
        counts.dedup();
        counts
            .iter()
            .take(MAX_LINES)
            .map(|(ran, failed, task)| {
                guard::clean(&format!("{task}: ran in {ran} sessions, failed in {failed}"))
            })
            .collect()
    }
}

/// The keys of the calls in which a failed command was seen to work again.
pub(crate) fn fixed_calls(evidence: Evidence) -> HashSet<u64> {
    let mut builder = Builder::default();
    builder.add(evidence);
    let history = builder.finish();
    let sightings =
        history.threads.iter().flat_map(|thread| sightings::in_thread(thread)).filter(|it| it.is_isolated);
    sightings.filter_map(|sighting| Some(sighting.success?.step.key)).collect()
}
