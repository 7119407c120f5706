//! Tells what kind of trouble an error line reports, and when two lines report the same.

use std::sync::LazyLock;

use crate::literals::{LetterCase, LiteralFinder};
use crate::shell::tools::Phrase;
use crate::text;

/// Why a command failed, from the most telling kind of message to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Cause {
    /// The program refused its arguments.
    Usage,
    /// No such program, script or target.
    NotFound,
    /// The system refused, as a sandbox does.
    Blocked,
    /// A passing outage, or a sandbox with no network.
    Network,
    /// It never ended: it may be watching, or waiting for input.
    Hang,
    /// Something that must be installed, generated, set or started first.
    Setup,
    /// Formatting, or a finding that a tool can fix.
    Style,
    /// The code does not compile, or a test's expectation fails.
    Code,
    Other,
    /// Says only that something failed.
    Generic,
}

/// The `causes` sections of `shell/tools.toml`.
static TELLING_PHRASES: &[(&str, Cause)] = include!(concat!(env!("OUT_DIR"), "/causes.rs"));

struct PhraseFinder {
    /// Of the phrases in a line, the one that comes first here decides.
    phrases: LiteralFinder,
    /// For each phrase.
    causes: Vec<Cause>,
}

static FINDER: LazyLock<PhraseFinder> = LazyLock::new(|| {
    let all_as = |kind: Phrase, cause: Cause| kind.all().iter().map(move |phrase| (*phrase, cause));
    let mut telling = TELLING_PHRASES.to_vec();
    telling.sort_by_key(|(_, cause)| *cause);
    let ranked = all_as(Phrase::Boilerplate, Cause::Generic)
        .chain(telling)
        .chain(all_as(Phrase::Trouble, Cause::Other))
        .chain(all_as(Phrase::Vague, Cause::Generic));
    let (phrases, causes): (Vec<&str>, Vec<Cause>) = ranked.unzip();
    PhraseFinder { phrases: LiteralFinder::new(phrases, LetterCase::Ignored), causes }
});

impl Cause {
    pub fn of(line: &str) -> Cause {
        Cause::named_in(line).unwrap_or(Cause::Other)
    }

    pub(super) fn named_in(line: &str) -> Option<Cause> {
        let first = FINDER.phrases.all(line).map(|hit| hit.literal).min()?;
        let cause = FINDER.causes[first];
        let is_tally =
            line.starts_with("Found ") || line.starts_with(|c: char| c.is_ascii_digit()) && line.len() < 30;
        Some(if is_tally && matches!(cause, Cause::Code | Cause::Other) { Cause::Generic } else { cause })
    }

    /// Whether the surroundings or the command line are at fault, so that editing code cannot help.
    pub fn is_environmental(self) -> bool {
        self <= Cause::Setup
    }
}

/// What stays the same when an error happens again: its words, without paths, numbers and ids.
pub fn signature(line: &str) -> String {
    let varies = |token: &str| {
        token.contains(['/', '\\']) || token.contains("<id>") || token.contains(|c: char| c.is_ascii_digit())
    };
    let tokens = line.split_whitespace().filter(|token| !varies(token));
    let mut words: Vec<&str> = tokens.flat_map(text::words).collect();
    // Each shell has its own way of saying this.
    if line.contains("command not found") || line.ends_with(": not found") {
        words.retain(|word| !text::among(word, "bash zsh sh eval line command not found"));
        words.extend(["not", "found"]);
    }
    words.join(" ").to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shells_agree_on_a_missing_program() {
        for line in [
            "zsh: command not found: tox",
            "/bin/sh: 1: tox: not found",
            "bash: line 1: tox: command not found",
        ] {
            assert_eq!(signature(line), "tox not found");
        }
    }

    #[test]
    fn a_signature_ignores_what_varies() {
        assert_eq!(
            signature("a_test.go:89: cannot sign /tmp/x"),
            signature("b_test.go:7: cannot sign /tmp/y")
        );
    }
}
