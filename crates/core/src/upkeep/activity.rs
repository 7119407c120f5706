//! What one session did with skills.

use crate::digest;
use crate::evidence::signs::is_correction;
use crate::evidence::{Action, Ending, Exchange, Session, StartedBy, Status};
use crate::recall::{Conversation, Sent};
use crate::shell::path::{self, Place};
use crate::shell::{Outcome, Ran, Role};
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
    pub(super) writes: Vec<Write>,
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
pub(super) struct Write {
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
        let mut loads: Vec<Vec<(String, bool)>> = exchanges
            .iter()
            .map(|it| it.skills_loaded().into_iter().map(|name| (name, false)).collect())
            .collect();
        for sent in &offered.conversation.entries {
            if let Sent::Body { name, at, is_always_on: false, is_named, .. } = sent
                && let Some(index) = exchanges.iter().rposition(|exchange| exchange.at <= *at + HOOK_LEAD)
                && !loads[index].iter().any(|(loaded, _)| loaded == name)
            {
                loads[index].push((name.clone(), !is_named));
            }
        }
        let runs =
            loads.into_iter().enumerate().filter(|(_, loads)| !loads.is_empty()).map(|(index, loads)| {
                let exchange = &exchanges[index];
                let commands = exchange
                    .calls()
                    .flat_map(|call| call.commands(&place))
                    .filter(|ran| !matches!(ran.command.role, Role::Look | Role::Plumbing));
                let commands = commands.map(|ran| (ran.command.task().to_owned(), ran.outcome)).collect();
                let at = exchange.calls().map(|call| call.at).fold(exchange.at, Millis::max);
                Run {
                    key: exchange.key,
                    at,
                    loads,
                    commands,
                    ending: exchange.ending,
                    rejection: rejection(exchange, exchanges.get(index + 1)),
                }
            });
        let started = exchanges.first().map_or(0, |exchange| exchange.at);
        let is_completed = session.started_by == StartedBy::Person
            && exchanges.iter().any(|exchange| exchange.ending == Ending::Finished);
        Activity {
            host: session.host.to_owned(),
            session: digest::marker(&[session.host, session.parent.as_ref().unwrap_or(&session.id)]),
            started,
            counts_as_idle: is_completed && offered.since.is_some_and(|since| since <= started + HOOK_LEAD),
            runs: runs.collect(),
            writes: writes(session, &place),
        }
    }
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

fn writes(session: &Session, place: &Place) -> Vec<Write> {
    let calls: Vec<_> = session
        .exchanges
        .iter()
        .enumerate()
        .flat_map(|(index, exchange)| exchange.calls().map(move |call| (index, call)))
        .collect();
    let mut writes = Vec::new();
    for (position, (index, call)) in
        calls.iter().enumerate().filter(|(_, (_, call))| call.status == Status::Ok)
    {
        let files = match &call.action {
            Action::Edit(files) => files.iter().map(|file| file.path.clone()).collect(),
            Action::Shell(shell) if shell.script.contains("skills") => {
                let commands = call.commands(place);
                // An inline script shows no arguments, and may write to any file that it names.
                let has_script = commands.iter().any(|ran| ran.command.role == Role::Edit);
                let named =
                    shell.script.split(['\'', '"', ' ', '\n']).filter(|_| has_script).map(str::to_owned);
                let targets = |ran: Ran| {
                    let changes = matches!(ran.command.role, Role::Edit | Role::Chore);
                    let arguments = ran.command.arguments().into_iter().filter(move |_| changes);
                    arguments.chain(ran.writes).map(move |file| path::join(&ran.absolute_folder, &file))
                };
                commands.into_iter().flat_map(targets).chain(named).collect()
            }
            _ => Vec::new(),
        };
        // A call can wait long for permission; what comes next bounds it.
        let next_call = calls[position..].iter().map(|(_, later)| later.at).find(|at| *at > call.at);
        let until = next_call
            .into_iter()
            .chain(session.exchanges.get(index + 1).map(|next| next.at))
            .min()
            .unwrap_or(call.at + 24 * WRITE_LAG);
        let skills = files
            .iter()
            .map(|file| path::join(&place.absolute(""), file))
            .filter(|file| file.contains("/skills/") && file.ends_with(".md"));
        writes.extend(skills.map(|path| Write { path, between: (call.at - WRITE_LAG, until + WRITE_LAG) }));
    }
    writes
}
