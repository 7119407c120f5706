//! The caller's own account: its switch, tokens, totals and log.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wellworn_core::instance::{Account, ApiToken, NewToken, StorageUse};
use wellworn_core::service::forget;
use wellworn_core::service::status::{self, LearningStatus};
use wellworn_core::store::LogEntry;

use super::{ApiCall, DONE, Done};
use crate::http::Result;
use crate::reviewing;

#[derive(Serialize, JsonSchema)]
pub struct StatusAnswer {
    #[serde(flatten)]
    status: LearningStatus,
    /// The status in one line.
    line: String,
}

pub fn status(call: &ApiCall) -> Result<StatusAnswer> {
    let status = reviewing::status_of(call.member.server, &call.workspace()?)?;
    Ok(StatusAnswer { line: status.line(), status })
}

pub fn log(call: &ApiCall) -> Result<Vec<LogEntry>> {
    Ok(status::log(&call.workspace()?)?)
}

pub fn forget(call: &ApiCall) -> Result<Done> {
    forget::forget_rows(&call.workspace()?)?;
    Ok(DONE)
}

#[derive(Serialize, JsonSchema)]
pub struct AccountAnswer {
    #[serde(flatten)]
    account: Account,
    #[schemars(with = "Vec<String>")]
    projects: Vec<PathBuf>,
    storage: StorageUse,
    /// Tokens that an administrator made for this account, until its owner has seen them on the Account page.
    unseen_tokens: Vec<ApiToken>,
}

pub fn show(call: &ApiCall) -> Result<AccountAnswer> {
    let member = &call.member;
    let projects = member.instance.projects(&member.account)?;
    Ok(AccountAnswer {
        account: member.account.clone(),
        projects: projects.into_iter().map(|project| project.root).collect(),
        storage: member.storage(&member.account)?,
        unseen_tokens: member.instance.credentials().unseen_tokens(&member.account)?,
    })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LearningSwitch {
    on: bool,
}

pub fn set_learning(call: &ApiCall, switch: LearningSwitch) -> Result<Done> {
    call.member.instance.set_learning(&call.member.account, switch.on)?;
    Ok(DONE)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PluginNames {
    /// Replaces this host's earlier list.
    names: Vec<String>,
}

pub fn set_plugin_names(call: &ApiCall, body: PluginNames) -> Result<Done> {
    let host = call.request.segment("host");
    call.member.instance.set_plugin_names(&call.member.account, host, &body.names)?;
    Ok(DONE)
}

pub fn tokens(call: &ApiCall) -> Result<Vec<ApiToken>> {
    Ok(call.member.instance.credentials().tokens(&call.member.account)?)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TokenRequest {
    #[serde(default)]
    pub label: String,
}

pub fn issue_token(call: &ApiCall, body: TokenRequest) -> Result<NewToken> {
    Ok(call.member.make_token(&call.member.account, &body.label)?)
}

pub fn revoke_token(call: &ApiCall) -> Result<Done> {
    call.member.revoke(call.request.segment("id"))?;
    Ok(DONE)
}
