//! When an automatic review is due, and when it may not run.

use serde::Serialize;

use super::{Batch, Ended};
use crate::Result;
use crate::library::Library;
use crate::settings::Settings;
use crate::store::params;
use crate::time::{self, Millis};

const MINUTE: Millis = 60_000;
const DAY: Millis = 24 * 60 * MINUTE;
const FIRST_BACKOFF: Millis = 5 * MINUTE;
const LONGEST_BACKOFF: Millis = 60 * MINUTE;
pub(crate) const LEARNING_SINCE: &str = "learning-since";

#[derive(Debug, Serialize)]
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
    /// A subscription, and the percentage of its week that is used, if that is known.
    Weekly(Option<f64>),
    /// A subscription whose host cannot report its usage.
    Unreported,
}

impl Allowance {
    /// `reported` is `None` for a host that cannot report.
    pub fn of(is_subscription: bool, reported: Option<Option<f64>>) -> Allowance {
        match reported {
            Some(Some(percent)) => Allowance::Weekly(Some(percent)),
            _ if !is_subscription => Allowance::Metered,
            Some(None) => Allowance::Weekly(None),
            None => Allowance::Unreported,
        }
    }

    /// Why an automatic review may not draw on it, if there is a reason.
    pub fn obstacle(self, settings: &Settings) -> Option<String> {
        match self {
            Allowance::Weekly(Some(used)) if used >= settings.weekly_percent as f64 => Some(format!("{used:.0}% of the subscription's week is used")),
            Allowance::Weekly(None) => Some("the subscription's weekly usage is unknown".into()),
            Allowance::Unreported if !settings.daily_alone => Some("the agent cannot report the subscription's weekly usage; `wellworn config set daily.alone true` lets the daily caps alone govern".into()),
            _ => None,
        }
    }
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

impl Library<'_> {
    /// Since when learning has been on for this project, or `None` if it is off. Asking is what
    /// records a change, so the front end asks as soon as it has made one.
    pub fn learning_since(&self, settings: &Settings) -> Result<Option<Millis>> {
        let general = self.everywhere();
        let noted = |library: &Library| library.note(LEARNING_SINCE);
        // A project that is first seen now has been covered since the general switch was set.
        for (library, is_on, inherited) in
            [(&general, settings.learning_everywhere, None), (self, settings.learning, noted(&general)?)]
        {
            let now = || time::now().to_string();
            match (noted(library)?.as_deref(), is_on) {
                (None, true) => library
                    .set_note(LEARNING_SINCE, &inherited.filter(|it| it != "off").unwrap_or_else(now))?,
                (Some("off"), true) => library.set_note(LEARNING_SINCE, &now())?,
                (Some("off"), false) | (Some(_), true) => {}
                (_, false) => library.set_note(LEARNING_SINCE, "off")?,
            }
        }
        let time = |note: Option<String>| match note.as_deref() {
            None | Some("off") => Result::Ok(None),
            Some(time) => time
                .parse::<Millis>()
                .map(Some)
                .map_err(|_| self.store.damaged(format!("`{LEARNING_SINCE}` is not a time"))),
        };
        let (own, general) = (time(noted(self)?)?, time(noted(&general)?)?);
        Ok(own.map(|own| own.max(general.unwrap_or_default())))
    }

    /// Why no automatic review of about `tokens` may start now, if there is a reason.
    pub(super) fn automatic_obstacle(&self, settings: &Settings, tokens: u64) -> Result<Option<String>> {
        let now = time::now();
        let recent =
            self.receipts_where("project_id = $2 ORDER BY at DESC LIMIT 8", params![&self.project.id])?;
        let failures = recent
            .iter()
            .take_while(|receipt| matches!(receipt.ended, Ended::Failed | Ended::TimedOut))
            .count();
        if failures > 0 && now < recent[0].at + (FIRST_BACKOFF << (failures - 1)).min(LONGEST_BACKOFF) {
            return Ok(Some(format!(
                "backing off after {}: {}",
                crate::text::count(failures, "failed review"),
                recent[0].detail
            )));
        }
        let mut today = self.receipts_where("at > $2", params![now - DAY])?;
        today.retain(|receipt| receipt.is_automatic);
        let (spent_tokens, spent_usd): (u64, f64) =
            (today.iter().map(|it| it.usage.total()).sum(), today.iter().filter_map(|it| it.usage.usd).sum());
        let cap = [
            (today.len() as u64 >= settings.daily_reviews, "daily.reviews"),
            (spent_tokens + tokens > settings.daily_tokens, "daily.tokens"),
            (spent_usd >= settings.daily_usd, "daily.usd"),
        ];
        Ok(cap
            .into_iter()
            .find(|(is_reached, _)| *is_reached)
            .map(|(_, key)| format!("the cap `{key}` is reached")))
    }
}
