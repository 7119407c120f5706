//! Picks the one line of output that best explains a failure, and tells what kind it is.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

use crate::guard::{self, Clean};

/// How much of each end of a long output is searched.
const SEARCHED_BYTES: usize = 24_000;
const LONGEST_LINE: usize = 2000;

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

const PHRASES: &[(Cause, &str)] = &[
    (
        Cause::Usage,
        "unrecognized subcommand|unrecognized argument|unrecognized option|unrecognized command|unknown option|unknown flag|\
         unknown command|unknown argument|unknown shorthand|unexpected argument|no such command|no such option|\
         invalid option|illegal option|flag provided but not defined|is not expected in this context|\
         specify which|is ambiguous|please specify",
    ),
    (
        Cause::NotFound,
        "command not found|script not found|missing script|no rule to make target|is not recognized as|\" not found|\
         executable file not found|no makefile found|could not find `cargo.toml`|could not read package.json|\
         go.mod file not found|no justfile found|could not determine executable|: not found",
    ),
    (
        Cause::Blocked,
        "operation not permitted|read-only file system|permission denied|eacces|eperm|erofs|access is denied",
    ),
    (
        Cause::Network,
        "could not resolve host|no such host|getaddrinfo|eai_again|etimedout|econnreset|connection reset|i/o timeout|\
         connection timed out|operation timed out|network is unreachable|name resolution|error connecting to|\
         bad gateway|service unavailable|too many requests|rate limit exceeded|handshake timeout|read timed out",
    ),
    (Cause::Hang, "command timed out"),
    (
        Cause::Setup,
        "no module named|cannot find module|cannot find package|no such file or directory|file or directory not found|\
         is not set|must be set|not installed|environment variable|connection refused|econnrefused|already in use|\
         docker daemon|out of memory|externally-managed|missing go.sum|out of date|out of sync|not trusted|\
         pending migration|migrations are pending|no such table|unsupported engine|eresolve|could not find gem|\
         unsupported class file|shared libraries|shared object|did you forget|please run|try running|, run |\
         requires python|requires node|requires rustc|requires java|requires cgo|requires go |gemfile requires|\
         certificate verify|inconsistent vendoring|build constraints exclude|you may need to|to fix the lock|\
         required variable|initialization required|not configured|command available|no such module|\
         to fix them|failed to resolve entry|executable doesn't exist",
    ),
    (
        Cause::Style,
        "formatter would|would reformat|would be reformatted|code style issues|diff in |not formatted|\
         not properly formatted|not sorted|incorrectly sorted|fixable with|autocorrectable|format violations",
    ),
    (
        Cause::Code,
        "error ts|error[e0|error cs|assertionerror|assertion `|assertion failed|assert |syntaxerror|typeerror|nameerror|\
         attributeerror|referenceerror|undefined: |cannot use |cannot find symbol|expect(|expected:|, want |\
         declared and not used|imported and not used|not enough arguments|too many arguments|snapshot assertion",
    ),
    (
        Cause::Generic,
        "exited with code|exit code|exit status|elifecycle|--- fail|tests failed|test failed|some errors were|\
         command failed|task failed|build failed|make: ***|npm err! code|npm error code|log of this run|\
         aborting due to|could not compile|traceback (most|failures:|error-on-|0 errors|\
         panicked at|cmake error at|errors occurred|run failed|finished with error|execution failed for task|full stack trace",
    ),
    (
        Cause::Other,
        "error|fatal|panic|exception|cannot|can't|could not|unable to|not found|missing|invalid|denied|failed to|× |\
         does not contain|undefined reference|multiple times|does not exist|`err` value",
    ),
    (Cause::Generic, "fail"),
];

static PHRASE: LazyLock<(AhoCorasick, Vec<usize>)> = LazyLock::new(|| {
    let entries = PHRASES
        .iter()
        .enumerate()
        .flat_map(|(row, (_, phrases))| phrases.split('|').map(move |it| (it, row)));
    let (phrases, rows): (Vec<_>, _) = entries.unzip();
    (AhoCorasick::builder().ascii_case_insensitive(true).build(phrases).expect("valid phrases"), rows)
});

impl Cause {
    pub fn of(line: &str) -> Cause {
        Cause::named_in(line).unwrap_or(Cause::Other)
    }

    pub(super) fn named_in(line: &str) -> Option<Cause> {
        let row = PHRASE.0.find_overlapping_iter(line).map(|hit| PHRASE.1[hit.pattern()]).min()?;
        let is_tally =
            line.starts_with("Found ") || line.starts_with(|c: char| c.is_ascii_digit()) && line.len() < 30;
        Some(if is_tally && PHRASES[row].0 == Cause::Other { Cause::Generic } else { PHRASES[row].0 })
    }

    /// Whether the surroundings or the command line are at fault, so that editing code cannot help.
    pub fn is_environmental(self) -> bool {
        self <= Cause::Setup
    }
}

pub(super) fn pick(output: &str) -> Option<Clean> {
    let head_end = output.floor_char_boundary(SEARCHED_BYTES);
    let tail_start = output.ceil_char_boundary(output.len().saturating_sub(SEARCHED_BYTES)).max(head_end);
    let parts =
        if tail_start == head_end { [output, ""] } else { [&output[..head_end], &output[tail_start..]] };
    let parts = parts.map(guard::printable);
    // Terraform draws a box around its errors, and Gradle quotes its causes.
    let frames: &[&str] = &[
        if output.contains('╷') { "│ " } else { "" },
        if output.contains("* What went wrong") { "> " } else { "" },
    ];
    let unframed =
        |line| frames.iter().fold(str::trim(line), |it, frame| it.strip_prefix(frame).unwrap_or(it));
    let lines = || parts.iter().flat_map(|part| part.lines()).map(unframed).filter(|line| is_message(line));
    let telling =
        lines().filter_map(|line| Some((Cause::named_in(line)?, line))).min_by_key(|(cause, _)| *cause);
    // With no telling phrase, a lone line is the message; one of many could be any data.
    let lone = || lines().next().filter(|_| lines().nth(1).is_none());
    telling.map(|(_, line)| line).or_else(lone).map(guard::error_line)
}

/// Leaves out echoed commands, passing tests, warnings, stack frames and quoted source.
fn is_message(line: &str) -> bool {
    const NOT_MESSAGES: &[&str] = &[
        "$ ", "> ", "✔", "✓", "(pass)", "ok ", "--- PASS", "=== RUN", "at ", "warning", "WARN", "hint:", "//",
    ];
    let is_source = line.trim_start_matches(|c: char| c.is_ascii_digit() || c == ' ').starts_with(['|', '│']);
    (4..LONGEST_LINE).contains(&line.len())
        && !is_source
        && !line.contains(" PASSED")
        && !line.ends_with("... ok")
        && !NOT_MESSAGES.iter().any(|start| line.starts_with(start))
}

/// What stays the same when an error happens again: its words, without paths, numbers and ids.
pub fn signature(line: &str) -> String {
    let varies = |token: &&str| {
        token.contains(['/', '\\']) || token.contains("<id>") || token.contains(|c: char| c.is_ascii_digit())
    };
    let tokens = line.split_whitespace().filter(|token| !varies(token));
    let mut words: Vec<&str> = tokens.flat_map(crate::text::words).collect();
    // Each shell has its own way of saying this.
    if line.contains("command not found") || line.ends_with(": not found") {
        words.retain(|word| !crate::text::among(word, "bash zsh sh eval line command not found"));
        words.extend(["not", "found"]);
    }
    words.join(" ").to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_most_telling_line_wins() {
        let output = "$ run-tests --error-on-warnings\n✔ rejects an invalid cart\n--- FAIL: TestCart (0.0s)\n\
            panic: listen tcp :0: bind: operation not permitted\nFAIL\n";
        let line = pick(output).unwrap();
        assert_eq!(&*line, "panic: listen tcp :0: bind: operation not permitted");
        assert_eq!(Cause::of(&line), Cause::Blocked);
    }

    #[test]
    fn a_message_is_found_in_a_frame_or_under_a_heading() {
        for (output, message) in [
            ("╷\n│ Error: Module not installed\n│   on main.tf line 3:\n╵", "Error: Module not installed"),
            (
                "* What went wrong:\n> The plugin requires Java 17.\nBUILD FAILED",
                "The plugin requires Java 17.",
            ),
            (
                "thread 'a' panicked at a.rs:4:5:\nan `Err` value: it is locked",
                "an `Err` value: it is locked",
            ),
        ] {
            assert_eq!(&*pick(output).unwrap(), message);
        }
    }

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
    fn data_is_not_taken_for_a_message() {
        assert_eq!(pick("alice 4111\nbob 4222\n"), None);
    }

    #[test]
    fn a_signature_ignores_what_varies() {
        assert_eq!(
            signature("a_test.go:89: cannot sign /tmp/x"),
            signature("b_test.go:7: cannot sign /tmp/y")
        );
    }
}
