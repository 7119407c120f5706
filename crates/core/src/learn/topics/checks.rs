//! The project's usual checks: its tests, linters and builds, as one topic.

use std::cmp::Reverse;

use super::company::Company;
use super::count::{moments, sessions};
use super::cues::CUES;
use super::habits::{FEWEST_SESSIONS, Habit, next_hook};
use super::history::{Attempt, History};
use super::routines::lateness_of;
use super::{Doubt, Topic, TopicKind};
use crate::guard::{self, Clean};
use crate::shell::{Purpose, is_known_program};

const MOST_CHECKS: usize = 12;
/// How many attempts may lie between a check and the commit that it was for.
const GATE_REACH: usize = 20;
/// A longer command does something of its own.
const MOST_WORDS: usize = 8;
const MOST_SLOTS: usize = 2;
/// Agents run checks in any order as they work. This one finds a fault soonest.
const ORDER: [Purpose; 7] = [
    Purpose::Dependencies,
    Purpose::Fix,
    Purpose::Build,
    Purpose::Types,
    Purpose::Lint,
    Purpose::Test,
    Purpose::Other,
];

/// A tool that we do not know is a check if it is run among checks, or just before a commit.
pub(super) fn is_check(habit: &Habit, history: &History) -> bool {
    if habit.spelling().server().is_some() || habit.step.serves || habit.spelling().operation.is_some() {
        return false;
    }
    let is_among_checks = |run: &&&Attempt| {
        let end = history.attempts.len().min(run.index + 3);
        let around = &history.attempts[run.index.saturating_sub(2)..end];
        let is_near = |other: &&Attempt| other.moment.exchange == run.moment.exchange;
        // What is run because something has just failed is a repair.
        let is_repair =
            around.iter().filter(is_near).any(|other| other.index + 1 == run.index && other.failed());
        let has_check_near = around.iter().filter(is_near).any(|other| other.spelling.is_check());
        !is_repair && (has_check_near || next_hook(run, history).is_some())
    };
    // So does one that is given a document to send.
    let is_short = habit
        .step
        .forms
        .iter()
        .all(|form| form.text.split(' ').count() <= MOST_WORDS && !form.text.contains("'{"));
    let approves = habit.spelling().approves_output();
    let may_be_check = is_short
        && !approves
        && guard::risk(&habit.step.forms[0].text).is_none()
        && !habit.is_stock()
        && matches!(habit.step.purpose, Purpose::Other | Purpose::Dependencies);
    if habit.spelling().is_check() {
        return true;
    }
    if !may_be_check {
        return false;
    }
    // A check needs no data. What is given some, and is run in few sessions, tries one feature by hand.
    let has_data = habit.step.forms[0].own_values.iter().any(|value| !value.contains('/'));
    let is_stock_tool =
        is_known_program(habit.spelling().command.program()) && !habit.spelling().command.is_project_task();
    if has_data && !is_stock_tool && habit.step.sessions * 3 < sessions(&history.attempts) {
        return false;
    }
    // A tool that is run all day long comes beside a check now and then in every session.
    let among_checks: Vec<_> = habit.runs.iter().filter(is_among_checks).collect();
    among_checks.len() * 3 >= habit.runs.len() && sessions(among_checks) * 5 >= habit.step.sessions * 3
}

/// Of the sessions that checked anything before a commit, many ran the checks that the project asks for.
fn mark_gate(checks: &mut [Habit], history: &History) {
    let mut final_runs: Vec<Vec<&Attempt>> = Vec::new();
    for check in checks.iter() {
        final_runs.push(check.runs.iter().copied().filter(|run| is_final(run, history)).collect());
    }
    let total = sessions(final_runs.iter().flatten());
    for (check, mut runs) in checks.iter_mut().zip(final_runs) {
        // Where each session checks another package, none of them is checked for every commit.
        let usual = &check.step.forms[0];
        runs.retain(|run| {
            let spelling = &run.spelling;
            spelling.run.folder == usual.folder
                && spelling.command.packages().all(|name| usual.text.contains(name))
        });
        let ran_in = sessions(runs);
        check.step.is_gate = ran_in >= FEWEST_SESSIONS && ran_in * 5 >= total * 2;
    }
}

/// Whether a commit or a push followed `run` with no edit in between.
fn is_final(run: &Attempt, history: &History) -> bool {
    for later in history.after(run).take(GATE_REACH) {
        let edits = &history.edits[run.edits_before..later.edits_before];
        // A formatter's change has no path, and calls for no new check.
        if edits.iter().any(|edit| !edit.path.is_empty()) {
            return false;
        }
        if CUES.hook_runners.contains(later.task()) {
            return true;
        }
    }
    false
}

/// The checks that many sessions run, and the rarer ones that are particular to the project.
pub(super) fn topic(mut checks: Vec<Habit>, history: &History, company: &Company) -> Topic {
    let moments = moments(checks.iter().flat_map(|check| &check.runs));
    let total = sessions(&moments);
    for check in &mut checks {
        // Forms for different parts of the project follow different edits.
        let forms = &check.step.forms;
        let is_for_one_part =
            forms.iter().all(|form| form.folder == forms[0].folder && form.head == forms[0].head);
        if check.step.sessions * 2 < total && is_for_one_part {
            let files = company.files_before(&check.runs);
            // One file calls for a task that is made from it, and not for a test or a linter.
            let may_name_file = !check.spelling().is_check();
            let is_occasion =
                |kind: &Clean| (may_name_file || kind.contains('*')) && !company.is_main_language(kind);
            if files.iter().all(is_occasion) {
                check.step.after_changing = files;
            }
        }
    }
    checks.retain(|check| {
        let has_occasion = check.step.sessions * 6 >= total || !check.step.after_changing.is_empty();
        let is_for_subproject = check.spelling().is_check() && !check.step.forms[0].folder.is_empty();
        let is_projects_own = check.spelling().command.is_project_task() || is_for_subproject;
        check.step.sessions * 4 >= total || is_projects_own || has_occasion && check.is_particular()
    });
    // After `cargo fmt`, there is nothing left for `cargo fmt --check` to find.
    let fixers = checks.iter().filter(|check| check.step.purpose == Purpose::Fix);
    let fixing_tasks: Vec<Clean> = fixers.map(|check| check.step.task.clone()).collect();
    checks.retain(|check| check.step.purpose != Purpose::Lint || !fixing_tasks.contains(&check.step.task));
    checks.sort_by_key(|check| Reverse(check.step.sessions));
    checks.truncate(MOST_CHECKS);
    mark_gate(&mut checks, history);
    // Checks of one kind keep the sessions' order, since `cmake --build` needs what `cmake -B` made.
    let runs: Vec<&[&Attempt]> = checks.iter().map(|check| &check.runs[..]).collect();
    let lateness = lateness_of(&runs);
    let mut checks: Vec<(Habit, i64)> = checks.into_iter().zip(lateness).collect();
    checks.sort_by_key(|(check, lateness)| {
        // A command with much to fill in records what the other checks found.
        let is_record = check.step.forms[0].text.matches('<').count() > MOST_SLOTS;
        (is_record, ORDER.iter().position(|purpose| *purpose == check.step.purpose), *lateness)
    });

    let mut topic = Topic::new(TopicKind::Checks, "checks".to_owned(), "the usual checks", &moments, history);
    topic.steps = checks.into_iter().map(|(check, _)| check.step).collect();
    if topic.steps.iter().flat_map(|step| &step.forms).count() < 2 {
        topic.doubt = Some(Doubt::Ordinary);
    }
    topic.ranked()
}
