use serde_json::Value;
use wellworn_core::Error;
use wellworn_core::library::card;

use super::{Call, skills};
use crate::http::Result;

pub fn list(call: &Call) -> Result<Value> {
    Ok(call.library()?.pending()?.iter().map(card::json).collect())
}

pub fn offer(call: &Call) -> Result<Value> {
    Ok(card::json(&call.library()?.offer(call.request.json()?)?))
}

pub fn approve(call: &Call) -> Result<Value> {
    let library = call.library()?;
    skills::shown(&library, &library.approve(call.name())?.name)
}

pub fn reject(call: &Call) -> Result<Value> {
    Ok(card::json(&call.library()?.reject(call.name())?))
}

pub fn reopen(call: &Call) -> Result<Value> {
    let reopened = call.library()?.reopen(call.name())?;
    Ok(card::json(&reopened.ok_or_else(|| Error::NoSuchProposal(call.name().to_owned()))?))
}
