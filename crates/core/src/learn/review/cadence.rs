//! When an automatic review is due, and when it may not run.

use serde::Serialize;

use super::{Batch, CallError, Receipts, Usage};
use crate::settings::Settings;
use crate::time::{CLOCK_SLACK, DAY, MINUTE, Millis};
use crate::{Result, text};

const FIRST_BACKOFF: Millis = 5 * MINUTE;
const LONGEST_BACKOFF: Millis = 60 * MINUTE;

/// US dollars for a million tokens of a model whose price is not known: those of a dear one.
const ASSUMED_INPUT_PRICE: f64 = 15.0;
const ASSUMED_OUTPUT_PRICE: f64 = 75.0;

#[derive(Debug, Serialize, schemars::JsonSchema)]
pub struct Cadence {
    pub counted_calls: u64,
    pub calls_until_due: u64,
    pub is_due: bool,
}

impl Cadence {
    pub fn of(batches: &[Batch], settings: &Settings) -> Cadence {
        let counted_calls = batches.iter().map(|batch| batch.calls).sum();
        let has_sign = batches.iter().any(|batch| batch.sign.is_some());
        let calls_until_due =
            if has_sign { 0 } else { settings.every_tool_calls.saturating_sub(counted_calls) };
        Cadence {
            counted_calls,
            calls_until_due,
            is_due: calls_until_due == 0 && batches.iter().any(|batch| batch.has_work),
        }
    }
}

/// What is left on the account that pays for a review.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Allowance {
    /// It is billed by the token.
    Metered,
    Subscription(SubscriptionUse),
    /// A subscription whose last figure is too old. The agent's next turn brings a new one.
    OutOfDate,
    /// A subscription whose agent reports no figure.
    Unreported,
}

/// The percentage that is used of each of a subscription's windows.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct SubscriptionUse {
    pub week: Option<f64>,
    pub five_hours: Option<f64>,
}

impl Allowance {
    /// `reported` is what the agent's own figures say. A fresh figure proves a subscription.
    pub fn of(is_subscription: bool, reported: Allowance) -> Allowance {
        if is_subscription || matches!(reported, Allowance::Subscription(_)) {
            reported
        } else {
            Allowance::Metered
        }
    }

    /// Why an automatic review may not draw on it, if there is a reason.
    pub fn obstacle(self, settings: &Settings) -> Option<String> {
        let problem = match self {
            Allowance::Metered => return None,
            Allowance::Subscription(used) => return used.obstacle(settings),
            Allowance::OutOfDate | Allowance::Unreported if settings.daily_alone => return None,
            Allowance::OutOfDate => "the subscription's usage figure is out of date",
            Allowance::Unreported => "the agent cannot report the subscription's usage",
        };
        Some(format!("{problem}; `wellworn config set daily.alone true` lets the daily caps alone govern"))
    }
}

impl SubscriptionUse {
    pub fn is_known(self) -> bool {
        self.week.is_some() || self.five_hours.is_some()
    }

    fn obstacle(self, settings: &Settings) -> Option<String> {
        for (window, used) in [("week", self.week), ("five-hour window", self.five_hours)] {
            if let Some(used) = used
                && used >= settings.weekly_percent as f64
            {
                return Some(format!("{used:.0}% of the subscription's {window} is used"));
            }
        }
        None
    }
}

/// When to come back after this answer, if the provider said. No wait is longer than a day.
pub(super) fn not_before<T>(answer: &Result<T, CallError>, now: Millis) -> Option<Millis> {
    let Err(CallError::Busy { retry_after: Some(wait), .. }) = answer else { return None };
    Some(now + wait.as_millis().min(DAY as u128) as Millis)
}

/// What counts against `daily.usd`.
fn capped_cost(usage: &Usage) -> f64 {
    if let Some(usd) = usage.usd {
        return usd;
    }
    // Providers charge about a tenth for what they read from their cache.
    let input = usage.input.saturating_sub(usage.cached) + usage.cached / 10;
    (input as f64 * ASSUMED_INPUT_PRICE + usage.output as f64 * ASSUMED_OUTPUT_PRICE) / 1e6
}

/// Whether a request's list of tools has one that the provider runs itself.
pub fn has_hosted_tool(tools: &serde_json::Value) -> bool {
    let mut kinds = tools.as_array().into_iter().flatten().filter_map(|tool| tool["type"].as_str());
    kinds.any(|kind| !matches!(kind, "function" | "custom"))
}

/// Why a provider request may not be replayed, if there is a reason.
pub fn replay_obstacle(request: &serde_json::Value) -> Option<&'static str> {
    if !request["previous_response_id"].is_null() || !request["conversation"].is_null() {
        Some("the conversation is chained on the provider's side")
    } else {
        (has_hosted_tool(&request["tools"]) || !request["mcp_servers"].is_null())
            .then_some("the conversation has tools that the provider runs")
    }
}

/// Why an automatic review may not start now.
#[derive(Debug)]
pub enum Limit {
    BackingOff {
        failures: usize,
        last_failure: String,
    },
    /// The key of the daily cap that is reached.
    Cap(&'static str),
}

impl Limit {
    /// What keeps a review of about `tokens` from starting, if anything does.
    pub(super) fn reached(receipts: Receipts, settings: &Settings, tokens: u64) -> Result<Option<Limit>> {
        let now = receipts.0.store.now();
        let latest = receipts.latest(8)?;
        let failures = latest.iter().take_while(|receipt| receipt.ended.is_failure()).count();
        if failures > 0 {
            let pause = (FIRST_BACKOFF << (failures - 1)).min(LONGEST_BACKOFF);
            if now < latest[0].at + pause || latest[0].not_before.is_some_and(|time| now < time) {
                return Ok(Some(Limit::BackingOff { failures, last_failure: latest[0].detail.to_string() }));
            }
        }
        let mut today = receipts.of_account_since(now - DAY)?;
        today.retain(|receipt| receipt.is_automatic && receipt.at <= now + CLOCK_SLACK);
        let spent_tokens: u64 = today.iter().map(|receipt| receipt.usage.total()).sum();
        let spent_usd: f64 = today.iter().map(|receipt| capped_cost(&receipt.usage)).sum();
        Ok(if today.len() as u64 >= settings.daily_reviews {
            Some(Limit::Cap("daily.reviews"))
        } else if spent_tokens + tokens > settings.daily_tokens {
            Some(Limit::Cap("daily.tokens"))
        } else if spent_usd >= settings.daily_usd {
            Some(Limit::Cap("daily.usd"))
        } else {
            None
        })
    }

    /// In our own words alone.
    pub(super) fn summary(&self) -> String {
        match self {
            Limit::BackingOff { failures, .. } => {
                format!("backing off after {}", text::count(*failures, "failed review"))
            }
            Limit::Cap(key) => format!("the cap `{key}` is reached"),
        }
    }

    pub(super) fn detail(&self) -> String {
        match self {
            Limit::BackingOff { last_failure, .. } => format!("{}: {last_failure}", self.summary()),
            Limit::Cap(_) => self.summary(),
        }
    }
}
