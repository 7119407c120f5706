//! One session's turns on their way into the queue, each with what makes its review due.

use std::collections::HashMap;
use std::path::Path;

use super::facts::{FactKind, Ground};
use super::{Custody, Origin, RecordedRoute, Sign, Turn};
use crate::digest;
use crate::evidence::{Ending, Evidence, Exchange, Session, Status, StepKind, ToolCall, signs};
use crate::learn::topics;
use crate::shell::{Outcome, Place};
use crate::time::{HOUR, Millis};

/// An unfinished exchange that has been quiet this long will not go on.
const ABANDONED_AFTER: Millis = HOUR;

pub struct Turns {
    pub(crate) origin: Origin,
    /// The transcript's path, or empty if there is no file.
    pub(crate) source: String,
    pub(crate) queued: Vec<QueuedTurn>,
    /// By the exchange's key.
    pub(super) routes: HashMap<u64, RecordedRoute>,
}

pub(crate) struct QueuedTurn {
    pub key: u64,
    /// Among its session's exchanges.
    pub position: usize,
    pub turn: Turn,
    /// Its successful calls if it finished, else `None`.
    pub calls: Option<usize>,
    pub sign: Option<Sign>,
}

impl Turns {
    /// `root` is as for [`Evidence::of`]; `checkout` is the project on this machine, if it is here.
    pub fn of(session: &Session, root: &str, checkout: Option<&Path>, now: Millis) -> Turns {
        let ground = Ground { place: Place::new(root, session.folder.as_deref().unwrap_or(root)), checkout };
        // Looking for fixed failures costs as much as all the rest, so it waits until something has failed.
        let mut fixed_calls = None;
        let marker = digest::marker(&[session.host, &session.id]);
        let mut queued = Vec::new();
        for (position, exchange) in session.exchanges.iter().enumerate() {
            let is_last = position + 1 == session.exchanges.len();
            if exchange.is_taken_back || is_last && is_still_running(exchange, now) {
                continue;
            }
            let succeeded =
                exchange.calls().filter(|call| call.status == Status::Ok && !call.is_nested).count();
            let calls = (exchange.ending == Ending::Finished).then_some(succeeded);
            let steps: Vec<Vec<StepKind>> = exchange.calls().map(|call| call.steps(&ground.place)).collect();
            if fixed_calls.is_none() && steps.iter().flatten().any(StepKind::is_failure) {
                fixed_calls = Some(topics::fixed_calls(Evidence::of(session, root)));
            }
            let is_fix =
                |call: &ToolCall| fixed_calls.as_ref().is_some_and(|fixed| fixed.contains(&call.key));
            let prompt = exchange.prompt.as_deref().unwrap_or_default();
            let sign = if signs::asks_to_remember(prompt) {
                Some(Sign::Remember)
            } else if exchange.calls().any(is_fix) {
                Some(Sign::Lesson)
            } else if position > 0 && calls > Some(0) && signs::is_correction(prompt) {
                Some(Sign::Correction)
            } else {
                None
            };
            let turn = Turn::of(exchange, steps, session.host, &marker, &ground);
            queued.push(QueuedTurn { key: exchange.key, position, turn, calls, sign });
        }
        Turns { origin: Origin::of(session), source: String::new(), queued, routes: HashMap::new() }
    }

    /// The same turns, read from the transcript at `source`.
    pub(crate) fn with_source(self, source: &Path, custody: Custody) -> Turns {
        Turns {
            origin: Origin { account: custody.login, folder: custody.folder, ..self.origin },
            source: source.to_string_lossy().into_owned(),
            routes: custody.routes,
            ..self
        }
    }

    pub fn into_turns(self) -> Vec<Turn> {
        self.queued.into_iter().map(|queued| queued.turn).collect()
    }
}

fn is_still_running(exchange: &Exchange, now: Millis) -> bool {
    let last_heard = exchange.calls().map(|call| call.at).max().unwrap_or(exchange.at);
    exchange.ending == Ending::Open && now - last_heard < ABANDONED_AFTER
}

impl QueuedTurn {
    /// How much there seems to be to learn: a point for each of up to five commands, and more for a sign.
    /// Only talking, reading and looking around come to 0.
    pub(super) fn promise(&self) -> i64 {
        let mut with_outcome = 0;
        let mut has_substance = self.turn.prompt.as_deref().is_some_and(signs::is_correction);
        for fact in self.turn.facts().filter(|fact| !matches!(fact.kind, FactKind::Look | FactKind::Read)) {
            has_substance = true;
            if fact.is_command() && fact.outcome != Outcome::Unknown {
                with_outcome += 1;
            }
        }
        let for_work = with_outcome.clamp(i64::from(has_substance), 5);
        for_work + self.sign.map_or(0, |sign| 10 * (sign as i64 + 1))
    }
}
