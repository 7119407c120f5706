//! Works out from a script's status and output how each of its commands went.
//!
//! A script has one exit code, which speaks only for its closing `&&` chain. For the other commands
//! the output must speak. Agents print headings between them, so in
//!
//! ```text
//! echo "== lint =="; ruff check | tail -3; echo "== tests =="; pytest | tail -3
//! ```
//!
//! each heading is found in the output, and each check is judged by its own part. Where it stays
//! unclear which command failed, none is blamed: the suspects stay unknown, with the error lines.

use std::ops::Range;

use super::line_kind::LineKind;
use super::output::{OutputLine, OutputReading, Report, line_key};
use super::{Shell, Status};
use crate::shell::tools::Phrase;
use crate::shell::{Exit, Outcome, Place, Purpose, Ran, Role, path, walk};

/// Summaries and last words come at the end. Further back is what passing tests log on purpose.
const LAST_LINES: usize = 12;
/// These give the exit code of a pipeline's first command, and `$?` that of its last.
const PIPELINE_CODES: [&str; 3] = ["${PIPESTATUS[0]}", "${pipestatus[1]}", "$LASTEXITCODE"];

pub(super) fn run_through(shell: &Shell, status: Status, report: &Report, place: &Place) -> Vec<Ran> {
    let mut commands = walk(&shell.script, shell.dialect, shell.folder.as_deref().unwrap_or_default(), place);
    let counted = commands.iter_mut().filter(|ran| ran.exit == Exit::Counts);
    match status {
        Status::Ok => counted.for_each(|ran| ran.outcome = Outcome::Succeeded),
        Status::Unreported => counted.for_each(|ran| ran.exit = Exit::Hidden),
        Status::Failed | Status::TimedOut => {}
        _ => return commands,
    }
    let has_failed = matches!(status, Status::Failed | Status::TimedOut);
    if has_failed || commands.iter().any(is_open) {
        read_output(&mut commands, status, report.reading());
    }
    doubt_empty_test_runs(&mut commands, report);
    commands
}

fn read_output(commands: &mut [Ran], status: Status, report: &OutputReading) {
    let parts = split_into_parts(commands, report.lines.as_deref().unwrap_or_default());
    if matches!(status, Status::Failed | Status::TimedOut) {
        blame(commands, &parts, report);
    }
    // If the shell gave up, the other commands may never have started.
    let has_aborted = report.errors.iter().any(|line| Phrase::Aborts.is_in(line));
    if let Some(lines) = &report.lines
        && !(status == Status::Failed && has_aborted)
    {
        for part in &parts {
            read_part(&mut commands[part.commands.clone()], &lines[part.lines.clone()], part, report);
        }
    }
}

/// A run that found no tests shows nothing of whether its command works, whatever its exit code.
fn doubt_empty_test_runs(commands: &mut [Ran], report: &Report) {
    let is_alone = commands.iter().filter(|ran| ran.command.purpose == Purpose::Test).count() == 1;
    for ran in commands.iter_mut().filter(|ran| ran.command.purpose == Purpose::Test) {
        if ran.outcome != Outcome::Failed && report.reading().has_run_no_tests {
            ran.outcome = Outcome::Unknown;
            ran.seems_fine = false;
            ran.ran_no_tests = is_alone;
        }
    }
}

/// The commands between two headings that a script echoed, and their lines of output.
struct Part {
    commands: Range<usize>,
    /// Among the lines that the report has kept.
    lines: Range<usize>,
    /// The same in the whole output.
    positions: Range<usize>,
    /// Whether the exit code that the script echoed after these commands was zero.
    echoed_success: Option<bool>,
}

fn split_into_parts(commands: &[Ran], lines: &[OutputLine]) -> Vec<Part> {
    let mut parts = Vec::new();
    let mut first_command = 0;
    let mut first_line = 0;
    let mut first_position = 0;
    for (index, ran) in commands.iter().enumerate() {
        let Some(text) = ran.echoed_text().filter(|text| !text.is_empty()) else { continue };
        let literal = without_exit_codes(&text);
        let key = line_key(&literal);
        let Some(offset) = lines[first_line..].iter().position(|line| line.key == key) else { continue };
        let heading = first_line + offset;
        let follows_filter = index > 0 && commands[index - 1].is_filter();
        let tells_code = literal != text && !(text.contains("$?") && follows_filter);
        let has_one_number = !literal.contains(|c: char| c.is_ascii_digit());
        parts.push(Part {
            commands: first_command..index,
            lines: first_line..heading,
            positions: first_position..lines[heading].position,
            echoed_success: lines[heading].ends_in_zero.filter(|_| tells_code && has_one_number),
        });
        first_command = index + 1;
        first_line = heading + 1;
        first_position = lines[heading].position + 1;
    }
    parts.push(Part {
        commands: first_command..commands.len(),
        lines: first_line..lines.len(),
        positions: first_position..usize::MAX,
        echoed_success: None,
    });
    parts
}

/// The [`line_key`] of each line that the script echoes.
pub(super) fn heading_keys(shell: &Shell) -> Vec<u32> {
    let commands = walk(&shell.script, shell.dialect, "", &Place::default());
    commands.iter().filter_map(Ran::echoed_text).map(|text| line_key(&without_exit_codes(&text))).collect()
}

fn without_exit_codes(echoed: &str) -> String {
    PIPELINE_CODES.iter().fold(echoed.replace("$?", ""), |text, code| text.replace(code, ""))
}

/// Marks the command that made the script fail.
fn blame(commands: &mut [Ran], parts: &[Part], report: &OutputReading) {
    let error = report.errors.first().map_or("", |line| line);
    let all_errors: Vec<usize> = (0..report.errors.len()).collect();
    if Phrase::Aborts.is_in(error) {
        // zsh names the word at which it gave up.
        let has_word =
            |ran: &Ran| ran.written.iter().skip(1).any(|word| word.len() > 1 && is_last_named(error, word));
        let culprit = commands.iter().position(has_word);
        let suspects: Vec<usize> =
            (0..commands.len()).filter(|index| commands[*index].command.role != Role::Plumbing).collect();
        accuse(commands, &culprit.map_or(suspects, |culprit| vec![culprit]), &all_errors);
        return;
    }
    // The chain got at least as far as the last heading that it printed.
    let reached = parts.last().map_or(0, |part| part.commands.start);
    let mut suspects: Vec<usize> =
        (reached..commands.len()).filter(|index| commands[*index].exit == Exit::Counts).collect();
    if suspects.is_empty() {
        // It ended in a loop or a fallback, or no filter hid the failure, as after a timeout.
        let may_fail = |ran: &Ran| ran.command.role != Role::Plumbing && !ran.is_filter();
        suspects = (0..commands.len()).filter(|index| may_fail(&commands[*index])).collect();
    }
    let lines = report.lines.as_deref().unwrap_or_default();
    let suspects = narrow(suspects, commands, error, lines);
    let first_suspect = suspects.first().copied().unwrap_or(reached);
    for ran in commands[..first_suspect].iter_mut().filter(|ran| ran.exit == Exit::Counts) {
        ran.outcome = Outcome::Succeeded;
    }
    match suspects[..] {
        // In `gh pr view | grep x`, grep found nothing. The message, if any, is not its own.
        [filter] if commands[filter].is_filter() && !is_named_in(error, &commands[filter]) => {
            commands[filter].outcome = Outcome::Failed;
            let source = commands[..filter].iter_mut().rfind(|ran| !ran.is_filter());
            if let Some(source) = source.filter(|source| !is_active(source)) {
                source.errors = all_errors;
            }
        }
        _ => accuse(commands, &suspects, &all_errors),
    }
}

/// As `*.db` is in "no matches found: *.db", and `===` in "== not found".
fn is_last_named(error: &str, word: &str) -> bool {
    let last_field = error.rsplit(": ").next().unwrap_or_default().trim_end_matches(" not found");
    last_field == word || word.strip_prefix('=') == Some(last_field)
}

/// A lone suspect has failed. Of several, any may have.
fn accuse(commands: &mut [Ran], suspects: &[usize], errors: &[usize]) {
    for index in suspects {
        commands[*index].errors = errors.to_vec();
    }
    if let [culprit] = suspects {
        commands[*culprit].outcome = Outcome::Failed;
    }
}

/// The suspects that are left after each clue in turn. A clue that fits none is passed over.
fn narrow(mut suspects: Vec<usize>, commands: &[Ran], error: &str, lines: &[OutputLine]) -> Vec<usize> {
    let is_named = |ran: &Ran| is_named_in(error, ran);
    let is_quoted = |ran: &Ran| {
        let arguments = ran.command.arguments();
        error
            .split(['\'', '`', '"'])
            .skip(1)
            .step_by(2)
            .any(|quoted| arguments.iter().any(|argument| argument == quoted))
    };
    let is_no_housekeeping =
        |ran: &Ran| !matches!(ran.command.role, Role::Plumbing | Role::Chore) && !ran.command.seldom_fails();
    let prints_such_errors =
        |ran: &Ran| lines.iter().any(|line| line.is_bad() && line.printed_by == Some(ran.command.purpose));
    let has_findings = lines.iter().any(|line| matches!(line.kind, LineKind::Finding | LineKind::Failed));
    let can_have_findings = |ran: &Ran| has_findings && !matches!(ran.command.role, Role::Look | Role::Edit);
    let is_check = |ran: &Ran| has_findings && ran.command.purpose.is_check();
    let clues: [&dyn Fn(&Ran) -> bool; 6] =
        [&is_named, &is_quoted, &is_no_housekeeping, &prints_such_errors, &can_have_findings, &is_check];
    for clue in clues {
        if suspects.iter().any(|index| clue(&commands[*index])) {
            suspects.retain(|index| clue(&commands[*index]));
        }
    }
    suspects
}

/// As `ls` is in "ls: out: No such file", "bash: ls: command not found" and "zsh: command not found: ls".
fn is_named_in(error: &str, ran: &Ran) -> bool {
    let names = [ran.command.program(), ran.command.words.first().map_or("", |word| path::file_name(word))];
    let mut fields = error.split(':').map(|field| path::file_name(field.trim()));
    fields.any(|field| !field.is_empty() && names.contains(&field))
}

/// Whether it does more than look, or keep the shell's house.
fn is_active(ran: &Ran) -> bool {
    !matches!(ran.command.role, Role::Plumbing | Role::Look | Role::Query | Role::Chore)
}

/// Whether only the output can tell how it went.
fn is_open(ran: &Ran) -> bool {
    is_active(ran) && ran.outcome == Outcome::Unknown && ran.exit != Exit::Counts
}

/// Lets a part of the output speak for those of its commands whose exit codes were lost.
fn read_part(commands: &mut [Ran], lines: &[OutputLine], part: &Part, report: &OutputReading) {
    let open: Vec<usize> = (0..commands.len()).filter(|index| is_open(&commands[*index])).collect();
    let Some(&last) = open.last() else { return };
    // Whatever is bad in these lines is then explained.
    if commands.iter().any(|ran| is_active(ran) && (ran.outcome == Outcome::Failed || !ran.errors.is_empty()))
    {
        return;
    }
    let errors: Vec<usize> = (0..report.error_positions.len())
        .filter(|index| part.positions.contains(&report.error_positions[*index]))
        .collect();
    let error = errors.first().map_or("", |index| &report.errors[*index]);
    let is_last_to_run = commands[last + 1..].iter().all(Ran::is_filter);
    let echoed_success = part.echoed_success.filter(|_| is_last_to_run);
    if echoed_success == Some(true) && open.len() == 1 {
        commands[last].outcome = Outcome::Succeeded;
    } else if echoed_success == Some(false) || shows_failure(commands, lines, error, open.len()) {
        let suspects = narrow(open, commands, error, lines);
        accuse(commands, &suspects, &errors);
    } else {
        for index in &open {
            read_success(&mut commands[*index], lines, open.len() == 1);
        }
    }
}

/// `open` is how many of `commands` are in question.
fn shows_failure(commands: &[Ran], lines: &[OutputLine], error: &str, open: usize) -> bool {
    let last_pass = lines.iter().rfind(|line| line.kind == LineKind::Passed).map(|line| line.position);
    let last_position = lines.last().map_or(0, |line| line.position);
    let looks = || commands.iter().filter(|ran| !is_active(ran) && !ran.is_filter());
    // A look may have shown an old log, or failed itself.
    let is_ours = commands.iter().any(|ran| is_active(ran) && is_named_in(error, ran));
    let may_be_a_looks =
        !is_ours && looks().any(|ran| ran.command.role == Role::Look || is_named_in(error, ran));
    let is_cut_short = commands.iter().any(|ran| ran.exit == Exit::Shortened);
    let has_check = commands.iter().any(|ran| is_active(ran) && ran.command.purpose.is_check());
    lines.iter().any(|line| {
        let is_near_end = line.position + LAST_LINES > last_position;
        let is_overruled = last_pass > Some(line.position);
        match line.kind {
            LineKind::Failed | LineKind::Finding if may_be_a_looks && !has_check => false,
            LineKind::Failed => is_near_end || !is_overruled || open > 1,
            LineKind::Finding => !is_overruled || open > 1,
            LineKind::Complaint if is_ours => !is_overruled || open > 1,
            LineKind::Complaint => !is_overruled && !may_be_a_looks && (is_near_end || is_cut_short),
            _ => false,
        }
    })
}

/// Judges a command whose part of the output shows no failure.
fn read_success(ran: &mut Ran, lines: &[OutputLine], is_alone: bool) {
    let purpose = ran.command.purpose;
    let is_its_summary =
        |line: &OutputLine| line.kind == LineKind::Passed && (is_alone || line.printed_by == Some(purpose));
    let has_passed = lines.iter().any(is_its_summary);
    let has_only_passes =
        lines.iter().any(|line| line.kind == LineKind::Passed) && !lines.iter().any(OutputLine::is_bad);
    let is_silent = lines.iter().all(|line| line.kind == LineKind::Silent);
    let is_quiet =
        lines.iter().all(|line| matches!(line.kind, LineKind::Silent | LineKind::Plain | LineKind::Passed));
    // Tests that pass say so, and other checks say nothing.
    let is_silent_check = is_silent && purpose.is_check() && purpose != Purpose::Test;
    let is_all_shown = ran.redirections == "2>&1";
    match ran.exit {
        Exit::Hidden if has_passed => ran.outcome = Outcome::Succeeded,
        Exit::Hidden | Exit::Shortened if is_silent_check && is_all_shown => ran.outcome = Outcome::Succeeded,
        // The summary may be another command's.
        Exit::Hidden if has_only_passes => ran.seems_fine = true,
        Exit::Hidden => ran.seems_fine = is_silent_check || is_quiet && !purpose.is_check(),
        _ => ran.seems_fine = has_passed && is_quiet,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::evidence::Action;

    /// Each piece of work as "folder: command: outcome". Condensing the report must change none.
    fn run(script: &str, status: Status, output: &str) -> Vec<String> {
        let shell = || Shell { script: script.into(), ..Shell::default() };
        let place = Place::new("/srv/shop", "/srv/shop");
        let mut report = Report::read(output, status);
        let commands = run_through(&shell(), status, &report, &place);
        report.condense(&Action::Shell(shell()));
        assert_eq!(format!("{:?}", run_through(&shell(), status, &report, &place)), format!("{commands:?}"));
        let work = commands.iter().filter(|ran| ran.command.role == Role::Work);
        work.map(|ran| {
            format!(
                "{}: {}: {:?}",
                ran.location.as_ref().map_or("outside", |location| &location.path),
                ran.command.text(),
                ran.outcome
            )
        })
        .collect()
    }

    #[test]
    fn a_run_of_no_tests_is_no_success() {
        let none = "No tests found, exiting with code 0";
        assert_eq!(run("npm test -- cart", Status::Ok, none), [": npm test -- cart: Unknown"]);
        assert_eq!(run("npm test | tail", Status::Ok, none), [": npm test: Unknown"]);
        let some = format!("{none}\nTests: 8 passed, 8 total");
        assert_eq!(run("pnpm -r test", Status::Ok, &some), [": pnpm -r test: Succeeded"]);
    }

    #[test]
    fn a_filter_that_matches_no_test_is_no_success() {
        let cargo = |passed: u32, filtered: u32| {
            format!("test result: ok. {passed} passed; 0 failed; 0 ignored; {filtered} filtered out\n")
        };
        let built = "Finished `test` profile in 0.2s\n";
        let go = "ok  \tshop/cart\t0.1s [no tests to run]\n";
        for (script, none, some) in [
            ("cargo test tax", format!("{built}{}{}", cargo(0, 12), cargo(0, 0)), cargo(2, 7)),
            ("go test -run Tax ./...", format!("PASS\n{go}"), "ok  \tshop/issues\t0.1s".into()),
            (
                "dotnet test",
                "No test is available in Util.dll\n".into(),
                "Passed! - Failed: 0, Passed: 12".into(),
            ),
            ("jest -t tax", "Tests: 12 skipped, 12 total\n".into(), "Tests: 2 passed, 2 total".into()),
            ("pytest -k tax", "== 3 skipped in 0.1s ==\n".into(), "== 3 passed, 3 skipped ==".into()),
        ] {
            for script in [script.to_owned(), format!("{script} 2>&1 | tail")] {
                assert!(run(&script, Status::Ok, &none)[0].ends_with("Unknown"), "{script}");
                let both = format!("{none}{some}");
                assert!(run(&script, Status::Ok, &both)[0].ends_with("Succeeded"), "{script}");
            }
        }
        // A good run's last summary is that of the examples in its docs, of which there may be none.
        assert_eq!(run("cargo test | tail -2", Status::Ok, &cargo(0, 0)), [": cargo test: Succeeded"]);
        assert!(run("python -m unittest", Status::Ok, "Ran 0 tests in 0.0s\nOK")[0].ends_with("Unknown"));
    }

    #[test]
    fn folders_and_environment_follow_the_script() {
        assert_eq!(
            run(
                "export CI=1; (cd /srv/shop/web && env A=b timeout 9 npm test 2>&1) && make /srv/shop/x && cd /tmp && make",
                Status::Ok,
                ""
            ),
            [
                "web: CI=1 A=b npm test: Succeeded",
                ": CI=1 make x: Succeeded",
                "outside: CI=1 make: Succeeded"
            ]
        );
        assert_eq!(run("bash -lc 'cd api && make lint'", Status::Ok, ""), ["api: make lint: Succeeded"]);
    }

    #[test]
    fn a_piped_check_is_unknown_until_its_output_says_more() {
        assert_eq!(run("npm test | tail -5", Status::Ok, "done"), [": npm test: Unknown"]);
        assert_eq!(run("npm test | tail -5", Status::Ok, "2 failed, 1 passed"), [": npm test: Failed"]);
        assert_eq!(run("npm test | tail -5", Status::Ok, "3 passed"), [": npm test: Succeeded"]);
        assert_eq!(run("npm test | head -5", Status::Ok, "3 passed"), [": npm test: Unknown"]);
        assert_eq!(run("npm test | grep FAIL", Status::Failed, ""), [": npm test: Unknown"]);
        assert_eq!(run("npm test || true", Status::Ok, ""), [": npm test: Unknown"]);
        assert_eq!(run("npm test; echo done", Status::Ok, "done"), [": npm test: Unknown"]);
        assert_eq!(run("set -o pipefail; npm test | tail", Status::Failed, ""), [": npm test: Failed"]);
    }

    #[test]
    fn a_failure_is_blamed_only_when_the_culprit_is_clear() {
        assert_eq!(run("cd web && npm test", Status::Failed, "boom"), ["web: npm test: Failed"]);
        assert_eq!(
            run("cd web && npm test", Status::Failed, "bash: cd: web: No such file or directory"),
            ["web: npm test: Unknown"]
        );
        assert_eq!(
            run("make a && make b", Status::Failed, "boom"),
            [": make a: Unknown", ": make b: Unknown"]
        );
        assert_eq!(run("make lint", Status::Denied, ""), [": make lint: Unknown"]);
    }

    #[test]
    fn a_hidden_failure_is_seen_in_any_language_and_behind_any_filter() {
        for (script, output) in [
            ("dotnet build | tail -3", "    1 Error(s)\n\nTime Elapsed 00:00:02"),
            ("dotnet build | tail -3", "    1 Erro(s)\n\nTempo Decorrido 00:00:02"),
            ("dotnet build | grep Cart", "Cart.cs(7,9): error CS0103: O nome não existe"),
            ("go build 2>&1 | head", "# shop\ncart.go:4:2: no new variables on left side of :="),
            ("make site > /tmp/log; echo \"exit: $?\"", "exit: 2"),
        ] {
            assert!(run(script, Status::Ok, output)[0].ends_with("Failed"), "{script}");
        }
    }

    #[test]
    fn what_a_passing_test_logs_or_a_look_shows_is_no_failure() {
        assert_eq!(
            run("bun test | tail", Status::Ok, "error: expected\n 12 pass\n 0 fail"),
            [": bun test: Succeeded"]
        );
        assert_eq!(run("make site | tail; cat old.log", Status::Ok, "error: boom"), [": make site: Unknown"]);
        assert_eq!(
            run("make site; ls out", Status::Failed, "ls: out: No such file or directory"),
            [": make site: Unknown"]
        );
    }

    #[test]
    fn a_check_that_says_nothing_has_passed() {
        assert_eq!(run("go vet 2>&1 | head", Status::Ok, ""), [": go vet: Succeeded"]);
        assert_eq!(run("go vet 2>/dev/null | head", Status::Ok, ""), [": go vet: Unknown"]);
        assert_eq!(run("go vet 2>&1 | grep cart", Status::Ok, ""), [": go vet: Unknown"]);
    }

    #[test]
    fn each_of_several_checks_gets_its_own_part_of_the_output() {
        let script = "echo '== a =='; make test-a | tail; echo '== b =='; make test-b | tail";
        assert_eq!(
            run(script, Status::Ok, "== a ==\n1 failed\n== b ==\n4 passed"),
            [": make test-a: Failed", ": make test-b: Succeeded"]
        );
        assert_eq!(
            run("tsc | tail; jest | tail", Status::Ok, "a.ts(1,2): error TS2322: no\nTests: 4 passed"),
            [": tsc: Failed", ": jest: Unknown"]
        );
        assert_eq!(
            run("make a | tail; make b | tail", Status::Ok, "1 failed"),
            [": make a: Unknown", ": make b: Unknown"]
        );
        assert_eq!(
            run("make a && echo built && make b", Status::Failed, "built\nboom"),
            [": make a: Succeeded", ": make b: Failed"]
        );
    }

    #[test]
    fn a_timeout_or_a_shell_that_gives_up_is_blamed_on_the_right_command() {
        assert_eq!(run("make serve | tail", Status::TimedOut, ""), [": make serve: Failed"]);
        assert_eq!(
            run("rm -f test-*.db; make test", Status::Failed, "zsh:1: no matches found: test-*.db"),
            [": make test: Unknown"]
        );
    }

    #[test]
    fn a_long_output_is_judged_the_same_from_a_few_of_its_lines() {
        let script = "make site | tail -99; echo '== docs =='; make docs | tail -99";
        let filler = |lines: usize| "copied a page\n".repeat(lines);
        let output = format!("error: boom\n{}== docs ==\n{0}error: bang\n{}", filler(12), filler(11));
        assert_eq!(run(script, Status::Ok, &output), [": make site: Unknown", ": make docs: Failed"]);

        let mut report = Report::read(&output, Status::Ok);
        report.condense(&Action::Shell(Shell { script: script.into(), ..Shell::default() }));
        assert_eq!(report.bytes(), 5 * size_of::<OutputLine>());
    }

    #[test]
    fn text_is_not_taken_for_commands() {
        assert!(run("cat > notes <<'END'\nmake deploy\nEND\necho 'a && make b'", Status::Ok, "").is_empty());
    }
}
