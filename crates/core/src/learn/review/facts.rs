//! What a reviewer is told about a tool call: one bounded line for each simple command or file.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::evidence::{CommandRun, Sandbox, StepKind};
use crate::guard::{self, Clean};
use crate::learn::topics::CommandForm;
use crate::shell::{Dialect, Outcome, Place, Role, api, path, words};
use crate::skill::slots;
use crate::text;

const MAX_COMMAND_CHARS: usize = 300;
const MAX_WORD_CHARS: usize = 120;
const MAX_QUERY_CHARS: usize = 600;
/// Holds a query's place while the rest of its command is screened.
const SHORT_QUERY: &str = "query=QUERY";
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
    pub fn facts(&self, steps: Vec<StepKind>) -> Vec<Fact> {
        let facts = steps.into_iter().filter_map(|step| match step {
            StepKind::Ran(run) | StepKind::UserRan(run) => self.command(&run),
            StepKind::Read(file) => self.file(FactKind::Read, file),
            StepKind::Created(file) | StepKind::Edited(file) | StepKind::Deleted(file) => {
                self.file(FactKind::Edit, file)
            }
            _ => None,
        });
        facts.collect()
    }

    /// A topic's command, which may have slots.
    pub fn form(&self, form: &CommandForm, outcome: Outcome) -> Option<Fact> {
        let query = general_query(form);
        let short_text = query.map_or(form.text.to_string(), |query| form.text.replace(query, SHORT_QUERY));
        let text = guard::clean(&slots::hide(&short_text));
        let fact = self.command(&CommandRun {
            text,
            folder: form.folder.clone(),
            outcome,
            ..CommandRun::default()
        })?;
        let kind = if fact.kind == FactKind::Look { FactKind::Check } else { fact.kind };
        let mut subject = slots::reveal(&fact.subject);
        if let Some(query) = query {
            subject = subject.replace(SHORT_QUERY, &text::one_line(query));
        }
        Some(Fact { kind, subject: guard::clean(&subject), ..fact })
    }

    pub fn may_show_file(&self, file: &str) -> bool {
        self.is_inside(&self.place.at(file)) && !guard::is_sensitive_path(file) && !file.contains('\n')
    }

    fn file(&self, kind: FactKind, file: Clean) -> Option<Fact> {
        if !self.may_show_file(&file) {
            return None;
        }
        let folder = Clean::default();
        Some(Fact {
            kind,
            outcome: Outcome::Succeeded,
            subject: file,
            folder,
            error: None,
            sandbox: Sandbox::None,
        })
    }

    pub fn command(&self, run: &CommandRun) -> Option<Fact> {
        let command = run.command();
        let kind = match command.role {
            Role::Plumbing => return None,
            // How to reach another machine is worth knowing, even if only to look.
            Role::Look if run.through.is_empty() => FactKind::Look,
            Role::Look | Role::Query => FactKind::Check,
            Role::Work if command.purpose.is_check() => FactKind::Check,
            _ => FactKind::Mutating,
        };
        let names_sensitive_path = run
            .line()
            .split_whitespace()
            .any(|word| guard::is_sensitive_path(word.trim_matches(['"', '\''])));
        if names_sensitive_path
            || guard::is_sensitive_path(&run.folder)
            || !self.is_inside(&self.place.at(&run.folder))
        {
            return None;
        }
        let shown = CommandRun {
            text: self.shown(&run.text, run),
            exports: run.exports.iter().map(|export| self.shown(export, run)).collect(),
            through: run.through.clone(),
            remote_folder: run.remote_folder.clone(),
            dialect: run.dialect,
            ..CommandRun::default()
        };
        Some(Fact {
            kind,
            outcome: run.outcome,
            subject: guard::clean(&text::shorten(&shown.line(), MAX_COMMAND_CHARS)),
            folder: run.folder.clone(),
            error: run.errors.first().cloned(),
            sandbox: run.sandbox,
        })
    }

    /// `text`, a part of `run`, without the words that a reviewer may not see.
    fn shown(&self, text: &str, run: &CommandRun) -> Clean {
        let mut shown = Vec::new();
        let mut has_program = false;
        for word in words::split(text, run.dialect) {
            let variable = words::assigned_name(word).filter(|_| !has_program);
            // A program keeps its folder, without which it could not be run.
            let is_argument = has_program;
            has_program |= variable.is_none();
            let is_private_path = is_argument && run.through.is_empty() && self.escapes(word, &run.folder);
            shown.push(match variable {
                _ if is_showable(word) && !is_private_path => word.to_owned(),
                Some(name) => format!("{name}={WITHHELD}"),
                None => WITHHELD.to_owned(),
            });
        }
        guard::clean(&shown.join(" "))
    }

    /// Whether an argument is a path that leads out of the project. Scratch space is nobody's secret.
    fn escapes(&self, word: &str, folder: &str) -> bool {
        let path = word.trim_matches(['"', '\'']).rsplit('=').next().unwrap_or_default();
        let is_path = !path.contains([' ', ':']) && !path.starts_with(['-', '$'])
            || path::is_absolute(path) && !path.starts_with('$');
        let absolute = path::join(&self.place.at(folder), path);
        // On macOS, `/tmp` is a link to `/private/tmp`.
        let is_scratch = |path: &str| path.starts_with("/tmp/") || path.starts_with("/private/tmp/");
        is_path
            && absolute != "/dev/null"
            && !(is_scratch(path) && is_scratch(&absolute))
            && !self.is_inside(&absolute)
    }

    /// Whether a path is in the project, and no link on its way leads outside.
    fn is_inside(&self, absolute: &str) -> bool {
        let Some(relative) = self.place.relative(absolute) else { return false };
        let Some(checkout) = self.checkout else { return true };
        let path = checkout.join(relative);
        let mut links =
            path.ancestors().take_while(|part| *part != checkout).filter(|part| part.is_symlink());
        links.all(|link| dunce::canonicalize(link).is_ok_and(|target| target.starts_with(checkout)))
    }
}

/// A form's GraphQL query, if it is in single quotes. It then has slots for its ids and sentences, so unlike
/// other long words it may be shown. Without it, a reviewer could not teach the command.
fn general_query(form: &CommandForm) -> Option<&str> {
    form.operation.as_ref()?;
    let mut words = words::split(&form.text, Dialect::default()).into_iter();
    let query = words.find(|word| api::operation(word).is_some())?;
    let is_shown = query.ends_with('\'') && text::one_line(query).chars().count() <= MAX_QUERY_CHARS;
    if is_shown { Some(query) } else { None }
}

fn is_showable(word: &str) -> bool {
    word.chars().count() <= MAX_WORD_CHARS
        && !word.contains([';', '|', '&', '<', '>', '`', '\n'])
        && !word.contains("$(")
}
