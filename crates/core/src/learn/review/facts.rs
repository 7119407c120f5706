//! What a reviewer is told about a tool call: one bounded line for each simple command or file.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::evidence::{Action, Sandbox, Status, ToolCall};
use crate::guard::{self, Clean};
use crate::shell::path::{self, Place};
use crate::shell::{Outcome, Ran, Role};
use crate::text;

const MAX_COMMAND_CHARS: usize = 300;
const MAX_WORD_CHARS: usize = 120;
/// Stands for a word that was withheld.
pub const WITHHELD: &str = "…";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fact {
    pub kind: FactKind,
    pub outcome: Outcome,
    /// One simple command, or a path in the project.
    pub subject: Clean,
    #[serde(default, skip_serializing_if = "str::is_empty")]
    pub folder: Clean,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<Clean>,
    #[serde(default)]
    pub sandbox: Sandbox,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum FactKind {
    /// Looking around. It can vouch for a command in a skill, but is not worth a reviewer's tokens.
    Look,
    Check,
    Mutating,
    Read,
    Edit,
}

/// A session's place, and the checkout in which links can be followed.
pub(super) struct Ground<'a> {
    pub place: Place,
    pub checkout: Option<&'a Path>,
}

impl Fact {
    pub fn is_command(&self) -> bool {
        !matches!(self.kind, FactKind::Read | FactKind::Edit)
    }

    pub fn line(&self) -> String {
        let status = match self.outcome {
            Outcome::Succeeded => "completed",
            Outcome::Failed => "failed",
            Outcome::Unknown => "unknown",
        };
        let folder = if self.folder.is_empty() { String::new() } else { format!(" in {}/", self.folder) };
        let sandbox = match (self.sandbox, self.outcome) {
            (Sandbox::Lifted, _) => " outside the sandbox",
            (Sandbox::Inside, Outcome::Failed) => " in the sandbox",
            _ => "",
        };
        let error = self.error.as_ref().map(|error| format!("\n  error: {error}")).unwrap_or_default();
        format!("{status} {}{folder}{sandbox}: {}{error}", self.kind, self.subject)
    }
}

impl Ground<'_> {
    pub fn facts(&self, call: &ToolCall) -> Vec<Fact> {
        let outcome = match call.status {
            Status::Ok => Outcome::Succeeded,
            Status::Failed | Status::TimedOut => Outcome::Failed,
            Status::Detached | Status::Unreported => Outcome::Unknown,
            // It never ran to an end, or its result cannot be told from another's.
            Status::Pending | Status::Refused | Status::Denied | Status::Aborted => return Vec::new(),
        };
        let on_file = |kind, file: &String| {
            let subject = guard::clean(
                &self
                    .inside(&self.place.absolute(file))
                    .filter(|it| !guard::is_sensitive_path(it) && !it.contains('\n'))?,
            );
            Some(Fact {
                kind,
                outcome,
                subject,
                folder: Clean::default(),
                error: None,
                sandbox: Sandbox::None,
            })
        };
        match &call.action {
            Action::Read(file) => on_file(FactKind::Read, file).into_iter().collect(),
            Action::Edit(files) => {
                files.iter().filter_map(|file| on_file(FactKind::Edit, &file.path)).collect()
            }
            Action::Shell(shell) => call
                .commands(&self.place)
                .iter()
                .filter_map(|ran| self.command(ran, call, shell.sandbox))
                .collect(),
            _ => Vec::new(),
        }
    }

    fn command(&self, ran: &Ran, call: &ToolCall, sandbox: Sandbox) -> Option<Fact> {
        let (command, folder) = (&ran.command, self.inside(&self.place.at(ran.folder.as_ref()?))?);
        let kind = match command.role {
            Role::Plumbing => return None,
            Role::Look => FactKind::Look,
            Role::Query => FactKind::Check,
            Role::Work if command.purpose.is_check() => FactKind::Check,
            _ => FactKind::Mutating,
        };
        let all_words = || command.env.iter().chain(&command.words);
        if all_words().any(|word| guard::is_sensitive_path(word.trim_matches(['"', '\''])))
            || guard::is_sensitive_path(&folder)
        {
            return None;
        }
        // Redacted as a whole first: what marks a word as secret is often the word before it.
        let whole = crate::shell::Command::parse(&guard::redact(&command.text()))?;
        let env = whole.env.iter().map(|it| {
            if is_showable(it) {
                it.clone()
            } else {
                format!("{}={WITHHELD}", it.split('=').next().unwrap_or_default())
            }
        });
        let words = whole.words.iter().enumerate().map(|(index, word)| match self.escapes(word, &folder) {
            true if index == 0 => path::file_name(word),
            false if is_showable(word) => word,
            _ => WITHHELD,
        });
        let subject = text::shorten(
            &env.chain(words.map(str::to_owned)).collect::<Vec<_>>().join(" "),
            MAX_COMMAND_CHARS,
        );
        let error = call.report.error.clone().filter(|_| ran.outcome == Outcome::Failed);
        Some(Fact {
            kind,
            outcome: ran.outcome,
            subject: guard::clean(&subject),
            folder: guard::clean(&folder),
            error,
            sandbox,
        })
    }

    /// Whether an argument is a path that leads out of the project. Scratch space is nobody's secret.
    fn escapes(&self, word: &str, folder: &str) -> bool {
        let path = word.trim_matches(['"', '\'']).rsplit('=').next().unwrap_or_default();
        let is_path = !path.contains([' ', ':']) && !path.starts_with(['-', '$'])
            || path::is_absolute(path) && !path.starts_with('$');
        let absolute = path::join(&self.place.at(folder), path);
        is_path
            && absolute != "/dev/null"
            && !(path.starts_with("/tmp/") && absolute.starts_with("/tmp/"))
            && self.inside(&absolute).is_none()
    }

    /// The project-relative form of a path, unless it or a link on its way leads outside.
    fn inside(&self, absolute: &str) -> Option<String> {
        let relative = self.place.relative(absolute)?;
        let Some(checkout) = self.checkout else { return Some(relative) };
        let path = checkout.join(&relative);
        let mut links = path.ancestors().take_while(|it| *it != checkout).filter(|it| it.is_symlink());
        links
            .all(|link| dunce::canonicalize(link).is_ok_and(|target| target.starts_with(checkout)))
            .then_some(relative)
    }
}

fn is_showable(word: &str) -> bool {
    word.chars().count() <= MAX_WORD_CHARS
        && !word.contains([';', '|', '&', '<', '>', '`', '\n'])
        && !word.contains("$(")
}
