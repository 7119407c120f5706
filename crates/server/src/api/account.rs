use serde::Deserialize;
use serde_json::{Value, json};
use wellworn_core::instance::{Account, Credential};
use wellworn_core::service::{forget, status};

use super::{Call, done, with};
use crate::http::Result;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Switch {
    on: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Names {
    names: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Label {
    #[serde(default)]
    label: String,
}

pub fn status(call: &Call) -> Result<Value> {
    let totals = status::totals(&call.workspace()?)?;
    Ok(with(&totals, json!({"line": totals.line()})))
}

pub fn log(call: &Call) -> Result<Value> {
    Ok(json!(status::log(&call.workspace()?)?))
}

pub fn forget(call: &Call) -> Result<Value> {
    Ok(done(forget::forget_rows(&call.workspace()?)?))
}

pub fn show(Call { member, .. }: &Call) -> Result<Value> {
    let projects: Vec<_> =
        member.instance.projects(&member.account)?.into_iter().map(|project| project.root).collect();
    Ok(with(&member.account, json!({"projects": projects})))
}

pub fn set_learning(Call { request, member }: &Call) -> Result<Value> {
    Ok(member.instance.set_learning(&member.account, request.json::<Switch>()?.on).map(done)?)
}

pub fn set_plugin_names(Call { request, member }: &Call) -> Result<Value> {
    Ok(member
        .instance
        .set_plugin_names(&member.account, request.segment("host"), &request.json::<Names>()?.names)
        .map(done)?)
}

pub fn tokens(Call { member, .. }: &Call) -> Result<Value> {
    Ok(json!(member.instance.credentials().tokens(&member.account)?))
}

pub fn issue_token(call: &Call) -> Result<Value> {
    token_for(call, &call.member.account)
}

pub fn token_for(Call { request, member }: &Call, account: &Account) -> Result<Value> {
    let (id, token) =
        member.instance.credentials().issue(account, Credential::Token, &request.json::<Label>()?.label)?;
    Ok(json!({"id": id, "token": token}))
}

pub fn revoke_token(Call { request, member }: &Call) -> Result<Value> {
    member.revoke(request.segment("id")).map(done)
}
