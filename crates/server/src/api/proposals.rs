use serde_json::{Value, json};
use wellworn_core::Error;
use wellworn_core::service::proposals;

use super::{Call, skills};
use crate::http::Result;

pub fn list(call: &Call) -> Result<Value> {
    Ok(json!(proposals::pending(&call.workspace()?)?))
}

pub fn offer(call: &Call) -> Result<Value> {
    Ok(json!(proposals::offer(&call.workspace()?, call.request.json()?)?))
}

pub fn approve(call: &Call) -> Result<Value> {
    Ok(skills::shown(proposals::approve(&call.workspace()?, call.name())?))
}

pub fn reject(call: &Call) -> Result<Value> {
    Ok(json!(proposals::reject(&call.workspace()?, call.name())?))
}

pub fn reopen(call: &Call) -> Result<Value> {
    let reopened = proposals::reopen(&call.workspace()?, call.name())?;
    Ok(json!(reopened.ok_or_else(|| Error::NoSuchProposal(call.name().to_owned()))?))
}
