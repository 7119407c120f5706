//! What one session did with skills.

use crate::digest;
use crate::evidence::signs::is_correction;
use crate::evidence::{Action, Ending, Exchange, Session, StartedBy, Status, ToolCall};
use crate::recall::{Conversation, Sent};
use crate::shell::{Outcome, Place, Role};
use crate::time::Millis;

/// A hook runs just before its host writes down the prompt.
const HOOK_LEAD: Millis = 3000;
/// How long after the last thing heard of a call its file may still have been written.
const WRITE_LAG: Millis = 5000;

pub struct Activity {
    pub(super) host: String,
    pub(super) session: String,
    pub(super) started: Millis,
    /// A person's session that got to an answer, in a host that was offered skills.
    pub(super) counts_as_idle: bool,
    pub(super) runs: Vec<Run>,
    pub(crate) writes: Vec<FileWrite>,
}

/// What a session's host was sent.
pub struct Offered {
    /// Since when the host has been connected, if it is.
    pub since: Option<Millis>,
    pub conversation: Conversation,
}

/// An exchange in which skills were loaded.
pub(super) struct Run {
    pub key: u64,
    pub at: Millis,
    /// Each skill's name, and whether its body was merely injected.
    pub loads: Vec<(String, bool)>,
    pub commands: Vec<(String, Outcome)>,
    pub ending: Ending,
    pub rejection: Option<&'static str>,
}

/// A file outside the project that the agent wrote, and between which times.
pub(crate) struct FileWrite {
    pub path: String,
    pub between: (Millis, Millis),
}

impl Activity {
    pub fn is_empty(&self) -> bool {
        !self.counts_as_idle && self.runs.is_empty() && self.writes.is_empty()
    }

    /// Adds the edits to skills in exchanges of which nothing else may be kept.
    pub fn with_writes_of(mut self, private: &Session, root: &str) -> Activity {
        self.writes.extend(writes(private, &Place::new(root, private.folder.as_deref().unwrap_or(root))));
        self
    }

    pub fn of(session: &Session, root: &str, offered: &Offered) -> Activity {
        let place = Place::new(root, session.folder.as_deref().unwrap_or(root));
        let exchanges = &session.exchanges;
        let mut runs = Vec::new();
        for (index, loads) in loads(exchanges, &offered.conversation).into_iter().enumerate() {
            let exchange = &exchanges[index];
            if loads.is_empty() {
                continue;
            }
            runs.push(Run {
                key: exchange.key,
                at: exchange.calls().map(|call| call.at).fold(exchange.at, Millis::max),
                loads,
                commands: tasks(exchange, &place),
                ending: exchange.ending,
                rejection: rejection(exchange, exchanges.get(index + 1)),
            });
        }
        let started = exchanges.first().map_or(0, |exchange| exchange.at);
        let is_completed = session.started_by == StartedBy::Person
            && exchanges.iter().any(|exchange| exchange.ending == Ending::Finished);
        Activity {
            host: session.host.to_owned(),
            session: digest::marker(&[session.host, session.parent.as_ref().unwrap_or(&session.id)]),
            started,
            counts_as_idle: is_completed && offered.since.is_some_and(|since| since <= started + HOOK_LEAD),
            runs,
            writes: writes(session, &place),
        }
    }
}

/// For each exchange, the skills that reached the agent, as in [`Run::loads`].
fn loads(exchanges: &[Exchange], conversation: &Conversation) -> Vec<Vec<(String, bool)>> {
    let mut loads: Vec<Vec<(String, bool)>> = Vec::new();
    for exchange in exchanges {
        loads.push(exchange.skills_loaded().into_iter().map(|name| (name, false)).collect());
    }
    for sent in &conversation.entries {
        if let Sent::Body { name, at, is_always_on: false, is_named, .. } = sent
            && let Some(index) = exchanges.iter().rposition(|exchange| exchange.at <= *at + HOOK_LEAD)
            && !loads[index].iter().any(|(loaded, _)| loaded == name)
        {
            loads[index].push((name.clone(), !is_named));
        }
    }
    loads
}

/// The task and the outcome of each command that did more than look.
fn tasks(exchange: &Exchange, place: &Place) -> Vec<(String, Outcome)> {
    let mut tasks = Vec::new();
    for step in exchange.calls().flat_map(|call| call.steps(place)) {
        let Some(run) = step.command_run() else { continue };
        let command = run.command();
        if !matches!(command.role, Role::Look | Role::Plumbing) {
            tasks.push((command.task().to_owned(), run.outcome));
        }
    }
    tasks
}

/// How the user rejected an exchange, if they did.
pub fn rejection(exchange: &Exchange, next: Option<&Exchange>) -> Option<&'static str> {
    if exchange.ending == Ending::Aborted {
        Some("the user interrupted")
    } else if exchange.calls().any(|call| call.status == Status::Refused) {
        Some("the user refused an action")
    } else {
        next.and_then(|next| next.prompt.as_deref())
            .is_some_and(is_correction)
            .then_some("the user corrected it")
    }
}

fn writes(session: &Session, place: &Place) -> Vec<FileWrite> {
    let mut writes = Vec::new();
    for (index, exchange) in session.exchanges.iter().enumerate() {
        for call in exchange.calls().filter(|call| call.status == Status::Ok) {
            for path in files_written(call, place) {
                if !path.contains("/skills/") || !path.ends_with(".md") {
                    continue;
                }
                // A call can wait long for permission; what comes next bounds it.
                let next_call = exchange.calls().map(|later| later.at).find(|at| *at > call.at);
                let next_exchange = session.exchanges.get(index + 1).map(|next| next.at);
                let until = next_call.or(next_exchange).unwrap_or(call.at + 24 * WRITE_LAG);
                writes.push(FileWrite { path, between: (call.at - WRITE_LAG, until + WRITE_LAG) });
            }
        }
    }
    writes
}

/// The absolute paths of the files that a call may have written. Evidence has only those in a checkout.
fn files_written(call: &ToolCall, place: &Place) -> Vec<String> {
    let mut files = Vec::new();
    match &call.action {
        Action::Edit(changes) => files.extend(changes.iter().map(|change| place.absolute(&change.path))),
        Action::Shell(shell) if shell.script.contains("skills") => {
            for ran in call.commands(place) {
                files.extend(ran.written_files(place));
                if matches!(ran.command.role, Role::Edit | Role::Chore) {
                    let arguments = ran.command.arguments();
                    files.extend(arguments.iter().map(|file| place.resolve(&ran.absolute_folder, file)));
                }
                // An inline script shows no arguments, and may write to any file that it names.
                if ran.command.role == Role::Edit {
                    files.extend(shell.script.split(['\'', '"', ' ', '\n']).map(|file| place.absolute(file)));
                }
            }
        }
        _ => {}
    }
    files.sort();
    files.dedup();
    files
}
