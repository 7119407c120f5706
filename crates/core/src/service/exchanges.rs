//! How exchanges reach a server's queue, one at a time.

use schemars::JsonSchema;
use serde::Serialize;

use super::workspace::Site;
use super::{Workspace, outcomes, schedule};
use crate::evidence::{Exchange, Session, signs};
use crate::instance::Instance;
use crate::learn::review::{Asker, Cadence, Sign, Turns};
use crate::recall::{Conversation, Sent};
use crate::settings::{ReviewMode, Settings};
use crate::time::Millis;
use crate::upkeep::{self, Activity, Offered};
use crate::{Error, Result};

/// A finished exchange, as its client tells it.
pub struct ExchangeReport {
    /// Holds just this exchange.
    pub session: Session,
    /// The skills whose bodies recall sent for it.
    pub triggered: Vec<String>,
    /// The conversation so far, in the form that its provider takes.
    pub replay: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Reception {
    Queued,
    Duplicate,
    /// Learning is off.
    NotKept,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Received {
    pub result: Reception,
    #[serde(flatten)]
    pub cadence: Cadence,
}

/// A report that has been read and masked. That needs no database, so no lock is held meanwhile.
pub struct PreparedExchange {
    /// Holds just this exchange.
    turns: Turns,
    /// Its prompt is a correction, if its conversation had an exchange before it.
    may_correct: bool,
    skills_used: Vec<String>,
    activity: Activity,
    replay: Option<String>,
}

impl PreparedExchange {
    pub fn of(report: ExchangeReport, now: Millis) -> Result<PreparedExchange> {
        let ExchangeReport { session, triggered, replay } = report;
        let root = session.folder.as_deref().unwrap_or("/project");
        let turns = Turns::of(&session, root, None, now);
        let ([exchange], [queued]) = (&session.exchanges[..], &turns.queued[..]) else {
            return Err(Error::Invalid("report one finished exchange at a time".into()));
        };
        let may_correct = queued.sign.is_none()
            && queued.calls > Some(0)
            && exchange.prompt.as_deref().is_some_and(signs::is_correction);
        let skills_used = [triggered.clone(), exchange.skills_loaded()].concat();
        let activity = Activity::of(&session, root, &offered(triggered, exchange));
        Ok(PreparedExchange { turns, may_correct, skills_used, activity, replay })
    }
}

/// Records the skills that an exchange used and, if the account is learning, queues it. A repeat changes nothing.
pub fn receive(workspace: &Workspace, mut exchange: PreparedExchange) -> Result<Received> {
    let Site::Server { instance, settings } = &workspace.site else {
        return Err(Error::Invalid("only a server takes reports of exchanges".into()));
    };
    let library = &workspace.library;
    let asker = Asker::of(&exchange.turns.origin);
    let received = library.write(|| {
        let result = store(workspace, *instance, settings, &mut exchange)?;
        let cadence = schedule::cadence(workspace, settings, Some(asker))?;
        if result == Reception::Queued && cadence.is_due && asker == Asker::Server {
            instance.schedule().add(library.partition().account, &library.project.id)?;
        }
        Ok(Received { result, cadence })
    })?;
    // After the account's lock is let go, since this takes the instance's.
    if received.result != Reception::Duplicate {
        upkeep::record_shared_activity(&instance.library(), library, exchange.activity)?;
    }
    Ok(received)
}

/// Needs the write lock.
fn store(
    workspace: &Workspace,
    instance: Instance,
    settings: &Settings,
    exchange: &mut PreparedExchange,
) -> Result<Reception> {
    let library = &workspace.library;
    let queue = workspace.queue();
    let queued = &mut exchange.turns.queued[0];
    let key = queued.key;
    let session = queued.turn.session.clone();
    if queue.knows_exchange(key)? {
        return Ok(Reception::Duplicate);
    }
    upkeep::record_activity(library, &exchange.activity)?;
    // Upkeep looks at every learned skill, which is too much for each exchange. Idle ones wait for a review.
    if upkeep::is_any_failing(library, &exchange.skills_used, settings)? {
        outcomes::run_upkeep(workspace)?;
    }
    // Asked under the lock, so that nothing is kept after the switch has erased the queue.
    if !instance.members().is_learning(library.partition().account)? || settings.max_changes == 0 {
        return Ok(Reception::NotKept);
    }
    if exchange.may_correct && queue.knows_session(&session)? {
        queued.sign = Some(Sign::Correction);
    }
    library.take_room(serde_json::to_vec(&queued.turn).map_or(0, |json| json.len()))?;
    queue.enqueue(&exchange.turns)?;
    if let Some(request) = &exchange.replay
        && settings.review_mode == ReviewMode::Replay
    {
        library.take_room(request.len())?;
        queue.keep_replay_request(&session, key, request)?;
    }
    Ok(Reception::Queued)
}

fn offered(triggered: Vec<String>, exchange: &Exchange) -> Offered {
    let mut conversation = Conversation::default();
    for name in triggered {
        conversation.entries.push(Sent::Body {
            name,
            generation: 0,
            at: exchange.at,
            is_always_on: false,
            is_named: false,
        });
    }
    Offered { since: Some(0), conversation, skills_since: Millis::MIN }
}
