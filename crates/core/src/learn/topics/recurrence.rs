//! A few counts over all sessions, for a reviewer who sees only some of them.

use std::collections::{HashMap, HashSet};

use super::count::sessions;
use super::{Difference, History, recovery};
use crate::evidence::Evidence;
use crate::guard::{self, Clean};
use crate::shell::{Command, Role};

const MOST_LINES: usize = 12;

/// For each task, the number of independent sessions in which it ran, and in which it failed.
pub(crate) struct Recurrence(HashMap<String, (usize, usize)>);

impl Recurrence {
    pub fn of(history: &History) -> Recurrence {
        let mut tasks = HashMap::new();
        for (task, mut attempts) in history.by_task() {
            attempts.retain(|attempt| attempt.spelling.command.role == Role::Work);
            let failed_in = sessions(attempts.iter().filter(|attempt| attempt.failed()));
            tasks.insert(task.to_owned(), (sessions(&attempts), failed_in));
        }
        Recurrence(tasks)
    }

    /// A line for each of these commands' tasks that recurs, the commonest first.
    pub fn lines<'c>(&self, commands: impl Iterator<Item = &'c str>) -> Vec<Clean> {
        let mut counts = Vec::new();
        for command in commands.filter_map(Command::parse) {
            if let Some((task, (ran_in, failed_in))) = self.0.get_key_value(command.task())
                && *ran_in > 1
            {
                counts.push((ran_in, failed_in, task));
            }
        }
        counts.sort_by(|a, b| b.cmp(a));
        counts.dedup();
        let mut lines = Vec::new();
        for (ran_in, failed_in, task) in counts.into_iter().take(MOST_LINES) {
            lines.push(guard::clean(&format!("{task}: ran in {ran_in} sessions, failed in {failed_in}")));
        }
        lines
    }
}

/// The keys of the calls in which a failed command was made to work without an edit.
pub(crate) fn fixed_calls(evidence: Evidence) -> HashSet<u64> {
    let history = History::of([evidence]);
    let mut keys = HashSet::new();
    for recovery in recovery::all(&history) {
        if recovery.is_isolated
            && recovery.differences.iter().any(|difference| *difference != Difference::Retry)
        {
            keys.insert(recovery.success.key);
        }
    }
    keys
}
