//! Finds the failures that a skill's text quotes, so that one with no `on_failure` fires on them too.
//!
//! ```markdown
//! If `npm test` fails with `Cannot find module '.prisma/client'`, run `npx prisma generate`.
//! ```
//!
//! This gives `npm test without npx prisma generate => Cannot find module '.prisma/client'`. An error
//! with no command before it in its paragraph goes with the commands that the rest of the text has.

use super::{ANY_WORD, CommandPattern};
use crate::evidence::Cause;
use crate::shell::is_known_program;
use crate::skill::OnFailure;
use crate::skill::mentions::{has_word, looks_like_command};

/// Words that announce an error.
const FAILURE_WORDS: &str = "fail fails failed failing failure error errors prints says reports throws \
    complains crashes aborts refuses exits see get";
/// Words that announce a command to run.
const ORDERS: &str = "run use rerun execute try";
const MOST_ERRORS: usize = 12;
const MOST_COMMANDS_AN_ERROR: usize = 4;
const MAX_QUOTE_BYTES: usize = 400;

#[derive(Clone, Copy, PartialEq)]
enum QuoteKind {
    Error,
    /// A command that the text says to run.
    Order,
    /// A command that it only names.
    Command,
}

/// A piece of the text that is set as code.
struct CodeQuote<'t> {
    text: &'t str,
    kind: QuoteKind,
    /// The number of its paragraph or list item.
    paragraph: usize,
}

pub(super) fn quoted_failures(text: &str) -> Vec<OnFailure> {
    let quotes = code_quotes(text);
    let mut failures = Vec::new();
    let errors = quotes.iter().enumerate().filter(|(_, quote)| quote.kind == QuoteKind::Error);
    for (position, error) in errors.take(MOST_ERRORS) {
        let is_beside = |quote: &&CodeQuote| quote.paragraph == error.paragraph;
        let mut before = quotes[..position].iter().rev().take_while(is_beside);
        let failing = before.find(|quote| quote.kind != QuoteKind::Error);
        let mut after = quotes[position..].iter().take_while(is_beside);
        let fix = after.find(|quote| quote.kind == QuoteKind::Order).or_else(|| only_order(&quotes));

        let commands: Vec<&CodeQuote> = match failing {
            Some(command) => vec![command],
            None => quotes.iter().filter(|quote| quote.kind != QuoteKind::Error).collect(),
        };
        for command in commands.into_iter().take(MOST_COMMANDS_AN_ERROR) {
            // Any paragraph's fix may rest on words that we cannot read, as in "run it outside the sandbox".
            let pattern = match fix {
                Some(fix) if fix.text != command.text => CommandPattern::text_without(command.text, fix.text),
                _ => command.text.to_owned(),
            };
            failures.push(OnFailure::new(&pattern, &with_any_word(error.text)));
        }
    }
    failures
}

fn only_order<'q, 't>(quotes: &'q [CodeQuote<'t>]) -> Option<&'q CodeQuote<'t>> {
    let mut orders = quotes.iter().filter(|quote| quote.kind == QuoteKind::Order);
    let first = orders.next()?;
    if orders.next().is_none() { Some(first) } else { None }
}

/// This reads lines and not Markdown, since it runs over every skill of an import.
fn code_quotes(text: &str) -> Vec<CodeQuote<'_>> {
    let mut quotes = Vec::new();
    let mut paragraph = 0;
    let mut lead_in = "";
    let mut is_in_block = false;
    let mut block_shows_failure = false;
    for line in text.lines().map(str::trim) {
        if line.starts_with("```") {
            is_in_block = !is_in_block;
            block_shows_failure = is_in_block && lead_in.ends_with(':') && has_word(lead_in, FAILURE_WORDS);
            continue;
        }
        if is_in_block {
            if let Some(kind) = kind_in_block(line, block_shows_failure) {
                quotes.push(CodeQuote { text: line.trim_start_matches("$ "), kind, paragraph });
            }
            continue;
        }
        // A line that ends in a colon goes on after the gap.
        if starts_paragraph(line) && !lead_in.ends_with(':') || is_list_item(line) {
            paragraph += 1;
        }
        if !line.is_empty() {
            lead_in = line;
        }
        for (prose, code) in code_spans(line) {
            if let Some(kind) = kind_in_prose(code, prose) {
                quotes.push(CodeQuote { text: code, kind, paragraph });
            }
        }
    }
    quotes
}

fn starts_paragraph(line: &str) -> bool {
    line.is_empty() || line.starts_with(['#', '|'])
}

fn is_list_item(line: &str) -> bool {
    let after_number = line.trim_start_matches(|c: char| c.is_ascii_digit());
    ["- ", "* "].iter().any(|bullet| line.starts_with(bullet)) || after_number.starts_with(". ")
}

/// Each code span of a line, after the prose that leads up to it.
fn code_spans(line: &str) -> Vec<(&str, &str)> {
    let mut spans = Vec::new();
    let mut rest = line;
    while let Some(start) = memchr::memchr(b'`', rest.as_bytes()) {
        let opened = rest[start..].trim_start_matches('`');
        let ticks = &rest[start..rest.len() - opened.len()];
        // A character is found far sooner than a text.
        let closed = if ticks.len() == 1 { opened.split_once('`') } else { opened.split_once(ticks) };
        let Some((code, after)) = closed else { break };
        spans.push((&rest[..start], code.trim()));
        rest = after;
    }
    spans
}

fn kind_in_prose(code: &str, prose: &str) -> Option<QuoteKind> {
    if code.len() > MAX_QUOTE_BYTES {
        return None;
    }
    let clause = prose.rsplit([',', ';', '.']).next().unwrap_or_default();
    let is_sentence = code.split(' ').count() >= 3 && !starts_with_program(code);
    if is_sentence && is_error(code, clause) {
        Some(QuoteKind::Error)
    } else if !is_known_program(code) && !looks_like_command(code) {
        None
    } else if has_word(clause, ORDERS) {
        Some(QuoteKind::Order)
    } else {
        Some(QuoteKind::Command)
    }
}

fn is_error(code: &str, clause: &str) -> bool {
    if has_word(clause, ORDERS) && !has_word(clause, FAILURE_WORDS) {
        return false;
    }
    Cause::of(code) < Cause::Other || has_word(clause, FAILURE_WORDS) && !code.contains(['{', '=', ';'])
}

fn kind_in_block(line: &str, block_shows_failure: bool) -> Option<QuoteKind> {
    if line.len() > MAX_QUOTE_BYTES {
        None
    } else if starts_with_program(line.trim_start_matches("$ ")) {
        Some(QuoteKind::Order)
    } else if block_shows_failure && Cause::of(line) < Cause::Other {
        Some(QuoteKind::Error)
    } else {
        None
    }
}

fn starts_with_program(code: &str) -> bool {
    let mut words = code.split(' ').skip_while(|word| word.contains('='));
    let is_program = words.next().is_some_and(|first| is_known_program(first) || first.starts_with("./"));
    // npm starts its errors with its own name.
    is_program && !words.next().is_some_and(|second| has_word(second, "err error"))
}

/// `error` with each slot, such as `<path>`, and each gap as the one that a symptom knows.
fn with_any_word(error: &str) -> String {
    let is_open = |word: &str| word.contains('<') && word.contains('>') || word == "..." || word == "…";
    let words: Vec<&str> = error.split(' ').map(|word| if is_open(word) { ANY_WORD } else { word }).collect();
    words.join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(text: &str) -> Vec<String> {
        quoted_failures(text).iter().map(OnFailure::to_string).collect()
    }

    #[test]
    fn an_error_goes_with_the_command_before_it_and_the_fix_after_it() {
        assert_eq!(
            found("If `npm test` fails with `cannot find module x`, run `npx prisma generate`."),
            ["npm test without npx prisma generate => cannot find module x"]
        );
        assert_eq!(
            found(
                "1. Run `TZ=UTC npm test`.\n\n## Avoid\n\nWithout `TZ`, `npm test` fails with `bad date in <path>`."
            ),
            ["npm test without TZ=UTC npm test => bad date in <name>"]
        );
        assert_eq!(
            found("`make seed` fails with:\n\n```\npsql: connection refused by server\n```\n"),
            ["make seed => psql: connection refused by server"]
        );
    }

    #[test]
    fn an_error_on_its_own_goes_with_the_commands_of_the_text() {
        assert_eq!(
            found("1. Run `make seed`.\n2. If you see `the fixture lock is held`, wait."),
            ["make seed => the fixture lock is held"]
        );
    }

    #[test]
    fn other_code_is_no_error() {
        assert!(found("Run `cargo test --all --quiet`, and set `retries = 3` in `ci.toml`.").is_empty());
        assert!(found("If `make` fails, run `mytool clean all caches`.").is_empty());
    }
}
