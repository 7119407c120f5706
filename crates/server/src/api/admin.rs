use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{Call, account, done};
use crate::http::Result;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NewAccount {
    name: String,
    #[serde(default)]
    is_admin: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    file: String,
}

pub fn settings(call: &Call) -> Result<Value> {
    Ok(call.member.instance.shown_settings()?.into_iter().collect())
}

pub fn change_settings(call: &Call) -> Result<Value> {
    let as_text = |value: Value| match value {
        Value::Null => None,
        Value::String(text) => Some(text),
        other => Some(other.to_string()),
    };
    let changes: Vec<_> =
        call.request.json::<Map<_, _>>()?.into_iter().map(|(key, value)| (key, as_text(value))).collect();
    call.member.instance.change_settings(&changes)?;
    settings(call)
}

pub fn accounts(call: &Call) -> Result<Value> {
    Ok(json!(call.member.instance.accounts_with_usage()?))
}

pub fn add_account(call: &Call) -> Result<Value> {
    let NewAccount { name, is_admin } = call.request.json()?;
    Ok(json!(call.member.instance.members().add(&name, is_admin)?))
}

pub fn delete_account(Call { request, member }: &Call) -> Result<Value> {
    Ok(member.instance.members().delete(&member.account_named(request.segment("account"))?).map(done)?)
}

pub fn issue_token(call: &Call) -> Result<Value> {
    account::token_for(call, &call.member.account_named(call.request.segment("account"))?)
}

pub fn invite(Call { request, member }: &Call) -> Result<Value> {
    Ok(json!({"link": member.invite(&member.account_named(request.segment("account"))?)?}))
}

pub fn skills(call: &Call) -> Result<Value> {
    Ok(call
        .member
        .instance
        .skills()?
        .iter()
        .map(|it| json!({"name": it.name, "file": it.content.text()}))
        .collect())
}

pub fn put_skill(call: &Call) -> Result<Value> {
    Ok(call.member.instance.put_skill(call.name(), call.request.json::<File>()?.file.as_bytes()).map(done)?)
}

pub fn delete_skill(call: &Call) -> Result<Value> {
    Ok(call.member.instance.delete_skill(call.name()).map(done)?)
}

pub fn reviews(call: &Call) -> Result<Value> {
    Ok(json!(call.member.instance.review_log()?))
}
