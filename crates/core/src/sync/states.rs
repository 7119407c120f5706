//! The `sync_states` table: what this machine knows of each skill that it has synced.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::parcel::Lineage;
use crate::Result;
use crate::store::{Partition, Value, params};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct SyncState {
    /// Of the version on this machine. Empty if it has never been synced.
    pub lineage: Lineage,
    /// The revision that was last looked at, and the fingerprint of its parcel.
    pub revision: String,
    pub fingerprint: String,
    /// The remote's folder as it was then; empty if there was none.
    pub tree: String,
    /// There is nothing to do for as long as the revision and the folder stay the same.
    pub is_settled: bool,
    /// Why it is not in step all the same.
    pub refusal: Option<String>,
    /// The last folder whose text went into the history because of a conflict.
    pub kept_tree: String,
}

/// One shelf's rows. The personal shelf has no project.
#[derive(Clone, Copy)]
pub(crate) struct SyncStates<'a>(pub Partition<'a>);

impl SyncStates<'_> {
    pub(super) fn all(self) -> Result<HashMap<String, SyncState>> {
        let Partition { store, account, project } = self.0;
        let sql = "SELECT name, state FROM sync_states WHERE account_id = $1 AND project_id = $2";
        let rows = store.all(sql, params![account, project], |row| Ok((row.text()?, row.json()?)))?;
        Ok(rows.into_iter().collect())
    }

    pub(super) fn save(self, name: &str, state: &SyncState) -> Result<()> {
        let Partition { store, account, project } = self.0;
        let sql = "INSERT INTO sync_states (account_id, project_id, name, state) VALUES ($1, $2, $3, $4)
                   ON CONFLICT (account_id, project_id, name) DO UPDATE SET state = $4";
        store.execute(sql, params![account, project, name, Value::json(state)])
    }

    pub fn clear(self) -> Result<()> {
        let Partition { store, account, project } = self.0;
        store.execute(
            "DELETE FROM sync_states WHERE account_id = $1 AND project_id = $2",
            params![account, project],
        )
    }
}
