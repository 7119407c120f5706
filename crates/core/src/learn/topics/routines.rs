//! Groups the habits that are run together, and puts each group in order.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use super::company::Company;
use super::count::{Sets, commonest, group, moments, sessions};
use super::habits::{FEWEST_SESSIONS, Habit, next_hook, sessions_together};
use super::history::{Attempt, History, Moment};
use super::particulars::has_own_switch;
use super::spelling::is_scratch;
use super::{CheckoutFacts, Doubt, TaskShape, TaskStep, Topic, TopicKind, checks, forms, graphql};
use crate::guard::{self, Clean};
use crate::shell::tools::List;
use crate::shell::{Purpose, Role, spaced};
use crate::text;

const MOST_STEPS: usize = 8;
const TAGGING: [&str; 3] = ["git tag", "gh release create", "glab release create"];
/// How many attempts before a launch may prepare for it.
const PREPARATION_REACH: usize = 3;

/// A topic for each routine, and one for the checks.
pub(super) fn find(
    habits: Vec<Habit>,
    history: &History,
    company: &Company,
    checkout: &CheckoutFacts,
) -> Vec<Topic> {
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
        topics.push(topic(routine, history, company, checkout));
    }
    topics
}

/// Groups the habits that seldom come without each other. Stock git joins only a release.
fn run_together(habits: Vec<Habit>) -> Vec<Vec<Habit>> {
    let mut sets = Sets::default();
    for _ in &habits {
        sets.add();
    }
    let servers: Vec<usize> = (0..habits.len()).filter(|index| habits[*index].step.serves).collect();
    if servers.iter().any(|index| !habits[*index].spelling().is_probe) {
        for index in &servers {
            sets.join(servers[0], *index);
        }
    }
    for (one, habit) in habits.iter().enumerate() {
        for (other, other_habit) in habits.iter().enumerate() {
            if are_of_one_family(habit, other_habit) {
                sets.join(one, other);
            }
        }
    }
    let mut in_a_release = HashSet::new();
    for ((one, other), together) in sessions_together(&habits.iter().collect::<Vec<_>>()) {
        if belong_together(&habits[one], &habits[other], together) {
            sets.join(one, other);
        }
        for (release, stock) in [(one, other), (other, one)] {
            let is_release = habits[release].step.purpose == Purpose::Release;
            // A custom such as signing off holds for every commit, and keeps a skill of its own.
            let is_stock = habits[stock].spelling().command.role == Role::StockGit
                && habits[stock].step.forms[0].convention.is_none()
                && &*habits[stock].step.task != "git add";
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

/// Whether their names alone show that they serve one task, as with `gen:api` and `gen`.
fn are_of_one_family(one: &Habit, other: &Habit) -> bool {
    if let (Some(operation), Some(looked_up)) = (&one.spelling().operation, &other.spelling().operation) {
        return graphql::works_on(operation, looked_up);
    }
    let is_generator =
        |habit: &Habit| habit.step.purpose == Purpose::Generate && habit.spelling().command.is_project_task();
    is_generator(one)
        && is_generator(other)
        && one.step.task.split_once(':').is_some_and(|(whole, _)| whole == &*other.step.task)
}

/// Long sessions do many things, so tasks of different tools must keep closer company than
/// `gh pr create` and `gh pr merge` need to.
fn belong_together(one: &Habit, other: &Habit, together: usize) -> bool {
    let tool = |habit: &Habit| habit.step.task.rsplit_once(' ').map(|(tool, _)| tool.to_owned());
    let is_one_tool = tool(one).is_some() && tool(one) == tool(other);
    // `gh project item-list` gives the id that `gh project item-edit` needs.
    let needs_id = [one, other].iter().any(|habit| habit.step.forms[0].text.contains("<id>"));
    let is_one_noun = one.step.task.split('-').next() == other.step.task.split('-').next();
    let gives_id = |habit: &Habit| needs_id && is_one_noun && habit.step.forms[0].only_looks;
    let is_part = |habit: &Habit| {
        habit.is_step() || is_one_tool && (habit.step.task.ends_with(" create") || gives_id(habit))
    };
    let rarer = one.step.sessions.min(other.step.sessions);
    let commoner = one.step.sessions.max(other.step.sessions);
    let needed = if is_one_tool {
        rarer.div_ceil(2).max(commoner / 3)
    } else if one.step.serves || other.step.serves {
        // A server is started for many purposes, and what needs it belongs with it all the same.
        (rarer * 2).div_ceil(3)
    } else {
        (commoner * 2).div_ceil(3)
    };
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

fn topic(mut routine: Vec<Habit>, history: &History, company: &Company, checkout: &CheckoutFacts) -> Topic {
    let tagging =
        routine.iter().find(|habit| TAGGING.contains(&&*habit.step.task)).map(|habit| moments(&habit.runs));
    if let Some(releases) = &tagging {
        narrow_to(releases, &mut routine, checkout);
    }
    // The routine is named after its commonest step that says something of the project.
    routine.sort_by_key(|habit| {
        (
            habit.spelling().is_check(),
            !habit.is_particular(),
            Reverse(habit.step.sessions),
            habit.step.purpose,
        )
    });
    // One address is enough to tell that a server is up.
    let mut has_probe = false;
    routine.retain(|habit| {
        let is_second_probe = has_probe && habit.spelling().is_probe;
        has_probe |= habit.spelling().is_probe;
        !is_second_probe
    });
    let main_sessions = routine[0].step.sessions;
    routine.retain(|habit| !is_lookup(&habit.step) || habit.step.sessions * 3 >= main_sessions);
    routine.truncate(MOST_STEPS);
    let main = &routine[0];
    let name = main.spelling().server().unwrap_or(&main.step.task);
    let mut topic =
        Topic::new(TopicKind::Task, format!("task:{name}"), &main.step.task, &moments(&main.runs), history);
    topic.other_keys = routine[1..].iter().map(|habit| format!("task:{}", habit.step.task)).collect();
    // A command with much to fill in records one piece of work. Like a release, it is no gate for every commit.
    let is_release = routine.iter().any(|habit| habit.step.purpose == Purpose::Release);
    if main.step.forms[0].text.matches('<').count() <= 1 && !is_release {
        topic.comes_before = usual_hook(main, history);
    }
    let is_about_files = |habit: &&Habit| {
        let spelling = habit.spelling();
        // A release follows edits too, but no edit calls for one.
        let is_due_by_itself = !habit.step.serves && !is_release;
        !habit.is_stock() && is_due_by_itself && !spelling.is_check() && spelling.operation.is_none()
    };
    for habit in routine.iter().filter(is_about_files) {
        // What was edited before it is chance, unless it is made from files or many sessions agree.
        let follows_edits = habit.step.purpose != Purpose::Other || habit.step.sessions > FEWEST_SESSIONS + 1;
        if topic.files.is_empty() && follows_edits {
            topic.files = company.files_before(&habit.runs);
        }
    }
    if let Some(releases) = &tagging {
        let mut version_files = company.files(releases);
        // The rest is the work that was being released.
        version_files.retain(|file| !company.is_main_language(file) || file.contains("version"));
        topic.shape = TaskShape::Release { version_files };
    }
    for position in order_of(&routine.iter().map(|habit| &habit.runs[..]).collect::<Vec<_>>()) {
        topic.steps.push(routine[position].step.clone());
    }
    // In a loop of looking up and changing, the looking comes first.
    if let Some(first_query) = topic.steps.iter().position(|step| step.forms[0].operation.is_some()) {
        topic.steps[first_query..].sort_by_key(|step| !is_lookup(step));
    }
    if let Some(server) = routine.iter().find(|habit| habit.step.serves && !habit.spelling().is_probe)
        && let Some(preparation) = preparation_for(server, history, checkout)
    {
        topic.steps.insert(0, preparation);
    }
    topic.doubt = main.doubt.clone();
    if topic.doubt.is_none() && !is_worth_a_skill(&topic, main) {
        topic.doubt = Some(Doubt::Ordinary);
    }
    topic.ranked()
}

/// Git is run all day. Only the way in which it was run in the exchanges of these `releases` belongs to them.
fn narrow_to(releases: &[Moment], routine: &mut [Habit], checkout: &CheckoutFacts) {
    for habit in routine.iter_mut().filter(|habit| habit.spelling().command.role == Role::StockGit) {
        let mut runs = habit.runs.clone();
        runs.retain(|run| releases.iter().any(|release| release.exchange == run.moment.exchange));
        if let Some(step) = forms::step(&runs, checkout) {
            habit.step = step;
            habit.runs = runs;
        }
    }
}

/// The chore that many sessions did, in the very same words, just before they started `server`.
fn preparation_for(server: &Habit, history: &History, checkout: &CheckoutFacts) -> Option<TaskStep> {
    let mut chores = Vec::new();
    for run in &server.runs {
        for earlier in &history.attempts[run.index.saturating_sub(PREPARATION_REACH)..run.index] {
            let spelling = &earlier.spelling;
            let is_chore = spelling.command.role == Role::Chore && spelling.run.is_repeatable();
            let is_lasting = spelling.run.is_in_checkout() && !is_scratch(&spelling.run.text);
            if is_chore && is_lasting && earlier.moment.exchange == run.moment.exchange {
                chores.push(earlier);
            }
        }
    }
    let (_, runs) = commonest(chores, |chore| &chore.spelling.run.text)?;
    if sessions(&runs) < FEWEST_SESSIONS.max(server.step.sessions / 3) {
        return None;
    }
    forms::step(&runs, checkout).filter(|step| !step.forms[0].own_values.is_empty())
}

fn is_lookup(step: &TaskStep) -> bool {
    step.forms[0].operation.is_some() && step.forms[0].only_looks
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
    if form.convention.is_some() {
        return true;
    }
    // Any agent looks a thing up, and starts the one server that the README names.
    let changing_steps = topic.steps.iter().filter(|step| is_remote || !step.forms[0].only_looks);
    let changing_forms = changing_steps.flat_map(|step| &step.forms).filter(|form| !form.only_looks).count();
    let is_package = |value: &Clean| main.spelling().command.packages().any(|name| name == &**value);
    let is_plain_server = changing_forms == 1 && main.step.serves && form.own_values.iter().all(is_package);
    if changing_forms == 0 || is_plain_server {
        return false;
    }
    // A few sessions may label their issues alike without that being the project's way.
    let is_one_of_many = topic.steps.len() == 1 && main.step.forms.len() > 1 && topic.comes_before.is_none();
    if main.is_stock() && !is_remote && (main.step.sessions <= FEWEST_SESSIONS || is_one_of_many) {
        return false;
    }
    let has_occasion = !topic.files.is_empty() || topic.comes_before.is_some();
    let says_nothing = form.own_values.is_empty() && form.operation.is_none() && !has_own_switch(&form.text);
    let is_made_of_slots = form.text.contains('<') && says_nothing;
    if is_made_of_slots
        && !has_occasion
        && !is_remote
        && main.step.purpose == Purpose::Other
        && !main.step.serves
    {
        return false;
    }
    let has_usual_value = !form.own_values.is_empty() && main.step.sessions > FEWEST_SESSIONS;
    let has_setting = has_usual_value || form.text.matches(" -").count() > 1;
    let is_git = main.spelling().command.program() == "git";
    let is_telling = main.is_particular() && (has_occasion || is_remote || has_setting && !is_git);
    let is_sequence =
        topic.steps.len() > 1 && topic.steps.iter().any(|step| step.forms[0].text != step.forms[0].head);
    // The name of such a task says when it is due.
    let regenerates = text::words(&spaced(&main.step.task)).any(|word| List::NamesGenerate.has(word));
    // With a name to fill in, it only starts a new migration's file.
    let migrates = main.step.purpose == Purpose::Migrate && !is_made_of_slots;
    is_telling || is_sequence || regenerates || migrates || main.step.purpose == Purpose::Release
}

/// The positions of these tasks' runs, sorted by how many of the other tasks usually came first in an exchange.
pub(super) fn order_of(tasks: &[&[&Attempt]]) -> Vec<usize> {
    let lateness = lateness_of(tasks);
    let mut positions: Vec<usize> = (0..tasks.len()).collect();
    positions.sort_by_key(|position| lateness[*position]);
    positions
}

/// For each task, how many of the others it mostly comes after, less how many it mostly comes before.
pub(super) fn lateness_of(tasks: &[&[&Attempt]]) -> Vec<i64> {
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
    lateness
}
