//! Answering a review on a forge: fetch the comments, mend the code, reply, and resolve the threads.
//!
//! Counting alone cannot join these steps. The mending comes between them, so they are seldom run close
//! together, and each is a call that any agent might make. `cues.toml` names the calls. What is taught is
//! still only what this project's sessions ran.

use super::asking::Requests;
use super::count::{moments, sessions};
use super::cues::CUES;
use super::habits::{FEWEST_SESSIONS, Habit};
use super::history::{Attempt, History};
use super::sentences::Sentence;
use super::spelling::Spelling;
use super::{CheckoutFacts, Doubt, TaskShape, TaskStep, Topic, TopicKind, forms};
use crate::shell::Role;

/// To fetch the comments is little to teach, unless much of the work starts that way.
const FEWEST_SESSIONS_THAT_ONLY_FETCH: usize = 2 * FEWEST_SESSIONS;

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

    let mut steps: Vec<TaskStep> = Vec::new();
    for fetch in &fetches {
        steps.push(form_that_led_on(fetch, &answers, checkout).unwrap_or_else(|| fetch.step.clone()));
    }
    for answer in &answers {
        // One mutation may do the work of two.
        let is_done = steps.iter().any(|step| step.forms[0].text.contains(call_name(&answer.step)));
        if !is_done {
            steps.push(answer.step.clone());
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
    topic.shape = TaskShape::ReviewReplies { is_mended: mended_in * 3 >= sessions(&fetch_runs).max(1) };
    topic.wordings = Requests::of(sentences, history).leading_to(&fetch_runs);
    topic.steps = steps;
    if topic.sessions < FEWEST_SESSIONS {
        topic.doubt = Some(Doubt::TooFewSessions);
    } else if answers.is_empty() && topic.sessions < FEWEST_SESSIONS_THAT_ONLY_FETCH {
        topic.doubt = Some(Doubt::Ordinary);
    }
    Some(topic.ranked())
}

/// The fetch as it was written just before an answer, where it gives the ids that the answer needs. A short
/// one there gives only those, and not the comments.
fn form_that_led_on(fetch: &Habit, answers: &[&Habit], checkout: &CheckoutFacts) -> Option<TaskStep> {
    let mut runs: Vec<&Attempt> = Vec::new();
    for answer in answers.iter().flat_map(|habit| &habit.runs) {
        let earlier = fetch
            .runs
            .iter()
            .filter(|run| run.moment.exchange == answer.moment.exchange && run.index < answer.index);
        runs.extend(earlier.max_by_key(|run| run.index));
    }
    let mut lengths: Vec<usize> = fetch.runs.iter().map(|run| words_in(run)).collect();
    lengths.sort_unstable();
    runs.retain(|run| words_in(run) >= lengths[lengths.len() / 2]);
    runs.sort_by_key(|run| run.index);
    runs.dedup_by_key(|run| run.index);
    if runs.is_empty() {
        return None;
    }
    let step = forms::step(&runs, checkout)?;
    Some(TaskStep { sessions: fetch.step.sessions, ..step })
}

fn words_in(run: &Attempt) -> usize {
    crate::text::words(&run.spelling.run.text).count()
}

fn is_followed_by_edit(run: &Attempt, history: &History) -> bool {
    history.exchanges[run.moment.exchange].edits.end > run.edits_before
}
