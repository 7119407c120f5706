//! Finds the task in a command line: the program behind any launchers, and its subcommands.

use std::borrow::Cow;

use super::launcher;
use super::path::{file_name, is_absolute};
use super::tools::{List, ProgramFacts, Rule};
use crate::text::looks_random;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Task {
    /// The program and its subcommands, joined by spaces.
    pub name: String,
    /// How much of `name` is the program.
    program_length: usize,
    pub program_index: usize,
    /// The positions of the remaining words.
    pub arguments: Vec<usize>,
    pub is_defined_by_project: bool,
}

impl Task {
    /// `values` are a command's words, unquoted.
    pub fn of(values: &[String]) -> Task {
        let program_index = launcher::program_index(values);
        let program = Program::named(values.get(program_index).map_or("", String::as_str), program_index > 0);
        let name = &*program.name;
        let facts = &program.facts;
        let mut task = Task {
            name: name.to_owned(),
            program_length: name.len(),
            program_index,
            arguments: Vec::with_capacity(values.len()),
            is_defined_by_project: program.is_script,
        };
        let is_runner = facts.is_in(List::Runners);
        let knows_flags = is_runner || facts.is_in(List::Tools) || facts.is_in(List::DeepTools);
        // How many more subcommands may come.
        let mut levels = program.levels();
        let mut index = program_index + 1;
        while let Some(value) = values.get(index) {
            let is_first = task.name.len() == name.len();
            let next = values.get(index + 1).map(String::as_str);
            if is_first && facts.lists(Rule::FlagVerbs, value) {
                task.add_verb(value);
            } else if levels == 0 {
                task.arguments.push(index);
            } else if is_first && next.is_some() && facts.lists(Rule::RunVerbs, value) {
                task.is_defined_by_project = true;
            } else if value == "clean" && next.is_some() && facts.is_in(List::GoalChains) {
                task.arguments.push(index);
            } else if is_subcommand(value, facts, is_first) {
                task.add_verb(if value == "g" && is_first { "generate" } else { without_module(value) });
                task.is_defined_by_project |= is_runner && is_first && !facts.lists(Rule::OwnVerbs, value);
                if is_first && has_own_verbs(facts, value, next) {
                    levels = 1;
                } else if value.contains(':') || List::CreatingVerbs.has(value) {
                    levels = 0;
                } else {
                    levels -= 1;
                }
            } else {
                task.arguments.push(index);
                let takes_value = List::ValueFlags.has(value) || facts.lists(Rule::TakesValue, value);
                if knows_flags && takes_value && next.is_some() {
                    index += 1;
                    task.arguments.push(index);
                } else if !knows_flags || value == "--" || !value.starts_with(['-', '+']) {
                    levels = 0;
                }
            }
            index += 1;
        }
        task
    }

    fn add_verb(&mut self, verb: &str) {
        self.name.push(' ');
        self.name.push_str(verb);
    }

    pub fn program(&self) -> &str {
        &self.name[..self.program_length]
    }

    pub fn verbs(&self) -> impl Iterator<Item = &str> {
        self.name.split(' ').skip(1)
    }
}

pub(super) struct Program<'w> {
    /// Without its install path, scope or version. A project's script keeps its path.
    pub name: Cow<'w, str>,
    /// It is a file of the project.
    pub is_script: bool,
    pub facts: ProgramFacts,
}

impl<'w> Program<'w> {
    /// Behind a launcher such as `python`, a plain `seed.py` is a file too.
    pub fn named(word: &'w str, is_launched: bool) -> Program<'w> {
        // Most programs are one plain word.
        if word.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') {
            return Program::new(word.into(), false);
        }
        let word = word.replace('\\', "/").replace(' ', "_");
        let is_installed =
            is_absolute(&word) || word.starts_with('@') || word.contains("/bin/") || word.contains("/.bin/");
        let is_file = word.contains('/')
            || word.ends_with(".sh")
            || is_launched && word.contains('.') && !word.contains('@') && !word.ends_with(".exe");
        if is_file && !is_installed || word.starts_with("./bin/") {
            let path = word.trim_start_matches("./");
            // A project's own copy of a tool, such as `./gradlew`, is that tool.
            let tool = path.trim_end_matches(".bat").trim_end_matches(".cmd");
            if List::Tools.has(tool) {
                return Program::new(tool.to_owned().into(), false);
            }
            return Program::new(path.to_owned().into(), true);
        }
        let name = file_name(&word).split('@').next().unwrap_or_default();
        let name = name.trim_end_matches(".exe").trim_end_matches(".cmd").trim_end_matches(".bat");
        let name = if name.starts_with("python3.") { "python3" } else { name };
        Program::new(name.to_owned().into(), false)
    }

    fn new(name: Cow<'w, str>, is_script: bool) -> Program<'w> {
        Program { facts: ProgramFacts::of(&name), name, is_script }
    }

    /// How many subcommands deep its tasks go.
    fn levels(&self) -> usize {
        let is_cmdlet = self.name.starts_with(char::is_uppercase) && self.name.contains('-');
        if is_cmdlet || self.facts.is_in(List::Programs) || self.facts.is_in(List::Interpreters) {
            0
        } else if self.is_script || self.facts.is_in(List::Runners) || self.facts.is_in(List::Tools) {
            1
        } else {
            2
        }
    }
}

pub fn is_known_program(word: &str) -> bool {
    ProgramFacts::of(word).is_known()
}

/// Gradle's `:app:test` is the task `test`.
pub(super) fn without_module(word: &str) -> &str {
    word.strip_prefix(':').and_then(|path| path.rsplit(':').next()).unwrap_or(word)
}

/// Whether `verb`, a program's first subcommand, takes another, as `go mod` takes `tidy`.
fn has_own_verbs(facts: &ProgramFacts, verb: &str, next: Option<&str>) -> bool {
    if facts.is_in(List::Runners) {
        return next.is_some_and(|next| List::ToolVerbs.has(next));
    }
    let is_plugin = facts.has_patterns(Rule::OwnVerbs) && !facts.lists(Rule::OwnVerbs, verb);
    is_plugin || facts.lists(Rule::Groups, verb)
}

fn is_subcommand(word: &str, facts: &ProgramFacts, is_first: bool) -> bool {
    let marks = if facts.is_in(List::FreeVerbs) {
        ":-_./"
    } else if is_first {
        ":-_"
    } else {
        ":-"
    };
    word.starts_with(|c: char| c.is_ascii_lowercase() || c == ':')
        && word.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
        && !looks_random(word)
}
