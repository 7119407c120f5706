//! What an administrator sees of everyone's reviews: how they ended and what they cost, never what
//! they were about.

use std::collections::HashMap;

use serde::Serialize;

use super::{Account, Instance};
use crate::learn::review::{CallError, Receipt, Usage};
use crate::store::params;
use crate::time::{self, Millis};
use crate::{Result, text};

const USAGE_PERIOD: Millis = 30 * 24 * 3_600_000;
const LINES: i64 = 200;

#[derive(Debug, Serialize)]
pub struct ReviewLine {
    #[serde(serialize_with = "time::serialize")]
    pub at: Millis,
    pub account: String,
    pub outcome: String,
    /// Why it was skipped or failed. Empty if that could quote the conversation or a skill.
    pub cause: String,
}

#[derive(Debug, Serialize)]
pub struct Charged {
    #[serde(flatten)]
    pub account: Account,
    /// What its reviews have used in the last 30 days.
    pub usage: Usage,
}

impl Instance<'_> {
    /// The latest reviews, newest first.
    pub fn review_log(&self) -> Result<Vec<ReviewLine>> {
        let sql =
            "SELECT at, name, subject, detail FROM log JOIN members ON members.account_id = log.account_id
                   WHERE kind = 'review' ORDER BY at DESC LIMIT $1";
        let bad_answer = CallError::Invalid(String::new()).to_string();
        self.store.all(sql, params![LINES], |row| {
            let (at, account, outcome, detail) = (row.int()?, row.text()?, row.text()?, row.text()?);
            let cause = match text::among(&outcome, "skipped failed timed-out discarded parked") {
                true if detail.contains(&bad_answer) => "the answer was not valid".to_owned(),
                true => detail,
                false => String::new(),
            };
            Ok(ReviewLine { at, account, outcome, cause })
        })
    }

    pub fn accounts_with_usage(&self) -> Result<Vec<Charged>> {
        let mut usage = HashMap::<String, Usage>::new();
        self.store.each(
            "SELECT account_id, content FROM receipts WHERE at > $1",
            params![time::now() - USAGE_PERIOD],
            |row| {
                let total = usage.entry(row.text()?).or_default();
                *total = *total + row.json::<Receipt>()?.usage;
                Ok(())
            },
        )?;
        let charged =
            |account: Account| Charged { usage: usage.remove(&account.id).unwrap_or_default(), account };
        Ok(self.accounts()?.into_iter().map(charged).collect())
    }
}
