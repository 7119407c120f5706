//! What an administrator manages: limits and accounts.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use wellworn_core::instance::{Account, AccountChange, Charged, NewToken, ReviewLine};

use super::account::TokenRequest;
use super::{ApiCall, DONE, Done};
use crate::http::Result;

/// Values by dotted key, such as `max_changes` or `providers.main.base_url`.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct SettingValues(BTreeMap<String, Value>);

pub fn settings(call: &ApiCall) -> Result<SettingValues> {
    let shown = call.member.instance.shown_settings()?;
    Ok(SettingValues(shown.into_iter().collect()))
}

pub fn change_settings(call: &ApiCall, values: SettingValues) -> Result<SettingValues> {
    let mut changes = Vec::new();
    for (key, value) in values.0 {
        let text = match value {
            Value::Null => None,
            Value::String(text) => Some(text),
            other => Some(other.to_string()),
        };
        changes.push((key, text));
    }
    call.member.instance.change_settings(&changes)?;
    settings(call)
}

pub fn accounts(call: &ApiCall) -> Result<Vec<Charged>> {
    Ok(call.member.instance.accounts_with_usage()?)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewAccount {
    name: String,
    #[serde(default)]
    is_admin: bool,
}

pub fn add_account(call: &ApiCall, body: NewAccount) -> Result<Account> {
    Ok(call.member.instance.members().add(&body.name, body.is_admin)?)
}

/// The `{account}` in the path.
fn named_account(call: &ApiCall) -> Result<Account> {
    call.member.account_named(call.request.segment("account"))
}

pub fn change_account(call: &ApiCall, change: AccountChange) -> Result<Account> {
    Ok(call.member.instance.members().change(&named_account(call)?, change)?)
}

pub fn delete_account(call: &ApiCall) -> Result<Done> {
    call.member.instance.members().delete(&named_account(call)?)?;
    Ok(DONE)
}

pub fn issue_token(call: &ApiCall, body: TokenRequest) -> Result<NewToken> {
    Ok(call.member.make_token(&named_account(call)?, &body.label)?)
}

#[derive(Serialize, JsonSchema)]
pub struct InvitationLink {
    /// Works once, for 24 hours, and ends any earlier link.
    link: String,
}

pub fn invite(call: &ApiCall) -> Result<InvitationLink> {
    let link = call.member.invite(&named_account(call)?)?;
    Ok(InvitationLink { link })
}

pub fn reviews(call: &ApiCall) -> Result<Vec<ReviewLine>> {
    Ok(call.member.instance.review_log()?)
}
