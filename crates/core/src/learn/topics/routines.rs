//! Groups the habits that are run together, and puts each group in order.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use super::company::Company;
use super::count::{Sets, commonest, group, moments, sessions};
use super::habits::{FEWEST_SESSIONS, Habit, next_hook, sessions_together};
use super::history::{Attempt, History};
use super::{Doubt, Topic, TopicKind, checks};
use crate::guard::{self, Clean};
use crate::shell::tools::List;
use crate::shell::{Purpose, Role};
use crate::text;

const MOST_STEPS: usize = 8;

/// A topic for each routine, and one for the checks.
pub(super) fn find(habits: Vec<Habit>, history: &History, company: &Company) -> Vec<Topic> {
    let mut doubted = Vec::new();
    let mut checks = Vec::new();
    let mut others = Vec::new();
    for habit in habits {
        if habit.doubt.is_some() {
            doubted.push(vec![habit]);
        } else if checks::is_check(&habit, history) {
            checks.push(habit);
        } else {
            others.push(habit);
        }
    }
    let mut routines = run_together(others);
    let checks = take_own_checks(&mut routines, checks);
    let mut topics = Vec::new();
    if !checks.is_empty() {
        topics.push(checks::topic(checks, history, company));
    }
    for routine in routines.into_iter().chain(doubted).filter(|routine| routine.iter().any(Habit::is_step)) {
        topics.push(topic(routine, history, company));
    }
    topics
}

/// Groups the habits that seldom come without each other. Stock git joins only a release.
fn run_together(habits: Vec<Habit>) -> Vec<Vec<Habit>> {
    let mut sets = Sets::default();
    for _ in &habits {
        sets.add();
    }
    let mut in_a_release = HashSet::new();
    for ((one, other), together) in sessions_together(&habits.iter().collect::<Vec<_>>()) {
        if belong_together(&habits[one], &habits[other], together) {
            sets.join(one, other);
        }
        for (release, stock) in [(one, other), (other, one)] {
            let is_release = habits[release].step.purpose == Purpose::Release;
            let is_stock = habits[stock].spelling().command.role == Role::StockGit;
            let always_comes =
                together >= FEWEST_SESSIONS && together * 4 >= habits[release].step.sessions * 3;
            if is_release && is_stock && always_comes && in_a_release.insert(stock) {
                sets.join(release, stock);
            }
        }
    }
    let mut routines = BTreeMap::<usize, Vec<Habit>>::new();
    for (index, habit) in habits.into_iter().enumerate() {
        routines.entry(sets.lowest(index)).or_default().push(habit);
    }
    routines.into_values().collect()
}

/// Long sessions do many things, so tasks of different tools must keep closer company than
/// `gh pr create` and `gh pr merge` need to.
fn belong_together(one: &Habit, other: &Habit, together: usize) -> bool {
    let tool = |habit: &Habit| habit.step.task.rsplit_once(' ').map(|(tool, _)| tool.to_owned());
    let is_one_tool = tool(one).is_some() && tool(one) == tool(other);
    let is_part = |habit: &Habit| habit.is_step() || is_one_tool && habit.step.task.ends_with(" create");
    let rarer = one.step.sessions.min(other.step.sessions);
    let commoner = one.step.sessions.max(other.step.sessions);
    let needed = if is_one_tool { rarer.div_ceil(2).max(commoner / 3) } else { (commoner * 2).div_ceil(3) };
    is_part(one) && is_part(other) && together >= needed.max(FEWEST_SESSIONS)
}

/// Moves into a routine each check that is run for nothing else, such as the build before a deployment.
/// Gives back the others.
fn take_own_checks<'h>(routines: &mut [Vec<Habit<'h>>], checks: Vec<Habit<'h>>) -> Vec<Habit<'h>> {
    let mut all: Vec<&Habit> = checks.iter().collect();
    // By position in `all`, the routine of each habit that needs checks of its own.
    let mut routine_of = HashMap::new();
    for (position, routine) in routines.iter().enumerate() {
        for habit in
            routine.iter().filter(|habit| matches!(habit.step.purpose, Purpose::Release | Purpose::Generate))
        {
            routine_of.insert(all.len(), position);
            all.push(habit);
        }
    }
    let mut moves = HashMap::new();
    for ((check, other), together) in sessions_together(&all) {
        if let Some(routine) = routine_of.get(&other)
            && together * 10 >= all[check].step.sessions * 9
        {
            moves.insert(check, *routine);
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

fn topic(mut routine: Vec<Habit>, history: &History, company: &Company) -> Topic {
    // The routine is named after its commonest step that says something of the project.
    routine.sort_by_key(|habit| {
        (
            habit.spelling().is_check(),
            !habit.is_particular(),
            Reverse(habit.step.sessions),
            habit.step.purpose,
        )
    });
    routine.truncate(MOST_STEPS);
    let main = &routine[0];
    let name = main.spelling().server().unwrap_or(&main.step.task);
    let mut topic =
        Topic::new(TopicKind::Task, format!("task:{name}"), &main.step.task, &moments(&main.runs), history);
    topic.other_keys = routine[1..].iter().map(|habit| format!("task:{}", habit.step.task)).collect();
    topic.comes_before = usual_hook(main, history);
    for habit in routine.iter().filter(|habit| !habit.is_stock() && !habit.spelling().is_check()) {
        // What was edited before it is chance, unless it is made from files or many sessions agree.
        let follows_edits = habit.step.purpose != Purpose::Other || habit.step.sessions > FEWEST_SESSIONS + 1;
        if topic.files.is_empty() && follows_edits {
            topic.files = company.files_before(&habit.runs);
        }
    }
    for position in order_of(&routine.iter().map(|habit| &habit.runs[..]).collect::<Vec<_>>()) {
        topic.steps.push(routine[position].step.clone());
    }
    topic.doubt = main.doubt.clone();
    if topic.doubt.is_none() && !is_worth_a_skill(&topic, main) {
        topic.doubt = Some(Doubt::Ordinary);
    }
    topic.ranked()
}

/// The commit or push that follows it in most sessions.
fn usual_hook(habit: &Habit, history: &History) -> Option<Clean> {
    let before_hooks = habit.runs.iter().filter(|run| next_hook(run, history).is_some());
    let (hook, runs) = commonest(before_hooks, |run| next_hook(run, history))?;
    hook.filter(|_| sessions(runs) * 5 >= habit.step.sessions * 3).map(guard::clean)
}

/// A lone command makes a skill only if history shows when to run it, or how.
fn is_worth_a_skill(topic: &Topic, main: &Habit) -> bool {
    let form = &main.step.forms[0];
    let is_remote = main.spelling().server().is_some();
    // A few sessions may label their issues alike without that being the project's way.
    if main.is_stock() && !is_remote && main.step.sessions <= FEWEST_SESSIONS {
        return false;
    }
    let has_occasion = !topic.files.is_empty() || topic.comes_before.is_some();
    let has_usual_value = !form.own_values.is_empty() && main.step.sessions > FEWEST_SESSIONS;
    let has_setting = has_usual_value || form.text.matches(" -").count() > 1;
    let is_git = main.spelling().command.program() == "git";
    let is_telling = main.is_particular() && (has_occasion || is_remote || has_setting && !is_git);
    let is_sequence =
        topic.steps.len() > 1 && topic.steps.iter().any(|step| step.forms[0].text != step.forms[0].head);
    // The name of such a task says when it is due.
    let regenerates = text::words(&main.step.task).any(|word| List::NamesGenerate.has(word));
    is_telling
        || is_sequence
        || regenerates
        || matches!(main.step.purpose, Purpose::Release | Purpose::Migrate)
}

/// The positions of these tasks' runs, sorted by how many of the other tasks usually came first in an exchange.
pub(super) fn order_of(tasks: &[&[&Attempt]]) -> Vec<usize> {
    // For each task, where it first ran in each exchange.
    let mut firsts: Vec<HashMap<usize, usize>> = Vec::new();
    for runs in tasks {
        let by_exchange = group(runs.iter(), |run| run.moment.exchange);
        firsts.push(by_exchange.into_iter().map(|(exchange, runs)| (exchange, runs[0].index)).collect());
    }
    let mut lateness = vec![0; tasks.len()];
    for (position, own) in firsts.iter().enumerate() {
        for other in &firsts {
            let orders =
                own.iter().filter_map(|(exchange, index)| Some(index.cmp(other.get(exchange)?) as i64));
            lateness[position] += orders.sum::<i64>().signum();
        }
    }
    let mut positions: Vec<usize> = (0..tasks.len()).collect();
    positions.sort_by_key(|position| lateness[*position]);
    positions
}
