//! Notices that a project has just moved on to another check.
//!
//! Forty sessions ran `make lint`. The last two never did, and both ran `make lint-all`, which no earlier one had.
//! That is too few for a habit of its own, and too many for chance. So the old habit's counts stand, and it is
//! taught with the new command. With no such successor, a check that most sessions ran and many since did without
//! is no longer taught. A rarer one may only wait for the next work on its part.

use std::collections::BTreeMap;

use super::count::{Chances, last_time, sessions};
use super::habits::{Habit, is_teachable};
use super::history::{Attempt, History};
use super::{CheckoutFacts, Doubt, TaskStep, forms};
use crate::shell::Purpose;

/// The most that the chance may be that the latest sessions all happened to do without a check.
const UNLIKELY: f64 = 0.1;

/// `by_task` has every attempt of the history, oldest first. A habit that is handed over keeps its old runs, which
/// say when it is due.
pub(super) fn hand_over(
    habits: &mut [Habit],
    by_task: &BTreeMap<&str, Vec<&Attempt>>,
    history: &History,
    checkout: &CheckoutFacts,
) {
    let is_check = |purpose: Purpose| purpose.is_check() || purpose == Purpose::Fix;
    let checking =
        Chances::of(by_task.values().flatten().filter(|run| is_check(run.spelling.command.purpose)));
    let taught: Vec<&str> = habits.iter().map(|habit| habit.runs[0].task()).collect();
    for habit in habits.iter_mut().filter(|habit| habit.doubt.is_none() && is_check(habit.step.purpose)) {
        // A run that failed, or that had other flags, shows as well that the command was still in use.
        let last_seen = last_time(&by_task[habit.runs[0].task()]);
        if checking.probability_of_absence(habit.step.sessions, last_seen) > UNLIKELY {
            continue;
        }
        let is_new =
            |runs: &&Vec<&Attempt>| runs[0].moment.at > last_seen && !taught.contains(&runs[0].task());
        if let Some(step) =
            by_task.values().filter(is_new).find_map(|runs| as_successor(runs, habit, history, checkout))
        {
            habit.step.task = step.task;
            habit.step.forms = step.forms;
        } else if checking.have_given_up(habit.step.sessions, last_seen) {
            habit.doubt = Some(Doubt::Replaced(last_seen));
        }
    }
}

/// The step that `runs` make, if their task has the habit's name in its own, and does the same job in the same folder.
fn as_successor(
    runs: &[&Attempt],
    habit: &Habit,
    history: &History,
    checkout: &CheckoutFacts,
) -> Option<TaskStep> {
    let name = habit.step.task.rsplit(' ').next().unwrap_or_default();
    // Work on prose alone may have a check of its own, such as `make test-docs`.
    let follows_code = |run: &&Attempt| {
        let edits = &history.edits[history.exchanges[run.moment.exchange].edits.clone()];
        edits.iter().any(|edit| crate::search::is_among(&edit.path, "code"))
    };
    if !runs.iter().any(follows_code) {
        return None;
    }
    // Nothing is known of what an alias such as `cargo xclippy` does, beyond its name.
    let does_same_job = |run: &Attempt| match run.spelling.command.purpose {
        Purpose::Other => run.task().ends_with(name),
        purpose => purpose == habit.step.purpose && run.task().contains(name),
    };
    let is_variant = |run: &&Attempt| {
        does_same_job(run) && run.spelling.run.folder == habit.step.forms[0].folder && is_teachable(run)
    };
    let variants: Vec<&Attempt> = runs.iter().copied().filter(is_variant).collect();
    if sessions(&variants) > 1 { forms::step(&variants, checkout) } else { None }
}
