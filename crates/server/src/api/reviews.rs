//! Reviews for a host that keeps its own keys.

use serde::Deserialize;
use serde_json::{Value, json};
use wellworn_core::learn::review::{ANSWER_SCHEMA, CallError, Ended, Lane, Mode, Reply, Reviews, Usage};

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

fn with_reviews<T>(call: &Call, work: impl FnOnce(&Reviews) -> Result<T>) -> Result<T> {
    let current = || call.member.instance.current_settings(&call.member.account.id);
    work(&Reviews::new(&call.library()?, &current, Mode::Automatic))
}

pub fn claim(call: &Call) -> Result<Value> {
    with_reviews(call, |reviews| {
        while let Some(due) = reviews.library.due(Lane::Host, &reviews.settings()?, |_| true)? {
            let model = &due.batch.origin.model;
            match reviews.hand_out(&due.batch, format!("host/{model}").trim_end_matches('/'))? {
                Ok((ticket, job)) => {
                    let schema: Value = serde_json::from_str(ANSWER_SCHEMA).expect("the schema is JSON");
                    return Ok(
                        json!({"review": {"ticket": ticket, "model": model, "prompt": job.prompt(), "schema": schema}}),
                    );
                }
                Err(None) => return Ok(json!({"review": null, "why": "it has been claimed already"})),
                Err(Some(report)) => {
                    announce(call.member.server, &call.member.account, &report);
                    // Otherwise the batch needed no call, and the next may.
                    if report.outcome == Ended::Skipped {
                        return Ok(json!({"review": null, "why": report.detail}));
                    }
                }
            }
        }
        Ok(json!({"review": null, "why": "none is due"}))
    })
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
    with_reviews(call, |reviews| {
        let report = reviews.hand_in(call.request.segment("ticket"), reply)?;
        let report = report.ok_or_else(|| Problem::not_found("the ticket is unknown, used or overtaken"))?;
        announce(call.member.server, &call.member.account, &report);
        reviews.library.retire(&reviews.settings()?)?;
        Ok(json!(report))
    })
}

pub fn retry(call: &Call) -> Result<Value> {
    let library = call.library()?;
    library.unpark()?;
    Ok(library.schedule_review().map(done)?)
}
