//! Finds the commands that sessions keep running, and those that they have stopped running.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use super::count::{Chances, commonest, group, is_spread_out, last_time, sessions};
use super::cues::{CUES, has_negation};
use super::history::{Attempt, History};
use super::rules::Ban;
use super::sentences::{self, Sentence};
use super::spelling::{Spelling, is_scratch};
use super::{CheckoutFacts, CommandForm, Doubt, TaskStep, difference, forms, review_replies, successors};
use crate::evidence::Cause;
use crate::guard::{self, Clean};
use crate::shell::words::unquote;
use crate::shell::{Purpose, Role, is_known_program, path};
use crate::text;

/// Independent sessions in which something must happen to be a habit rather than chance.
pub(super) const FEWEST_SESSIONS: usize = 3;
/// How many habits' runs apart two may be, and how many attempts of any kind, to count as run together.
const NEAR: usize = 6;
const NEAR_ATTEMPTS: usize = 12;
const MOST_SAMPLES: usize = 4;

/// A task that recurs.
pub(super) struct Habit<'h> {
    /// Oldest first.
    pub runs: Vec<&'h Attempt>,
    pub step: TaskStep,
    pub doubt: Option<Doubt>,
}

impl<'h> Habit<'h> {
    pub fn spelling(&self) -> &'h Spelling {
        &self.runs[0].spelling
    }

    pub fn is_particular(&self) -> bool {
        self.step.forms.iter().any(|form| form.is_particular)
    }

    /// Whether it is worth a line in a skill.
    pub fn is_step(&self) -> bool {
        self.is_particular() || !self.is_stock() && !CUES.plain_tasks.contains(&self.step.task)
    }

    /// Whether it is git, a forge's client or a question to some service, which every agent knows.
    pub fn is_stock(&self) -> bool {
        let command = &self.spelling().command;
        command.role != Role::Work || CUES.api_clients.contains(command.task())
    }
}

/// The commonest first.
pub(super) fn find<'h>(
    history: &'h History,
    checkout: &CheckoutFacts,
    sentences: &[Sentence],
    bans: &[Ban],
) -> Vec<Habit<'h>> {
    let all_sessions = Chances::of(&history.attempts);
    let by_task = history.by_task();
    let teachable = by_task.values().flatten().copied().filter(|run| is_teachable(run));
    let mut habits = Vec::new();
    for mut runs in group(teachable, |run| habit_key(&run.spelling)).into_values() {
        runs.sort_by_key(|run| run.moment.at);
        let gone = runs.iter().rev().find_map(|run| checkout.gone_from(&run.spelling));
        let current =
            runs.iter().copied().filter(|run| checkout.gone_from(&run.spelling).is_none()).collect();
        let Some(mut habit) = habit(current, history, checkout) else {
            if gone.is_some() {
                habits.extend(habit(runs, history, checkout).map(|habit| Habit { doubt: gone, ..habit }));
            }
            continue;
        };
        let last_seen = last_time(&habit.runs);
        let attempts = &by_task[habit.runs[0].task()];
        let is_dropped = all_sessions.have_dropped(habit.step.sessions, last_seen);
        let is_lasting =
            |cause| !matches!(cause, Cause::Code | Cause::Style | Cause::Network | Cause::Blocked);
        let has_broken = attempts.last().is_some_and(|last| last.failed() && is_lasting(last.cause()));
        if was_not_found(&habit, attempts) || is_dropped && has_broken {
            habit.doubt = Some(Doubt::Replaced(last_seen));
        }
        if is_dropped && was_objected_to(&habit, sentences) {
            habit.doubt = Some(Doubt::Reversed(last_seen));
        }
        for ban in bans.iter().filter(|ban| ban.covers(&habit.step.task)) {
            let sessions_since = sessions(habit.runs.iter().filter(|run| run.moment.at > ban.at));
            if sessions_since * 3 <= habit.step.sessions {
                habit.doubt = Some(Doubt::Reversed(ban.at));
            }
        }
        habits.push(habit);
    }
    habits.sort_by_key(|habit| Reverse(habit.step.sessions));
    drop_alternatives(&mut habits);
    mark_replaced(&mut habits);
    successors::hand_over(&mut habits, &by_task, history, checkout);
    habits
}

/// `cargo fmt` and `cargo fmt --check` are two habits, and so are the servers of two packages. All that is done
/// on another machine is one.
fn habit_key(spelling: &Spelling) -> (&str, Purpose, bool, Option<&str>) {
    let command = &spelling.command;
    if let Some(server) = spelling.server() {
        return (server, Purpose::Other, true, None);
    }
    let served = command.packages().next().filter(|_| command.purpose == Purpose::Serve);
    (&spelling.task, command.purpose, command.role == Role::Work, served)
}

/// Whether a skill could tell an agent to run it.
pub(super) fn is_teachable(attempt: &Attempt) -> bool {
    let spelling = &attempt.spelling;
    let is_whole = !spelling.run.has_inline_input && spelling.run.piped_from.is_empty();
    let is_command = !matches!(spelling.command.role, Role::Edit | Role::Chore) && !spelling.is_tool();
    is_whole
        && is_command
        && !attempt.failed()
        && spelling.run.is_in_checkout()
        && !is_experiment(spelling)
        && spelling.run.through.iter().all(|launcher| guard::risky_phrase(launcher).is_none())
        && !cuts_corners(spelling)
}

/// Whether it runs a program from outside the project, a scratch file or a snippet of code.
pub(super) fn is_experiment(spelling: &Spelling) -> bool {
    let program = unquote(spelling.command.launcher().last().map_or("", String::as_str));
    let is_outside =
        path::is_absolute(&program) || program.starts_with(['~', '$']) || program.starts_with("..");
    let is_throwaway = |target: &String| is_scratch(target) || target.contains(' ') && target.contains('(');
    is_outside && !is_known_program(spelling.command.program())
        || spelling.targets.first().is_some_and(is_throwaway)
}

/// Whether it goes round a hook or a branch's protection, skips tests or rewrites their expectations.
pub(super) fn cuts_corners(spelling: &Spelling) -> bool {
    let is_guarded = spelling.command.role == Role::StockGit || spelling.command.purpose == Purpose::Generate;
    let skips = |flag: &String| spelling.is_check() && flag.to_lowercase().contains("skip");
    let flags =
        spelling.flags.iter().filter(|flag| !flag.starts_with("-u") || spelling.command.role == Role::Work);
    flags.into_iter().any(|flag| is_guarded && difference::dodges(flag) || skips(flag))
        || spelling.is_check() && spelling.variables.iter().any(|variable| difference::dodges(variable))
}

fn habit<'h>(mut runs: Vec<&'h Attempt>, history: &History, checkout: &CheckoutFacts) -> Option<Habit<'h>> {
    // An answer to a review is never a skill by itself, only the end of one.
    let answers_review = review_replies::is_answer(&runs.first()?.spelling);
    let needed = if answers_review { 2 } else { FEWEST_SESSIONS };
    if sessions(&runs) < needed {
        return None;
    }
    let mut step = match forms::step(&runs, checkout) {
        Some(step) if step.forms.iter().any(|form| !form.only_looks) => step,
        agreed => samples_of_server(&runs, history, checkout).or(agreed)?,
    };
    // Of `git checkout`, only `git checkout -- one.lock` is the habit.
    let is_local_stock = runs[0].spelling.command.role != Role::Work && runs[0].spelling.server().is_none();
    if is_local_stock && step.forms.iter().any(|form| form.is_particular) {
        step.forms.retain(|form| form.is_particular);
        if let Some(value) = step.forms[0].convention.as_ref().or(step.forms[0].own_values.first()) {
            runs.retain(|run| run.spelling.run.text.contains(&**value));
            step.sessions = sessions(&runs);
        }
    }
    if step.sessions < needed {
        return None;
    }
    let may_be_one_off = !runs[0].spelling.is_check() && !answers_review;
    let doubt = if may_be_one_off && !is_spread_out(&runs) { Some(Doubt::OneOff) } else { None };
    Some(Habit { runs, step, doubt })
}

/// Each session may run something else on another machine. What recurs is then the way there, which a
/// few of the latest runs show.
fn samples_of_server(runs: &[&Attempt], history: &History, checkout: &CheckoutFacts) -> Option<TaskStep> {
    runs[0].spelling.server()?;
    let mut samples: Vec<&Attempt> = Vec::new();
    for run in runs.iter().rev() {
        let written = &run.spelling.run;
        let is_work = run.spelling.command.role == Role::Work && written.is_repeatable();
        let is_new = samples.iter().all(|sample| sample.task() != run.task());
        let is_safe = || !is_scratch(&written.line()) && guard::risk(&written.text).is_none();
        let is_wanted = run.succeeded() && is_work && is_new && samples.len() < MOST_SAMPLES;
        if is_wanted && is_safe() && !is_in_own_folder(run, history) {
            samples.push(run);
        }
    }
    let forms: Vec<CommandForm> =
        samples.iter().map(|sample| forms::usual(&[sample], "", checkout)).collect();
    if forms.is_empty() {
        return None;
    }
    Some(TaskStep { purpose: Purpose::Other, ..TaskStep::of(forms, sessions(runs)) })
}

/// Whether it ran on another machine in a folder that its own session had set up there. The next has no such folder.
fn is_in_own_folder(run: &Attempt, history: &History) -> bool {
    let folder = &run.spelling.run.remote_folder;
    let sets_it_up = |earlier: &Attempt| {
        let spelling = &earlier.spelling;
        let made = spelling.command.arguments().pop().filter(|path| path.contains('/'));
        spelling.command.role == Role::Chore
            && spelling.server() == run.spelling.server()
            && made.is_some_and(|path| folder.starts_with(&path))
    };
    let earlier = history.attempts[..run.index].iter().rev();
    earlier.take_while(|earlier| earlier.moment.thread == run.moment.thread).any(sets_it_up)
}

/// Whether the last attempt at its task, from its usual folder, found no such program or script.
fn was_not_found(habit: &Habit, attempts: &[&Attempt]) -> bool {
    let usual_folder = commonest(&habit.runs, |run| &run.spelling.run.folder).map(|(folder, _)| folder);
    attempts.last().is_some_and(|last| {
        last.failed() && last.cause() == Cause::NotFound && Some(&last.spelling.run.folder) == usual_folder
    })
}

/// Whether the user spoke against its program in the last session that ran it, as in "why are you still using X?".
/// Once is no rule, but it tells why later sessions did without.
fn was_objected_to(habit: &Habit, sentences: &[Sentence]) -> bool {
    let Some(program) = sentences::term(habit.spelling().command.program()) else { return false };
    let last_session = habit.runs.last().map(|run| run.moment.session);
    sentences.iter().filter(|sentence| Some(sentence.moment.session) == last_session).any(|sentence| {
        let asks_why =
            || CUES.objections.is_among(&sentences::words(&sentence.text)) && !has_negation(&sentence.text);
        sentence.terms.contains(&program) && (asks_why() || sentence.forbids(&program) == Some(true))
    })
}

/// Of two stock ways of doing the same to one file, label or id, only the commoner is kept.
fn drop_alternatives(habits: &mut Vec<Habit>) {
    let mut values = HashSet::new();
    let mut ids: Vec<Clean> = Vec::new();
    habits.retain(|habit| {
        let form = &habit.step.forms[0];
        let sets_known_id = |run: &&&Attempt| ids.iter().any(|id| run.spelling.run.text.contains(&**id));
        let is_mutation = form.operation.is_some() && !form.only_looks;
        if is_mutation && habit.runs.iter().filter(sets_known_id).count() * 2 > habit.runs.len() {
            return false;
        }
        if !form.only_looks {
            ids.extend(form.own_values.iter().filter(|value| text::looks_random(value)).cloned());
        }
        let value = form.own_values.last().filter(|_| habit.is_stock() && habit.is_particular());
        value.is_none_or(|value| values.insert(value.trim_matches(['"', '\'']).to_owned()))
    });
}

/// A task is replaced if sessions stopped running it, and at that time took up another like it.
fn mark_replaced(habits: &mut [Habit]) {
    for (purpose, indices) in group(0..habits.len(), |index| habits[*index].step.purpose) {
        for index in &indices {
            let habit = &habits[*index];
            let last_seen = last_time(&habit.runs);
            let has_taken_over = |other: &usize| {
                let other = &habits[*other];
                let is_alike = purpose != Purpose::Other || shares_word(&other.step.task, &habit.step.task);
                let is_new = || sessions(other.runs.iter().take_while(|run| run.moment.at < last_seen)) <= 1;
                let chances = || Chances::of(habit.runs.iter().chain(&other.runs));
                is_alike
                    && !other.is_stock()
                    && is_new()
                    && chances().have_dropped(habit.step.sessions, last_seen)
            };
            if indices.iter().any(has_taken_over) {
                habits[*index].doubt = Some(Doubt::Replaced(last_seen));
            }
        }
    }
}

/// Whether two tasks have a word in common besides their first.
fn shares_word(task: &str, other: &str) -> bool {
    text::words(task).skip(1).any(|word| text::words(other).skip(1).any(|theirs| theirs == word))
}

/// For each pair of `habits`, the lower position first, the number of sessions that ran them close together.
pub(super) fn sessions_together(habits: &[&Habit]) -> BTreeMap<(usize, usize), usize> {
    let mut runs: Vec<(&Attempt, usize)> = Vec::new();
    for (position, habit) in habits.iter().enumerate() {
        runs.extend(habit.runs.iter().map(|run| (*run, position)));
    }
    runs.sort_by_key(|(run, _)| run.index);
    let mut together = BTreeMap::<_, HashSet<usize>>::new();
    for (start, (run, habit)) in runs.iter().enumerate() {
        for (later, other) in runs[start + 1..].iter().take(NEAR) {
            let is_near =
                later.index - run.index <= NEAR_ATTEMPTS && later.moment.exchange == run.moment.exchange;
            if is_near && other != habit {
                together
                    .entry((*habit.min(other), *habit.max(other)))
                    .or_default()
                    .insert(run.moment.session);
            }
        }
    }
    together.into_iter().map(|(pair, sessions)| (pair, sessions.len())).collect()
}

/// The commit or push that came straight after `run`, if one did.
pub(super) fn next_hook<'h>(run: &Attempt, history: &'h History) -> Option<&'h str> {
    let next = history.after(run).take(4).take_while(|later| later.edits_before <= run.edits_before + 1);
    next.map(Attempt::task).find(|task| CUES.hook_runners.contains(task))
}
