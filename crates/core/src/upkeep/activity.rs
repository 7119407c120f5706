//! What one session did with skills.

use super::{Arrival, SkillTurn};
use crate::digest;
use crate::evidence::{Action, Ending, Event, Exchange, Session, StartedBy, Status, ToolCall};
use crate::recall::{Conversation, Sent};
use crate::shell::{Place, Role, path};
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
    pub(super) exchanges: Vec<ExchangeWithSkills>,
    pub(crate) writes: Vec<FileWrite>,
}

/// What a session's host was sent.
pub struct Offered {
    /// Since when the host has been connected, if it is.
    pub since: Option<Millis>,
    pub conversation: Conversation,
    /// No skill of the library is older, so none was used before.
    pub skills_since: Millis,
}

/// An exchange in which the agent had the text of some skills.
pub(super) struct ExchangeWithSkills {
    pub key: u64,
    /// When its last call was made.
    pub at: Millis,
    pub loads: Vec<SkillLoad>,
    pub turn: SkillTurn,
}

pub(super) struct SkillLoad {
    pub name: String,
    pub arrival: Arrival,
    /// Only what the agent did from this time on can have followed it.
    pub since: Millis,
    /// It was sent in an earlier exchange. A conversation gets a skill once, and may need it only later.
    pub is_from_earlier: bool,
}

/// A file outside the project that the agent wrote, and between which times.
pub(crate) struct FileWrite {
    pub path: String,
    pub between: (Millis, Millis),
}

impl Activity {
    pub fn is_empty(&self) -> bool {
        !self.counts_as_idle && self.exchanges.is_empty() && self.writes.is_empty()
    }

    /// Adds the edits to skills in exchanges of which nothing else may be kept.
    pub fn with_writes_of(mut self, private: &Session, root: &str) -> Activity {
        self.writes.extend(writes(private, &Place::new(root, private.folder.as_deref().unwrap_or(root))));
        self
    }

    pub fn of(session: &Session, root: &str, offered: &Offered) -> Activity {
        let place = Place::new(root, session.folder.as_deref().unwrap_or(root));
        let exchanges = &session.exchanges;
        let mut with_skills = Vec::new();
        for (index, exchange) in exchanges.iter().enumerate() {
            if exchange.calls().map(|call| call.at).fold(exchange.at, Millis::max) < offered.skills_since {
                continue;
            }
            let next = exchanges.get(index + 1);
            let loads = loads(exchange, next, &offered.conversation, &place);
            if !loads.is_empty() {
                let turn = SkillTurn::of(exchange, next, &place);
                let at = turn.last_call_at().unwrap_or_default().max(exchange.at);
                with_skills.push(ExchangeWithSkills { key: exchange.key, at, loads, turn });
            }
        }
        let started = exchanges.first().map_or(0, |exchange| exchange.at);
        let is_completed = session.started_by == StartedBy::Person
            && exchanges.iter().any(|exchange| exchange.ending == Ending::Finished);
        Activity {
            host: session.host.to_owned(),
            session: digest::marker(&[session.host, session.parent.as_ref().unwrap_or(&session.id)]),
            started,
            counts_as_idle: is_completed && offered.since.is_some_and(|since| since <= started + HOOK_LEAD),
            exchanges: with_skills,
            writes: writes(session, &place),
        }
    }
}

/// The skills whose text the agent had in an exchange, each once.
fn loads(
    exchange: &Exchange,
    next: Option<&Exchange>,
    conversation: &Conversation,
    place: &Place,
) -> Vec<SkillLoad> {
    let mut loads = Vec::new();
    for name in exchange.skills_loaded() {
        if !edits_skill(exchange, &name, place) {
            loads.push(SkillLoad {
                since: loaded_at(exchange, &name),
                name,
                arrival: Arrival::Chosen,
                is_from_earlier: false,
            });
        }
    }
    for sent in conversation.entries.iter().rev() {
        let Sent::Body { name, at, is_always_on: false, is_named, .. } = sent else { continue };
        let is_for_a_later_one = next.is_some_and(|next| next.at <= at + HOOK_LEAD);
        let is_from_earlier = at + HOOK_LEAD < exchange.at;
        let is_known = loads.iter().any(|load| load.name == *name);
        if is_for_a_later_one || is_known || is_from_earlier && *is_named {
            continue;
        }
        let came_with_the_prompt = *at <= exchange.at + HOOK_LEAD;
        loads.push(SkillLoad {
            name: name.clone(),
            arrival: if *is_named { Arrival::Chosen } else { Arrival::Sent },
            since: if came_with_the_prompt { Millis::MIN } else { *at },
            is_from_earlier,
        });
    }
    loads
}

/// What the agent did before it loaded a skill did not follow it. One that the user started is there all along.
fn loaded_at(exchange: &Exchange, name: &str) -> Millis {
    // Hosts put a plugin's name in front of its skills.
    let is_it = |loaded: &String| loaded.rsplit(':').next() == Some(name);
    for event in &exchange.events {
        match event {
            Event::SkillInvoked(started) if is_it(started) => break,
            Event::Call(call) if call.skills_read().iter().any(is_it) => return call.at,
            _ => {}
        }
    }
    Millis::MIN
}

/// An agent that reads a skill in order to change it is not using it.
fn edits_skill(exchange: &Exchange, name: &str, place: &Place) -> bool {
    let mut files = exchange.calls().flat_map(|call| files_written(call, place));
    files.any(|file| path::skill_name(&file).is_some_and(|edited| edited == name))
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
