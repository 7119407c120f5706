//! Finds what is worth keeping in a project's evidence, without a model.
//!
//! A *lesson* is a command that failed and what was seen to make it work. A *workflow* is commands
//! that recur, in order, across independent sessions. No rule here knows a project: they go by
//! what commands are for and by what happened to them.

mod backtest;
mod fix;
mod gates;
mod history;
mod lesson_text;
mod lessons;
mod recurrence;
mod routines;
mod sightings;
mod template;
mod workflow;

use serde::Serialize;

use super::notes::Document;
use crate::guard::{self, Clean};
use crate::library::Support;
use crate::shell::Command;
use crate::skill::SkillFile;
pub use backtest::Backtest;
pub(crate) use history::History;
pub(crate) use recurrence::{Recurrence, fixed_calls};

/// Independent sessions in which something must happen to be a habit rather than chance.
const RECURRENCE: usize = 3;

pub(crate) struct Candidate {
    pub file: SkillFile,
    /// A more particular name, in case the first is taken.
    pub other_name: String,
    pub reason: String,
    pub support: Support,
    pub keys: Vec<String>,
    /// The folders in which its commands run.
    pub folders: Vec<String>,
    score: f64,
    gist: Gist,
}

/// What a text must hold to make a candidate needless.
enum Gist {
    /// At least this many of these tasks.
    Tasks(Vec<Command>, usize),
    Phrases(Vec<String>),
    /// A warning against this word.
    Warning(String),
}

#[derive(Debug, Serialize)]
pub struct LeftOut {
    pub what: Clean,
    pub reason: Clean,
    #[serde(skip)]
    pub(crate) keys: Vec<String>,
    #[serde(skip)]
    pub(crate) is_contradicted: bool,
}

impl LeftOut {
    pub(crate) fn new(what: &str, reason: String) -> LeftOut {
        LeftOut {
            what: guard::clean(what),
            reason: guard::clean(&reason),
            keys: Vec::new(),
            is_contradicted: false,
        }
    }
}

impl Candidate {
    pub fn is_said_by(&self, document: &Document) -> bool {
        match &self.gist {
            Gist::Tasks(commands, enough) => {
                commands.iter().filter(|command| document.names_task(command)).count() >= *enough
            }
            Gist::Phrases(phrases) => phrases.iter().all(|phrase| document.has_phrase(phrase)),
            Gist::Warning(word) => document.warns_of(word),
        }
    }
}

/// The candidates, most valuable first, and what was considered and left out.
pub(crate) fn mine(history: &History) -> (Vec<Candidate>, Vec<LeftOut>) {
    let mut left_out = Vec::new();
    let lessons = lessons::find(history, &mut left_out);
    let mut candidates: Vec<Candidate> = lessons.iter().map(lesson_text::candidate).collect();
    let habits = workflow::Habits::of(history);
    let mut kept: Vec<(workflow::Workflow, String)> = Vec::new();
    for workflow in routines::find(history, &habits).into_iter().chain(gates::find(&habits)) {
        let candidate = workflow.candidate();
        let covers = |lesson: &lessons::Lesson| {
            let is_own_habit = workflow.core().count() > 1
                && candidate.support.sessions > 2 * history::sessions(lesson.evidence());
            !is_own_habit && workflow.usual_runs().all(|step| lesson.runs(step))
        };
        let lesson = lessons.iter().position(covers);
        let covering = lesson.map(|index| &candidates[index].file.name).or_else(|| {
            kept.iter().find(|(routine, _)| routine.has_all_runs_of(&workflow)).map(|(_, name)| name)
        });
        match covering {
            Some(name) => left_out.push(LeftOut::new(&candidate.file.name, format!("{name} covers it"))),
            None => {
                kept.push((workflow, candidate.file.name.clone()));
                candidates.push(candidate);
            }
        }
    }
    candidates.sort_by(|a, b| b.score.total_cmp(&a.score).then_with(|| a.keys.cmp(&b.keys)));
    (candidates, left_out)
}
