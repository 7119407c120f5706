//! Reads what a command's output says about how it went.

use super::error_line::{self, Cause};
use super::{Shell, Status};
use crate::guard::{self, Clean};
use crate::text::among;

/// Summaries come last; looking further back finds what passing tests log on purpose.
const SUMMARY_LINES: usize = 12;
const SUMMARY_BYTES: usize = 3000;

/// All that is kept of a command's output.
#[derive(Debug, Default)]
pub struct Report {
    pub(super) verdict: Option<Verdict>,
    /// The lines that tell why it failed, the most telling first.
    pub errors: Vec<Clean>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    Passed,
    Failed,
    /// An error message and nothing more, as from a program that did not start.
    Complained,
    /// No word of anything going wrong, which proves nothing.
    Quiet,
    /// Nothing at all, but for a runner's echo of the command.
    Silent,
}

/// Whether a script can exit 0 though a command in it failed.
pub fn may_hide_failure(script: &str) -> bool {
    script.contains(['|', ';', '\n'])
}

impl Report {
    /// Whether the output can add anything to the status, and so is worth decoding.
    pub fn is_needed(shell: &Shell, status: Status) -> bool {
        matches!(status, Status::Failed | Status::TimedOut | Status::Unreported)
            || (status == Status::Ok && may_hide_failure(&shell.script))
    }

    pub fn read(output: &str, status: Status) -> Report {
        if status == Status::TimedOut {
            return Report { verdict: None, errors: vec![guard::clean("Command timed out")] };
        }
        let tail = guard::printable(
            &output[output.ceil_char_boundary(output.len().saturating_sub(SUMMARY_BYTES))..],
        );
        let verdict = verdict(&tail).or_else(|| quietness(&tail));
        let went_wrong =
            status == Status::Failed || matches!(verdict, Some(Verdict::Failed | Verdict::Complained));
        Report {
            verdict,
            errors: if went_wrong { error_line::pick(output).into_iter().collect() } else { Vec::new() },
        }
    }
}

fn verdict(tail: &str) -> Option<Verdict> {
    let lines: Vec<&str> =
        tail.lines().map(str::trim).filter(|line| !line.is_empty()).rev().take(SUMMARY_LINES).collect();
    let summaries: Vec<Verdict> = lines.iter().filter_map(|line| summary(line)).collect();
    if summaries.contains(&Verdict::Failed) {
        return Some(Verdict::Failed);
    }
    // In a longer output these words may be a log's.
    let lacks_setup = |line: &str| lines.len() <= 2 && Cause::of(line) == Cause::Setup;
    let complains = || lines.iter().any(|line| is_complaint(line) || lacks_setup(line));
    summaries.first().copied().or_else(|| complains().then_some(Verdict::Complained))
}

fn quietness(tail: &str) -> Option<Verdict> {
    let is_echo = |line: &str| line.trim().is_empty() || line.starts_with(['>', '$']);
    let is_quiet = || tail.lines().all(|line| Cause::named_in(line).is_none());
    if tail.lines().all(is_echo) || tail.trim() == "(no output)" {
        Some(Verdict::Silent)
    } else {
        is_quiet().then_some(Verdict::Quiet)
    }
}

fn summary(line: &str) -> Option<Verdict> {
    const FAILED: &[&str] = &[
        "FAIL\t",
        "FAIL ",
        "--- FAIL",
        "FAILED",
        "FAILURE",
        "BUILD FAIL",
        "[INFO] BUILD FAIL",
        "Build FAILED",
        "npm ERR!",
        "npm error",
        "ELIFECYCLE",
        "make: ***",
        "error: could not compile",
        "error: script",
        "error Command failed",
        "ninja: build stopped",
        "Traceback (most recent",
        "ERROR  run failed",
        "-- Configuring incomplete",
        "** BUILD FAILED",
        "** TEST FAILED",
    ];
    const PASSED: &[&str] = &[
        "ok  \t",
        "OK (",
        "BUILD SUCCESS",
        "[INFO] BUILD SUCCESS",
        "Build succeeded",
        "All checks passed",
        "All tests passed",
        "Success: no issues",
        "Finished `",
        "Checked ",
        "Compiled successfully",
        "✓ built in",
        "✓ Compiled successfully",
        "---- All tests passed",
        "100% tests passed",
        "Build complete",
        "** BUILD SUCCEEDED",
        "** TEST SUCCEEDED",
        "Success! ",
        "Apply complete",
        "No issues found",
    ];
    if line == "FAIL" || FAILED.iter().any(|start| line.starts_with(start)) {
        Some(Verdict::Failed)
    } else if let Some(counted) = counts(line) {
        Some(counted)
    } else {
        (among(line, "OK PASS") || PASSED.iter().any(|start| line.starts_with(start)))
            .then_some(Verdict::Passed)
    }
}

/// Reads tallies such as "3 failed, 8 passed", "Found 1 error." and "Failures: 0".
fn counts(line: &str) -> Option<Verdict> {
    const BAD: &str = "fail failed failing failure failures error errors issue issues offense offenses";
    if line.len() > 200 || line.ends_with(" corrected") || !line.contains(|c: char| c.is_ascii_digit()) {
        return None;
    }
    let lower = line.to_ascii_lowercase();
    let tokens: Vec<&str> = lower.split_whitespace().collect();
    let word = |index: usize| {
        tokens.get(index).map_or("", |token| token.trim_matches(|c: char| !c.is_alphanumeric()))
    };
    let mut verdict = None;
    for (index, token) in tokens.iter().enumerate() {
        let Ok(number) = token.trim_start_matches('(').trim_end_matches(',').parse::<u32>() else { continue };
        let before = index.checked_sub(1).map_or("", |before| tokens[before]);
        let is_labelled = before.ends_with(':')
            && among(word(index - 1), BAD)
            && (token.ends_with(',') || index + 1 == tokens.len());
        // "Task 2 failed" is a log line: a tally does not follow an ordinary word.
        let opens_tally = !before.ends_with(char::is_alphanumeric)
            || token.starts_with('(')
            || among(before, "found tests files suites with");
        let noun = word(index + if among(word(index + 1), "test tests") { 2 } else { 1 });
        if is_labelled || (opens_tally && !token.ends_with(',') && among(noun, BAD)) {
            if number > 0 {
                return Some(Verdict::Failed);
            }
            verdict = Some(Verdict::Passed);
        } else if opens_tally && number > 0 && among(noun, "pass passed passing successful") {
            verdict = Some(Verdict::Passed);
        }
    }
    verdict
}

fn is_complaint(line: &str) -> bool {
    let lower = line.to_ascii_lowercase();
    ["** (", "error:", "error[", "fatal:", "panic:"].iter().any(|start| lower.starts_with(start))
        || line.split_once(": ").is_some_and(|(kind, _)| !kind.contains(' ') && kind.ends_with("Error"))
        || lower.contains(": error ts")
        || matches!(Cause::of(line), Cause::Usage | Cause::NotFound | Cause::Blocked)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_summary_lines_give_a_verdict() {
        use Verdict::*;
        for (output, expected) in [
            (" 12 pass\n 114 fail\nRan 126 tests", Some(Failed)),
            ("[pool] Task 2 failed: boom\nerror: expected\n 12 pass\n 0 fail", Some(Passed)),
            ("[pool] Task 2 failed: boom", None),
            ("===== 1 failed, 3 passed in 0.2s =====", Some(Failed)),
            ("test result: ok. 4 passed; 0 failed; 0 ignored", Some(Passed)),
            ("Tests run: 9, Failures: 1, Errors: 0", Some(Failed)),
            ("Tests run: 9, Failures: 0, Errors: 0", Some(Passed)),
            ("12 examples, 0 failures", Some(Passed)),
            ("FAIL\tshop/cart\t0.1s\nok  \tshop/tax\t0.1s", Some(Failed)),
            ("Checked 9 files in 3ms.\nFound 1 error.", Some(Failed)),
            ("✖ 3 problems (0 errors, 3 warnings)", Some(Passed)),
            ("sh: 1: vite: command not found", Some(Complained)),
            ("/usr/bin/python: No module named pytest", Some(Complained)),
            ("Build complete! (3.2s)", Some(Passed)),
            ("", None),
        ] {
            assert_eq!(verdict(output), expected, "{output}");
        }
    }
}
