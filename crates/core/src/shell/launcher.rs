//! Finds the words in front of a command that only start it, such as `uv run` or `ssh box`.

use super::Dialect;
use super::task::Program;
use super::tools::{List, ListSet, Pattern, ProgramFacts, Rule, fits};
use super::words::assigned_name;

/// How many of `values`, a command's unquoted words, come before the program that does the work.
pub(super) fn program_index(values: &[String]) -> usize {
    let mut index = 0;
    while let Some(length) = launcher_length(&values[index..]) {
        index += length;
    }
    index
}

/// How many words at the start change nothing about the command, as `timeout 60` does not.
pub(super) fn neutral_length(words: &[String]) -> Option<usize> {
    let facts = ProgramFacts::of(words.first()?);
    let length = 1 + facts.patterns(Rule::Neutral).next()?.parts.len();
    let has_flag = words.get(1..=length)?.iter().any(|word| word.starts_with('-'));
    if has_flag { None } else { Some(length) }
}

/// A script that a command hands to another shell, as in `docker exec web sh -c 'make test'`.
pub(super) struct InnerScript {
    /// The position of the script's first word.
    pub index: usize,
    pub dialect: Dialect,
    /// It runs on another machine or in a container, where our folders mean nothing.
    pub is_remote: bool,
    /// Nothing but the shell stands in front of it.
    pub is_direct: bool,
}

pub(super) fn inner_script(values: &[String]) -> Option<InnerScript> {
    let mut index = 0;
    let mut is_remote = false;
    loop {
        let rest = &values[index..];
        let program = Program::named(rest.first()?, false);
        let lower_case = program.name.to_ascii_lowercase();
        let facts = if lower_case == program.name { program.facts } else { ProgramFacts::of(&lower_case) };
        is_remote |= facts.is_in(List::RemoteLaunchers);
        if let Some(length) = longest_match(Rule::ScriptLaunchers, &facts, rest) {
            let dialect = Dialect::of_shell(&lower_case);
            // `ssh box make test` is an ordinary command behind a launcher.
            let is_script = rest[length].contains(char::is_whitespace) || dialect.is_some();
            if is_script {
                let dialect = dialect.unwrap_or_default();
                return Some(InnerScript {
                    index: index + length,
                    dialect,
                    is_remote,
                    is_direct: index == 0,
                });
            }
        }
        index += launcher_length(rest)?;
    }
}

/// The length of the launcher that `values` starts with, if a command follows it.
fn launcher_length(values: &[String]) -> Option<usize> {
    let program = Program::named(values.first()?, false);
    let facts = &program.facts;
    if let Some(length) = longest_match(Rule::Launchers, facts, values) {
        // A quoted script is no program. It stays an argument of its launcher.
        let is_script =
            values[length].contains(char::is_whitespace) && facts.has_patterns(Rule::ScriptLaunchers);
        return if is_script { None } else { Some(length) };
    }
    if facts.is_in(List::Interpreters) {
        return script_file_index(facts, values);
    }
    if facts.is_in(List::ProgramRunners) {
        return package_program_index(facts, values);
    }
    // A program that we do not know, in front of a tool with subcommands that we do, is a launcher.
    if program.is_script || facts.is_known() || values.len() <= 2 {
        return None;
    }
    let behind = ListSet::of(&values[1]);
    let has_tool_behind = behind.has(List::Tools) || behind.has(List::DeepTools) || behind.has(List::Runners);
    if has_tool_behind { Some(1) } else { None }
}

/// Where the program is in `pnpm --filter web vitest run`. A script that is named after one, as in `pnpm run tsc`,
/// is the same task.
fn package_program_index(runner: &ProgramFacts, values: &[String]) -> Option<usize> {
    let mut index = 1;
    while values.get(index)?.starts_with('-') {
        index += flag_length(runner, &values[index]);
    }
    if values[index] == "run" {
        index += 1;
    }
    if List::PackagePrograms.has(values.get(index)?) { Some(index) } else { None }
}

/// Where the file is in `python -u tools/seed.py`.
fn script_file_index(interpreter: &ProgramFacts, values: &[String]) -> Option<usize> {
    let mut index = 1;
    loop {
        let value = values.get(index)?;
        if interpreter.lists(Rule::InlineScript, value) || interpreter.lists(Rule::FlagVerbs, value) {
            return None;
        }
        if !value.starts_with('-') {
            return if value.contains(char::is_whitespace) { None } else { Some(index) };
        }
        index += if interpreter.lists(Rule::TakesValue, value) { 2 } else { 1 };
    }
}

fn longest_match(rule: Rule, program: &ProgramFacts, values: &[String]) -> Option<usize> {
    program.patterns(rule).filter_map(|pattern| matched_length(pattern, program, values)).max()
}

/// How many words `pattern` covers, with the flags among and after them, if any word is left over.
fn matched_length(pattern: &Pattern, program: &ProgramFacts, values: &[String]) -> Option<usize> {
    let mut index = 1;
    let mut may_skip = false;
    for part in pattern.parts {
        if part[0] == "..." {
            may_skip = true;
            continue;
        }
        loop {
            let value = values.get(index)?;
            let is_flag = value.starts_with('-');
            if fits(part, value) && !(is_flag && part[0] == "*") {
                break;
            }
            // In `bash build.sh -c x` the flag is the file's, and not the shell's.
            let ends_options = program.is_in(List::Interpreters) || !may_skip;
            if !is_flag && ends_options {
                return None;
            }
            index += flag_length(program, value);
        }
        index += 1;
        may_skip = false;
    }
    // `cmd /c` and `sh -c` end with their flag. Other launchers may have more.
    while let Some(value) = values.get(index) {
        if !value.starts_with('-') && assigned_name(value).is_none() {
            return Some(index);
        }
        index += flag_length(program, value);
    }
    None
}

/// A flag's length in words, with its value.
fn flag_length(program: &ProgramFacts, flag: &str) -> usize {
    // A launcher whose own flags we know has no others that take a value.
    let has_own_flags = program.has_patterns(Rule::TakesValue);
    let takes_value = program.lists(Rule::TakesValue, flag)
        || List::LauncherValueFlags.has(flag) && (!has_own_flags || flag.starts_with("--"));
    if takes_value { 2 } else { 1 }
}
