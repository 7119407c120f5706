//! What hooks note for a host whose transcripts have no results and few times, and how that completes them.
//!
//! A note has a time and a digest of the prompt or command, never its text. Of a result it has what evidence
//! would keep: the status, and up to three masked error lines.
//!
//! Nothing links a note to a call, so they are paired by order. If the transcript has `npm test` twice and two
//! notes have its digest, the first is the first's. If the numbers differ, as in a conversation that began
//! before set-up, no run of `npm test` gets a result: a wrong one would teach a wrong lesson.

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Installation, Privacy, Spool};
use crate::evidence::{Action, Event, Report, Session, Shell, Status, ToolCall};
use crate::settings::Settings;
use crate::time::Millis;
use crate::{digest, files};

/// What a hook has seen.
pub enum Noted<'a> {
    Prompt(&'a str),
    /// Wellworn kept the command from running.
    Held(&'a Shell),
    Ran {
        shell: &'a Shell,
        status: Status,
        output: &'a str,
    },
}

#[derive(Serialize, Deserialize)]
struct HookNote {
    at: Millis,
    project: String,
    /// A digest of the prompt or the command.
    subject: u64,
    kind: HookNoteKind,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    errors: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum HookNoteKind {
    Prompt,
    Held,
    Succeeded,
    Failed,
    TimedOut,
    Aborted,
    Denied,
    Unreported,
}

/// One conversation's notes.
pub struct HookNotes<'a> {
    pub spool: Spool<'a>,
    pub host: &'a str,
    pub session: &'a str,
}

/// Whether anything may be noted of work in `folder`, as far as that can be told without the database. If the
/// worker then finds that the conversation must be kept out, its notes are removed.
pub fn may_note(installation: &Installation, settings: &Settings, folder: &Path) -> bool {
    let privacy = Privacy::new(&installation.home, &settings.exclude, settings.switched_off.clone());
    settings.is_learning() && privacy.is_ok_and(|privacy| !privacy.is_off_limits(folder))
}

/// The files that have notes of a project.
pub(super) fn files_of_project(spool: Spool, project: &str) -> Vec<PathBuf> {
    let mut paths = files::entries(&spool.hook_notes_folder());
    paths.retain(|path| read(path).iter().any(|note| note.project == project));
    paths
}

impl HookNotes<'_> {
    pub fn add(&self, project: &str, noted: Noted) -> io::Result<()> {
        if self.session.is_empty() || self.spool.is_excluded(self.host, self.session) {
            return Ok(());
        }
        let mut errors = Vec::new();
        let (subject, kind) = match noted {
            Noted::Prompt(words) => (prompt_digest(words), HookNoteKind::Prompt),
            Noted::Held(shell) => (command_digest(shell), HookNoteKind::Held),
            Noted::Ran { shell, status, output } => {
                if Report::is_needed(shell, status) {
                    errors = Report::read(output, status).errors().iter().map(ToString::to_string).collect();
                }
                (command_digest(shell), HookNoteKind::of(status))
            }
        };
        let note =
            HookNote { at: self.spool.clock.now(), project: project.to_owned(), subject, kind, errors };
        let mut line = serde_json::to_vec(&note)?;
        line.push(b'\n');
        files::open_to_append(&self.spool.hook_notes_file(self.host, self.session))?.write_all(&line)
    }

    /// Gives the session's calls their results, and all of it a time. `changed_at` is the transcript's.
    pub fn complete(&self, session: &mut Session, changed_at: Millis) {
        let notes = read(&self.spool.hook_notes_file(self.host, self.session));
        let mut paired = pairable(&notes, session);
        let mut next_note = |subject: u64| paired.get_mut(&subject).and_then(Vec::pop);

        // What no hook saw of a conversation that has notes is older than they are, by an unknown time. It
        // may be from when learning was off, so it must not pass for new.
        let first_written = session.exchanges.iter().map(|exchange| exchange.at).find(|at| *at > 0);
        let mut now = if notes.is_empty() { first_written.unwrap_or(changed_at) } else { 0 };
        for exchange in &mut session.exchanges {
            let prompt_note = exchange.prompt.as_deref().and_then(|words| next_note(prompt_digest(words)));
            let mut first_call_at = None;
            for event in &mut exchange.events {
                if let Event::Call(call) = event
                    && let Action::Shell(shell) = &call.action
                    && let Some(note) = next_note(command_digest(shell))
                {
                    note.give_result_to(call);
                    first_call_at.get_or_insert(note.at);
                }
            }
            let written = Some(exchange.at).filter(|at| *at > 0);
            now = prompt_note.map(|note| note.at).or(first_call_at).or(written).unwrap_or(now);
            exchange.at = now;
            for event in &mut exchange.events {
                if let Event::Call(call) = event {
                    now = now.max(call.at);
                    call.at = now;
                }
            }
            exchange.ended_at = now;
        }
    }
}

/// By subject, the notes that are as many as the session has of that subject. The last comes first.
fn pairable<'n>(notes: &'n [HookNote], session: &Session) -> HashMap<u64, Vec<&'n HookNote>> {
    let mut by_subject: HashMap<u64, Vec<&HookNote>> = HashMap::new();
    for note in notes {
        let earlier = by_subject.entry(note.subject).or_default();
        // The host may report our own hold as a denial.
        let follows_hold = earlier.last().is_some_and(|last| last.kind == HookNoteKind::Held);
        if !(follows_hold && note.kind == HookNoteKind::Denied) {
            earlier.push(note);
        }
    }
    let mut counts: HashMap<u64, usize> = HashMap::new();
    for exchange in &session.exchanges {
        if let Some(words) = &exchange.prompt {
            *counts.entry(prompt_digest(words)).or_default() += 1;
        }
        for call in exchange.calls() {
            if let Action::Shell(shell) = &call.action {
                *counts.entry(command_digest(shell)).or_default() += 1;
            }
        }
    }
    by_subject.retain(|subject, notes| counts.get(subject) == Some(&notes.len()));
    for notes in by_subject.values_mut() {
        notes.reverse();
    }
    by_subject
}

impl HookNote {
    fn give_result_to(&self, call: &mut ToolCall) {
        call.at = self.at;
        call.status = match self.kind {
            HookNoteKind::Succeeded | HookNoteKind::Held => Status::Ok,
            HookNoteKind::Failed => Status::Failed,
            HookNoteKind::TimedOut => Status::TimedOut,
            HookNoteKind::Aborted => Status::Aborted,
            HookNoteKind::Denied => Status::Denied,
            HookNoteKind::Unreported | HookNoteKind::Prompt => Status::Unreported,
        };
        if self.kind == HookNoteKind::Held {
            // It never ran, so it is no evidence of anything.
            call.action = Action::default();
        } else if !self.errors.is_empty() {
            call.report = Report::read(&self.errors.join("\n"), call.status);
        }
    }
}

impl HookNoteKind {
    fn of(status: Status) -> HookNoteKind {
        match status {
            Status::Ok => HookNoteKind::Succeeded,
            Status::Failed => HookNoteKind::Failed,
            Status::TimedOut => HookNoteKind::TimedOut,
            Status::Aborted => HookNoteKind::Aborted,
            Status::Denied | Status::Refused => HookNoteKind::Denied,
            Status::Pending | Status::Detached | Status::Unreported => HookNoteKind::Unreported,
        }
    }
}

fn read(path: &Path) -> Vec<HookNote> {
    let text = files::read_text(path).unwrap_or_default();
    text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}

fn prompt_digest(words: &str) -> u64 {
    digest::key(&["prompt", words.trim()])
}

fn command_digest(shell: &Shell) -> u64 {
    digest::key(&["command", shell.script.trim()])
}
