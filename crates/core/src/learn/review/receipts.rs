//! The account of each review: what was asked of whom, what it cost and what came of it.

use serde::{Deserialize, Serialize};

use super::Usage;
use crate::Result;
use crate::guard::Clean;
use crate::library::Library;
use crate::store::{Value, params};
use crate::time::Millis;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Ended {
    /// Still running, or killed. Its usage is the estimate.
    Started,
    Saved,
    Proposed,
    Dropped,
    NoChange,
    Failed,
    TimedOut,
    /// Answered, but learning was switched off or the claim was lost meanwhile.
    Discarded,
    /// No call was made.
    Skipped,
    Parked,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Receipt {
    pub id: String,
    pub at: Millis,
    pub ended: Ended,
    pub detail: Clean,
    pub is_automatic: bool,
    /// The reviewer that was asked for, and the model that answered.
    pub profile: Clean,
    pub model: Option<Clean>,
    pub calls: u32,
    pub usage: Usage,
    pub prompt_version: u32,
    pub job: String,
    pub sessions: Vec<String>,
    /// The digest of each skill text that it proposed.
    pub operations: Vec<String>,
    pub dropped: usize,
}

impl Ended {
    /// Whether the evidence is done with.
    pub fn is_settled(self) -> bool {
        matches!(self, Ended::Saved | Ended::Proposed | Ended::Dropped | Ended::NoChange | Ended::Parked)
    }
}

impl Library<'_> {
    pub(crate) fn save_receipt(&self, receipt: &Receipt) -> Result<()> {
        let sql = "INSERT INTO receipts (id, account_id, project_id, at, content) VALUES ($1, $2, $3, $4, $5) ON CONFLICT (id) DO UPDATE SET content = $5";
        self.store
            .execute(
                sql,
                params![&receipt.id, self.account, &self.project.id, receipt.at, Value::json(receipt)],
            )
            .map(drop)
    }

    /// The project's receipts, oldest first.
    pub fn receipts(&self) -> Result<Vec<Receipt>> {
        self.receipts_where("project_id = $2 ORDER BY at", params![&self.project.id])
    }

    pub fn receipt(&self, id: &str) -> Result<Option<Receipt>> {
        Ok(self.receipts_where("id = $2", params![id])?.pop())
    }

    pub(super) fn receipts_where(&self, condition: &str, values: &[Value]) -> Result<Vec<Receipt>> {
        let sql = format!("SELECT content FROM receipts WHERE account_id = $1 AND {condition}");
        self.store.all(&sql, &[params![self.account], values].concat(), |row| row.json())
    }
}
