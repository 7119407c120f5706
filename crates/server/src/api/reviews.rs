//! Reviews for a host that keeps its own keys.

use schemars::{JsonSchema, Schema};
use serde::{Deserialize, Serialize};
use wellworn_core::learn::review::{
    CallError, Ended, Prompt, Reply, ReviewReport, Start, Usage, answer_schema,
};
use wellworn_core::service::reviews::{self, HandedOut};

use super::{ApiCall, DONE, Done};
use crate::http::{Problem, Result};
use crate::reviewing::announce;

#[derive(Serialize, JsonSchema)]
pub struct ClaimAnswer {
    review: Option<ClaimedReview>,
    /// Why there is no review.
    #[serde(skip_serializing_if = "Option::is_none")]
    why: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct ClaimedReview {
    /// Good once, for at least `deadline_seconds`.
    ticket: String,
    model: String,
    prompt: Prompt,
    /// The JSON Schema of the answer.
    schema: Schema,
}

pub fn claim(call: &ApiCall) -> Result<ClaimAnswer> {
    let workspace = call.workspace()?;
    loop {
        let why = match reviews::claim_for_client(&workspace)? {
            Some(Start::Started(HandedOut { ticket, model, job })) => {
                let review =
                    ClaimedReview { ticket, model, prompt: job.prompt().clone(), schema: answer_schema() };
                return Ok(ClaimAnswer { review: Some(review), why: None });
            }
            Some(Start::EndedWithoutCall(report)) => {
                announce(call.member.server, &call.member.account, &report);
                if report.outcome != Ended::Skipped {
                    // That batch needed no call, and the next may.
                    continue;
                }
                report.detail.to_string()
            }
            Some(Start::Busy) => "it has been claimed already".into(),
            None => "none is due".into(),
        };
        return Ok(ClaimAnswer { review: None, why: Some(why) });
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ModelAnswer {
    /// What the model said.
    text: Option<String>,
    /// In place of `text`, why the call failed.
    error: Option<String>,
    model: Option<String>,
    usage: Option<TokenCounts>,
}

// The numbers are narrow enough that no sum of them overflows.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct TokenCounts {
    /// Cached tokens included.
    input: u32,
    #[serde(default)]
    cached: u32,
    output: u32,
}

impl TokenCounts {
    fn priced_for(self, model: &str) -> Usage {
        let mut usage = Usage {
            input: self.input.into(),
            cached: self.cached.into(),
            output: self.output.into(),
            usd: None,
        };
        usage.usd = wellworn_providers::list_price(model, &usage);
        usage
    }
}

pub fn answer(call: &ApiCall, body: ModelAnswer) -> Result<ReviewReport> {
    let ModelAnswer { text, error, model, usage } = body;
    let text = match (text, error) {
        (Some(text), None) => Ok(text),
        (None, Some(error)) => Err(CallError::Failed(error)),
        _ => return Err(Problem::invalid("give either `text` or `error`")),
    };
    let reply = |profile: &str| {
        let priced_model = model.as_deref().unwrap_or(profile.trim_start_matches("host/"));
        let usage = usage.map(|counts| counts.priced_for(priced_model));
        Ok(Reply { text: text?, model, usage })
    };
    let Some(report) = reviews::hand_in(&call.workspace()?, call.request.segment("ticket"), reply)? else {
        return Err(Problem::not_found("the ticket is unknown, used or overtaken"));
    };
    announce(call.member.server, &call.member.account, &report);
    Ok(report)
}

pub fn retry(call: &ApiCall) -> Result<Done> {
    reviews::retry(&call.workspace()?)?;
    call.member.server.dispatcher.wake();
    Ok(DONE)
}
