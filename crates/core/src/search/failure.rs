//! Knows a failure again by its command and its error line, with no model.

use serde::{Deserialize, Serialize};

use super::CommandPattern;
use super::quoted::quoted_failures;
use crate::evidence::{Cause, signature};
use crate::guard::{self, Clean};
use crate::shell::Command;
use crate::skill::{OnFailure, SkillFile};

/// How much of each end of an output is searched.
const SEARCHED_BYTES: usize = 32_000;
/// An error of fewer words says too little about its fix.
const FEWEST_WORDS: usize = 3;
/// Systems hand out the ports from here on, so those differ each time.
const FIRST_PASSING_PORT: u16 = 32768;

/// Stands in a kept error line for a word that was different each time.
pub const ANY_WORD: &str = "<name>";

/// A failure in a proposal's evidence.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Failure {
    #[schemars(with = "String")]
    pub command: Clean,
    #[schemars(with = "String")]
    pub error: Clean,
}

/// A failure that a skill answers, in the form in which it is matched.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Symptom {
    pub command: CommandPattern,
    /// The fault lies in the surroundings, and so hits every task of the program.
    is_for_any_task: bool,
    /// The runs of words between any slots.
    phrases: Vec<String>,
    /// Words that must be in the line as they are.
    literals: Vec<String>,
}

impl Symptom {
    /// Those that the file lists under `on_failure`, or else those that its text quotes.
    pub fn all_of(file: &SkillFile) -> Vec<Symptom> {
        let mut failures = file.traits.on_failure.clone();
        if failures.is_empty() {
            failures = quoted_failures(&file.body);
        }
        if failures.is_empty() {
            failures = quoted_failures(&file.description);
        }
        failures.iter().filter_map(Symptom::listed).collect()
    }

    /// `None` for a failure so generic that it says nothing about its fix.
    pub fn of(failure: &Failure) -> Option<Symptom> {
        Symptom::listed(&OnFailure::new(&failure.command, &failure.error))
    }

    fn listed(failure: &OnFailure) -> Option<Symptom> {
        let cause = Cause::of(&failure.error);
        // The last word of a line that was cut may be half a word.
        let cut_line = failure.error.strip_suffix('…').and_then(|cut| cut.rsplit_once(' '));
        let line = cut_line.map_or(failure.error.as_str(), |(whole_words, _)| whole_words);
        let mut phrases: Vec<String> = line.split(ANY_WORD).map(signature).collect();
        phrases.retain(|phrase| !phrase.is_empty());
        let word_count = phrases.iter().flat_map(|phrase| phrase.split(' ')).count();
        if cause == Cause::Generic || word_count < FEWEST_WORDS {
            return None;
        }
        let literals = line.split(' ').filter(|word| is_telling_value(word, line, cause));
        // Every task of a program refuses a wrong argument in the same words, so only that argument could link them.
        let refuses_any_word = cause == Cause::Usage && line.contains(ANY_WORD);
        Some(Symptom {
            command: CommandPattern::parse(&failure.command)?,
            is_for_any_task: cause.is_environmental() && cause != Cause::Hang && !refuses_any_word,
            literals: literals.map(str::to_owned).collect(),
            phrases,
        })
    }

    /// Whether `command` failed in this way, with or without the fix.
    pub fn matches(&self, command: &Command, output: &str) -> bool {
        let is_its_command = if self.is_for_any_task {
            command.programs().any(|program| program == self.command.program())
        } else {
            command.task() == self.command.task
        };
        if !is_its_command {
            return false;
        }
        let head_end = output.floor_char_boundary(SEARCHED_BYTES);
        let tail_start = output.ceil_char_boundary(output.len().saturating_sub(SEARCHED_BYTES));
        let mut lines = output[..head_end].lines().chain(output[tail_start.max(head_end)..].lines());
        // Looking for one word first spares most lines the slower comparison.
        let words = self.phrases.iter().flat_map(|phrase| phrase.split(' '));
        let longest = words.max_by_key(|word| word.len()).unwrap_or_default();
        lines.any(|line| line.to_lowercase().contains(longest) && self.is_line(&guard::printable(line)))
    }

    pub(super) fn is_same_error(&self, other: &Symptom) -> bool {
        self.command.task == other.command.task
            && self.phrases == other.phrases
            && self.literals == other.literals
    }

    fn is_line(&self, line: &str) -> bool {
        let said = signature(line);
        self.phrases.iter().all(|phrase| said.contains(phrase))
            && self.literals.iter().all(|word| line.contains(word))
    }
}

/// Failed assertions all read alike but for their values, and missing things but for their names.
fn is_telling_value(word: &str, line: &str, cause: Cause) -> bool {
    if word.contains('<') || word.ends_with(':') {
        return false;
    }
    if word.contains('/') {
        let quoted_path = word.strip_prefix(['\'', '"']);
        return quoted_path.is_some_and(|path| !path.starts_with(['/', '~']));
    }
    if cause == Cause::Setup {
        let port = word.rsplit_once(':').and_then(|(_, port)| port.parse::<u16>().ok());
        return port.is_some_and(|port| port < FIRST_PASSING_PORT) || line.contains(&format!("port {word} "));
    }
    cause == Cause::Code
}
