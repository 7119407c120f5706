//! What the agent ran, in the terms in which a user would speak of it. Commands have the same names in
//! every language, so what the agent did before and after a sentence tells what the sentence was for.

use std::collections::{HashMap, HashSet};

use super::cues::{CUES, has_negation};
use super::history::History;
use super::sentences::{self, Sentence};
use super::spelling::Spelling;
use crate::shell::Role;

/// In a longer sentence, a name may be mentioned for any reason.
const MOST_TERMS: usize = 6;

pub(super) struct CommandNames<'h> {
    history: &'h History,
    /// For each exchange, the names of what it ran.
    by_exchange: Vec<HashSet<String>>,
    all: HashSet<String>,
}

impl<'h> CommandNames<'h> {
    pub fn of(history: &'h History) -> CommandNames<'h> {
        let mut by_task = HashMap::<&str, Vec<String>>::new();
        let mut by_exchange = Vec::new();
        for exchange in &history.exchanges {
            let mut names = HashSet::new();
            for attempt in &history.attempts[exchange.attempts.clone()] {
                let own = by_task.entry(attempt.task()).or_insert_with(|| names_of(&attempt.spelling));
                names.extend(own.iter().cloned());
            }
            by_exchange.push(names);
        }
        CommandNames { history, by_exchange, all: by_task.into_values().flatten().collect() }
    }

    pub fn contains(&self, term: &str) -> bool {
        self.all.contains(term)
    }

    /// Whether the agent ran it in answer to `sentence`.
    pub fn ran_after(&self, sentence: &Sentence, name: &str) -> bool {
        self.by_exchange[sentence.moment.exchange].contains(name)
    }

    /// As in "what about the changeset?": the agent had worked without running something, and now did.
    pub fn was_left_out(&self, sentence: &Sentence) -> bool {
        self.changes(sentence).any(|is_taken_up| is_taken_up)
    }

    /// As in "pnpm, not npm": the agent dropped one command that is named, and took up another.
    pub fn is_swap(&self, sentence: &Sentence) -> bool {
        self.was_left_out(sentence) && self.changes(sentence).any(|is_taken_up| !is_taken_up)
    }

    /// The command that the agent had just run and that `sentence` forbids by name, as `prisma db push` is
    /// in "never use prisma db push here".
    pub fn forbidden_in(&self, sentence: &Sentence) -> Option<String> {
        let exchange = sentence.moment.exchange;
        if !self.history.exchanges[exchange].follows_work {
            return None;
        }
        let said: Vec<&str> =
            sentence.text.split(' ').map(|word| word.trim_matches(['`', ',', '.', '!'])).collect();
        let mut longest: &[String] = &[];
        for attempt in &self.history.attempts[self.history.exchanges[exchange - 1].attempts.clone()] {
            let command = &attempt.spelling.command;
            let words = &command.words[command.launcher().len().saturating_sub(1)..];
            for start in 0..said.len() {
                let length = words.iter().zip(&said[start..]).take_while(|(own, said)| own == said).count();
                if length > longest.len().max(1) && has_negation(&said[..start].join(" ")) {
                    longest = &words[..length];
                }
            }
        }
        if longest.is_empty() { None } else { Some(longest.join(" ")) }
    }

    /// For each name in `sentence` that ran on only one side of it, whether that was after it.
    fn changes(&self, sentence: &Sentence) -> impl Iterator<Item = bool> {
        let exchange = sentence.moment.exchange;
        let is_remark = self.history.exchanges[exchange].follows_work && sentence.terms.len() <= MOST_TERMS;
        sentence.terms.iter().filter(move |_| is_remark).filter_map(move |term| {
            let is_after = self.by_exchange[exchange].contains(term);
            (is_after != self.by_exchange[exchange - 1].contains(term)).then_some(is_after)
        })
    }
}

/// A command's program, and the project's own name for the task. Other subcommands, and the words in a
/// script's file name, are everyday words too.
fn names_of(spelling: &Spelling) -> Vec<String> {
    let command = &spelling.command;
    let is_script = command.program().contains(['/', '.']);
    if !matches!(command.role, Role::Work | Role::StockGit) || spelling.is_tool() || is_script {
        return Vec::new();
    }
    let program = sentences::term(command.program());
    let mut names = sentences::terms(command.task());
    names.retain(|term| {
        let is_own = command.is_project_task() || program.as_ref() == Some(term);
        !CUES.commonplace.contains(term) && (is_own || CUES.is_about_work(term))
    });
    names
}
