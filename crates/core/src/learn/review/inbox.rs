//! How exchanges reach a server's queue, one at a time, and which of them are reviewed next.

use serde::Serialize;

use super::{Batch, Cadence, Sign, Turns};
use crate::evidence::Session;
use crate::evidence::signs;
use crate::library::{Library, Owner, State};
use crate::recall::{Conversation, Sent};
use crate::settings::{ReviewMode, Settings};
use crate::store::{Value, params};
use crate::time::{self, Millis};
use crate::upkeep::{Activity, Offered};
use crate::{Error, Result, guard, text};

/// A finished exchange, as its host tells it.
pub struct Reported {
    /// Holds just this exchange.
    pub session: Session,
    /// The skills whose bodies recall sent for it.
    pub triggered: Vec<String>,
    /// The conversation so far, in the form that its provider takes.
    pub replay: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Received {
    /// `queued`, `duplicate`, or `not-kept` while learning is off.
    pub result: &'static str,
    #[serde(flatten)]
    pub cadence: Cadence,
}

/// Who asks the model. Each lane has its own count, so that neither holds up the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lane {
    /// The exchange named one of the administrator's provider accounts.
    Server,
    /// The host keeps its own keys, and claims the job.
    Host,
}

pub struct Due {
    pub batch: Batch,
    /// The conversation to go on from, for a `replay` review.
    pub replay: Option<String>,
}

const OURS: &str = "account_id = $1 AND project_id = $2";

impl Lane {
    fn of(provider: &str) -> Lane {
        if provider.is_empty() { Lane::Host } else { Lane::Server }
    }
}

impl Library<'_> {
    /// Records the skills that an exchange used and, if the account is learning, queues it. A repeat changes nothing.
    pub fn receive(
        &self,
        Reported { session, triggered, replay }: Reported,
        settings: &Settings,
    ) -> Result<Received> {
        let root = session.folder.as_deref().unwrap_or("/project");
        let mut turns = Turns::of(&session, root, None, "");
        let ([exchange], [queued]) = (&session.exchanges[..], &turns.queued[..]) else {
            return Err(Error::Invalid("report one finished exchange at a time".into()));
        };
        let (key, marker, lane) =
            (format!("{:016x}", queued.key), queued.turn.session.clone(), Lane::of(&turns.origin.provider));
        let may_correct = queued.sign.is_none()
            && queued.calls > Some(0)
            && exchange.prompt.as_deref().is_some_and(signs::is_correction);
        let used = [triggered.clone(), exchange.skills_loaded()].concat();
        let mut conversation = Conversation::default();
        conversation.entries.extend(triggered.into_iter().map(|name| Sent::Body {
            name,
            generation: 0,
            at: exchange.at,
            is_always_on: false,
            is_named: false,
        }));
        let activity = Activity::of(&session, root, &Offered { since: Some(0), conversation });
        self.write(|| {
            let exists = |column: &str, value: &str| {
                let sql = format!("SELECT id FROM exchanges WHERE {OURS} AND {column} = $3 LIMIT 1");
                Result::Ok(self.store.first(&sql, params![self.account, &self.project.id, value], |_| Ok(()))?.is_some())
            };
            let received = |result| Ok(Received { result, cadence: Cadence::of(&self.lane(lane, settings)?, settings) });
            if exists("id", &key)? {
                return received("duplicate");
            }
            self.record_activity(&activity)?;
            self.retire_if_failing(&used, settings)?;
            // Asked under the lock, so that nothing is kept after the switch has erased the queue.
            let is_on = self.store.first("SELECT learning FROM members WHERE account_id = $1", params![self.account], |row| row.flag())?;
            if is_on != Some(true) || settings.max_changes == 0 {
                return received("not-kept");
            }
            if may_correct && exists("session", &marker)? {
                turns.queued[0].sign = Some(Sign::Correction);
            }
            turns.enqueue(self.store, self.account, &self.project.id)?;
            if let Some(replay) = replay.filter(|_| settings.review_mode == ReviewMode::Replay) {
                // Each request holds all that came before it, so only the last is kept.
                let sql = format!("UPDATE exchanges SET replay = CASE WHEN id = $4 THEN $5 END WHERE {OURS} AND session = $3 AND turn IS NOT NULL");
                self.store.execute(&sql, params![self.account, &self.project.id, &marker, &key, replay])?;
            }
            let received = received("queued")?;
            if received.cadence.is_due && lane == Lane::Server {
                self.schedule_review()?;
            }
            Ok(received)
        })
    }

    /// Retirement looks at every learned skill, which is too much for each exchange. Idle ones wait for a review.
    fn retire_if_failing(&self, names: &[String], settings: &Settings) -> Result<()> {
        for name in names {
            if let Some(skill) =
                self.find(name)?.filter(|it| it.owner == Owner::Agent && it.state == State::Active)
                && self.stats_of(skill, settings)?.is_failing
            {
                return self.retire(settings).map(drop);
            }
        }
        Ok(())
    }

    /// Has the server look at this project's queue.
    pub fn schedule_review(&self) -> Result<()> {
        let sql = "INSERT INTO due_reviews (account_id, project_id, not_before) VALUES ($1, $2, $3)
                   ON CONFLICT (account_id, project_id) DO UPDATE SET not_before = $3 WHERE due_reviews.not_before > $3";
        self.store.execute(sql, params![self.account, &self.project.id, time::now()]).map(drop)
    }

    /// The lane's oldest batch, while a review is due. One that is out of reach holds up no other.
    pub fn due(
        &self,
        lane: Lane,
        settings: &Settings,
        is_in_reach: impl Fn(&Batch) -> bool,
    ) -> Result<Option<Due>> {
        let batches = self.lane(lane, settings)?;
        let is_due = Cadence::of(&batches, settings).is_due;
        let Some(batch) = batches.into_iter().min_by_key(|it| !is_in_reach(it)).filter(|_| is_due) else {
            return Ok(None);
        };
        let replayed =
            if settings.review_mode == ReviewMode::Replay { self.replayed(&batch, settings)? } else { None };
        Ok(Some(replayed.unwrap_or(Due { batch, replay: None })))
    }

    fn lane(&self, lane: Lane, settings: &Settings) -> Result<Vec<Batch>> {
        let mut batches = self.batches(settings, Millis::MIN, None)?;
        batches.retain(|batch| Lane::of(&batch.origin.provider) == lane);
        Ok(batches)
    }

    /// The part of `batch` that is its first conversation, if the request for that is stored.
    fn replayed(&self, batch: &Batch, settings: &Settings) -> Result<Option<Due>> {
        let sql = format!(
            "SELECT session, replay FROM exchanges WHERE {OURS} AND turn IS NOT NULL AND origin = $4
             AND session = (SELECT session FROM exchanges WHERE {OURS} AND id = $3) ORDER BY at DESC LIMIT 1"
        );
        let values = params![self.account, &self.project.id, &batch.keys[0], Value::json(&batch.origin)];
        let Some((session, replay @ Some(_))) =
            self.store.first(&sql, values, |row| Ok((row.text()?, row.optional_text()?)))?
        else {
            return Ok(None);
        };
        let own = self
            .batches(settings, Millis::MIN, Some(&session))?
            .into_iter()
            .find(|it| it.keys.contains(&batch.keys[0]));
        Ok(own.map(|batch| Due { batch, replay }))
    }

    /// Erases the unreviewed exchanges from `before`, and logs why. A review of them is discarded.
    pub(crate) fn erase_waiting(&self, before: Millis, why: &str) -> Result<()> {
        self.write(|| {
            let (old, values) = (
                format!("{OURS} AND turn IS NOT NULL AND at < $3"),
                params![self.account, &self.project.id, before],
            );
            let claims = self.store.all(
                &format!("SELECT DISTINCT claim_id FROM exchanges WHERE {old} AND claim_id IS NOT NULL"),
                values,
                |row| row.text(),
            )?;
            for claim in &claims {
                self.store
                    .execute("UPDATE exchanges SET claim_id = NULL WHERE claim_id = $1", params![claim])?;
                self.store.execute("DELETE FROM claims WHERE id = $1", params![claim])?;
            }
            match self
                .store
                .execute(&format!("UPDATE exchanges SET turn = NULL, replay = NULL WHERE {old}"), values)?
            {
                0 => Ok(()),
                erased => self.log(
                    "erased",
                    &guard::clean(&text::count(erased as usize, "unreviewed exchange")),
                    &guard::clean(why),
                ),
            }
        })
    }
}
