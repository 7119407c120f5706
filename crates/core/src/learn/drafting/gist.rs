//! What a text must hold to make a draft needless.

use std::collections::HashSet;

use super::task_text::is_cured_by_itself;
use crate::evidence::Cause;
use crate::learn::notes::Document;
use crate::learn::topics::{Difference, Pitfall, Quote, TaskShape, TaskStep, Topic, TopicKind};
use crate::shell::path::file_name;
use crate::shell::{Command, Purpose, Role, is_known_program};
use crate::time::Millis;
use crate::words::terms;

/// Every one of these points must be made in one document.
pub(in crate::learn) struct Gist(Vec<Point>);

enum Point {
    /// These words, in a row.
    Phrase(String),
    /// This name of a file or a folder, even as a part of a path.
    Name(String),
    /// Two thirds of such names.
    MostNames(Vec<String>),
    /// A warning against this word.
    Warning(String),
    /// Most of this sentence's terms, in one paragraph.
    Sentence(String),
    /// The user's sentence, or just the rule's few words in a note. If the user had to say it again after the
    /// note was written, a few words there did not do the job.
    Rule { title: String, sentence: String, last_said: Millis },
    /// The user's sentence, or a note's line that says how to do what all its wordings name. The note may well know a
    /// newer way than the history does.
    Request { sentence: String, shared_terms: HashSet<String> },
    /// Half of these phrases. A note that lists the checks is newer than any history of them. A skill may
    /// only end in one of them, and so must have all.
    HalfOf(Vec<String>),
    /// The error that calls for a fix. A note that only lists the fix did not keep the failure from
    /// recurring, so it does not say it already.
    Error(String),
}

impl Gist {
    pub(super) fn of(main: &Topic, pitfalls: &[&Topic]) -> Gist {
        let mut points = Vec::new();
        match main.kind {
            TopicKind::Rule if terms(&main.title).len() > 1 => {
                points.push(Point::Rule {
                    title: main.title.to_string(),
                    sentence: main.wordings[0].text.to_string(),
                    last_said: main.last_seen,
                });
            }
            TopicKind::Request if !main.wordings.is_empty() => {
                let sentence = main.wordings[0].text.to_string();
                points.push(Point::Request { sentence, shared_terms: terms_of_all(&main.wordings) });
            }
            TopicKind::Rule | TopicKind::Request => {
                points.extend(main.wordings.first().map(|quote| Point::Sentence(quote.text.to_string())));
            }
            TopicKind::Task if matches!(main.shape, TaskShape::Neighbours(_)) => {
                points.push(Point::MostNames(names_in(main)));
            }
            TopicKind::Task if main.steps.is_empty() => {
                points.extend(names_in(main).into_iter().map(Point::Name))
            }
            // Notes seldom bother with `cargo test`. What counts is the checks that are the project's own.
            TopicKind::Checks if main.steps.iter().any(is_own_check) => {
                let own = main.steps.iter().filter(|step| is_own_check(step));
                points.push(Point::HalfOf(own.map(|step| step.task.to_string()).collect()));
            }
            TopicKind::Checks => {
                points.push(Point::HalfOf(
                    usual_steps(main).iter().map(|step| step.task.to_string()).collect(),
                ));
            }
            TopicKind::Task => {
                let mut usual = usual_steps(main);
                // No note spells out `gh pr create`.
                if usual.iter().any(|step| step.forms[0].is_particular) {
                    usual.retain(|step| step.forms[0].is_particular);
                }
                points.extend(usual.into_iter().map(step_point));
            }
            TopicKind::Failure | TopicKind::Episode => {}
        }
        for failure in pitfalls {
            let pitfall = super::pitfall(failure);
            // Running the formatter cures a complaint about format, and needs no explaining.
            let is_format =
                pitfall.errors.first().is_some_and(|error| Cause::of(&error.line) == Cause::Style);
            if (is_format || is_cured_by_itself(failure)) && main.kind == TopicKind::Checks {
                continue;
            }
            points.extend(cure_points(pitfall));
            if pitfall.failed_in > 1 || pitfall.cure.is_none() {
                points.extend(pitfall.errors.first().map(|error| Point::Error(error.line.to_string())));
            }
        }
        Gist(points)
    }

    pub fn is_said_by(&self, document: &Document) -> bool {
        let is_made = |point: &Point| match point {
            Point::Phrase(phrase) => document.has_phrase(phrase),
            Point::Name(name) => document.text.contains(name),
            Point::MostNames(names) => {
                names.iter().filter(|name| document.text.contains(*name)).count() * 3 >= names.len() * 2
            }
            Point::Warning(word) => document.warns_of(word),
            Point::Sentence(sentence) => document.has_most_of(&terms(sentence)),
            Point::Rule { title, sentence, last_said } => {
                let is_newer = document.changed_at.is_some_and(|changed_at| changed_at >= *last_said);
                document.has_most_of(&terms(sentence)) || is_newer && document.states(title)
            }
            Point::Request { sentence, shared_terms } => {
                document.has_most_of(&terms(sentence))
                    || !document.is_skill && document.tells_how(shared_terms)
            }
            Point::HalfOf(phrases) => {
                let needed = if document.is_skill { phrases.len() } else { phrases.len().div_ceil(2) };
                let named = phrases.iter().filter(|phrase| document.has_phrase(phrase)).count();
                named > 0 && named >= needed
            }
            Point::Error(line) => document.is_skill || document.has_most_of(&terms(line)),
        };
        !self.0.is_empty() && self.0.iter().all(is_made)
    }
}

fn terms_of_all(wordings: &[Quote]) -> HashSet<String> {
    let mut shared = terms(&wordings[0].text);
    for wording in &wordings[1..] {
        shared = &shared & &terms(&wording.text);
    }
    shared
}

fn usual_steps(topic: &Topic) -> Vec<&TaskStep> {
    topic.steps.iter().filter(|step| step.sessions * 2 >= topic.sessions).collect()
}

/// A stock command such as `gh pr comment` is known by the value that it is given here.
fn step_point(step: &TaskStep) -> Point {
    let is_stock = Command::parse(&step.task).is_some_and(|command| command.role == Role::StockGit);
    match step.forms[0].own_values.last() {
        Some(value) if is_stock => Point::Name(value.to_string()),
        _ => Point::Phrase(step.task.to_string()),
    }
}

/// The files or folders of a task that has no commands.
fn names_in(topic: &Topic) -> Vec<String> {
    if let TaskShape::Neighbours(neighbours) = &topic.shape {
        return neighbours.iter().map(|neighbour| file_name(&neighbour.folder).to_owned()).collect();
    }
    let mut names = Vec::new();
    for file in &topic.files {
        let name = match file.split_once("/*") {
            Some((folder, _)) => folder,
            None => file_name(file),
        };
        names.push(name.to_owned());
    }
    names
}

fn is_own_check(step: &TaskStep) -> bool {
    let Some(command) = Command::parse(&step.task) else { return false };
    command.is_project_task() || !is_known_program(command.program()) || step.purpose == Purpose::Other
}

fn cure_points(pitfall: &Pitfall) -> Vec<Point> {
    let Some(cure) = &pitfall.cure else { return Vec::new() };
    let phrase = |words: &str| Point::Phrase(words.to_owned());
    let task = phrase(&cure.working.task);
    match &cure.difference {
        Difference::Unsandboxed => vec![task, phrase("sandbox")],
        Difference::Program(program) => vec![phrase(program)],
        Difference::Instead(_) | Difference::Launcher(_) => vec![phrase(&cure.working.head)],
        Difference::Variable(variable) => vec![phrase(variable.split('=').next().unwrap_or_default())],
        Difference::Folder(folder) => vec![task, phrase(if folder.is_empty() { "root" } else { folder })],
        Difference::Flag(words) | Difference::Step(words) => vec![task, phrase(words)],
        Difference::WithoutFlag(flag) => vec![task, Point::Warning(flag.clone())],
        Difference::Edit(_) | Difference::Retry => {
            pitfall.errors.first().map(|error| Point::Sentence(error.line.to_string())).into_iter().collect()
        }
    }
}
