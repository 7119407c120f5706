//! What a text must hold to make a draft needless.

use crate::learn::notes::Document;
use crate::learn::topics::{Difference, Pitfall, Topic, TopicKind};
use crate::words::terms;

/// Every one of these points must be made in one document.
pub(in crate::learn) struct Gist(Vec<Point>);

enum Point {
    /// These words, in a row.
    Phrase(String),
    /// A warning against this word.
    Warning(String),
    /// Most of this sentence's terms, in one paragraph.
    Sentence(String),
    /// The error that calls for a fix. A note that only lists the fix did not keep the failure from
    /// recurring, so it does not say it already.
    Error(String),
}

impl Gist {
    pub(super) fn of(main: &Topic, pitfalls: &[&Topic]) -> Gist {
        let mut points = Vec::new();
        match main.kind {
            TopicKind::Rule | TopicKind::Request => {
                points.extend(main.wordings.first().map(|quote| Point::Sentence(quote.text.to_string())));
            }
            TopicKind::Task if main.steps.is_empty() => {
                let names =
                    main.files.iter().map(|file| file.split('*').next().unwrap_or_default().to_owned());
                points.extend(names.map(Point::Phrase));
            }
            TopicKind::Task | TopicKind::Checks => {
                let usual = main.steps.iter().filter(|step| step.sessions * 2 >= main.sessions);
                points.extend(usual.map(|step| Point::Phrase(step.task.to_string())));
            }
            TopicKind::Failure | TopicKind::Episode => {}
        }
        for pitfall in pitfalls.iter().filter_map(|topic| topic.pitfall.as_ref()) {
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
            Point::Warning(word) => document.warns_of(word),
            Point::Sentence(sentence) => document.has_most_of(&terms(sentence)),
            Point::Error(line) => document.is_skill || document.has_most_of(&terms(line)),
        };
        !self.0.is_empty() && self.0.iter().all(is_made)
    }
}

fn cure_points(pitfall: &Pitfall) -> Vec<Point> {
    let Some(cure) = &pitfall.cure else { return Vec::new() };
    let phrase = |words: &str| Point::Phrase(words.to_owned());
    let task = phrase(&cure.working.task);
    match &cure.difference {
        Difference::Unsandboxed => vec![task, phrase("sandbox")],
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
