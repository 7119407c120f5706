//! Finds the commands that sessions keep running, and groups those that are run together.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use super::company::Company;
use super::count::{Chances, Sets, commonest, group, last_time, moments, sessions};
use super::cues::CUES;
use super::history::{Attempt, History};
use super::rules::Ban;
use super::spelling::is_scratch;
use super::{CheckoutFacts, Doubt, TaskStep, Topic, TopicKind, difference, forms};
use crate::evidence::Cause;
use crate::guard;
use crate::shell::words::unquote;
use crate::shell::{Purpose, Role, is_known_program, path};

/// Independent sessions in which something must happen to be a habit rather than chance.
pub(super) const FEWEST_SESSIONS: usize = 3;
/// How many teachable commands apart two may be and still count as run together.
const NEAR: usize = 6;
const MOST_STEPS: usize = 8;
const MOST_CHECKS: usize = 10;
/// A longer command does something of its own.
const MOST_WORDS_OF_CHECK: usize = 8;

/// A task that recurs.
struct Habit<'h> {
    runs: Vec<&'h Attempt>,
    step: TaskStep,
    doubt: Option<Doubt>,
}

/// Whether a skill could tell an agent to run it.
pub(super) fn is_teachable(attempt: &Attempt, checkout: &CheckoutFacts) -> bool {
    let spelling = &attempt.spelling;
    let program = unquote(spelling.command.launcher().last().map_or("", String::as_str));
    let is_outside =
        path::is_absolute(&program) || program.starts_with(['~', '$']) || program.starts_with("..");
    let is_foreign_script = is_outside && !is_known_program(spelling.command.program());
    let is_experiment = spelling
        .targets
        .first()
        .is_some_and(|target| is_scratch(target) || target.contains(' ') && target.contains('('));
    let dodges = |flag: &String| {
        let rewrites_checks = spelling.command.purpose == Purpose::Generate && difference::dodges(flag);
        rewrites_checks
            || flag == "--no-verify"
            || spelling.is_check() && flag.to_lowercase().contains("skip")
    };
    !attempt.failed()
        && spelling.command.role != Role::Edit
        && !spelling.is_tool()
        && !spelling.run.has_inline_input
        && spelling.run.piped_from.is_empty()
        && spelling.run.is_in_checkout()
        && !is_foreign_script
        && !is_experiment
        && !spelling.flags.iter().any(dodges)
        && checkout.gone_from(spelling).is_none()
}

/// `bans` are the terms that the user told agents to keep away from, and when.
pub(super) fn find(
    history: &History,
    company: &Company,
    checkout: &CheckoutFacts,
    bans: &[Ban],
) -> Vec<Topic> {
    let mut habits = habits(history, checkout);
    drop_alternatives(&mut habits);
    mark_replaced(&mut habits);
    mark_banned(&mut habits, bans);
    let (doubted, habits): (Vec<Habit>, Vec<Habit>) =
        habits.into_iter().partition(|habit| habit.doubt.is_some());
    let (checks, others) = split_checks(habits, history);
    let mut routines = routines(others, history);
    let checks = add_own_checks(checks, &mut routines, history);
    let mut topics = Vec::new();
    if !checks.is_empty() {
        topics.push(gate(checks, history, company));
    }
    routines.extend(doubted.into_iter().filter(Habit::is_step).map(|habit| vec![habit]));
    for routine in routines {
        topics.push(routine_topic(routine, history, company));
    }
    topics
}

fn habits<'h>(history: &'h History, checkout: &CheckoutFacts) -> Vec<Habit<'h>> {
    let mut habits = Vec::new();
    for all_runs in history.by_task().into_values() {
        let teachable = all_runs.iter().copied().filter(|run| is_teachable(run, checkout));
        // `cargo fmt` and `cargo fmt --check` are two steps.
        for mut runs in
            group(teachable, |run| (run.spelling.command.purpose, run.spelling.command.role == Role::Work))
                .into_values()
        {
            if sessions(&runs) < FEWEST_SESSIONS || runs[0].spelling.command.role == Role::Chore {
                continue;
            }
            let Some(mut step) = forms::step(&runs, checkout) else { continue };
            if runs[0].spelling.command.role != Role::Work && step.forms.iter().any(|form| form.is_particular)
            {
                step.forms.retain(|form| form.is_particular);
                if let Some(value) = step.forms[0].own_values.first() {
                    runs.retain(|run| run.spelling.run.text.contains(&**value));
                    step.sessions = sessions(&runs);
                }
                if step.sessions < FEWEST_SESSIONS {
                    continue;
                }
            }
            let is_missing = all_runs
                .last()
                .is_some_and(|run| run.failed() && run.cause() == Cause::NotFound)
                && all_runs.last().is_some_and(|run| *run.spelling.run.folder == *forms::usual_folder(&runs));
            let doubt = is_missing.then(|| Doubt::Replaced(last_time(&runs)));
            habits.push(Habit { runs, step, doubt });
        }
    }
    habits
}

/// Of two ways of doing the same to one file or label, only the commoner is kept.
fn drop_alternatives(habits: &mut Vec<Habit>) {
    habits.sort_by_key(|habit| Reverse(habit.step.sessions));
    let mut values = HashSet::new();
    habits.retain(|habit| {
        let spelling = &habit.runs[0].spelling;
        let is_stock =
            spelling.command.role == Role::StockGit || CUES.api_clients.contains(spelling.command.task());
        let value = habit.step.forms[0].own_values.last().filter(|_| is_stock && habit.is_particular());
        value.is_none_or(|value| values.insert(value.clone()))
    });
}

/// A task is banned if the user spoke against it, and few sessions have run it since.
fn mark_banned(habits: &mut [Habit], bans: &[Ban]) {
    for habit in habits {
        for ban in bans.iter().filter(|ban| ban.covers(&habit.step.task)) {
            if sessions(habit.runs.iter().filter(|run| run.moment.at > ban.at)) * 3 <= habit.step.sessions {
                habit.doubt = Some(Doubt::Reversed(ban.at));
            }
        }
    }
}

/// A task is replaced if sessions stopped running it, and took up another for the same purpose.
fn mark_replaced(habits: &mut [Habit]) {
    let by_purpose = group(0..habits.len(), |index| habits[*index].step.purpose);
    for (purpose, indices) in by_purpose {
        let chances = Chances::of(indices.iter().flat_map(|index| &habits[*index].runs));
        for index in &indices {
            let last_seen = last_time(&habits[*index].runs);
            let is_successor = |other: &usize| {
                let other = &habits[*other];
                let is_alike =
                    purpose != Purpose::Other || shares_word(&other.step.task, &habits[*index].step.task);
                let earlier = other.runs.iter().filter(|run| run.moment.at < last_seen);
                is_alike && sessions(earlier) <= 1
            };
            if chances.have_dropped(habits[*index].step.sessions, last_seen)
                && indices.iter().any(is_successor)
            {
                habits[*index].doubt = Some(Doubt::Replaced(last_seen));
            }
        }
    }
}

/// Whether two tasks have a word in common besides their first.
fn shares_word(task: &str, other: &str) -> bool {
    crate::text::words(task)
        .skip(1)
        .any(|word| crate::text::words(other).skip(1).any(|theirs| theirs == word))
}

/// For each pair of `habits`, the lower position first, the sessions that ran them close together.
fn sessions_together(habits: &[&Habit], history: &History) -> BTreeMap<(usize, usize), HashSet<usize>> {
    let mut runs: Vec<(usize, usize)> = Vec::new();
    for (position, habit) in habits.iter().enumerate() {
        runs.extend(habit.runs.iter().map(|run| (run.index, position)));
    }
    runs.sort_unstable();
    let mut together = BTreeMap::<_, HashSet<usize>>::new();
    for (start, (index, habit)) in runs.iter().enumerate() {
        let moment = history.attempts[*index].moment;
        for (later, other) in runs[start + 1..].iter().take(NEAR) {
            let is_near =
                later - index <= 2 * NEAR && history.attempts[*later].moment.exchange == moment.exchange;
            if is_near && other != habit {
                together.entry((*habit.min(other), *habit.max(other))).or_default().insert(moment.session);
            }
        }
    }
    together
}

/// Groups the habits that seldom come without each other. Stock git joins only a release.
fn routines<'h>(habits: Vec<Habit<'h>>, history: &History) -> Vec<Vec<Habit<'h>>> {
    let is_release = |habit: &Habit| habit.step.purpose == Purpose::Release;
    let mut sets = Sets::default();
    for _ in &habits {
        sets.add();
    }
    let mut joined_release = HashSet::new();
    for ((one, other), together) in sessions_together(&habits.iter().collect::<Vec<_>>(), history) {
        let pair = [&habits[one], &habits[other]];
        let rarer = pair[0].step.sessions.min(pair[1].step.sessions);
        let commoner = pair[0].step.sessions.max(pair[1].step.sessions);
        if together.len() < FEWEST_SESSIONS {
            continue;
        }
        // Long sessions do many things, so tasks of different tools must keep closer company.
        let tool = |habit: &Habit| habit.step.task.rsplit_once(' ').map(|(tool, _)| tool.to_owned());
        let is_one_tool = tool(pair[0]).is_some() && tool(pair[0]) == tool(pair[1]);
        let needed =
            if is_one_tool { rarer.div_ceil(2).max(commoner / 3) } else { (commoner * 2).div_ceil(3) };
        let is_part = |habit: &Habit| habit.is_step() || is_one_tool && habit.step.task.ends_with(" create");
        if is_part(pair[0]) && is_part(pair[1]) {
            if together.len() >= needed {
                sets.join(one, other);
            }
            continue;
        }
        for (release, stock) in [(one, other), (other, one)] {
            let is_stock = habits[stock].runs[0].spelling.command.role == Role::StockGit;
            let always_comes = together.len() * 4 >= habits[release].step.sessions * 3;
            if is_release(&habits[release]) && is_stock && always_comes && joined_release.insert(stock) {
                sets.join(release, stock);
            }
        }
    }
    let mut routines = BTreeMap::<usize, Vec<Habit>>::new();
    for (index, habit) in habits.into_iter().enumerate() {
        routines.entry(sets.lowest(index)).or_default().push(habit);
    }
    routines.into_values().filter(|routine| routine.iter().any(Habit::is_step)).collect()
}

/// Moves into a routine each check that is run for nothing else, such as the build before a deployment.
fn add_own_checks<'h>(
    checks: Vec<Habit<'h>>,
    routines: &mut [Vec<Habit<'h>>],
    history: &History,
) -> Vec<Habit<'h>> {
    let has_own_checks =
        |routine: &Vec<Habit>| matches!(routine[0].step.purpose, Purpose::Release | Purpose::Generate);
    let mut all: Vec<&Habit> = checks.iter().collect();
    let mut owners = Vec::new();
    for (position, routine) in routines.iter().enumerate() {
        for habit in
            routine.iter().filter(|habit| has_own_checks(routine) || habit.step.purpose == Purpose::Release)
        {
            all.push(habit);
            owners.push(position);
        }
    }
    let mut moves = HashMap::new();
    for ((check, other), together) in sessions_together(&all, history) {
        if check < checks.len()
            && other >= checks.len()
            && together.len() * 10 >= all[check].step.sessions * 9
        {
            moves.insert(check, owners[other - checks.len()]);
        }
    }
    let mut left = Vec::new();
    for (position, check) in checks.into_iter().enumerate() {
        match moves.get(&position) {
            Some(routine) => routines[*routine].push(check),
            None => left.push(check),
        }
    }
    left
}

/// The checks, and the other habits. A tool that we do not know is a check if it is run among checks.
fn split_checks<'h>(habits: Vec<Habit<'h>>, history: &History) -> (Vec<Habit<'h>>, Vec<Habit<'h>>) {
    let is_beside_check = |run: &&&Attempt| {
        let around =
            &history.attempts[run.index.saturating_sub(2)..history.attempts.len().min(run.index + 3)];
        around.iter().any(|other| other.spelling.is_check() && other.moment.exchange == run.moment.exchange)
            || next_hook(run, history).is_some()
    };
    habits.into_iter().partition(|habit| {
        let spelling = &habit.runs[0].spelling;
        let may_be_check = spelling.command.role == Role::Work
            && matches!(habit.step.purpose, Purpose::Other | Purpose::Dependencies)
            && habit.step.forms[0].text.split(' ').count() <= MOST_WORDS_OF_CHECK;
        spelling.is_check()
            || may_be_check
                && sessions(habit.runs.iter().filter(is_beside_check)) * 5 >= habit.step.sessions * 3
    })
}

/// The commit or push that came straight after `run`, if one did.
fn next_hook<'h>(run: &Attempt, history: &'h History) -> Option<&'h str> {
    let next = history.after(run).take(4).take_while(|later| later.edits_before <= run.edits_before + 1);
    next.map(Attempt::task).find(|task| CUES.hook_runners.contains(task))
}

fn gate(mut checks: Vec<Habit>, history: &History, company: &Company) -> Topic {
    let moments = moments(checks.iter().flat_map(|check| &check.runs));
    let total = sessions(&moments);
    for check in checks.iter_mut().filter(|check| check.step.sessions * 2 < total) {
        check.step.after_changing = company.files_before(&check.runs);
    }
    checks.retain(|check| {
        let is_usual = check.step.sessions * 4 >= total;
        let has_occasion = check.step.sessions * 6 >= total || !check.step.after_changing.is_empty();
        is_usual || has_occasion && check.is_particular()
    });
    checks.sort_by_key(|check| Reverse(check.step.sessions));
    checks.truncate(MOST_CHECKS);
    // Agents run checks in any order as they work. This one finds a fault soonest.
    let order = [
        Purpose::Dependencies,
        Purpose::Fix,
        Purpose::Build,
        Purpose::Types,
        Purpose::Lint,
        Purpose::Test,
        Purpose::Other,
    ];
    checks.sort_by_key(|check| order.iter().position(|purpose| *purpose == check.step.purpose));
    let is_ordinary = checks.iter().map(|check| check.step.forms.len()).sum::<usize>() < 2;
    let topic = Topic {
        doubt: is_ordinary.then_some(Doubt::Ordinary),
        steps: checks.into_iter().map(|check| check.step).collect(),
        ..Topic::new(TopicKind::Checks, "checks".to_owned(), "the usual checks", &moments, history)
    };
    topic.ranked()
}

fn routine_topic(mut routine: Vec<Habit>, history: &History, company: &Company) -> Topic {
    routine.sort_by_key(|habit| {
        (
            habit.runs[0].spelling.is_check(),
            !habit.is_particular(),
            Reverse(habit.step.sessions),
            habit.step.purpose,
        )
    });
    routine.truncate(MOST_STEPS);
    let main = &routine[0];
    let moments = moments(&main.runs);
    let mut topic =
        Topic::new(TopicKind::Task, format!("task:{}", main.step.task), &main.step.task, &moments, history);
    let spelling = &main.runs[0].spelling;
    if spelling.command.role == Role::Work && !CUES.api_clients.contains(spelling.command.task()) {
        let own_steps = routine.iter().filter(|habit| !habit.runs[0].spelling.is_check());
        topic.files = own_steps
            .map(|habit| company.files_before(&habit.runs))
            .find(|files| !files.is_empty())
            .unwrap_or_default();
    }
    let hooks = main.runs.iter().filter(|run| next_hook(run, history).is_some());
    if let Some((Some(hook), runs)) = commonest(hooks, |run| next_hook(run, history))
        && sessions(runs) * 5 >= main.step.sessions * 3
    {
        topic.comes_before = Some(guard::clean(hook));
    }
    // A lone command makes a skill only if history shows when to run it, or how.
    let form = &main.step.forms[0];
    let has_occasion = !topic.files.is_empty() || topic.comes_before.is_some() || form.intent.is_some();
    let has_setting = !form.own_values.is_empty() || form.text.matches(" -").count() > 1;
    let is_telling = main.is_particular() && (has_occasion || has_setting);
    let is_routine_work =
        matches!(main.step.purpose, Purpose::Release | Purpose::Generate | Purpose::Migrate);
    let is_sequence =
        routine.len() > 1 && routine.iter().any(|habit| habit.step.forms[0].text != habit.step.forms[0].head);
    let is_ordinary = !is_sequence && !is_telling && !is_routine_work;
    topic.doubt = main.doubt.clone().or(is_ordinary.then_some(Doubt::Ordinary));
    topic.other_keys = routine[1..].iter().map(|habit| format!("task:{}", habit.step.task)).collect();
    for runs in in_order(routine.iter().map(|habit| habit.runs.clone()).collect()) {
        topic.steps.extend(
            routine.iter().find(|habit| habit.runs[0].index == runs[0].index).map(|habit| habit.step.clone()),
        );
    }
    topic.ranked()
}

/// Lists of runs, sorted by how often each list's task came before the others' in one exchange.
pub(super) fn in_order(tasks: Vec<Vec<&Attempt>>) -> Vec<Vec<&Attempt>> {
    let mut firsts: Vec<HashMap<usize, usize>> = Vec::new();
    for runs in &tasks {
        let by_exchange = group(runs, |run| run.moment.exchange);
        firsts.push(by_exchange.into_iter().map(|(exchange, runs)| (exchange, runs[0].index)).collect());
    }
    let comes_after = |own: &HashMap<usize, usize>, other: &HashMap<usize, usize>| {
        let shared = own.iter().filter_map(|(exchange, index)| Some(index.cmp(other.get(exchange)?) as i64));
        shared.sum::<i64>().signum()
    };
    let lateness = firsts.iter().map(|own| firsts.iter().map(|other| comes_after(own, other)).sum::<i64>());
    let mut ordered: Vec<(i64, Vec<&Attempt>)> = lateness.zip(tasks).collect();
    ordered.sort_by_key(|(lateness, _)| *lateness);
    ordered.into_iter().map(|(_, runs)| runs).collect()
}

impl Habit<'_> {
    /// Whether it is worth a line in a skill.
    fn is_step(&self) -> bool {
        let command = &self.runs[0].spelling.command;
        let is_plain = CUES.plain_tasks.contains(command.task()) || CUES.api_clients.contains(command.task());
        let is_work = command.role == Role::Work && !is_plain;
        is_work || self.is_particular()
    }

    fn is_particular(&self) -> bool {
        self.step.forms.iter().any(|form| form.is_particular)
    }
}
