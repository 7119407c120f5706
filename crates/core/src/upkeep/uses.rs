//! The `uses` and `sessions` tables: when a skill reached an agent and how that went, and the sessions in
//! which skills were on offer. A use is keyed by its exchange, so reading a transcript twice changes nothing.

use schemars::JsonSchema;
use serde::Serialize;

use crate::Result;
use crate::library::{Skill, Skills};
use crate::store::{Partition, params};
use crate::time::{self, HOUR, Millis};

const KEPT_USES: i64 = 500;
const KEPT_SESSIONS: i64 = 2000;
/// An agent's report is about the nearest use that its transcript shows, if that is this close.
const REPORT_REACH: Millis = 12 * HOUR;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Use {
    #[serde(skip)]
    pub session: String,
    /// Empty for a verdict that belongs to no use that was seen.
    pub host: String,
    #[serde(serialize_with = "time::serialize")]
    #[schemars(with = "String")]
    pub at: Millis,
    pub revision: i64,
    /// `None` if it counts for nothing.
    pub succeeded: Option<bool>,
    pub why: String,
    /// It was sent unasked, and the agent did not follow it.
    pub was_ignored: bool,
    /// The user or a server's client set its outcome.
    #[serde(skip)]
    pub is_overruled: bool,
}

impl Use {
    /// The host of a use by an MCP client that did not say which agent it is.
    pub(super) const OVER_MCP: &str = "mcp";

    pub fn was_seen(&self) -> bool {
        !self.host.is_empty()
    }

    /// It is known only from what an agent said or asked over MCP.
    fn is_agents_word(&self) -> bool {
        !self.is_overruled && (self.host.is_empty() || self.host == Use::OVER_MCP)
    }

    /// An agent is believed, except against the user or a failure that the transcript shows.
    fn take_in(&mut self, report: Use) {
        if report.succeeded.is_some() && !self.is_overruled && self.succeeded != Some(false) {
            self.succeeded = report.succeeded;
            self.why = report.why;
            self.was_ignored = false;
        }
    }
}

/// An agent reports on a use before its transcript is read, so the two are stored apart. This makes them one.
fn with_reports_joined(stored: Vec<Use>) -> Vec<Use> {
    let (reports, mut uses): (Vec<Use>, Vec<Use>) = stored.into_iter().partition(Use::is_agents_word);
    let mut unreported: Vec<usize> = (0..uses.len()).filter(|index| uses[*index].was_seen()).collect();
    for report in reports {
        let distance = |index: &usize| (uses[*index].at - report.at).abs();
        match unreported.iter().copied().min_by_key(distance).filter(|index| distance(index) <= REPORT_REACH)
        {
            Some(nearest) => {
                unreported.retain(|index| *index != nearest);
                uses[nearest].take_in(report);
            }
            None => uses.push(report),
        }
    }
    uses.sort_by_key(|used| used.at);
    uses
}

/// The key of a skill's last use, and whether someone has overruled its outcome.
pub(super) struct LastUse {
    pub key: String,
    pub revision: i64,
    pub is_overruled: bool,
}

#[derive(Clone, Copy)]
pub struct Uses<'a>(pub Partition<'a>);

impl Uses<'_> {
    /// A skill's uses, oldest first.
    pub fn of(self, skill: &Skill) -> Result<Vec<Use>> {
        let sql = "SELECT session, host, at, generation, succeeded, why, was_ignored, is_overruled FROM uses
                   WHERE skill_id = $1 AND generation >= $2 ORDER BY at, id";
        let stored = self.0.store.all(sql, params![skill.id(), skill.first_generation], |row| {
            Ok(Use {
                session: row.text()?,
                host: row.text()?,
                at: row.int()?,
                revision: row.int()?,
                succeeded: row.optional_int()?.map(|flag| flag != 0),
                why: row.text()?,
                was_ignored: row.flag()?,
                is_overruled: row.flag()?,
            })
        })?;
        Ok(with_reports_joined(stored))
    }

    /// Records a use under `key`. An outcome that was overruled stays.
    pub(super) fn save(self, skill: &Skill, key: &str, used: &Use) -> Result<()> {
        let store = self.0.store;
        let sql =
            "INSERT INTO uses (skill_id, id, session, host, at, generation, succeeded, why, was_ignored)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
                   ON CONFLICT (skill_id, id) DO UPDATE SET succeeded = $7, why = $8, was_ignored = $9
                   WHERE uses.is_overruled = 0";
        store.execute(
            sql,
            params![
                skill.id(),
                key,
                &used.session,
                &used.host,
                used.at,
                used.revision,
                used.succeeded,
                &used.why,
                used.was_ignored
            ],
        )?;
        let trim = "DELETE FROM uses
                    WHERE skill_id = $1 AND at < (SELECT at FROM uses WHERE skill_id = $1 ORDER BY at DESC LIMIT 1 OFFSET $2)";
        store.execute(trim, params![skill.id(), KEPT_USES - 1])?;
        if used.was_ignored {
            return Ok(());
        }
        Skills(self.0).mark_used(skill, used.at)
    }

    /// The last use that was seen, in this session or in any.
    pub(super) fn last(self, skill: &Skill, session: Option<&str>) -> Result<Option<LastUse>> {
        let sql = "SELECT id, generation, is_overruled FROM uses
                   WHERE skill_id = $1 AND host <> '' AND generation >= $2 AND session = coalesce($3, session)
                   ORDER BY at DESC, id LIMIT 1";
        self.0.store.first(sql, params![skill.id(), skill.first_generation, session], |row| {
            Ok(LastUse { key: row.text()?, revision: row.int()?, is_overruled: row.flag()? })
        })
    }

    pub(super) fn was_followed_in_another_turn(
        self,
        skill: &Skill,
        session: &str,
        key: &str,
    ) -> Result<bool> {
        let sql = "SELECT id FROM uses WHERE skill_id = $1 AND session = $2 AND id <> $3 AND was_ignored = 0 LIMIT 1";
        self.0.store.exists(sql, params![skill.id(), session, key])
    }

    pub(super) fn overrule(self, skill: &Skill, key: &str, succeeded: bool, why: &str) -> Result<()> {
        let sql = "UPDATE uses SET succeeded = $3, why = $4, is_overruled = 1, was_ignored = 0
                   WHERE skill_id = $1 AND id = $2 RETURNING at";
        match self.0.store.first(sql, params![skill.id(), key, succeeded, why], |row| row.int())? {
            Some(at) => Skills(self.0).mark_used(skill, at),
            None => Ok(()),
        }
    }

    /// Notes a completed session in which skills were on offer.
    pub(super) fn count_session(self, marker: &str, host: &str, started: Millis) -> Result<()> {
        let Partition { store, account, project } = self.0;
        let sql = "INSERT INTO sessions (account_id, project_id, marker, host, at) VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING";
        if store.count_changed(sql, params![account, project, marker, host, started])? == 0 {
            return Ok(());
        }
        let trim = "DELETE FROM sessions WHERE account_id = $1 AND project_id = $2
                    AND at < (SELECT at FROM sessions WHERE account_id = $1 AND project_id = $2 ORDER BY at DESC LIMIT 1 OFFSET $3)";
        store.execute(trim, params![account, project, KEPT_SESSIONS])
    }

    /// The host of each of the project's sessions after `since`.
    pub(super) fn hosts_of_sessions(self, since: Millis) -> Result<Vec<String>> {
        let sql = "SELECT host FROM sessions WHERE account_id = $1 AND project_id = $2 AND at > $3";
        self.0.store.all(sql, params![self.0.account, self.0.project, since], |row| row.text())
    }

    /// Erases why the project's skills succeeded or failed, since a host's reason may quote an error.
    pub(crate) fn forget_reasons(self) -> Result<()> {
        let sql = "UPDATE uses SET why = 'the reason was forgotten' FROM skills
                   WHERE skills.id = skill_id AND account_id = $1 AND project_id = $2";
        self.0.store.execute(sql, params![self.0.account, self.0.project])
    }

    /// Erases the project's sessions, and returns their markers.
    pub(crate) fn forget_sessions(self) -> Result<Vec<String>> {
        let sql = "DELETE FROM sessions WHERE account_id = $1 AND project_id = $2 RETURNING marker";
        self.0.store.all(sql, params![self.0.account, self.0.project], |row| row.text())
    }
}
