//! Reviews for a host that keeps its own keys.

use serde::Deserialize;
use serde_json::{Value, json};
use wellworn_core::learn::review::{ANSWER_SCHEMA, CallError, Ended, Reply, Start, Usage};
use wellworn_core::service::reviews::{self, HandedOut};

use super::{Call, done};
use crate::http::{Problem, Result};
use crate::reviewing::announce;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Answer {
    text: Option<String>,
    error: Option<String>,
    model: Option<String>,
    usage: Option<Tokens>,
}

/// Narrow enough that no sum of them overflows.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Tokens {
    input: u32,
    #[serde(default)]
    cached: u32,
    output: u32,
}

pub fn claim(call: &Call) -> Result<Value> {
    let workspace = call.workspace()?;
    loop {
        let why_none = match reviews::claim_for_client(&workspace)? {
            Some(Start::Started(HandedOut { ticket, model, job })) => {
                let schema: Value = serde_json::from_str(ANSWER_SCHEMA).expect("the schema is JSON");
                return Ok(
                    json!({"review": {"ticket": ticket, "model": model, "prompt": job.prompt(), "schema": schema}}),
                );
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
        return Ok(json!({"review": null, "why": why_none}));
    }
}

pub fn answer(call: &Call) -> Result<Value> {
    let Answer { text, error, model, usage } = call.request.json()?;
    let usage = usage.map(|it| Usage {
        input: it.input.into(),
        cached: it.cached.into(),
        output: it.output.into(),
        usd: None,
    });
    let text = match (text, error) {
        (Some(text), None) => Ok(text),
        (None, Some(error)) => Err(CallError::Failed(error)),
        _ => return Err(Problem::invalid("give either `text` or `error`")),
    };
    let reply = |profile: &str| {
        let priced = model.as_deref().unwrap_or(profile.trim_start_matches("host/"));
        let usage = usage.map(|usage| Usage { usd: wellworn_providers::list_price(priced, &usage), ..usage });
        text.map(|text| Reply { text, model, usage })
    };
    let report = reviews::hand_in(&call.workspace()?, call.request.segment("ticket"), reply)?;
    let report = report.ok_or_else(|| Problem::not_found("the ticket is unknown, used or overtaken"))?;
    announce(call.member.server, &call.member.account, &report);
    Ok(json!(report))
}

pub fn retry(call: &Call) -> Result<Value> {
    Ok(reviews::retry(&call.workspace()?).map(done)?)
}
