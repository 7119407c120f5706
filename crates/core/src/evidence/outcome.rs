//! Works out from a script's status and output how each of its commands went.

use super::output::{Report, Verdict};
use super::{Shell, Status};
use crate::shell::path::Place;
use crate::shell::{Command, Exit, Outcome, Purpose, Ran, Role, walk};

pub(super) fn run_through(shell: &Shell, status: Status, report: &Report, place: &Place) -> Vec<Ran> {
    let mut commands = walk(&shell.script, shell.dialect, shell.folder.as_deref().unwrap_or_default(), place);
    match status {
        Status::Ok => commands
            .iter_mut()
            .filter(|ran| ran.exit == Exit::Counts)
            .for_each(|ran| ran.outcome = Outcome::Succeeded),
        Status::Failed | Status::TimedOut => blame(&mut commands, report),
        Status::Unreported => {
            for ran in commands.iter_mut().filter(|ran| ran.exit == Exit::Counts) {
                ran.exit = Exit::Hidden;
            }
        }
        _ => return commands,
    }
    read_verdict(&mut commands, report);
    commands
}

/// Marks the command that made the script fail, if only one can have.
fn blame(commands: &mut [Ran], report: &Report) {
    let error = report.errors.first().map_or("", |line| line);
    let chain: Vec<usize> =
        (0..commands.len()).filter(|index| commands[*index].exit == Exit::Counts).collect();
    let is_named = |command: &Command| {
        let program = command.program();
        error.split([':', ' ']).take(3).any(|word| word == program) && error.contains(&format!("{program}:"))
    };
    let tests: &dyn Fn(&Command) -> bool = &|it| {
        it.purpose == Purpose::Test
            && report.verdict == Some(Verdict::Failed)
            && error.to_lowercase().contains("test")
    };
    let narrowings: [&dyn Fn(&Command) -> bool; 4] =
        [&is_named, &|_| true, &|it| !matches!(it.role, Role::Plumbing | Role::Chore), tests];
    let culprit = narrowings.iter().find_map(|fits| {
        let mut suspects = chain.iter().filter(|index| fits(&commands[**index].command));
        suspects.next().filter(|_| suspects.next().is_none()).copied()
    });
    let Some(culprit) = culprit else { return };
    commands[culprit].outcome = Outcome::Failed;
    for index in chain.into_iter().take_while(|index| *index < culprit) {
        commands[index].outcome = Outcome::Succeeded;
    }
}

/// Lets the output speak for the one piece of work whose exit code was lost.
fn read_verdict(commands: &mut [Ran], report: &Report) {
    if commands.iter().any(|ran| ran.outcome == Outcome::Failed && ran.command.role == Role::Work) {
        return;
    }
    let Some(last) = commands.iter().rposition(|ran| ran.command.role == Role::Work) else { return };
    let rivals = commands[..last].iter().filter(|ran| {
        ran.command.role == Role::Work && ran.outcome == Outcome::Unknown && ran.exit != Exit::Counts
    });
    let is_alone = rivals.count() == 0;
    let ran = &mut commands[last];
    match (ran.outcome, report.verdict) {
        (Outcome::Unknown, Some(Verdict::Failed | Verdict::Complained))
            if is_alone && ran.exit != Exit::Counts =>
        {
            ran.outcome = Outcome::Failed
        }
        (Outcome::Unknown, Some(Verdict::Passed)) if ran.exit == Exit::Hidden => {
            ran.outcome = Outcome::Succeeded
        }
        (Outcome::Unknown, Some(verdict @ (Verdict::Quiet | Verdict::Silent)))
            if ran.exit == Exit::Hidden =>
        {
            // Tests that pass say so, and other checks say nothing.
            let purpose = ran.command.purpose;
            ran.seems_fine = !purpose.is_check() || purpose != Purpose::Test && verdict == Verdict::Silent;
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each piece of work as "folder: command: outcome".
    fn run(script: &str, status: Status, output: &str) -> Vec<String> {
        let shell = Shell { script: script.into(), ..Shell::default() };
        let commands =
            run_through(&shell, status, &Report::read(output, status), &Place::new("/srv/shop", "/srv/shop"));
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
    fn text_is_not_taken_for_commands() {
        assert!(run("cat > notes <<'END'\nmake deploy\nEND\necho 'a && make b'", Status::Ok, "").is_empty());
    }

    #[test]
    fn what_would_hang_or_crash_the_parser_is_refused() {
        for script in ["make 20260101120000>stamp", "cat <<''", "$(<<E $( >= ", "a <<'' \\"] {
            assert!(crate::shell::simple_commands(script).is_none());
        }
    }

    #[test]
    fn deep_nesting_is_refused() {
        let script = format!("{}make{}", "( ".repeat(20_000), " )".repeat(9));
        assert!(crate::shell::simple_commands(&script).is_none());
    }
}
