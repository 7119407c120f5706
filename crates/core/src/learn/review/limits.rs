//! What keeps a review that is due from starting: the daily caps, a pause after failures, and a subscription
//! that is nearly used up.

use super::{CallError, Receipts, Usage};
use crate::settings::Settings;
use crate::store::{Note, Notes};
use crate::time::{CLOCK_SLACK, DAY, MINUTE, Millis};
use crate::{Result, text};

const FIRST_BACKOFF: Millis = 5 * MINUTE;
const LONGEST_BACKOFF: Millis = 60 * MINUTE;

/// US dollars for a million tokens of a model whose price is not known: those of a dear one.
const ASSUMED_INPUT_PRICE: f64 = 15.0;
const ASSUMED_OUTPUT_PRICE: f64 = 75.0;

/// Why an automatic review cannot start now.
#[derive(Clone, Debug)]
pub struct ReviewObstacle {
    pub detail: String,
    /// For a server's administrator. It quotes no conversation, skill or provider.
    pub(super) summary: String,
}

impl ReviewObstacle {
    /// For a reason that is all our own words.
    pub fn because(reason: &str) -> ReviewObstacle {
        ReviewObstacle { detail: reason.to_owned(), summary: reason.to_owned() }
    }

    /// The pause or the cap that keeps a review of about `tokens` from starting, if there is one.
    pub(super) fn limit(
        receipts: Receipts,
        settings: &Settings,
        tokens: u64,
    ) -> Result<Option<ReviewObstacle>> {
        if let Some(pause) = pause_after_failures(receipts)? {
            return Ok(Some(pause));
        }
        let cap = cap_reached(receipts, settings, tokens)?;
        Ok(cap.map(|key| ReviewObstacle::because(&format!("the cap `{key}` is reached"))))
    }
}

fn pause_after_failures(receipts: Receipts) -> Result<Option<ReviewObstacle>> {
    let now = receipts.0.store.now();
    // Whoever asks for another try has presumably mended the cause.
    let retried_at = Notes(receipts.0).time(Note::RetriedAt)?.filter(|at| *at <= now + CLOCK_SLACK);
    let latest = receipts.latest(8)?;
    let failures = latest
        .iter()
        .take_while(|receipt| receipt.ended.is_failure() && Some(receipt.at) > retried_at)
        .count();
    if failures == 0 {
        return Ok(None);
    }
    let last = &latest[0];
    let pause = (FIRST_BACKOFF << (failures - 1)).min(LONGEST_BACKOFF);
    if now >= last.at + pause && last.not_before.is_none_or(|time| now >= time) {
        return Ok(None);
    }
    let summary = format!("backing off after {}", text::count(failures, "failed review"));
    Ok(Some(ReviewObstacle { detail: format!("{summary}: {}", last.detail), summary }))
}

/// The key of the daily cap that is reached. A review that was never answered may have been paid for, so its
/// estimate counts.
fn cap_reached(receipts: Receipts, settings: &Settings, tokens: u64) -> Result<Option<&'static str>> {
    let now = receipts.0.store.now();
    let mut today = receipts.of_account_since(now - DAY)?;
    today.retain(|receipt| receipt.is_automatic && receipt.at <= now + CLOCK_SLACK);
    let spent_tokens: u64 = today.iter().map(|receipt| receipt.usage.total()).sum();
    let spent_usd: f64 = today.iter().map(|receipt| capped_cost(&receipt.usage)).sum();
    Ok(if today.len() as u64 >= settings.daily_reviews {
        Some("daily.reviews")
    } else if spent_tokens + tokens > settings.daily_tokens {
        Some("daily.tokens")
    } else if spent_usd >= settings.daily_usd {
        Some("daily.usd")
    } else {
        None
    })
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
        Some(format!(
            "{problem}; to review anyway, within the daily caps, run `wellworn config set daily.alone true`"
        ))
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
