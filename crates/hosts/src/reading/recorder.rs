//! Builds a [`Session`] from what a reader reports, pairing calls with their results.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt::Arguments;
use std::path::Path;

use wellworn_core::evidence::{
    Action, Ending, Event, Exchange, Report, Session, StartedBy, Status, ToolCall,
};
use wellworn_core::time::Millis;
use wellworn_core::{digest, guard, text};

use super::{Depth, Json, Reader, Reading};

/// Where and when a record was written. `id` must be the same in every copy of the record.
#[derive(Clone, Copy)]
pub struct Origin<'a> {
    pub id: &'a str,
    pub time: Json<'a>,
    /// Whether copies keep the time, which then tells apart records whose ids are not unique.
    pub time_is_kept: bool,
}

/// The positions of a call: its exchange, and its event there.
pub type CallRef = (usize, usize);

pub struct Recorder {
    pub session: Session,
    pub depth: Depth,
    calls: HashMap<String, CallRef>,
    first_damage: Option<String>,
    damaged: usize,
}

impl Origin<'_> {
    fn key(&self, part: &str) -> u64 {
        digest::key(&[self.id, if self.time_is_kept { self.time.raw() } else { "" }, part])
    }
}

impl Recorder {
    pub fn new(host: &'static str, depth: Depth) -> Recorder {
        Recorder {
            session: Session { host, ..Session::default() },
            depth,
            calls: HashMap::new(),
            first_damage: None,
            damaged: 0,
        }
    }

    pub fn feed(&mut self, reader: &mut dyn Reader, record: &str, position: &Arguments) {
        match reader.record(record, self) {
            Ok(()) => {}
            Err(error) if error.is_eof() => self.damage(format_args!("{position} is cut off")),
            Err(error) if error.is_data() => self.damage(format_args!("{position} is not a known record")),
            Err(_) => self.damage(format_args!("{position} is not valid JSON")),
        }
    }

    /// The error for a record of a type that the reader does not know.
    pub fn unknown() -> serde_json::Error {
        serde::de::Error::custom("unknown record")
    }

    pub fn damage(&mut self, what: Arguments) {
        self.first_damage.get_or_insert_with(|| what.to_string());
        self.damaged += 1;
    }

    /// Starts an exchange. `words` is `None` when no person set it going.
    pub fn prompt(&mut self, origin: Origin, words: Option<&str>) {
        let prompt = words
            .filter(|_| self.session.started_by != StartedBy::Agent)
            .map(|words| words.trim().to_owned());
        let exchange = Exchange {
            key: origin.key(words.unwrap_or_default()),
            at: origin.time.time(),
            prompt,
            ..Exchange::default()
        };
        self.session.exchanges.push(exchange);
    }

    pub fn said<'t>(&mut self, text: impl FnOnce() -> Cow<'t, str>) {
        if self.depth == Depth::Conversation {
            let text = text();
            if !text.trim().is_empty() {
                self.push(Event::Said(text.trim().to_owned()));
            }
        }
    }

    pub fn skill_invoked(&mut self, name: &str) {
        self.push(Event::SkillInvoked(name.to_owned()));
    }

    /// Records a call. One with an id that is already known is a repeat of the same record.
    pub fn call(&mut self, origin: Origin, id: &str, action: impl FnOnce() -> Action) -> CallRef {
        let key = origin.key(id);
        if let Some(known) = self.find(id)
            && self.at(known).key == key
        {
            return known;
        }
        let action = if self.depth >= Depth::Actions { action() } else { Action::default() };
        if self.session.exchanges.is_empty() {
            self.prompt(origin, None);
        }
        let position =
            self.push(Event::Call(ToolCall { key, at: self.time(origin), action, ..ToolCall::default() }));
        self.end(Ending::Open);
        // While two calls with one id are both open, no result can be told to be either's.
        let is_ambiguous = self
            .find(id)
            .is_some_and(|earlier| earlier.0 == position.0 && self.at(earlier).status == Status::Pending);
        match is_ambiguous {
            true => drop(self.calls.remove(id)),
            false => drop(self.calls.insert(id.to_owned(), position)),
        }
        position
    }

    pub fn find(&self, id: &str) -> Option<CallRef> {
        self.calls.get(id).copied()
    }

    pub fn at(&mut self, (exchange, event): CallRef) -> &mut ToolCall {
        match &mut self.session.exchanges[exchange].events[event] {
            Event::Call(call) => call,
            _ => unreachable!("a CallRef is made only for a call"),
        }
    }

    /// Gives a call its result. `output` is decoded only if it can add to the status.
    pub fn result<'t>(&mut self, position: CallRef, status: Status, output: impl FnOnce() -> Cow<'t, str>) {
        let call = self.at(position);
        call.status = status;
        if matches!(&call.action, Action::Shell(shell) if Report::is_needed(shell, status)) {
            call.report = Report::read(&output(), status);
        }
    }

    pub fn end(&mut self, ending: Ending) {
        if let Some(exchange) = self.session.exchanges.last_mut() {
            exchange.ending = ending;
        }
    }

    pub fn finish(self, path: &Path) -> Reading {
        let warning = self.first_damage.map(|first| {
            let more = if self.damaged > 1 {
                format!(", and {} more", text::count(self.damaged - 1, "place"))
            } else {
                String::new()
            };
            format!("{}: {}{more}; the rest was read", path.display(), guard::clean(&first))
        });
        Reading { session: self.session, warning }
    }

    fn time(&self, origin: Origin) -> Millis {
        if self.depth >= Depth::Actions { origin.time.time() } else { 0 }
    }

    fn push(&mut self, event: Event) -> CallRef {
        if self.session.exchanges.is_empty() {
            self.session.exchanges.push(Exchange::default());
        }
        let index = self.session.exchanges.len() - 1;
        let events = &mut self.session.exchanges[index].events;
        events.push(event);
        (index, events.len() - 1)
    }
}

/// `text` without the elements that a host wraps around its own additions to a prompt.
pub fn without_tags<'t>(text: &'t str, tags: &[&str]) -> Cow<'t, str> {
    let mut text = Cow::Borrowed(text);
    for tag in tags {
        let (open, close) = (format!("<{tag}"), format!("</{tag}>"));
        if text.contains(&close) {
            let pieces = text.split_inclusive(&close);
            text = pieces
                .map(|piece| {
                    piece
                        .find(&open)
                        .filter(|_| piece.ends_with(&close))
                        .map_or(piece, |start| &piece[..start])
                })
                .collect();
        }
    }
    text
}
