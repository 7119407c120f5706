//! How exchanges reach a server's queue, one at a time.

use schemars::JsonSchema;
use serde::Serialize;

use super::workspace::Site;
use super::{Workspace, outcomes, schedule};
use crate::evidence::{Exchange, Session, signs};
use crate::learn::review::{Asker, Cadence, Sign, Turns};
use crate::recall::{Conversation, Sent};
use crate::settings::ReviewMode;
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

/// Records the skills that an exchange used and, if the account is learning, queues it. A repeat changes nothing.
pub fn receive(workspace: &Workspace, report: ExchangeReport) -> Result<Received> {
    let Site::Server { instance, settings } = &workspace.site else {
        return Err(Error::Invalid("only a server takes reports of exchanges".into()));
    };
    let ExchangeReport { session, triggered, replay } = report;
    let (library, queue) = (&workspace.library, workspace.queue());
    let account = library.partition().account;
    let root = session.folder.as_deref().unwrap_or("/project");
    let mut turns = Turns::of(&session, root, None, workspace.now());
    let ([exchange], [queued]) = (&session.exchanges[..], &turns.queued[..]) else {
        return Err(Error::Invalid("report one finished exchange at a time".into()));
    };
    let marker = queued.turn.session.clone();
    let asker = Asker::of(&turns.origin);
    let may_correct = queued.sign.is_none()
        && queued.calls > Some(0)
        && exchange.prompt.as_deref().is_some_and(signs::is_correction);
    let used = [triggered.clone(), exchange.skills_loaded()].concat();
    let activity = Activity::of(&session, root, &offered(triggered, exchange));

    let received = library.write(|| {
        let answer =
            |result| Ok(Received { result, cadence: schedule::cadence(workspace, settings, Some(asker))? });
        if queue.knows_exchange(exchange.key)? {
            return answer(Reception::Duplicate);
        }
        upkeep::record_activity(library, &activity)?;
        // Upkeep looks at every learned skill, which is too much for each exchange. Idle ones wait for a review.
        if upkeep::is_any_failing(library, &used, settings)? {
            outcomes::run_upkeep(workspace)?;
        }
        // Asked under the lock, so that nothing is kept after the switch has erased the queue.
        if !instance.members().is_learning(account)? || settings.max_changes == 0 {
            return answer(Reception::NotKept);
        }
        if may_correct && queue.knows_session(&marker)? {
            turns.queued[0].sign = Some(Sign::Correction);
        }
        library.take_room(serde_json::to_vec(&turns.queued[0].turn).map_or(0, |json| json.len()))?;
        queue.enqueue(&turns)?;
        if let Some(request) = replay.filter(|_| settings.review_mode == ReviewMode::Replay) {
            library.take_room(request.len())?;
            queue.keep_replay_request(&marker, exchange.key, &request)?;
        }
        let received = answer(Reception::Queued)?;
        if received.cadence.is_due && asker == Asker::Server {
            instance.schedule().add(account, &library.project.id)?;
        }
        Ok(received)
    })?;
    // After the account's lock is let go, since this takes the instance's.
    if received.result != Reception::Duplicate {
        upkeep::record_shared_activity(&instance.library(), library, activity)?;
    }
    Ok(received)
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
    Offered { since: Some(0), conversation }
}
