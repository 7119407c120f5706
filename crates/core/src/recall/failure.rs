//! Knows a failure again by its command and its error line, with no model.

use serde::{Deserialize, Serialize};

use crate::guard;
use crate::library::Failure;
use crate::session::{Cause, Command, signature};

/// How much of each end of an output is searched.
const SEARCHED_BYTES: usize = 32_000;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Symptom {
    pub program: String,
    /// Empty if the fault lies in the surroundings, and so hits every task of the program.
    task: String,
    words: String,
    /// Words that must be in the line as they are.
    literal: String,
}

impl Symptom {
    /// `None` for a failure so generic that it says nothing about its fix.
    pub fn of(failure: &Failure) -> Option<Symptom> {
        let (command, cause) = (Command::parse(&failure.command)?, Cause::of(&failure.error));
        // The last word of a line that was cut may be half a word.
        let line = failure
            .error
            .strip_suffix('…')
            .and_then(|cut| cut.rsplit_once(' '))
            .map_or(&*failure.error, |(whole, _)| whole);
        let words = signature(line);
        // Failed assertions all read alike but for their values.
        let values = line
            .split(' ')
            .filter(|word| cause == Cause::Code && !word.contains(['/', '<']) && !word.ends_with(':'));
        let task = if cause.is_environmental() { "" } else { command.task() };
        let is_telling = cause < Cause::Generic && words.split(' ').count() >= 3;
        is_telling.then(|| Symptom {
            program: command.program().to_owned(),
            task: task.to_owned(),
            literal: values.collect::<Vec<_>>().join(" "),
            words,
        })
    }

    pub fn matches(&self, command: &Command, output: &str) -> bool {
        let longest = self.words.split(' ').max_by_key(|word| word.len()).unwrap_or_default();
        let is_it = |line: &str| {
            signature(line).contains(&self.words) && self.literal.split(' ').all(|word| line.contains(word))
        };
        let (head, tail) = (
            output.floor_char_boundary(SEARCHED_BYTES),
            output.ceil_char_boundary(output.len().saturating_sub(SEARCHED_BYTES)),
        );
        let mut lines = output[..head].lines().chain(output[tail.max(head)..].lines());
        command.program() == self.program
            && (self.task.is_empty() || self.task == command.task())
            && lines.any(|line| line.to_lowercase().contains(longest) && is_it(&guard::printable(line)))
    }
}
