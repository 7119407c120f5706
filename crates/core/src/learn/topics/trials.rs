//! Trying a change by hand: build the project's program to some scratch place, and run it there.
//!
//! Each session picks its own place and name, so the runs share no command. What ties them together is that
//! the program is what a build in the same transcript made.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::Path;

use super::count::{group, is_spread_out, moments, sessions};
use super::cues::CUES;
use super::habits::{FEWEST_SESSIONS, is_experiment};
use super::history::{Attempt, History};
use super::spelling::Spelling;
use super::tokens::{BUILT_PROGRAM, ProgramForm};
use super::{CheckoutFacts, TaskShape, TaskStep, Topic, TopicKind, forms};
use crate::guard;
use crate::shell::words::unquote;
use crate::shell::{Purpose, path};

const MOST_USES: usize = 3;

/// A run of a program, and the build that made it.
struct BuiltRun<'h> {
    build: &'h Attempt,
    run: &'h Attempt,
}

pub(super) fn find(history: &History, checkout: &CheckoutFacts) -> Option<Topic> {
    let trials = trials(history);
    let mut uses = Vec::new();
    for runs in group(trials.iter().map(|trial| trial.run), |run| subcommand(&run.spelling)).into_values() {
        if sessions(&runs) >= FEWEST_SESSIONS && is_spread_out(&runs) {
            uses.extend(forms::step_with(&runs, ProgramForm::Built, checkout));
        }
    }
    // To run a program with no options of its own is no news.
    uses.retain(|step| step.forms[0].has_own_flag);
    uses.sort_by_key(|step| Reverse(step.sessions));
    uses.truncate(MOST_USES);
    if uses.is_empty() {
        return None;
    }
    let mut builds: Vec<&Attempt> = trials.iter().map(|trial| trial.build).collect();
    builds.dedup_by_key(|build| build.index);
    let mut build = forms::step(&builds, checkout)?;
    build.forms.truncate(1);
    name_product(&mut build)?;
    for step in &mut uses {
        forget_name(step);
    }
    let runs = moments(trials.iter().map(|trial| trial.run));
    let mut topic = Topic::new(TopicKind::Task, "trials".to_owned(), &build.task, &runs, history);
    topic.shape = TaskShape::Trial;
    topic.steps = [build].into_iter().chain(uses).collect();
    Some(topic.ranked())
}

/// Whether its program lies where no project keeps one.
fn may_be_built(spelling: &Spelling) -> bool {
    is_experiment(spelling) && spelling.command.launcher().len() == 1 && spelling.run.through.is_empty()
}

fn trials(history: &History) -> Vec<BuiltRun<'_>> {
    let mut builds = HashMap::new();
    let mut trials = Vec::new();
    for attempt in history.attempts.iter().filter(|attempt| !attempt.failed()) {
        let spelling = &attempt.spelling;
        let thread = attempt.moment.thread;
        if spelling.command.purpose == Purpose::Build {
            let mut pairs = spelling.command.words.windows(2);
            if let Some(pair) = pairs.find(|pair| CUES.product_flags.contains(&pair[0])) {
                builds.insert((thread, name_of(&pair[1])), attempt);
            }
        } else if !builds.is_empty()
            && may_be_built(spelling)
            && !spelling.run.has_inline_input
            && let Some(build) = builds.get(&(thread, name_of(&spelling.command.words[0])))
        {
            trials.push(BuiltRun { build, run: attempt });
        }
    }
    trials
}

/// `app` for `"/tmp/out/app.exe"`.
fn name_of(program: &str) -> String {
    let path = unquote(program);
    Path::new(path::file_name(&path)).file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

fn subcommand(spelling: &Spelling) -> Option<&str> {
    spelling.command.words.get(1).map(String::as_str).filter(|word| !word.starts_with('-'))
}

/// Gives what the build makes the slot by which the next steps run it.
fn name_product(build: &mut TaskStep) -> Option<()> {
    let form = &mut build.forms[0];
    let mut words: Vec<&str> = form.text.split(' ').collect();
    let flag = words.iter().position(|word| CUES.product_flags.contains(word))?;
    *words.get_mut(flag + 1)? = BUILT_PROGRAM;
    form.text = guard::clean(&words.join(" "));
    Some(())
}

/// One session's name for the program means nothing in the next.
fn forget_name(step: &mut TaskStep) {
    step.task = guard::clean(BUILT_PROGRAM);
    for form in &mut step.forms {
        form.task = step.task.clone();
        form.head = step.task.clone();
    }
}
