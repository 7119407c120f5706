//! The account of each review: what was asked of whom, what it cost and what came of it.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::Usage;
use crate::Result;
use crate::guard::Clean;
use crate::store::{Partition, Store, Value, Versioned, params};
use crate::time::{CLOCK_SLACK, Millis};

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    schemars::JsonSchema,
    strum::Display,
    strum::EnumString,
)]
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
    /// For later reviewers, so that they do not make the same mistake.
    #[serde(default)]
    pub dropped_because: Vec<Clean>,
    /// When a busy provider said to come back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub not_before: Option<Millis>,
}

impl Ended {
    /// Whether the reviewer was heard from, or failed. Until then, what a review cost is only an estimate.
    pub fn is_over(self) -> bool {
        self != Ended::Started
    }

    /// Whether the evidence is done with.
    pub fn is_settled(self) -> bool {
        matches!(self, Ended::Saved | Ended::Proposed | Ended::Dropped | Ended::NoChange | Ended::Parked)
    }

    pub fn is_failure(self) -> bool {
        matches!(self, Ended::Failed | Ended::TimedOut)
    }

    /// Whether a review that was due did not happen.
    pub fn is_setback(self) -> bool {
        self.is_failure() || self == Ended::Skipped
    }
}

impl Versioned for Receipt {
    const VERSION: u64 = 1;
}

/// The `receipts` table.
#[derive(Clone, Copy)]
pub struct Receipts<'a>(pub Partition<'a>);

impl Receipts<'_> {
    pub(super) fn save(self, receipt: &Receipt) -> Result<()> {
        let sql = "INSERT INTO receipts (id, account_id, project_id, at, content) VALUES ($1, $2, $3, $4, $5)
                   ON CONFLICT (id) DO UPDATE SET content = $5";
        self.0.store.execute(
            sql,
            params![&receipt.id, self.0.account, self.0.project, receipt.at, Value::versioned(receipt)],
        )
    }

    /// The project's receipts, oldest first.
    pub fn all(self) -> Result<Vec<Receipt>> {
        let sql = "SELECT content FROM receipts WHERE account_id = $1 AND project_id = $2 ORDER BY at";
        self.0.store.all(sql, params![self.0.account, self.0.project], |row| row.versioned())
    }

    /// The project's last `count` receipts, newest first. Those from a clock that was ahead are left out.
    pub(crate) fn latest(self, count: i64) -> Result<Vec<Receipt>> {
        let sql = "SELECT content FROM receipts WHERE account_id = $1 AND project_id = $2 AND at <= $4
                   ORDER BY at DESC LIMIT $3";
        let now = self.0.store.now() + CLOCK_SLACK;
        self.0.store.all(sql, params![self.0.account, self.0.project, count, now], |row| row.versioned())
    }

    /// The receipts of all of the account's projects after `since`.
    pub(super) fn of_account_since(self, since: Millis) -> Result<Vec<Receipt>> {
        let sql = "SELECT content FROM receipts WHERE account_id = $1 AND at > $2";
        self.0.store.all(sql, params![self.0.account, since], |row| row.versioned())
    }

    pub fn with_id(self, id: &str) -> Result<Option<Receipt>> {
        let sql = "SELECT content FROM receipts WHERE account_id = $1 AND id = $2";
        self.0.store.first(sql, params![self.0.account, id], |row| row.versioned())
    }

    /// By account, what reviews have used after `since`. One with no answer counts by its estimate, unless it
    /// began before `abandoned_before`.
    pub(crate) fn usage_by_account(
        store: &Store,
        since: Millis,
        abandoned_before: Millis,
    ) -> Result<HashMap<String, Usage>> {
        let mut usage = HashMap::<String, Usage>::new();
        store.each("SELECT account_id, content FROM receipts WHERE at > $1", params![since], |row| {
            let total = usage.entry(row.text()?).or_default();
            let receipt: Receipt = row.versioned()?;
            if receipt.ended.is_over() || receipt.at >= abandoned_before {
                *total = *total + receipt.usage;
            }
            Ok(())
        })?;
        Ok(usage)
    }

    /// Erases what the project's receipts say of conversations. Their costs stay.
    pub(crate) fn forget_details(self) -> Result<()> {
        for receipt in self.all()? {
            self.save(&Receipt {
                detail: Clean::default(),
                sessions: Vec::new(),
                dropped_because: Vec::new(),
                ..receipt
            })?;
        }
        Ok(())
    }
}
