//! Tells work from looking around, and what a piece of work is for.

use super::task::Task;
use super::tools::{List, ListSet, Pattern, ProgramFacts, Rule};
use crate::text::words;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Shell housekeeping such as `cd` and `echo`.
    Plumbing,
    /// Reads and changes nothing.
    Look,
    /// Asks about releases and pull requests: read-only, but part of some routines.
    Query,
    /// May rewrite files in ways that the command line does not show: `sed -i`, an inline script.
    Edit,
    /// Moves, removes or links files, or prepares the shell: no task, but it can be a repair.
    Chore,
    /// Git and forge commands that every agent knows.
    StockGit,
    /// Anything else, known or not.
    Work,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Purpose {
    Dependencies,
    Generate,
    Migrate,
    /// Formats or fixes the code in place.
    Fix,
    Build,
    Types,
    Test,
    Lint,
    Release,
    Serve,
    Other,
}

impl Purpose {
    /// Whether the command only tells if the code is sound.
    pub fn is_check(self) -> bool {
        matches!(self, Purpose::Build | Purpose::Types | Purpose::Test | Purpose::Lint)
    }
}

/// A command in the shape that patterns are matched against.
pub(super) struct Shape<'c> {
    task: &'c Task,
    facts: ProgramFacts,
    /// Its subcommands, and then its arguments that are not flags.
    operands: Vec<&'c str>,
    flags: Vec<&'c str>,
}

impl<'c> Shape<'c> {
    /// `values` are the command's words, unquoted.
    pub fn of(task: &'c Task, values: &'c [String]) -> Shape<'c> {
        let facts = ProgramFacts::of(task.program());
        let mut shape = Shape { task, facts, operands: Vec::with_capacity(values.len()), flags: Vec::new() };
        shape.operands.extend(task.verbs());
        for index in &task.arguments {
            let value = values[*index].as_str();
            if value.starts_with('-') {
                shape.flags.push(value);
            } else {
                shape.operands.push(value);
            }
        }
        shape
    }

    pub fn role(&self) -> Role {
        if self.task.program().is_empty() {
            return Role::Plumbing;
        }
        if self.asks_about_program() {
            return Role::Look;
        }
        if let Some(role) = self.best_match(role_of) {
            return role;
        }
        let reads_script = self.facts.is_in(List::Interpreters) && self.operands.is_empty();
        if reads_script || self.fits(Rule::InlineScript) { Role::Edit } else { Role::Work }
    }

    /// As `cargo nextest --version` does, and `cargo install ripgrep --version 14` does not.
    fn asks_about_program(&self) -> bool {
        // `+nightly` only picks the toolchain.
        let toolchains = self.operands.iter().filter(|operand| operand.starts_with('+')).count();
        self.task.arguments.len() == 1 + toolchains
            && matches!(self.flags[..], ["--version" | "-version" | "-V" | "-h"])
    }

    pub fn fits(&self, rule: Rule) -> bool {
        self.facts.patterns(rule).any(|pattern| pattern.matches(&self.operands, &self.flags))
    }

    /// The label of the pattern that fits best, among those to whose rule `label_of` gives one.
    fn best_match<Label>(&self, label_of: fn(Rule) -> Option<Label>) -> Option<Label> {
        let mut best: Option<&Pattern> = None;
        for pattern in self.facts.all_patterns().filter(|pattern| label_of(pattern.rule).is_some()) {
            if pattern.matches(&self.operands, &self.flags)
                && best.is_none_or(|best| pattern.weight() > best.weight())
            {
                best = Some(pattern);
            }
        }
        label_of(best?.rule)
    }

    pub fn purpose(&self) -> Purpose {
        self.best_match(purpose_of).unwrap_or_else(|| self.purpose_by_name())
    }

    /// Tasks are named alike in all ecosystems: `test:unit`, `testDebugUnitTest`, `scripts/run_tests.sh`.
    fn purpose_by_name(&self) -> Purpose {
        let name = spaced(super::path::file_name(&self.task.name));
        let lists = ListSet::of_any(words(&name));
        let says = |list: List| lists.has(list);
        let has_word = |wanted: &str| words(&name).any(|word| word == wanted);
        let has_flag = |list: List| self.flags.iter().any(|flag| list.has(flag));
        let is_projects = self.task.is_defined_by_project;
        let formats = says(List::NamesFormat);
        let lints = says(List::NamesLint);
        let only_checks = || has_flag(List::CheckingFlags) || has_word("check");
        let is_told_to_fix = (formats || lints) && has_flag(List::FixingFlags);
        if says(List::NamesFix) || is_told_to_fix || formats && !only_checks() {
            Purpose::Fix
        } else if says(List::NamesTypes) && !says(List::NamesGenerate) || lints && has_word("type") {
            Purpose::Types
        } else if says(List::NamesMigrate) && words(&name).nth(1) != Some("test") {
            // `db:test:prepare` changes a database, and `test:db` tests one.
            Purpose::Migrate
        } else if says(List::NamesTest) && !has_word("install") {
            Purpose::Test
        } else if formats || lints {
            Purpose::Lint
        } else if says(List::NamesGenerate) {
            Purpose::Generate
        } else if says(List::NamesRelease) {
            if has_flag(List::RehearsalFlags) { Purpose::Other } else { Purpose::Release }
        } else if self.task.verbs().count() == 1 && self.task.verbs().all(|verb| List::NamesBuild.has(verb)) {
            Purpose::Build
        } else if is_projects && (says(List::NamesBuild) || has_word("bundle")) {
            // `build:icons` makes a part of the project.
            Purpose::Generate
        } else if !is_projects && says(List::NamesDependencies) {
            Purpose::Dependencies
        } else if says(List::NamesServe) {
            Purpose::Serve
        } else {
            Purpose::Other
        }
    }
}

/// `testDebug` as `test debug`.
pub(crate) fn spaced(name: &str) -> String {
    let mut spaced = String::with_capacity(name.len());
    for character in name.chars() {
        if character.is_uppercase() {
            spaced.push(' ');
        }
        spaced.push(character.to_ascii_lowercase());
    }
    spaced
}

fn role_of(rule: Rule) -> Option<Role> {
    match rule {
        Rule::Plumbing => Some(Role::Plumbing),
        Rule::Look => Some(Role::Look),
        Rule::Query => Some(Role::Query),
        Rule::Edit => Some(Role::Edit),
        Rule::Chore | Rule::ShellSetup => Some(Role::Chore),
        Rule::StockGit => Some(Role::StockGit),
        Rule::Work => Some(Role::Work),
        _ => None,
    }
}

fn purpose_of(rule: Rule) -> Option<Purpose> {
    match rule {
        Rule::Generate => Some(Purpose::Generate),
        Rule::Build => Some(Purpose::Build),
        Rule::Lint => Some(Purpose::Lint),
        Rule::Release => Some(Purpose::Release),
        Rule::Other => Some(Purpose::Other),
        _ => None,
    }
}
