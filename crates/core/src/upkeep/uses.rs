//! The `uses` and `sessions` tables: when a skill reached an agent and how that went, and the sessions in
//! which skills were on offer. A use is keyed by its exchange, so reading a transcript twice changes nothing.

use schemars::JsonSchema;
use serde::Serialize;

use crate::Result;
use crate::library::{Skill, Skills};
use crate::store::{Partition, params};
use crate::time::{self, Millis};

const KEPT_USES: i64 = 500;
const KEPT_SESSIONS: i64 = 2000;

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
}

impl Use {
    pub fn was_seen(&self) -> bool {
        !self.host.is_empty()
    }
}

/// The key of a skill's last use, and whether someone has overruled its outcome.
pub(super) struct LastUse {
    pub key: String,
    pub is_overruled: bool,
}

#[derive(Clone, Copy)]
pub struct Uses<'a>(pub Partition<'a>);

impl Uses<'_> {
    /// A skill's uses, oldest first.
    pub fn of(self, skill: &Skill) -> Result<Vec<Use>> {
        let sql = "SELECT session, host, at, generation, succeeded, why FROM uses
                   WHERE skill_id = $1 AND generation >= $2 ORDER BY at, id";
        self.0.store.all(sql, params![skill.id(), skill.first_generation], |row| {
            Ok(Use {
                session: row.text()?,
                host: row.text()?,
                at: row.int()?,
                revision: row.int()?,
                succeeded: row.optional_int()?.map(|flag| flag != 0),
                why: row.text()?,
            })
        })
    }

    /// Records a use under `key`. An outcome that was overruled stays.
    pub(super) fn save(self, skill: &Skill, key: &str, used: &Use) -> Result<()> {
        let store = self.0.store;
        let sql = "INSERT INTO uses (skill_id, id, session, host, at, generation, succeeded, why)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
                   ON CONFLICT (skill_id, id) DO UPDATE SET succeeded = $7, why = $8 WHERE uses.is_overruled = 0";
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
                &used.why
            ],
        )?;
        let trim = "DELETE FROM uses
                    WHERE skill_id = $1 AND at < (SELECT at FROM uses WHERE skill_id = $1 ORDER BY at DESC LIMIT 1 OFFSET $2)";
        store.execute(trim, params![skill.id(), KEPT_USES - 1])?;
        Skills(self.0).mark_used(skill, used.at)
    }

    /// The last use that was seen of this or a later revision.
    pub(super) fn last(self, skill: &Skill, from_generation: i64) -> Result<Option<LastUse>> {
        let sql = "SELECT id, is_overruled FROM uses
                   WHERE skill_id = $1 AND host <> '' AND generation >= $2 ORDER BY at DESC, id LIMIT 1";
        self.0.store.first(sql, params![skill.id(), from_generation], |row| {
            Ok(LastUse { key: row.text()?, is_overruled: row.flag()? })
        })
    }

    pub(super) fn overrule(self, skill: &Skill, key: &str, succeeded: bool, why: &str) -> Result<()> {
        let sql =
            "UPDATE uses SET succeeded = $3, why = $4, is_overruled = 1 WHERE skill_id = $1 AND id = $2";
        self.0.store.execute(sql, params![skill.id(), key, succeeded, why])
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

    /// Erases the project's sessions, and returns their markers.
    pub(crate) fn forget_sessions(self) -> Result<Vec<String>> {
        let sql = "DELETE FROM sessions WHERE account_id = $1 AND project_id = $2 RETURNING marker";
        self.0.store.all(sql, params![self.0.account, self.0.project], |row| row.text())
    }
}
