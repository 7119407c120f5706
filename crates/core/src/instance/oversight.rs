//! What an administrator sees of everyone's reviews: how they ended and what they cost, never what
//! they were about.

use schemars::JsonSchema;
use serde::Serialize;

use super::{Account, Instance, StorageUse};
use crate::Result;
use crate::learn::review::{Receipts, Usage};
use crate::store::{Accounts, Log};
use crate::time::{self, DAY, Millis};

const USAGE_PERIOD: Millis = 30 * DAY;
const LINES: i64 = 200;

#[derive(Debug, Serialize, JsonSchema)]
pub struct ReviewLine {
    #[serde(serialize_with = "time::serialize")]
    #[schemars(with = "String")]
    pub at: Millis,
    pub account: String,
    pub outcome: String,
    /// Why it was skipped or failed, in our own words: a provider's could quote the conversation.
    pub cause: String,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Charged {
    #[serde(flatten)]
    pub account: Account,
    /// What its reviews have used in the last 30 days.
    pub usage: Usage,
    pub storage: StorageUse,
}

impl Instance<'_> {
    /// The latest reviews, newest first.
    pub fn review_log(self) -> Result<Vec<ReviewLine>> {
        let mut lines = Vec::new();
        for (entry, account) in Log::reviews_of_members(self.store, LINES)? {
            lines.push(ReviewLine { at: entry.at, account, outcome: entry.subject, cause: entry.detail });
        }
        Ok(lines)
    }

    pub fn accounts_with_usage(self) -> Result<Vec<Charged>> {
        let now = self.store.now();
        let limits = self.settings()?;
        let deadline = 1000 * limits.deadline_seconds as Millis;
        let mut usage = Receipts::usage_by_account(self.store, now - USAGE_PERIOD, now - deadline)?;
        let quota_bytes = limits.quota_bytes();
        let stored = Accounts::of(self.store).stored_bytes_of_members()?;
        let mut charged = Vec::new();
        for account in self.members().all()? {
            let usage = usage.remove(&account.id).unwrap_or_default();
            let used_bytes = stored.get(&account.id).copied().unwrap_or_default();
            charged.push(Charged { usage, storage: StorageUse { used_bytes, quota_bytes }, account });
        }
        Ok(charged)
    }
}
