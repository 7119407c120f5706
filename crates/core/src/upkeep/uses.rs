//! Uses and their outcomes. Each is keyed by its exchange, so reading a transcript twice changes nothing.

use std::collections::HashMap;

use serde::Serialize;

use super::activity::{Activity, Run};
use crate::evidence::Ending;
use crate::library::{Action, Library, Revision, Skill, State};
use crate::shell::Outcome;
use crate::skill::mentions::advised_commands;
use crate::store::params;
use crate::time::{self, Millis};
use crate::{Result, digest};

const KEPT_USES: i64 = 500;
const KEPT_SESSIONS: i64 = 2000;

#[derive(Clone, Debug, Serialize)]
pub struct Use {
    #[serde(skip)]
    pub session: String,
    pub host: String,
    #[serde(serialize_with = "time::serialize")]
    pub at: Millis,
    pub revision: i64,
    /// `None` if it counts for nothing.
    pub succeeded: Option<bool>,
    pub why: String,
}

impl Library<'_> {
    pub fn record_activity(&self, activity: &Activity) -> Result<()> {
        self.write(|| {
            for run in &activity.runs {
                for (name, is_injected) in &run.loads {
                    let Some(skill) = self.find(name)? else { continue };
                    let history = self.history(&skill)?;
                    let Some(revision) = history.iter().rfind(|it| it.at <= run.at).filter(|it| it.state != State::Archived) else { continue };
                    let Some((succeeded, why)) = outcome(run, revision, *is_injected) else { continue };
                    let (session, host) = (activity.session.clone(), activity.host.clone());
                    self.record_use(&skill, &format!("{:016x}", run.key), &Use { session, host, at: run.at, revision: revision.generation, succeeded, why: why.into() })?;
                }
            }
            if activity.counts_as_idle {
                let values = params![self.account, &self.project.id, &activity.session, &activity.host, activity.started];
                self.store.execute("INSERT INTO sessions (account_id, project_id, marker, host, at) VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING", values)?;
                let trim = "DELETE FROM sessions WHERE account_id = $1 AND project_id = $2
                            AND at < (SELECT at FROM sessions WHERE account_id = $1 AND project_id = $2 ORDER BY at DESC LIMIT 1 OFFSET $3)";
                self.store.execute(trim, params![self.account, &self.project.id, KEPT_SESSIONS])?;
            }
            activity.writes.iter().try_for_each(|write| self.attribute(write))
        })
    }

    /// Records a use under `key`. A person's verdict on it stays.
    pub fn record_use(&self, skill: &Skill, key: &str, it: &Use) -> Result<()> {
        self.write(|| {
            let id = &skill.version.skill;
            let sql = "INSERT INTO uses (skill_id, id, session, host, at, generation, succeeded, why) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
                       ON CONFLICT (skill_id, id) DO UPDATE SET succeeded = $7, why = $8 WHERE uses.is_overruled = 0";
            self.store.execute(sql, params![id, key, &it.session, &it.host, it.at, it.revision, it.succeeded, &it.why])?;
            let trim = "DELETE FROM uses WHERE skill_id = $1 AND at < (SELECT at FROM uses WHERE skill_id = $1 ORDER BY at DESC LIMIT 1 OFFSET $2)";
            self.store.execute(trim, params![id, KEPT_USES - 1])?;
            self.store.execute("UPDATE skills SET touched_at = $2 WHERE id = $1 AND touched_at < $2", params![id, it.at]).map(drop)
        })
    }

    /// Overrules the outcome of the current revision's last use, or counts as an invocation if it has had none.
    pub fn feedback(&self, skill: &Skill, is_good: bool, why: &str) -> Result<()> {
        self.judge(skill, is_good, why, true)
    }

    /// A host's word on one invocation: the last use, or a new one if that has had its word.
    pub fn report_outcome(&self, skill: &Skill, is_good: bool, why: &str) -> Result<()> {
        self.judge(skill, is_good, why, false)
    }

    fn judge(&self, skill: &Skill, is_good: bool, why: &str, may_judge_again: bool) -> Result<()> {
        self.write(|| {
            let id = &skill.version.skill;
            let last = "SELECT id, is_overruled FROM uses WHERE skill_id = $1 AND host <> '' AND generation >= $2 ORDER BY at DESC, id LIMIT 1";
            let last = self.store.first(last, params![id, record_start(&self.history(skill)?)], |row| Ok((row.text()?, row.flag()?)))?;
            let key = match last {
                Some((key, is_judged)) if may_judge_again || !is_judged => key,
                _ => {
                    let (key, at) = (digest::random_id(8), time::now());
                    self.record_use(skill, &key, &Use { session: String::new(), host: String::new(), at, revision: skill.version.generation, succeeded: None, why: String::new() })?;
                    key
                }
            };
            self.store.execute("UPDATE uses SET succeeded = $3, why = $4, is_overruled = 1 WHERE skill_id = $1 AND id = $2", params![id, key, is_good, why]).map(drop)
        })
    }

    /// A skill's uses, oldest first.
    pub fn uses(&self, skill: &Skill) -> Result<Vec<Use>> {
        self.store.all("SELECT session, host, at, generation, succeeded, why FROM uses WHERE skill_id = $1 ORDER BY at, id", params![&skill.version.skill], |row| {
            Ok(Use { session: row.text()?, host: row.text()?, at: row.int()?, revision: row.int()?, succeeded: row.optional_int()?.map(|it| it != 0), why: row.text()? })
        })
    }
}

/// The revision from which a skill's present record counts: its last new text, or fresh start.
pub(super) fn record_start(history: &[Revision]) -> i64 {
    let starts_afresh = |pair: &&[Revision]| {
        pair[0].content.file != pair[1].content.file
            || pair[1].action == Action::Revive
            || pair[0].state != State::Active && pair[1].state == State::Active
    };
    history.windows(2).rfind(starts_afresh).map_or(1, |pair| pair[1].generation)
}

/// Whether the invocation succeeded, and why. `None` if it is no use at all.
fn outcome(run: &Run, revision: &Revision, is_injected: bool) -> Option<(Option<bool>, &'static str)> {
    let file = revision.content.parse().ok().filter(|file| !(is_injected && file.traits.always_on))?;
    let tasks: Vec<String> =
        advised_commands(&file.body).iter().map(|command| command.task().to_owned()).collect();
    let own: Vec<_> = run.commands.iter().filter(|(task, _)| tasks.contains(task)).collect();
    let known = own.iter().filter(|(_, outcome)| *outcome != Outcome::Unknown);
    let last_of_each: HashMap<_, _> = known.map(|(task, outcome)| (task, *outcome)).collect();
    Some(match (run.ending, run.rejection) {
        (Ending::ProviderError, _) => (None, "a provider error"),
        (_, Some(_)) if is_injected && own.is_empty() => {
            (None, "rejected, but the agent had not followed it")
        }
        (_, Some(rejection)) => (Some(false), rejection),
        (Ending::Open, _) => (None, "the turn did not end"),
        _ if last_of_each.values().any(|outcome| *outcome == Outcome::Failed) => {
            (Some(false), "its commands ended in failure")
        }
        _ => (Some(true), "the turn ended well"),
    })
}
