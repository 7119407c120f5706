//! Reduces a command's output to the little that is needed of it.

use std::hash::BuildHasher;
use std::sync::OnceLock;

use super::error_line;
use super::line_kind::LineKind;
use super::{Action, Shell, Status, outcome};
use crate::guard::{self, Clean};
use crate::shell::Purpose;
use crate::shell::tools::Phrase;

/// How much of each end of an output is read, after a failure and otherwise.
const FAILURE_BYTES: usize = 24_000;
const SUCCESS_BYTES: usize = 4000;
/// An echoed exit code is no further than this from the end of its line.
const NUMBER_BYTES: usize = 24;
/// So much of a line tells it from others.
const KEY_BYTES: usize = 80;

/// What an output says. Only the error lines are ever stored.
///
/// Most scripts that exit 0 only look around, as `grep x | head` does, and nothing hangs on their output.
/// That is known only once they are parsed, so such an output is read when it is first asked about.
#[derive(Debug, Default)]
pub struct Report {
    /// Both ends of an output that has not been read at once.
    unread: Option<String>,
    /// Boxed, since most calls have none.
    reading: OnceLock<Box<OutputReading>>,
}

#[derive(Debug, Default)]
pub(super) struct OutputReading {
    /// Up to three lines that tell what went wrong, the most telling first.
    pub errors: Vec<Clean>,
    /// The [`OutputLine::position`] of each of them.
    pub error_positions: Vec<usize>,
    /// `None` if there is no output to read. [`Report::condense`] leaves only some.
    pub lines: Option<Vec<OutputLine>>,
    /// Whether a test runner says that it ran nothing, and none says otherwise.
    pub has_run_no_tests: bool,
}

/// A line of output without its text.
#[derive(Clone, Copy, Debug)]
pub(super) struct OutputLine {
    /// Among the lines that are not blank.
    pub position: usize,
    pub kind: LineKind,
    /// The kind of check that prints such a summary or error.
    pub printed_by: Option<Purpose>,
    /// See [`line_key`].
    pub key: u32,
    /// Whether its last number is zero, if it has one. A script may have echoed an exit code.
    pub ends_in_zero: Option<bool>,
}

/// Whether a script can exit 0 though a command in it failed.
pub fn may_hide_failure(script: &str) -> bool {
    script.contains(['|', ';', '\n'])
}

impl Report {
    /// Whether the output can add anything to the status, and so is worth decoding.
    pub fn is_needed(shell: &Shell, status: Status) -> bool {
        // A run of tests can exit 0 without having run any.
        let may_test = || shell.script.contains("test") || shell.script.contains("Test");
        matches!(status, Status::Failed | Status::TimedOut | Status::Unreported)
            || status == Status::Ok && (may_hide_failure(&shell.script) || may_test())
    }

    pub fn read(output: &str, status: Status) -> Report {
        let reading = match status {
            Status::TimedOut => {
                OutputReading { errors: vec![guard::clean("Command timed out")], ..OutputReading::default() }
            }
            Status::Failed => OutputReading::of(&both_ends(output, FAILURE_BYTES), true),
            _ => return Report { unread: Some(both_ends(output, SUCCESS_BYTES)), reading: OnceLock::new() },
        };
        Report { unread: None, reading: Box::new(reading).into() }
    }

    /// Up to three lines that tell what went wrong, the most telling first.
    pub fn errors(&self) -> &[Clean] {
        &self.reading().errors
    }

    /// About how much memory it holds.
    pub fn bytes(&self) -> usize {
        let lines = self.reading.get().and_then(|reading| reading.lines.as_deref()).unwrap_or_default();
        self.unread.as_ref().map_or(0, String::len) + size_of_val(lines)
    }

    /// Reads the output of `action` now, and keeps only the few lines on which an outcome can hang.
    ///
    /// Those are the headings that a script echoed, and between two of them the last line of each kind: the
    /// rules ask only whether there is such a line, and how late it comes.
    pub fn condense(&mut self, action: &Action) {
        self.reading();
        self.unread = None;
        let Some(lines) = self.reading.get_mut().and_then(|reading| reading.lines.as_mut()) else { return };
        let headings = match action {
            Action::Shell(shell) => outcome::heading_keys(shell),
            _ => Vec::new(),
        };
        let mut kept = Vec::new();
        let mut later_kinds = Vec::new();
        for line in lines.iter().rev() {
            if headings.contains(&line.key) {
                later_kinds.clear();
                kept.push(*line);
            } else if !later_kinds.contains(&(line.kind, line.printed_by)) {
                later_kinds.push((line.kind, line.printed_by));
                kept.push(*line);
            }
        }
        kept.reverse();
        *lines = kept;
    }

    pub(super) fn reading(&self) -> &OutputReading {
        self.reading.get_or_init(|| match &self.unread {
            Some(output) => Box::new(OutputReading::of(output, false)),
            None => Box::default(),
        })
    }
}

impl OutputReading {
    fn of(output: &str, has_failed: bool) -> OutputReading {
        let text = guard::printable(output);
        let texts: Vec<&str> = trimmed_lines(&text);
        let lines: Vec<OutputLine> =
            texts.iter().enumerate().map(|(position, line)| OutputLine::of(line, position)).collect();
        let mut reading = OutputReading::default();
        if has_failed || lines.iter().any(OutputLine::is_bad) {
            let kinds: Vec<LineKind> = lines.iter().map(|line| line.kind).collect();
            for line in error_line::pick(&text, &texts, &kinds) {
                reading.errors.push(line.text);
                reading.error_positions.push(line.position);
            }
        }
        reading.has_run_no_tests = has_run_no_tests(&texts, &lines);
        reading.lines = Some(lines);
        reading
    }
}

/// Go and Cargo print a summary for each package, so one that ran nothing is usual in a good run too.
fn has_run_no_tests(texts: &[&str], lines: &[OutputLine]) -> bool {
    // "Finished `test` profile" and a bare "PASS" are printed whether or not a test ran.
    let tells_of_passed_tests = |line: &OutputLine| {
        let text = texts[line.position];
        // A line such as "ok. 0 passed; 0 failed" is a pass too, but of no test.
        let counts_no_pass = text.contains(" 0 pass");
        let is_tally =
            !Phrase::Passed.starts(text) && text.contains(|character: char| character.is_ascii_digit());
        line.kind == LineKind::Passed && (is_tally || Phrase::AboutTests.is_in(text)) && !counts_no_pass
    };
    lines.iter().any(|line| line.kind == LineKind::NoTests) && !lines.iter().any(tells_of_passed_tests)
}

impl OutputLine {
    fn of(line: &str, position: usize) -> OutputLine {
        let kind = LineKind::of(line);
        let printed_by = match kind {
            LineKind::Plain | LineKind::Doubtful | LineKind::Silent => None,
            _ if Phrase::AboutTypes.is_in(line) => Some(Purpose::Types),
            LineKind::Finding | LineKind::Complaint => None,
            _ if Phrase::AboutLint.is_in(line) => Some(Purpose::Lint),
            _ if Phrase::AboutTests.is_in(line) => Some(Purpose::Test),
            _ => None,
        };
        OutputLine { position, kind, printed_by, key: line_key(line), ends_in_zero: ends_in_zero(line) }
    }

    pub fn is_bad(&self) -> bool {
        matches!(self.kind, LineKind::Failed | LineKind::Finding | LineKind::Complaint)
    }
}

/// Those that are not blank.
fn trimmed_lines(text: &str) -> Vec<&str> {
    let mut lines = Vec::new();
    let mut start = 0;
    for end in memchr::memchr_iter(b'\n', text.as_bytes()).chain([text.len()]) {
        let line = text[start..end].trim();
        if !line.is_empty() {
            lines.push(line);
        }
        start = end + 1;
    }
    lines
}

/// Whether the last number near the end of a line is zero, if there is one.
fn ends_in_zero(line: &str) -> Option<bool> {
    let end = &line.as_bytes()[line.len().saturating_sub(NUMBER_BYTES)..];
    let last_digit = end.iter().rposition(u8::is_ascii_digit)?;
    let is_one_digit = !end[..last_digit].last().is_some_and(u8::is_ascii_digit);
    Some(is_one_digit && end[last_digit] == b'0')
}

/// Tells which line an `echo` of the script printed. Digits are left out, since `$?` becomes some.
pub(super) fn line_key(line: &str) -> u32 {
    let mut kept = [0; KEY_BYTES];
    let mut length = 0;
    for byte in line.bytes() {
        // Writing each byte, to be overwritten if it does not count, spares the processor a guess.
        kept[length] = byte;
        length += usize::from(!byte.is_ascii_digit() && !byte.is_ascii_whitespace());
        if length == KEY_BYTES {
            break;
        }
    }
    rustc_hash::FxBuildHasher.hash_one(&kept[..length]) as u32
}

/// The whole lines at each end of `output`. Half a line could hold half a secret, which masking
/// would not recognise.
fn both_ends(output: &str, bytes: usize) -> String {
    if output.len() <= 2 * bytes {
        return output.to_owned();
    }
    let head = &output[..output.floor_char_boundary(bytes)];
    let tail = &output[output.ceil_char_boundary(output.len() - bytes)..];
    let head = head.rsplit_once('\n').map_or("", |(whole, _)| whole);
    let tail = tail.split_once('\n').map_or("", |(_, whole)| whole);
    format!("{head}\n{tail}")
}
