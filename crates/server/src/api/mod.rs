//! The JSON API. One table gives both its routes and its OpenAPI file.

mod account;
mod admin;
mod exchanges;
mod openapi;
mod proposals;
mod recall;
mod reviews;
mod skills;

use std::sync::Arc;

use axum::Router;
use axum::http::{Method, StatusCode, header};
use serde_json::{Value, json};
use wellworn_core::instance::Credential;
use wellworn_core::service::Workspace;

use crate::http::{self, Problem, Request, Result};
use crate::member::Member;
use crate::server::Server;

struct Route {
    method: Method,
    path: &'static str,
    handler: fn(&Call) -> Result<Value>,
    /// The names of the request's and the response's schemas in `schemas.json`; `_` for none.
    schemas: [&'static str; 2],
    summary: &'static str,
}

macro_rules! routes {
    ($($method:ident $path:literal $handler:path, $request:tt => $response:tt, $summary:literal;)*) => {
        &[$(Route {
            method: Method::$method,
            path: $path,
            handler: $handler,
            schemas: [stringify!($request), stringify!($response)],
            summary: $summary,
        }),*]
    };
}

/// Every route under this needs an administrator.
const ADMIN: &str = "/v1/admin/";

static ROUTES: &[Route] = routes! {
    POST "/v1/recall" recall::for_prompt, Prompt => Recalled, "Get the catalogue and the skills for a prompt";
    POST "/v1/recall/failure" recall::for_failure, Failure => Recalled, "Get the skills that answer a failed command";
    POST "/v1/exchanges" exchanges::report, Exchange => Received, "Report a finished exchange; a repeat changes nothing";
    GET "/v1/skills" skills::list, _ => Entries, "List skills; with `?all=true` also archived and shadowed ones";
    POST "/v1/skills" skills::create, NewSkill => Skill, "Write a new skill";
    GET "/v1/skills/{name}" skills::load, _ => Skill, "Load a skill";
    PUT "/v1/skills/{name}" skills::edit, Edit => Skill, "Replace a skill's file";
    DELETE "/v1/skills/{name}" skills::delete, _ => Skill, "Archive a skill";
    POST "/v1/skills/{name}/changes" skills::change, Change => Skill, "Restore, undo, revert, promote, revive or hand back a skill, or set how it starts";
    GET "/v1/skills/{name}/history" skills::history, _ => Revisions, "Get every revision of a skill";
    GET "/v1/skills/{name}/health" skills::health, _ => Health, "Get a skill's outcomes, evidence and lint findings";
    POST "/v1/skills/{name}/outcomes" skills::outcome, Outcome => Health, "Say whether a skill's last use went well";
    GET "/v1/proposals" proposals::list, _ => Proposals, "List the proposals that wait";
    POST "/v1/proposals" proposals::offer, Offer => Proposal, "Propose a change on the agent's behalf; it always waits";
    POST "/v1/proposals/{name}/approve" proposals::approve, _ => Skill, "Approve a proposal, by name or id";
    POST "/v1/proposals/{name}/reject" proposals::reject, _ => Proposal, "Reject a proposal, by name or id";
    POST "/v1/proposals/{name}/reopen" proposals::reopen, _ => Proposal, "Take back a rejection";
    POST "/v1/reviews/claim" reviews::claim, _ => Claimed, "Claim the review that is due, to ask the model with your own key";
    POST "/v1/reviews/{ticket}/answer" reviews::answer, Answer => Report, "Hand in the model's answer to a claimed review";
    POST "/v1/reviews/retry" reviews::retry, _ => Done, "Put reviews that were parked after three failures back in the queue";
    GET "/v1/status" account::status, _ => Status, "Get the switch, the counter, the totals and the usage";
    GET "/v1/log" account::log, _ => Log, "Get each review, and what was skipped, dropped or erased";
    DELETE "/v1/evidence" account::forget, _ => Done, "Erase what is kept of a project's conversations";
    GET "/v1/account" account::show, _ => Account, "Get your account and its projects";
    PUT "/v1/account/learning" account::set_learning, Switch => Done, "Switch learning on or off";
    PUT "/v1/account/plugin-names/{host}" account::set_plugin_names, Names => Done, "Register the skill names of a host's plugins, so that no new skill takes one";
    GET "/v1/account/tokens" account::tokens, _ => Tokens, "List your API tokens";
    POST "/v1/account/tokens" account::issue_token, Label => NewToken, "Make an API token";
    DELETE "/v1/account/tokens/{id}" account::revoke_token, _ => Done, "Revoke an API token";
    GET "/v1/admin/settings" admin::settings, _ => Settings, "Get the runtime limits and provider accounts";
    PATCH "/v1/admin/settings" admin::change_settings, Settings => Settings, "Change limits and provider accounts, all or none; null restores a default";
    GET "/v1/admin/accounts" admin::accounts, _ => Accounts, "List accounts with their usage in the last 30 days";
    POST "/v1/admin/accounts" admin::add_account, NewAccount => Account, "Add an account";
    DELETE "/v1/admin/accounts/{account}" admin::delete_account, _ => Done, "Delete an account and all that it has";
    POST "/v1/admin/accounts/{account}/tokens" admin::issue_token, Label => NewToken, "Make an API token for an account";
    POST "/v1/admin/accounts/{account}/invitation" admin::invite, _ => Invitation, "Make a link at which an account's owner chooses a password";
    GET "/v1/admin/skills" admin::skills, _ => Files, "List the instance's skills";
    PUT "/v1/admin/skills/{name}" admin::put_skill, File => Done, "Add or replace an instance skill";
    DELETE "/v1/admin/skills/{name}" admin::delete_skill, _ => Done, "Delete an instance skill";
    GET "/v1/admin/reviews" admin::reviews, _ => ReviewLog, "Get the latest reviews of all accounts";
};

/// A request whose token is good.
struct Call<'a> {
    request: &'a Request,
    member: Member<'a>,
}

impl Call<'_> {
    fn workspace(&self) -> Result<Workspace<'_>> {
        Ok(self.member.workspace(self.request.query("project"))?)
    }

    /// The `{name}` in the path.
    fn name(&self) -> &str {
        self.request.segment("name")
    }
}

fn done<T>(_: T) -> Value {
    json!({"done": true})
}

/// `object` with more fields.
fn with(object: impl serde::Serialize, more: Value) -> Value {
    let fields = [json!(object), more]
        .into_iter()
        .filter_map(|it| if let Value::Object(fields) = it { Some(fields) } else { None });
    Value::Object(fields.flatten().collect())
}

pub fn routes(server: &Arc<Server>) -> Router {
    let described = Router::new()
        .route("/openapi.json", http::blocking(&Method::GET, |_| http::json(&openapi::document())));
    ROUTES.iter().fold(described, |router, route| {
        let server = server.clone();
        router.route(
            route.path,
            http::blocking(&route.method, move |request| {
                answer(&server, route, request).map(|value| http::json(&value))
            }),
        )
    })
}

fn answer(server: &Server, route: &Route, request: &Request) -> Result<Value> {
    let unknown =
        || Problem::new(StatusCode::UNAUTHORIZED, "send a valid API token as `Authorization: Bearer TOKEN`");
    let credentials = request.header(header::AUTHORIZATION).and_then(|value| value.split_once(' '));
    let (_, token) =
        credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).ok_or_else(unknown)?;
    server.with_instance(|instance| {
        let account =
            instance.credentials().authenticate(Credential::Token, token.trim())?.ok_or_else(unknown)?;
        let is_writing = !request.method.is_safe() && !route.path.starts_with("/v1/recall");
        let member = Member { server, instance, account, is_writing };
        if route.path.starts_with(ADMIN) {
            member.check_is_admin()?;
        }
        (route.handler)(&Call { request, member })
    })
}
