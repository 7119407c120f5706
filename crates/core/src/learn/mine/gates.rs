//! The checks that sessions run, in whatever order, before they call a change done.

use super::RECURRENCE;
use super::history::{Seen, clusters, group};
use super::workflow::{Habit, Habits, Kind, Workflow};
use crate::shell::{Purpose, Role};

/// A longer checklist makes agents worse.
const MAX_STEPS: usize = 5;

pub(super) fn find<'h>(habits: &Habits<'h>) -> Vec<Workflow<'h>> {
    let is_check = |habit: &&Habit| {
        let command = &habit.sample().command;
        command.role == Role::Work
            && (command.purpose.is_check() || command.purpose == Purpose::Fix)
            && habit.sessions.len() >= RECURRENCE
    };
    let checks: Vec<&Habit> = habits.all.iter().filter(is_check).collect();
    let pairs = (0..checks.len()).flat_map(|a| (0..a).map(move |b| (a, b)));
    let go_together = |(a, b): &(usize, usize)| {
        let shared = shared(checks[*a], checks[*b]);
        shared > 1 && shared * 3 >= checks[*a].sessions.len().min(checks[*b].sessions.len())
    };
    let groups = clusters(checks.len(), pairs.filter(go_together));
    groups
        .into_iter()
        .filter_map(|members| gate(members.into_iter().map(|index| checks[index]).collect()))
        .collect()
}

fn shared(a: &Habit, b: &Habit) -> usize {
    a.sessions.intersection(&b.sessions).count()
}

fn gate<'h>(mut members: Vec<&Habit<'h>>) -> Option<Workflow<'h>> {
    members.sort_by_key(|habit| {
        std::cmp::Reverse((habit.sessions.len(), habit.sample().command.is_project_task()))
    });
    let busiest = members[0].sessions.len();
    let mut kept: Vec<&Habit> = Vec::new();
    for habit in members.iter().copied() {
        // Two tools for one purpose are alternatives, unless sessions usually run both.
        let is_alternative = kept.iter().any(|other| {
            other.sample().command.purpose == habit.sample().command.purpose
                && other.sample().folder == habit.sample().folder
                && shared(other, habit) * 3 < other.sessions.len() * 2
        });
        if !is_alternative
            && habit.sessions.len() * 4 >= busiest
            && kept.len() < MAX_STEPS
            && !is_only_a_repair(habit, &members)
        {
            kept.push(habit);
        }
    }
    let is_worth_saying = match &kept[..] {
        [] => false,
        // Every agent can guess a lone `cargo test`.
        [only] => only.sample().command.purpose.is_check() && is_unusual(only),
        several => several.iter().any(|habit| habit.sample().command.purpose.is_check()),
    };
    let earlier = |habit: &Habit| kept.iter().filter(|other| comes_before(other, habit)).count();
    // A tool's two modes go together, and then its fixing sorts before its checking.
    let place = |habit: &&Habit| {
        kept.iter().filter(|it| it.sample().task() == habit.sample().task()).map(|it| earlier(it)).min()
    };
    let order: Vec<usize> = kept.iter().filter_map(place).collect();
    let mut steps: Vec<(usize, &Habit)> = order.into_iter().zip(kept).collect();
    steps.sort_by_key(|(earlier, habit)| (*earlier, habit.sample().command.purpose));
    let steps: Vec<Vec<Seen>> = steps.into_iter().map(|(_, habit)| habit.runs.clone()).collect();
    is_worth_saying.then(|| Workflow {
        kind: Kind::Gate,
        evidence: steps.concat(),
        edits: Default::default(),
        steps,
    })
}

/// A fixer that runs mostly where a check has failed belongs to a lesson.
fn is_only_a_repair(habit: &Habit, checks: &[&Habit]) -> bool {
    let failed: Vec<Seen> = checks
        .iter()
        .flat_map(|check| &check.runs)
        .copied()
        .filter(|it| it.failed() && it.command.purpose == Purpose::Lint)
        .collect();
    let failed = group(failed, |it| it.step.session);
    habit.sample().command.purpose == Purpose::Fix
        && habit.sessions.iter().filter(|session| failed.contains_key(session)).count() * 3
            >= habit.sessions.len() * 2
}

fn is_unusual(habit: &Habit) -> bool {
    let command = super::template::typical(&habit.runs);
    let sample = habit.sample();
    let is_obvious = sample.task().split([' ', ':']).count() <= 2 && !sample.task().contains('/');
    let extra = command
        .split(' ')
        .filter(|word| !word.starts_with(['<', '.']) && !["run", "--"].contains(word))
        .count()
        > sample.task().split(' ').count();
    !is_obvious || extra || !sample.folder.is_empty()
}

/// Whether most sessions that run both start `a` first.
fn comes_before(a: &Habit, b: &Habit) -> bool {
    let starts = |habit: &Habit| {
        let by_session = group(habit.runs.iter(), |it| it.step.session);
        by_session
            .into_iter()
            .map(|(session, runs)| (session, std::ptr::from_ref(runs[0].step), runs[0].step.at))
            .collect::<Vec<_>>()
    };
    let (a, b) = (starts(a), starts(b));
    let votes = a.iter().filter_map(|(session, step, at)| {
        let (_, other, other_at) = b[b.binary_search_by_key(session, |it| it.0).ok()?];
        Some((other_at, other).cmp(&(*at, *step)) as i32)
    });
    votes.sum::<i32>() > 0
}
