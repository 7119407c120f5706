//! Builds a [`Session`] from what a reader reports, pairing calls with their results.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt::Arguments;
use std::hash::BuildHasher;
use std::path::Path;

use rustc_hash::{FxBuildHasher, FxHashMap};
use wellworn_core::evidence::{
    Action, ChangeKind, Ending, Event, Exchange, Report, Session, StartedBy, Status, ToolCall,
};
use wellworn_core::time::Millis;
use wellworn_core::{digest, guard, recall, text};

use super::{Cursor, Depth, Json, LeadingLine, RecordPosition, TranscriptPiece};

/// A call's result may come this many exchanges after the last fresh start. Without a limit, one
/// server left running would keep a reader from ever moving its cursor.
const EXCHANGES_TO_WAIT: usize = 5;
/// Scripts fill in a template, so runs of one script agree only in how their prompts begin.
const SCRIPT_KEY_WORDS: usize = 10;
/// A report puts off reading its output, since most are never asked about. Once a session's reports hold this
/// much, each further one is condensed at once, so that memory does not grow with the outputs.
const REPORT_BYTES: usize = 8 << 20;

/// Which record this is, and when it was written. `id` must be the same in every copy of it.
#[derive(Clone, Copy)]
pub struct RecordId<'a> {
    pub id: &'a str,
    pub time: Json<'a>,
    /// Whether copies keep the time, which then tells apart records whose ids are not unique.
    pub time_is_kept: bool,
}

/// Where a call stands in the session.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CallRef {
    pub exchange: usize,
    event: usize,
}

struct KnownCall {
    call: CallRef,
    /// Hashes of the id and the time of the record that made it.
    record: u64,
    time: u64,
}

pub struct Recorder {
    pub session: Session,
    pub depth: Depth,
    /// How many prompts the transcript has had, counting those before the cursor.
    pub prompts: usize,
    /// By the [`id_key`] of their ids.
    calls: FxHashMap<u64, KnownCall>,
    /// The exchange at the last fresh start. Calls before it get no more results.
    fresh_start: usize,
    position: RecordPosition,
    leading_lines: BTreeMap<LeadingLine, RecordPosition>,
    /// The last two fresh starts, oldest first.
    cursors: Vec<Cursor>,
    /// Where this read began, if not at the top.
    began_at: Option<Cursor>,
    needs_earlier_exchanges: bool,
    leaves_cursor: bool,
    first_damage: Option<String>,
    damaged: usize,
    report_bytes: usize,
}

impl Recorder {
    pub fn new(host: &'static str, depth: Depth) -> Recorder {
        Recorder {
            session: Session { host, ..Session::default() },
            depth,
            prompts: 0,
            calls: FxHashMap::default(),
            fresh_start: 0,
            position: RecordPosition::default(),
            leading_lines: BTreeMap::new(),
            cursors: Vec::new(),
            began_at: None,
            needs_earlier_exchanges: false,
            leaves_cursor: true,
            first_damage: None,
            damaged: 0,
            report_bytes: 0,
        }
    }

    pub fn damage(&mut self, what: Arguments) {
        self.first_damage.get_or_insert_with(|| what.to_string());
        self.damaged += 1;
    }

    /// Starts an exchange. `written` is the text that tells it from others. `request` is what the
    /// user asked for, or `None` when something else set the agent going.
    pub fn prompt(&mut self, record: RecordId, written: &str, request: Option<String>) {
        let exchange = Exchange {
            key: self.key(record, written),
            at: record.time.time(),
            prompt: request.filter(|_| self.session.started_by != StartedBy::Agent),
            ..Exchange::default()
        };
        self.check_order(exchange.at);
        if self.session.started_by == StartedBy::Script && self.prompts == 0 {
            self.session.script_key = Some(script_key(written));
        }
        let waited = self.session.exchanges.len() - self.fresh_start;
        if waited >= EXCHANGES_TO_WAIT || !self.awaits_results() {
            self.start_afresh(exchange.key);
        }
        self.prompts += 1;
        self.session.exchanges.push(exchange);
    }

    /// For a host that says only after the first prompt that nobody is watching.
    pub fn hear_script(&mut self) {
        if let [first] = &self.session.exchanges[..]
            && let Some(prompt) = &first.prompt
            && self.prompts == 1
        {
            self.session.script_key = Some(script_key(prompt));
            self.session.started_by = StartedBy::Script;
        }
    }

    /// A person has spoken in a session that had looked like a script's.
    pub fn hear_person(&mut self) {
        if self.session.started_by == StartedBy::Script {
            self.session.started_by = StartedBy::Person;
            self.session.script_key = None;
            self.need_earlier_exchanges();
        }
    }

    /// `text` is decoded only if it is wanted.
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

    /// Records a call that the model made, unless it is a repeat. `action` is made only if it is wanted.
    pub fn call(&mut self, record: RecordId, id: &str, action: impl FnOnce() -> Action) -> CallRef {
        let record_hash = id_key(record.id);
        let time_hash = id_key(record.time.raw());
        if let Some(known) = self.calls.get(&id_key(id))
            && known.record == record_hash
            && (known.time == time_hash || (!record.time_is_kept && self.is_open(known.call)))
        {
            return known.call;
        }
        let call = self.push_call(record, id, action);
        self.end(Ending::Open);
        // While two calls with one id are both open, no result can be told to be either's.
        let is_ambiguous = self.find(id).is_some_and(|earlier| {
            earlier.exchange == call.exchange && self.at(earlier).status == Status::Pending
        });
        if is_ambiguous {
            self.calls.remove(&id_key(id));
        } else {
            self.calls.insert(id_key(id), KnownCall { call, record: record_hash, time: time_hash });
        }
        call
    }

    /// Records a call that a script made inside one of the model's.
    pub fn nested_call(&mut self, record: RecordId, id: &str, action: impl FnOnce() -> Action) -> CallRef {
        let call = self.push_call(record, id, action);
        self.at(call).is_nested = true;
        call
    }

    /// Records a command that the user ran. It joins the exchange before it.
    pub fn user_call(&mut self, record: RecordId, action: impl FnOnce() -> Action) -> CallRef {
        let id = format!("user/{}", self.session.exchanges.last().map_or(0, |last| last.events.len()));
        let call = self.push_call(record, &id, action);
        self.at(call).is_by_user = true;
        call
    }

    /// The call with this id, if it can still get a result.
    pub fn find(&self, id: &str) -> Option<CallRef> {
        let known = self.calls.get(&id_key(id))?;
        self.is_open(known.call).then_some(known.call)
    }

    /// Whether a call can still get a result.
    pub fn is_open(&self, call: CallRef) -> bool {
        call.exchange >= self.fresh_start
    }

    pub fn at(&mut self, call: CallRef) -> &mut ToolCall {
        match &mut self.session.exchanges[call.exchange].events[call.event] {
            Event::Call(call) => call,
            _ => unreachable!("a CallRef is made only for a call"),
        }
    }

    /// Gives a call its result. `output` is decoded only if it can add to the status.
    pub fn result<'t>(&mut self, call: CallRef, status: Status, output: impl FnOnce() -> Cow<'t, str>) {
        let reads_output = self.depth >= Depth::Actions;
        let has_room = self.report_bytes < REPORT_BYTES;
        let call = self.at(call);
        call.status = status;
        let is_telling = match &call.action {
            Action::Shell(shell) => Report::is_needed(shell, status),
            Action::Tool(name) if name.is_empty() => false,
            _ => matches!(status, Status::Failed | Status::TimedOut),
        };
        let may_be_held =
            matches!(call.action, Action::Shell(_)) && matches!(status, Status::Failed | Status::Denied);
        call.report = Report::default();
        if !reads_output || !(is_telling || may_be_held) {
            return;
        }
        let output = output();
        if may_be_held && recall::is_hold(&output) {
            // We kept it from running, so it is no failure, and no evidence of anything.
            call.action = Action::default();
            call.status = Status::Ok;
        } else if is_telling {
            call.report = Report::read(&output, status);
            if has_room {
                self.report_bytes += call.report.bytes();
            } else {
                call.report.condense(&call.action);
            }
        }
    }

    /// Most hosts say only in its result that a write made a new file.
    pub fn mark_created(&mut self, call: CallRef) {
        if let Action::Edit(files) = &mut self.at(call).action {
            for file in files {
                file.kind = ChangeKind::Created;
            }
        }
    }

    /// The agent was still at work on the last exchange at this time.
    pub fn heard_at(&mut self, time: Json) {
        if self.depth >= Depth::Actions
            && let Some(exchange) = self.session.exchanges.last_mut()
        {
            exchange.ended_at = time.time().max(exchange.ended_at).max(exchange.at);
        }
    }

    pub fn end(&mut self, ending: Ending) {
        if let Some(exchange) = self.session.exchanges.last_mut() {
            exchange.ending = ending;
        }
    }

    pub fn plan_proposed(&mut self) {
        if let Some(exchange) = self.session.exchanges.last_mut() {
            exchange.proposes_plan = true;
        }
    }

    /// The user took back the exchange at this index, and all after it.
    pub fn take_back_from(&mut self, first: usize) {
        for exchange in self.session.exchanges.iter_mut().skip(first) {
            exchange.is_taken_back = true;
        }
    }

    pub fn finish(self, path: &Path) -> TranscriptPiece {
        let warning = self.first_damage.map(|first| {
            let more = match self.damaged - 1 {
                0 => String::new(),
                others => format!(", and {} more", text::count(others, "place")),
            };
            format!("{}: {}{more}; the rest was read", path.display(), guard::clean(&first))
        });
        let cursor = match &self.cursors[..] {
            [older, _] if older.exchanges_before > 0 && self.leaves_cursor => Some(older.clone()),
            _ => None,
        };
        let exchanges_before = self.began_at.map_or(0, |cursor| cursor.exchanges_before);
        TranscriptPiece { session: self.session, exchanges_before, cursor, warning }
    }

    fn key(&self, record: RecordId, part: &str) -> u64 {
        if self.depth < Depth::Actions {
            return 0;
        }
        let time = if record.time_is_kept { record.time.raw() } else { "" };
        digest::key(&[record.id, time, part])
    }

    fn push_call(&mut self, record: RecordId, id: &str, action: impl FnOnce() -> Action) -> CallRef {
        if self.session.exchanges.is_empty() {
            self.session.exchanges.push(Exchange::default());
        }
        // An exchange with no prompt is known by its first call, even if the agent spoke before that.
        if let [Exchange { key: 0, at: 0, .. }] = self.session.exchanges[..] {
            self.session.exchanges[0].key = self.key(record, "");
            self.session.exchanges[0].at = record.time.time();
        }
        let mut call = ToolCall::default();
        if self.depth >= Depth::Actions {
            call.key = self.key(record, id);
            call.at = record.time.time();
            call.action = action();
            self.check_order(call.at);
        }
        self.push(Event::Call(call))
    }

    fn push(&mut self, event: Event) -> CallRef {
        if self.session.exchanges.is_empty() {
            self.session.exchanges.push(Exchange::default());
        }
        let exchange = self.session.exchanges.len() - 1;
        let events = &mut self.session.exchanges[exchange].events;
        events.push(event);
        CallRef { exchange, event: events.len() - 1 }
    }
}

/// Reading in pieces. [`Cursor`] explains it.
impl Recorder {
    /// Says where the record to come starts.
    pub fn move_to(&mut self, position: RecordPosition) {
        self.position = position;
    }

    /// A later piece will need the current line.
    pub fn keep_line(&mut self, why: LeadingLine) {
        self.leading_lines.insert(why, self.position);
    }

    /// The records to come are those from `cursor` on.
    pub fn go_on_from(&mut self, cursor: &Cursor, depth: Depth) {
        self.depth = depth;
        self.prompts = cursor.prompts_before;
        self.session.started_by = cursor.started_by;
        self.session.script_key = cursor.script_key;
        self.began_at = Some(cursor.clone());
    }

    pub fn is_piece(&self) -> bool {
        self.began_at.is_some()
    }

    /// Whether the last prompt was a fresh start, at which a reader must forget its open calls.
    pub fn has_started_afresh(&self) -> bool {
        self.fresh_start + 1 == self.session.exchanges.len()
    }

    /// The current record concerns what came before the cursor. A piece is then given up.
    pub fn need_earlier_exchanges(&mut self) {
        self.needs_earlier_exchanges |= self.is_piece();
    }

    /// This transcript can only be understood whole, now and when it has grown.
    pub fn leave_no_cursor(&mut self) {
        self.leaves_cursor = false;
        self.need_earlier_exchanges();
    }

    pub fn needs_earlier_exchanges(&self) -> bool {
        let first_key = self.session.exchanges.first().map(|first| first.key);
        let starts_elsewhere = self.began_at.as_ref().is_some_and(|cursor| Some(cursor.key) != first_key);
        self.needs_earlier_exchanges || starts_elsewhere
    }

    /// A record that is older than the piece may repeat or update one before the cursor.
    pub fn check_order(&mut self, at: Millis) {
        if self.session.exchanges.first().is_some_and(|first| at < first.at) {
            self.need_earlier_exchanges();
        }
    }

    pub(super) fn has_read_enough(&self) -> bool {
        self.needs_earlier_exchanges || (self.depth == Depth::Header && self.session.folder.is_some())
    }

    fn awaits_results(&self) -> bool {
        let mut calls = self.session.exchanges[self.fresh_start..].iter().flat_map(Exchange::calls);
        calls.any(|call| matches!(call.status, Status::Pending | Status::Detached))
    }

    fn start_afresh(&mut self, key: u64) {
        self.fresh_start = self.session.exchanges.len();
        if self.depth < Depth::Actions {
            return;
        }
        let mut leading_lines: Vec<RecordPosition> = self.leading_lines.values().copied().collect();
        leading_lines.sort();
        leading_lines.dedup();
        if self.cursors.len() == 2 {
            self.cursors.remove(0);
        }
        let before_piece = self.began_at.as_ref().map_or(0, |cursor| cursor.exchanges_before);
        self.cursors.push(Cursor {
            position: self.position,
            leading_lines,
            key,
            exchanges_before: before_piece + self.fresh_start,
            prompts_before: self.prompts,
            started_by: self.session.started_by,
            script_key: self.session.script_key,
            file_digest: String::new(),
        });
    }
}

/// Stands for the id of a row or a call. A transcript can have a million, and copies of them would add up.
pub(super) fn id_key(id: &str) -> u64 {
    FxBuildHasher.hash_one(id)
}

/// "Check build 812 for new warnings" and "Check build 813 for new warnings" get one key.
fn script_key(prompt: &str) -> u64 {
    let words = text::words(prompt).filter(|word| !word.contains(|letter: char| letter.is_ascii_digit()));
    let first_words: Vec<&str> = words.take(SCRIPT_KEY_WORDS).collect();
    digest::key(&first_words)
}
