//! One simple command that ran: the form that the miner, the reviewer and upkeep all read.

use serde::{Deserialize, Serialize};

use super::record::is_default;
use super::{Report, Sandbox};
use crate::guard::{self, Clean};
use crate::shell::words::{self, CUT};
use crate::shell::{Command, Dialect, Outcome, Purpose, Ran, Role, path};

/// A longer word is a message, a script or a list of files.
const MAX_WORD_BYTES: usize = 600;
const MAX_TEXT_BYTES: usize = 2000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CommandRun {
    /// As written, except that absolute paths into its checkout are relative.
    pub text: Clean,
    /// `NAME=value` for each variable that its script had set for it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub exports: Vec<Clean>,
    /// What its script was handed to, outermost first: `ssh box`, `docker exec web sh -c`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub through: Vec<Clean>,
    /// The folder that its script changed to on the other machine, or in the container.
    #[serde(skip_serializing_if = "str::is_empty")]
    pub remote_folder: Clean,
    /// As in `< seed.sql 2>&1`.
    #[serde(skip_serializing_if = "str::is_empty")]
    pub redirections: Clean,
    /// The commands before it in its pipeline.
    #[serde(skip_serializing_if = "str::is_empty")]
    pub piped_from: Clean,
    /// The commands after it, as in `grep FAIL | tail -5`. Such filters have no steps of their own.
    #[serde(skip_serializing_if = "str::is_empty")]
    pub piped_to: Clean,
    /// It read a here-document, or called a function of its script. Neither is kept.
    #[serde(skip_serializing_if = "is_default")]
    pub has_inline_input: bool,
    /// `'<text>'` stands for a part that was too long to keep.
    #[serde(skip_serializing_if = "is_default")]
    pub is_cut: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub dialect: Dialect,
    /// Relative to the checkout in which it ran, and empty for its root. Absolute if it ran in none.
    #[serde(skip_serializing_if = "str::is_empty")]
    pub folder: Clean,
    #[serde(skip_serializing_if = "is_default")]
    pub outcome: Outcome,
    /// Its exit code was lost, and its output neither confirms a success nor speaks against one.
    #[serde(skip_serializing_if = "is_default")]
    pub seems_fine: bool,
    /// It is a test run that did not fail, since it found nothing to run. Its outcome is unknown.
    #[serde(skip_serializing_if = "is_default")]
    pub ran_no_tests: bool,
    /// Up to three lines that tell why it failed, the most telling first. With an unknown outcome, they
    /// mean that its script failed and that it is one of the suspects.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<Clean>,
    #[serde(skip_serializing_if = "is_default")]
    pub sandbox: Sandbox,
    /// What the agent said that the call was for.
    #[serde(skip_serializing_if = "str::is_empty")]
    pub description: Clean,
}

impl CommandRun {
    /// `report` is that of the whole script.
    pub(super) fn of(ran: &Ran, report: &Report, sandbox: Sandbox) -> CommandRun {
        let keep = |text: &str| masked(text, ran.dialect);
        let folder = ran.location.as_ref().map_or(&ran.absolute_folder, |location| &location.path);
        let mut run = CommandRun {
            text: keep(&ran.written.join(" ")),
            exports: ran.exports.iter().map(|export| keep(export)).collect(),
            through: ran.through.iter().map(|launcher| keep(launcher)).collect(),
            remote_folder: keep(&ran.remote_folder),
            redirections: keep(&ran.redirections),
            piped_from: keep(&ran.piped_from),
            piped_to: keep(&ran.piped_to),
            has_inline_input: ran.has_inline_input,
            is_cut: false,
            dialect: ran.dialect,
            folder: keep(folder),
            outcome: ran.outcome,
            seems_fine: ran.seems_fine,
            ran_no_tests: ran.ran_no_tests,
            errors: ran.errors.iter().map(|position| report.errors()[*position].clone()).collect(),
            sandbox,
            description: Clean::default(),
        };
        run.is_cut =
            [&run.text, &run.piped_from].into_iter().chain(&run.exports).any(|text| text.contains(CUT));
        run
    }

    /// The command with its labels. They depend only on `text`, `exports` and `dialect`.
    pub fn command(&self) -> Command {
        let exports = self.exports.iter().map(|export| export.to_string()).collect();
        Command::new(exports, words::split(&self.text, self.dialect).into_iter().map(str::to_owned).collect())
    }

    /// A line that runs it again from its folder. It leaves out only what became of the output: filters,
    /// logs and scratch files.
    pub fn line(&self) -> String {
        let mut line = self.text.to_string();
        for redirection in self.lasting_redirections() {
            line += &format!(" {} {}", redirection.operator, redirection.file);
        }
        self.in_its_setting(line)
    }

    /// As [`CommandRun::line`], with all its redirections and the rest of its pipeline.
    pub fn whole_line(&self) -> String {
        let mut line = self.text.to_string();
        if !self.redirections.is_empty() {
            line += &format!(" {}", self.redirections);
        }
        if !self.piped_to.is_empty() {
            line += &format!(" | {}", self.piped_to);
        }
        self.in_its_setting(line)
    }

    /// Whether its line holds all that it needs.
    pub fn is_repeatable(&self) -> bool {
        // By custom the environment's variables are capitals, and a loop's or a function's are not.
        let is_unset = |name: &str| {
            !name.starts_with(char::is_uppercase)
                && !self.exports.iter().any(|export| words::assigned_name(export) == Some(name))
        };
        let expanded_words =
            words::split(&self.text, self.dialect).into_iter().filter(|word| !word.ends_with('\''));
        let needs_variable = expanded_words.flat_map(words::variables_read).any(is_unset);
        !self.has_inline_input && !self.is_cut && !needs_variable && !self.piped_from.contains("(…)")
    }

    pub fn is_in_checkout(&self) -> bool {
        !path::is_absolute(&self.folder) && !self.folder.starts_with("..")
    }

    /// Whether it may have changed the project's files in a way that its line does not explain.
    /// `command` is its [`CommandRun::command`].
    pub fn changes_files(&self, command: &Command) -> bool {
        let writes = self.lasting_redirections().any(|redirection| redirection.is_output());
        let is_explained = command.purpose == Purpose::Generate || command.purpose.is_check();
        self.through.is_empty() && (command.role == Role::Edit || writes && !is_explained)
    }

    /// Its redirections from any file, and to files of the project.
    pub(crate) fn lasting_redirections(&self) -> impl Iterator<Item = words::FileRedirection<'_>> {
        words::redirected_files(&self.redirections, self.dialect).into_iter().filter(|redirection| {
            let file = words::unquote(redirection.file);
            redirection.is_input() || !path::is_absolute(&file) && !file.ends_with(".log")
        })
    }

    /// `line` with its input, its variables and its launchers.
    fn in_its_setting(&self, mut line: String) -> String {
        if !self.piped_from.is_empty() {
            line = format!("{} | {line}", self.piped_from);
        }
        // In `A=1 make $A` and `A=1 cat x | make`, `make` would not get the value.
        let needs_export = line.contains('$') || !self.piped_from.is_empty();
        for export in self.exports.iter().rev() {
            line = match self.dialect {
                Dialect::Posix if needs_export => format!("export {export} && {line}"),
                Dialect::Posix => format!("{export} {line}"),
                Dialect::PowerShell => format!("$env:{export}; {line}"),
                Dialect::Cmd => format!("set \"{export}\" && {line}"),
            };
        }
        if self.remote_folder.contains(' ') {
            line = format!("cd \"{}\" && {line}", self.remote_folder);
        } else if !self.remote_folder.is_empty() {
            line = format!("cd {} && {line}", self.remote_folder);
        }
        for launcher in self.through.iter().rev() {
            line = format!("{launcher} {}", words::quote(&line));
        }
        line
    }
}

/// `text` masked, and then cut, since half a secret is not recognised.
fn masked(text: &str, dialect: Dialect) -> Clean {
    if text.is_empty() {
        return Clean::default();
    }
    let clean = guard::clean(text);
    if clean.len() <= MAX_WORD_BYTES && !clean.contains('\n') {
        return clean;
    }
    let mut kept: Vec<String> = Vec::new();
    let mut length = 0;
    for word in words::split(&clean, dialect) {
        if length > MAX_TEXT_BYTES {
            kept.push(CUT.to_owned());
            break;
        }
        let is_document = word.contains('\n') && (word.contains("<<") || word.starts_with('@'));
        let word = match words::assigned_name(word) {
            _ if word.len() <= MAX_WORD_BYTES && !is_document => word.to_owned(),
            Some(name) => format!("{name}={CUT}"),
            None => CUT.to_owned(),
        };
        length += word.len() + 1;
        kept.push(word);
    }
    guard::clean(&kept.join(" "))
}
