//! Picks the few lines of output that best explain a failure.

use std::borrow::Cow;
use std::cmp::Reverse;

use super::line_kind::{LineKind, is_error_message, is_excerpt, is_finding, is_source_code, speaker};
use super::{Cause, signature};
use crate::guard::{self, Clean};
use crate::shell::path;
use crate::shell::tools::Phrase;

const MAX_LINES: usize = 3;
const LONGEST_LINE: usize = 4000;
const LONGEST_SENTENCE: usize = 600;
/// A line with this score explains a failure by itself.
const TELLING: u8 = 7;
/// An output of no more lines than this is probably all message.
const SHORT_OUTPUT: usize = 8;
/// A weak line this close to the best one probably belongs to it.
const NEARBY: usize = 3;
/// A longer path at the start of a line would crowd out the message.
const LONGEST_PATH: usize = 60;

pub(super) struct PickedLine {
    /// Among the lines of the output.
    pub position: usize,
    pub text: Clean,
}

/// The most telling first. `framed` has the lines of `output`, trimmed, and none is empty. `kinds` has the kind of each.
pub(super) fn pick(output: &str, framed: &[&str], kinds: &[LineKind]) -> Vec<PickedLine> {
    let lines = unframed(output, framed);
    let has_heading = Phrase::Headings.all().iter().any(|heading| output.contains(heading));
    let mut ranked: Vec<(usize, u8)> = Vec::new();
    for (position, line) in lines.iter().enumerate() {
        let follows_heading = has_heading && position > 0 && Phrase::Headings.is_in(lines[position - 1]);
        // Most lines of a long output are known to say nothing, and need not be searched again.
        let is_plain = kinds[position] == LineKind::Plain && line.len() == framed[position].len();
        if is_plain && !follows_heading && lines.len() > SHORT_OUTPUT {
            continue;
        }
        let score = score(line, follows_heading, lines.len());
        if score > 0 {
            ranked.push((position, score));
        }
    }
    ranked.sort_by_key(|(_, score)| Reverse(*score));
    let Some(&(best_position, best_score)) = ranked.first() else { return Vec::new() };
    let mut picked: Vec<PickedLine> = Vec::new();
    let mut signatures = Vec::new();
    for (position, score) in ranked {
        let is_stray = best_score >= TELLING && score < TELLING && position.abs_diff(best_position) > NEARBY;
        if is_stray {
            continue;
        }
        // The same error in ten files is told once.
        let signature = signature(lines[position]);
        if !signatures.contains(&signature) {
            signatures.push(signature);
            picked.push(PickedLine { position, text: guard::error_line(&with_short_path(lines[position])) });
        }
        if picked.len() == MAX_LINES {
            break;
        }
    }
    picked
}

/// How well a line explains a failure: by what it says, and more if it has the shape of a message.
fn score(line: &str, follows_heading: bool, output_lines: usize) -> u8 {
    let is_short_output = output_lines <= SHORT_OUTPUT;
    let is_passing_test = line.contains(" PASSED") || line.ends_with("... ok");
    if !(4..LONGEST_LINE).contains(&line.len()) || is_passing_test || Phrase::Noise.starts(line) {
        return 0;
    }
    let cause = Cause::named_in(line);
    let is_finding = is_finding(line);
    if is_excerpt(line) || is_source_code(line) && !is_finding && !is_short_output {
        return 0;
    }
    let has_shape = is_finding || is_error_message(line) || follows_heading;
    let is_signed = speaker(line)
        .is_some_and(|name| !name.contains(|c: char| c.is_ascii_digit()) || name.contains("sh:"));
    let score = match cause {
        Some(Cause::Generic) if LineKind::of(line) == LineKind::Failed => return 2,
        Some(Cause::Generic) => return 1,
        // Minified code has every word.
        Some(_) if line.len() > LONGEST_SENTENCE && !has_shape && !is_signed => return 0,
        Some(Cause::Style | Cause::Code) => 5,
        Some(Cause::Other) => 3,
        Some(_) => 8,
        None if has_shape => 3,
        // With no telling word it could be any data, so it must at least read like a sentence.
        None if output_lines == 1 || is_short_output && is_prose(line) => return 1,
        None => return 0,
    };
    if Phrase::Asides.starts_in_any_case(line) {
        score / 2
    } else if has_shape || is_signed {
        score + 4
    } else {
        score
    }
}

fn is_prose(line: &str) -> bool {
    let is_word = |word: &&str| word.trim_matches([':', ',', '.']).chars().all(char::is_alphabetic);
    line.len() >= 16 && line.split_whitespace().filter(is_word).count() >= 2
}

/// Terraform draws a box around its errors, Gradle quotes its causes and PowerShell sets a bar before its own.
fn unframed<'l>(output: &str, lines: &'l [&'l str]) -> Cow<'l, [&'l str]> {
    let has_line = |start: &str| output.contains(start) && lines.iter().any(|line| line.starts_with(start));
    let frame = if has_line("╷") {
        "│ "
    } else if has_line("* What went wrong") {
        "> "
    } else if has_line("Line |") {
        "| "
    } else {
        return Cow::Borrowed(lines);
    };
    lines.iter().map(|line| line.strip_prefix(frame).unwrap_or(line).trim_start()).collect()
}

fn with_short_path(line: &str) -> String {
    let (first, rest) = line.split_once(' ').unwrap_or((line, ""));
    if first.len() > LONGEST_PATH && first.ends_with(':') && first.contains(['/', '\\']) {
        format!("…/{} {rest}", path::file_name(first))
    } else {
        line.to_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn picked(output: &str) -> Vec<String> {
        let lines: Vec<&str> = output.lines().map(str::trim).collect();
        let kinds: Vec<LineKind> = lines.iter().map(|line| LineKind::of(line)).collect();
        pick(output, &lines, &kinds).iter().map(|line| line.text.to_string()).collect()
    }

    #[test]
    fn the_most_telling_line_comes_first() {
        for (output, message) in [
            (
                "$ run-tests --error-on-warnings\n✔ rejects an invalid cart\n--- FAIL: TestCart (0.0s)\n\
                 panic: listen tcp :0: bind: operation not permitted\nFAIL",
                "panic: listen tcp :0: bind: operation not permitted",
            ),
            ("╷\n│ Error: Module not installed\n│   on main.tf line 3:\n╵", "Error: Module not installed"),
            (
                "* What went wrong:\n> The plugin requires Java 17.\nBUILD FAILED",
                "The plugin requires Java 17.",
            ),
            ("thread 'a' panicked at a.rs:4:5:\nthe cart is locked", "the cart is locked"),
            (
                "(pass) fails on a missing cart\nerror: no tax rate\n 1 fail\n 591 expect() calls",
                "error: no tax rate",
            ),
            ("[lint] ERROR task failed\ncart.go:4:2: unreachable code", "cart.go:4:2: unreachable code"),
            ("1 fail\n591 expect() calls", "1 fail"),
            ("merge: pay - not something we can merge", "merge: pay - not something we can merge"),
        ] {
            assert_eq!(picked(output)[0], message);
        }
    }

    #[test]
    fn three_different_lines_are_kept_at_most() {
        let output =
            "a.go:1:1: undefined: tax\nb.go:2:1: undefined: tax\nerror: one\nerror: two\nerror: three";
        assert_eq!(picked(output), ["a.go:1:1: undefined: tax", "error: one", "error: two"]);
    }

    #[test]
    fn data_is_not_taken_for_a_message() {
        assert_eq!(picked("alice 4111\nbob 4222\n"), [""; 0]);
        assert_eq!(picked(&"Ana lives in a yellow house\n".repeat(20)), [""; 0]);
    }
}
