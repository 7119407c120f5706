//! Answering a review on a forge: fetch the comments, mend the code, reply, and resolve the threads.
//!
//! Counting alone cannot join these steps. The mending comes between them, so they are seldom run close
//! together, and each is a call that any agent might make. `cues.toml` names the calls. What is taught is
//! still only what this project's sessions ran.

use super::asking::Requests;
use super::count::{moments, sessions};
use super::cues::CUES;
use super::habits::{FEWEST_SESSIONS, Habit, is_teachable};
use super::history::{Attempt, History};
use super::sentences::Sentence;
use super::spelling::Spelling;
use super::{CheckoutFacts, Doubt, TaskShape, TaskStep, Topic, TopicKind, forms, graphql};
use crate::shell::Role;

pub(super) fn is_step(habit: &Habit) -> bool {
    is_fetch(habit) || is_answer(habit.spelling())
}

fn is_fetch(habit: &Habit) -> bool {
    habit.step.forms[0].only_looks && CUES.review_fetches.contains(call_name(&habit.step))
}

pub(super) fn is_answer(spelling: &Spelling) -> bool {
    let name = spelling.operation.as_ref().unwrap_or(&spelling.task);
    spelling.command.role != Role::Look && CUES.review_answers.contains(name)
}

/// A GraphQL call is known by its operation, and any other by its task.
fn call_name(step: &TaskStep) -> &str {
    step.forms[0].operation.as_ref().unwrap_or(&step.task)
}

/// `habits` are all steps of it, the commonest first.
pub(super) fn topic(
    habits: &[Habit],
    sentences: &[Sentence],
    history: &History,
    checkout: &CheckoutFacts,
) -> Option<Topic> {
    let main = habits.first()?;
    let mut fetches = Vec::new();
    let mut answers: Vec<&Habit> = Vec::new();
    for habit in habits {
        if is_answer(habit.spelling()) {
            answers.push(habit);
        } else if fetches.is_empty() || habit.step.sessions * 3 >= main.step.sessions {
            fetches.push(habit);
        }
    }
    // A thread is answered before it is closed.
    answers.sort_by_key(|habit| call_name(&habit.step).contains("resolve"));

    let mut steps: Vec<TaskStep> = fetches.iter().map(|fetch| fetch.step.clone()).collect();
    for answer in &answers {
        if let Some(lookup) = lookup_for(answer, history, checkout) {
            steps.retain(|step| step.task != lookup.task);
            steps.insert(0, lookup);
        }
        // One mutation may do the work of two.
        let is_done = steps.iter().any(|step| step.forms[0].text.contains(call_name(&answer.step)));
        if !is_done {
            steps.push(for_one_thread(answer, checkout));
        }
    }
    for step in &mut steps {
        step.forms.truncate(1);
    }

    let fetch_runs: Vec<&Attempt> = fetches.iter().flat_map(|habit| habit.runs.clone()).collect();
    let mended_in = sessions(fetch_runs.iter().filter(|run| is_followed_by_edit(run, history)));
    let all_moments = moments(habits.iter().flat_map(|habit| &habit.runs));
    let key = format!("task:{}", main.step.task);
    let mut topic = Topic::new(TopicKind::Task, key, &main.step.task, &all_moments, history);
    topic.other_keys = habits[1..].iter().map(|habit| format!("task:{}", habit.step.task)).collect();
    let is_pushed = |run: &&&Attempt| {
        let mut later = history.after(run).take_while(|later| later.moment.exchange == run.moment.exchange);
        later.any(|later| later.task() == "git push")
    };
    let pushed_in = sessions(fetch_runs.iter().filter(is_pushed));
    let fetched_in = sessions(&fetch_runs).max(1);
    topic.shape = TaskShape::ReviewReplies {
        is_mended: mended_in * 3 >= fetched_in,
        is_pushed: pushed_in * 2 > fetched_in,
    };
    topic.wordings = Requests::of(sentences, history).leading_to(&fetch_runs);
    topic.steps = steps;
    if topic.sessions < FEWEST_SESSIONS {
        topic.doubt = Some(Doubt::TooFewSessions);
    } else if answers.is_empty() {
        // Any agent can read a review. It is the replying and resolving that gets forgotten.
        topic.doubt = Some(Doubt::Ordinary);
    }
    Some(topic.ranked())
}

/// The query that gives the ids which `answer` needs, however few sessions ran it. One that gives the comments
/// too is preferred.
fn lookup_for(answer: &Habit, history: &History, checkout: &CheckoutFacts) -> Option<TaskStep> {
    let changing = answer.spelling().operation.as_ref()?;
    let mut runs: Vec<&Attempt> = Vec::new();
    for run in history.attempts.iter().filter(|run| is_teachable(run)) {
        if let Some(operation) = &run.spelling.operation
            && CUES.review_fetches.contains(operation)
            && graphql::works_on(changing, operation)
            && graphql::selects_ids(&run.spelling.run.text, operation)
        {
            runs.push(run);
        }
    }
    prefer(&mut runs, |run| run.went_through());
    prefer(&mut runs, |run| run.spelling.run.text.contains("body"));
    // A script's variables would hide the repository's name.
    prefer(&mut runs, |run| run.spelling.run.exports.is_empty() && !run.spelling.run.text.contains("=\"$"));
    step_of(&runs, checkout)
}

/// A session may answer all its threads in one call. The reader has another number of them.
fn for_one_thread(answer: &Habit, checkout: &CheckoutFacts) -> TaskStep {
    let mut runs = answer.runs.clone();
    prefer(&mut runs, |run| run.went_through());
    prefer(&mut runs, |run| run.spelling.run.text.matches(call_name(&answer.step)).count() <= 1);
    step_of(&runs, checkout).unwrap_or_else(|| answer.step.clone())
}

/// Keeps only the better `runs`, unless there are none.
fn prefer(runs: &mut Vec<&Attempt>, is_better: impl Fn(&Attempt) -> bool) {
    if runs.iter().any(|run| is_better(run)) {
        runs.retain(|run| is_better(run));
    }
}

fn step_of(runs: &[&Attempt], checkout: &CheckoutFacts) -> Option<TaskStep> {
    if runs.is_empty() {
        return None;
    }
    let agreed = forms::step(runs, checkout);
    agreed.or_else(|| Some(TaskStep::of(vec![forms::usual(runs, "", checkout)], sessions(runs))))
}

fn is_followed_by_edit(run: &Attempt, history: &History) -> bool {
    history.exchanges[run.moment.exchange].edits.end > run.edits_before
}
