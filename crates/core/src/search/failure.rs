//! Knows a failure again by its command and its error line, with no model.

use serde::{Deserialize, Serialize};

use crate::evidence::{Cause, signature};
use crate::guard::{self, Clean};
use crate::shell::Command;

/// How much of each end of an output is searched.
const SEARCHED_BYTES: usize = 32_000;

/// Stands in a kept error line for a word that was different each time.
pub const ANY_WORD: &str = "<name>";

/// A failure that a skill answers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Failure {
    #[schemars(with = "String")]
    pub command: Clean,
    #[schemars(with = "String")]
    pub error: Clean,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Symptom {
    pub program: String,
    /// Empty if the fault lies in the surroundings, and so hits every task of the program.
    task: String,
    /// The runs of words between any slots.
    phrases: Vec<String>,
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
        let phrases: Vec<String> = line.split(ANY_WORD).map(signature).filter(|it| !it.is_empty()).collect();
        // Failed assertions all read alike but for their values, and missing things but for their names.
        let is_telling_value = |word: &&str| {
            let is_port =
                word.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok_and(|it| it < 32768));
            let is_port = is_port || line.contains(&format!("port {word} "));
            let is_relative =
                word.strip_prefix(['\'', '"']).is_some_and(|path| !path.starts_with(['/', '~']));
            match cause {
                _ if word.contains('<') || word.ends_with(':') => false,
                _ if word.contains('/') => is_relative,
                Cause::Setup => is_port,
                cause => cause == Cause::Code,
            }
        };
        let task = if cause.is_environmental() && cause != Cause::Hang { "" } else { command.task() };
        let is_telling = cause < Cause::Generic && phrases.join(" ").split(' ').count() >= 3;
        is_telling.then(|| Symptom {
            program: command.program().to_owned(),
            task: task.to_owned(),
            literal: line.split(' ').filter(is_telling_value).collect::<Vec<_>>().join(" "),
            phrases,
        })
    }

    pub fn matches(&self, command: &Command, output: &str) -> bool {
        let words = self.phrases.iter().flat_map(|phrase| phrase.split(' '));
        let longest = words.max_by_key(|word| word.len()).unwrap_or_default();
        let is_it = |line: &str| {
            let said = signature(line);
            self.phrases.iter().all(|phrase| said.contains(phrase))
                && self.literal.split(' ').all(|word| line.contains(word))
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
