//! The `on_failure` field: the failures that a skill answers, one to a line.
//!
//! ```yaml
//! on_failure: |-
//!   npm test => Error: @prisma/client did not initialize yet
//!   npm run seed => relation <name> does not exist
//! ```

use std::fmt;

use serde::{Deserialize, Serialize};

use super::yaml::Node;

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

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
