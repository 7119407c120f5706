//! The `on_failure` field: the failures that a skill answers, one to a line.
//!
//! ```yaml
//! on_failure: |-
//!   npm test => Error: @prisma/client did not initialize yet
//!   npm run seed => relation <name> does not exist
//! ```

use std::fmt;

use serde::{Deserialize, Serialize};

use super::local_paths::{is_one_machines, without_local_paths};
use super::yaml::Node;
use crate::shell::path::file_name;
use crate::text::one_line;

const ARROW: &str = " => ";

/// A command, and a line that it prints when it fails.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OnFailure {
    pub command: String,
    /// `<name>` stands for a word that is different each time.
    pub error: String,
}

impl OnFailure {
    pub fn new(command: &str, error: &str) -> OnFailure {
        // The first arrow of a line ends its command, so a command that holds one is cut there.
        let command = one_line(command);
        let command = command.split(ARROW).next().unwrap_or_default().to_owned();
        OnFailure { command, error: one_line(error) }
    }

    /// The same failure without the paths of the machine that it was seen on. Matching passes over the paths
    /// of an error anyway.
    pub fn portable(&self) -> OnFailure {
        let mut words: Vec<String> = Vec::new();
        for word in self.command.split(' ') {
            let (name, value) = word.split_at(word.find('=').map_or(0, |equals| equals + 1));
            let is_program = name.is_empty() && words.last().is_none_or(|before| before == "without");
            if !is_one_machines(value) {
                words.push(word.to_owned());
            } else if is_program {
                words.push(file_name(value.trim_matches(['"', '\''])).to_owned());
            } else {
                words.push(format!("{name}<path>"));
            }
        }
        OnFailure { command: words.join(" "), error: without_local_paths(&self.error, "<name>") }
    }

    /// `None` for a line without an arrow between a command and an error.
    pub(super) fn parse(line: &str) -> Option<OnFailure> {
        let (command, error) = line.trim().split_once(ARROW)?;
        Some(OnFailure::new(command, error))
    }

    /// The field's value as `metadata` holds it, or `None` if there are no failures.
    pub fn field_value(failures: &[OnFailure]) -> Option<String> {
        let lines: Vec<String> = failures.iter().map(OnFailure::to_string).collect();
        if lines.is_empty() { None } else { Some(lines.join("\n")) }
    }
}

impl fmt::Display for OnFailure {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}{ARROW}{}", self.command, self.error)
    }
}

/// The lines of the field, which may be text or a list. Commas divide nothing here, since errors have them.
pub(super) fn lines(field: &Node) -> Vec<&str> {
    match field {
        Node::Text(text) => text.lines().filter(|line| !line.trim().is_empty()).collect(),
        Node::List(items) => items.iter().flat_map(lines).collect(),
        Node::Map(_) => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::OnFailure;

    #[test]
    fn a_portable_failure_has_no_path_of_one_machine() {
        for (line, expected) in [
            ("make => cannot open '/tmp/run-3/db': locked", "make => cannot open <name> locked"),
            (r"make => D:\My Work\shop\a.go:3: no C compiler", "make => <name> no C compiler"),
            ("make => no importer [~/git/shop/a.csproj]", "make => no importer <name>"),
            ("make => bad lock in target/.tmpA1/x", "make => bad lock in <name>"),
            ("/tmp/venv/bin/pytest => no module", "pytest => no module"),
            ("make without DB=/tmp/a.db => no table", "make without DB=<path> => no table"),
            (r"make without cp D:\shop\a .env => no key", "make without cp <path> .env => no key"),
        ] {
            assert_eq!(OnFailure::parse(line).unwrap().portable().to_string(), expected);
        }
        for line in ["npm test => Cannot find module '.prisma/client'", "make => cannot get https://a.test/b"]
        {
            assert_eq!(OnFailure::parse(line).unwrap().portable().to_string(), line);
        }
    }
}
