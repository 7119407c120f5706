//! One thing that differed between a command that failed and the run that then worked.

use super::cues::CUES;
use super::history::Attempt;
use super::spelling::launcher_family;
use crate::evidence::{Cause, Sandbox};
use crate::shell::{Purpose, Role};
use crate::text;

/// Of two that the same sessions show, the earlier kind is taken for the cure.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Difference {
    /// The user let it run outside the sandbox.
    Unsandboxed,
    /// This program took the place of one that the machine lacks, as `python3` does of `python`.
    Program(String),
    /// Another task took its place.
    Instead(String),
    /// What was put in front of it, as in `poetry run`. Empty if a launcher was taken away.
    Launcher(String),
    /// `NAME=value`.
    Variable(String),
    Folder(String),
    /// A flag with its value, or an operand that was missing.
    Flag(String),
    WithoutFlag(String),
    /// This was run first.
    Step(String),
    /// This file, or one like it, was edited.
    Edit(String),
    /// Nothing that the transcript shows.
    Retry,
}

/// How the command line of `success` differs from that of `failure`.
pub(super) fn in_command(failure: &Attempt, success: &Attempt) -> Vec<Difference> {
    let old = &failure.spelling;
    let new = &success.spelling;
    if success.sandbox == Sandbox::Lifted && failure.sandbox != Sandbox::Lifted {
        return vec![Difference::Unsandboxed];
    }
    if let Some(program) = stand_in_program(failure, success) {
        return vec![Difference::Program(program.to_owned())];
    }
    if old.task != new.task {
        let stand_in = if old.is_tool() { new.command.program() } else { &new.task };
        return vec![Difference::Instead(stand_in.to_owned())];
    }
    let mut differences = Vec::new();
    if old.launcher() != new.launcher() {
        differences.push(Difference::Launcher(new.launcher()));
    }
    if old.run.folder != new.run.folder && new.run.is_in_checkout() {
        differences.push(Difference::Folder(new.run.folder.to_string()));
    }
    differences.extend(missing_from(&new.variables, &old.variables).map(Difference::Variable));
    // `--json` was not missing from `--json '{…}'`.
    let was_there = |flag: &String| old.all_flags().any(|own| flag_name(own) == flag);
    differences
        .extend(missing_from(&new.flags, &old.flags).filter(|flag| !was_there(flag)).map(Difference::Flag));
    let mut dropped: Vec<&str> = old.all_flags().map(|flag| flag_name(flag)).collect();
    dropped.retain(|name| new.all_flags().all(|flag| flag_name(flag) != *name));
    let without = |name: &&str| Difference::WithoutFlag((*name).to_owned());
    if failure.cause() == Cause::Usage {
        let named: Vec<Difference> =
            dropped.iter().filter(|name| is_named_by_error(failure, name)).map(without).collect();
        if !named.is_empty() {
            return named;
        }
        if old.targets.is_empty() {
            differences.extend(new.targets.iter().cloned().map(Difference::Flag));
        }
    }
    // An error need not name the flag that caused it. A fault in the code has no such cause.
    if matches!(failure.cause(), Cause::Usage | Cause::NotFound | Cause::Other) && dropped.len() == 1 {
        differences.extend(dropped.iter().filter(|name| !CUES.plain_flags.contains(name)).map(without));
    }
    differences
}

/// The program of `attempt`, if it is `failure` again with only the missing program changed.
pub(super) fn stand_in_program<'h>(failure: &Attempt, attempt: &'h Attempt) -> Option<&'h str> {
    let missing = failure.missing_program()?;
    let (program, rest) = attempt.spelling.command.words.split_first()?;
    // Another version of it. A different tool with the same arguments is a different task.
    let is_akin =
        program != missing && (program.starts_with(missing) || missing.starts_with(program.as_str()));
    if is_akin && rest == &failure.spelling.command.words[1..] { Some(program) } else { None }
}

fn missing_from<'a>(these: &'a [String], those: &'a [String]) -> impl Iterator<Item = String> + 'a {
    these.iter().filter(|word| !those.contains(word)).cloned()
}

fn flag_name(flag: &str) -> &str {
    flag.split(['=', ' ']).next().unwrap_or_default()
}

/// What makes two steps the same: for a chore or an install, also what it is applied to.
pub(super) fn step_name(step: &Attempt) -> String {
    let command = &step.spelling.command;
    if command.role != Role::Chore && command.purpose != Purpose::Dependencies {
        let fixes_by_flag = command.purpose == Purpose::Fix && !step.task().contains(' ');
        return match step.spelling.flags.first() {
            Some(mode) if fixes_by_flag => format!("{} {}", step.task(), flag_name(mode)),
            _ => step.task().to_owned(),
        };
    }
    let mut name = step.task().to_owned();
    for operand in command.arguments().iter().filter(|argument| !argument.starts_with('-')) {
        name += &format!(" {}", super::tokens::without_ids(operand.trim_end_matches('/')));
    }
    name
}

/// Whether one of the failure's own lines has every word of `fix`.
pub(super) fn is_named_by_error(failure: &Attempt, fix: &str) -> bool {
    failure
        .errors
        .iter()
        .any(|error| text::words(fix).all(|word| text::words(&error.text).any(|said| said == word)))
}

impl Difference {
    /// Whether `attempt` has it in its command line.
    pub(super) fn is_in(&self, attempt: &Attempt) -> bool {
        let spelling = &attempt.spelling;
        match self {
            Difference::Unsandboxed => attempt.sandbox == Sandbox::Lifted,
            Difference::Program(program) => spelling.command.words.first() == Some(program),
            Difference::Instead(task) => spelling.task == *task || spelling.command.program() == task,
            Difference::Launcher(launcher) => {
                launcher_family(&spelling.launcher()) == launcher_family(launcher)
            }
            Difference::Variable(variable) => spelling.variables.contains(variable),
            Difference::Folder(folder) => *spelling.run.folder == **folder,
            Difference::Flag(flag) => spelling.flags.contains(flag) || spelling.targets.contains(flag),
            Difference::WithoutFlag(name) => spelling.all_flags().all(|flag| flag_name(flag) != name),
            Difference::Step(_) | Difference::Edit(_) | Difference::Retry => false,
        }
    }

    pub fn is_in_command_line(&self) -> bool {
        !matches!(self, Difference::Step(_) | Difference::Edit(_) | Difference::Retry)
    }

    /// Whether it gets a command to pass by switching a safeguard or the check itself off.
    pub(super) fn dodges(&self) -> bool {
        let (Difference::Flag(words) | Difference::Variable(words) | Difference::Launcher(words)) = self
        else {
            return false;
        };
        dodges(words)
    }

    /// Failures that share this key were cured in the same way. A variable or a step can serve many
    /// tasks. A launcher or a flag belongs to its task, and an edit to its error.
    pub(super) fn key(&self, failure: &Attempt) -> String {
        let task = failure.task();
        let program = failure.spelling.command.program();
        match self {
            Difference::Unsandboxed => format!("unsandboxed:{}", failure.spelling.command.task()),
            Difference::Program(other) => {
                format!("instead:{}:{other}", failure.missing_program().unwrap_or_default())
            }
            Difference::Instead(other) => format!("instead:{task}:{other}"),
            Difference::Launcher(launcher) if launcher.is_empty() => format!("directly:{program}"),
            Difference::Launcher(launcher) => format!("through:{}:{task}", launcher_family(launcher)),
            Difference::Variable(variable) => format!("variable:{variable}"),
            Difference::Folder(folder) => format!("folder:{program}:{folder}"),
            Difference::Flag(flag) => format!("with:{flag}:{task}"),
            Difference::WithoutFlag(flag) => format!("without:{flag}:{task}"),
            Difference::Step(step) => format!("repair:{step}"),
            Difference::Edit(file) => format!("edit:{file}:{task}:{}", failure.signature()),
            Difference::Retry => format!("retry:{task}:{}", failure.signature()),
        }
    }
}

/// Whether a flag with its value, a variable or a launcher switches a check off.
pub(super) fn dodges(words: &str) -> bool {
    let name = flag_name(words);
    let lower_case = name.to_lowercase();
    CUES.dodges.contains(name)
        || CUES.bare_dodges.contains(words)
        || CUES.dodge_parts.iter().any(|part| lower_case.contains(part))
}
