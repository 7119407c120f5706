//! Tells from its shape what one line of output says about how a command went.
//!
//! Shapes hold in any language: `main.go:4:2: ...` is a compiler's finding whatever follows, and a
//! number beside a word for "error" is a tally.

use super::Cause;
use crate::shell::tools::{List, Phrase};

const LONGEST_TALLY: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum LineKind {
    /// A summary such as "8 passed".
    Passed,
    /// A summary such as "1 failed, 7 passed".
    Failed,
    /// A test runner found nothing to run, and may well exit 0.
    NoTests,
    /// A compiler's or a linter's error, with its place in a file.
    Finding,
    /// An error message, though a test that passes may log one on purpose.
    Complaint,
    /// It has a word such as "error" or "missing", which proves nothing either way.
    Doubtful,
    /// A runner's echo of its command, or a host's word for an empty output.
    Silent,
    Plain,
}

impl LineKind {
    /// `line` is trimmed.
    pub fn of(line: &str) -> LineKind {
        if line.starts_with(['>', '$']) || Phrase::Silences.starts(line) {
            return LineKind::Silent;
        }
        if line == "FAIL" || Phrase::Failed.starts(line) {
            return LineKind::Failed;
        }
        if Phrase::NoTests.starts(line) || Phrase::NoTestsEndings.ends(line) {
            return LineKind::NoTests;
        }
        // Findings and tallies have numbers. With no early exit, the compiler checks many bytes at a time.
        let has_digit = line.bytes().fold(false, |so_far, byte| so_far | byte.is_ascii_digit());
        if has_digit && is_finding(line) {
            return LineKind::Finding;
        }
        let is_passing_test = Phrase::Noise.starts(line);
        if has_digit
            && !is_passing_test
            && let Some(kind) = tally(line)
        {
            return kind;
        }
        if line == "OK" || line == "PASS" || Phrase::Passed.starts(line) {
            return LineKind::Passed;
        }
        if is_passing_test {
            return LineKind::Plain;
        }
        match Cause::named_in(line) {
            _ if is_error_message(line) => LineKind::Complaint,
            None => LineKind::Plain,
            Some(_) if Phrase::Asides.starts_in_any_case(line) || is_source_code(line) => LineKind::Doubtful,
            Some(Cause::Usage | Cause::NotFound | Cause::Blocked) => LineKind::Complaint,
            Some(Cause::Setup) if speaker(line).is_some() => LineKind::Complaint,
            Some(_) => LineKind::Doubtful,
        }
    }
}

/// As in `error: ...`, `FATAL ...` or `json.decoder.JSONDecodeError: ...`.
pub(super) fn is_error_message(line: &str) -> bool {
    let is_exception =
        speaker(line).is_some_and(|name| name.ends_with("Error") || name.ends_with("Exception"));
    let has_error_start = Phrase::ErrorStarts.starts_in_any_case(line) && !starts_with_longer_word(line);
    (is_exception || has_error_start) && !is_source_code(line)
}

/// As `errors.push(...)`, `error_count = 0` and "Errors are logged" do.
fn starts_with_longer_word(line: &str) -> bool {
    let first_word = line.split([' ', '\t', ':', '[']).next().unwrap_or_default();
    first_word.len() > 5 && (starts_with(first_word, "error") || starts_with(first_word, "fatal"))
}

fn starts_with(word: &str, start: &str) -> bool {
    word.get(..start.len()).is_some_and(|own| own.eq_ignore_ascii_case(start))
}

/// The one word before the first colon, by which programs and exceptions name themselves.
pub(super) fn speaker(line: &str) -> Option<&str> {
    let first_word = &line[..line.bytes().position(|byte| byte == b' ')?];
    let name = first_word.strip_suffix(':')?;
    if name.is_empty() || name.contains(['"', '\t']) { None } else { Some(name) }
}

/// As in `main.go:4:2: ...`, `App.cs(4,2): error ...`, `a.py:4: error: ...` and `4:2  error  ...`.
pub(super) fn is_finding(line: &str) -> bool {
    // Task runners put a label such as `[lint]` in front.
    let line = line.strip_prefix('[').and_then(|rest| rest.split_once("] ")).map_or(line, |(_, rest)| rest);
    let Some((place, message)) = line.split_once(char::is_whitespace) else { return false };
    if !place.bytes().any(|byte| byte.is_ascii_digit()) {
        return false;
    }
    let numbers = place.trim_end_matches([':', ')']).rsplit([':', '(', ',']);
    let numbers = numbers.take_while(|part| part.parse::<u32>().is_ok()).count();
    let message = message.trim_start().trim_start_matches("- ");
    let has_file = place.contains('.') && place.contains(char::is_alphabetic);
    if starts_with(message, "error") {
        // `a.py:4:    error = None` is what `grep -n` found.
        numbers >= 2 || numbers == 1 && has_file && (message.starts_with("error:") || !place.ends_with(':'))
    } else {
        // With a line but no column, it may be a test's log or what `grep -n` found.
        numbers == 2 && has_file && place.ends_with(':') && !Phrase::Asides.starts_in_any_case(message)
    }
}

/// A line of a program, as `cat`, a diff or a compiler's excerpt shows it.
pub(super) fn is_source_code(line: &str) -> bool {
    is_excerpt(line) || line.ends_with([';', '{', ',', '(']) || line.starts_with(['#', '+'])
}

/// As in `12 | let tax = 0`, or `cart.rs:12:let tax = 0` from `grep -n`.
pub(super) fn is_excerpt(line: &str) -> bool {
    let after_number = line.trim_start_matches(|c: char| c.is_ascii_digit() || c == ' ');
    let is_numbered = after_number.starts_with(['|', '│']) && after_number.len() < line.len();
    is_numbered || is_search_hit(line)
}

fn is_search_hit(line: &str) -> bool {
    let Some((file, rest)) = line.split_once(':') else { return false };
    let Some((number, text)) = rest.split_once(':') else { return false };
    let is_place = file.contains('.') && !file.contains(' ') && number.parse::<u32>().is_ok();
    is_place && !text.starts_with(|c: char| c == ' ' || c.is_ascii_digit())
}

/// Reads tallies such as "3 failed, 8 passed", "Found 1 error.", "1 Erro(s)" and "Failures: 0".
fn tally(line: &str) -> Option<LineKind> {
    if line.len() > LONGEST_TALLY || line.ends_with(" corrected") || !may_have_number(line) {
        return None;
    }
    let tokens: Vec<&str> = line.split_whitespace().collect();
    let word = |index: usize| {
        let token = tokens.get(index).map_or("", |token| token.trim_end_matches("(s)"));
        token.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase()
    };
    let mut kind = None;
    let (mut has_passes, mut left_out, mut highest) = (false, 0, 0);
    for (index, token) in tokens.iter().enumerate() {
        let Ok(number) = token.trim_start_matches('(').trim_end_matches(',').parse::<u32>() else { continue };
        highest = highest.max(number);
        let before = if index == 0 { "" } else { tokens[index - 1] };
        let ends_item = token.ends_with(',') || index + 1 == tokens.len();
        // "Failures: 1," and TAP's "# fail 1".
        let has_label =
            before.ends_with(':') || tokens.len() == 3 && index == 2 && tokens[0].chars().count() == 1;
        let label = if has_label && ends_item { word(index - 1) } else { String::new() };
        // "Task 2 failed" is a log line: a tally does not follow an ordinary word.
        let opens_tally = !before.ends_with(char::is_alphanumeric)
            || token.starts_with('(')
            || List::TallyOpeners.has(&before.to_lowercase());
        let noun = match word(index + 1).as_str() {
            _ if !opens_tally || token.ends_with(',') => String::new(),
            "test" | "tests" => word(index + 2),
            noun => noun.to_owned(),
        };
        if List::FailureNouns.has(&label) || List::FailureNouns.has(&noun) {
            if number > 0 {
                return Some(LineKind::Failed);
            }
            kind = Some(LineKind::Passed);
        } else if number > 0 && List::SuccessNouns.has(&noun) {
            kind = Some(LineKind::Passed);
            has_passes = true;
        } else if List::LeftOutNouns.has(&noun) {
            left_out = left_out.max(number);
        }
    }
    // As in "0 passed; 0 failed; 12 filtered out" and "Tests: 12 skipped, 12 total".
    let is_all_left_out = !has_passes && left_out > 0 && left_out == highest;
    // "seed: 3 skipped" is a log line.
    let is_summary =
        || line.starts_with(|c: char| c.is_ascii_digit() || c == '=') || Phrase::AboutTests.is_in(line);
    if is_all_left_out && is_summary() { Some(LineKind::NoTests) } else { kind }
}

/// Whether a word may end in a digit, or in one and a comma. Most digits are inside paths and names.
fn may_have_number(line: &str) -> bool {
    let ends_number =
        |pair: &[u8]| pair[0].is_ascii_digit() && (pair[1] == b',' || !pair[1].is_ascii_graphic());
    line.ends_with(|c: char| c.is_ascii_digit()) || line.as_bytes().windows(2).any(ends_number)
}

#[cfg(test)]
mod tests {
    use super::LineKind::{self, *};

    #[test]
    fn a_line_is_known_by_its_shape() {
        for (line, kind) in [
            ("114 fail", Failed),
            ("0 fail", Passed),
            ("[pool] Task 2 failed: boom", Doubtful),
            ("===== 1 failed, 3 passed in 0.2s =====", Failed),
            ("test result: ok. 4 passed; 0 failed; 0 ignored", Passed),
            ("test result: ok. 0 passed; 0 failed; 0 ignored; 0 measured; 12 filtered out", NoTests),
            ("test result: ok. 2 passed; 0 failed; 0 ignored; 0 measured; 12 filtered out", Passed),
            ("10 tests, 0 failures, 2 skipped", Passed),
            ("seed: 3 skipped", Plain),
            ("Tests run: 9, Failures: 1, Errors: 0", Failed),
            ("Tests run: 9, Failures: 0, Errors: 0", Passed),
            ("12 examples, 0 failures", Passed),
            ("ℹ fail 2", Failed),
            ("FAIL\tshop/cart\t0.1s", Failed),
            ("Found 1 error.", Failed),
            ("1 Error(s)", Failed),
            ("1 Erro(s)", Failed),
            ("0 Fehler", Passed),
            ("Com falha! – Com falha:     1, Aprovado:     4, Total:     5", Failed),
            ("✖ 3 problems (0 errors, 3 warnings)", Passed),
            ("✓ reports 2 errors", Plain),
            ("cart/sum.go:4:2: no new variables on left side of :=", Finding),
            ("Cart.cs(7,9): error CS0103: O nome não existe", Finding),
            ("Cart.cs(7,9): warning CS0168: nunca usada", Plain),
            ("12:7  error  Unexpected any  no-explicit-any", Finding),
            ("[lint] cart/sum.go:4:2: unreachable code", Finding),
            ("cart_test.go:40: using the fake clock", Plain),
            ("sh: 1: vite: command not found", Complaint),
            ("/usr/bin/python: No module named pytest", Complaint),
            ("errors.push(cart)", Doubtful),
            ("Build complete! (3.2s)", Passed),
        ] {
            assert_eq!(LineKind::of(line), kind, "{line}");
        }
    }
}
