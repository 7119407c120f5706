//! The JSON API. The list in [`operations`] gives both its routes and its OpenAPI file, and the types
//! that a handler takes and returns give the schemas.

mod account;
mod admin;
mod exchanges;
mod instance_skills;
mod openapi;
mod operation;
mod operations;
mod proposals;
mod recall;
mod reviews;
mod skills;

use std::sync::{Arc, LazyLock};

use axum::Router;
use axum::http::{Method, StatusCode, header};
use axum::response::Response;
use axum::routing::{MethodRouter, post};
use schemars::JsonSchema;
use serde::Serialize;
use wellworn_core::instance::Credential;
use wellworn_core::service::Workspace;
use wellworn_core::service::skills::SkillKey;

use self::operation::ApiOperation;
use crate::http::{self, Problem, Request, Result};
use crate::member::Member;
use crate::server::Server;

/// A request whose token is good.
struct ApiCall<'a> {
    request: &'a Request,
    member: Member<'a>,
}

impl ApiCall<'_> {
    fn workspace(&self) -> Result<Workspace<'_>> {
        Ok(self.member.workspace(self.request.query("project"))?)
    }

    /// The `{name}` in the path.
    fn name(&self) -> &str {
        self.request.segment("name")
    }

    /// The skill that the path names, or the one whose id the query has.
    fn skill_key(&self) -> SkillKey<'_> {
        SkillKey { name: self.name(), id: self.request.query("id") }
    }
}

/// The answer of an operation that has nothing more to tell.
#[derive(Serialize, JsonSchema)]
struct Done {
    done: bool,
}

const DONE: Done = Done { done: true };

pub fn routes(server: &Arc<Server>) -> Router {
    static DOCUMENT: LazyLock<String> = LazyLock::new(|| openapi::document().to_string());
    let describe = http::blocking(&Method::GET, |_| http::typed("application/json", DOCUMENT.as_str()));
    let mut router = Router::new().route("/openapi.json", describe);
    for operation in operations::all() {
        let server = server.clone();
        let path = operation.path;
        let handler = if path == "/v1/recall" {
            recall_route(server, operation)
        } else {
            let method = operation.method.clone();
            http::blocking(&method, move |request| answer(&server, &operation, request))
        };
        router = router.route(path, handler);
    }
    router
}

/// As any other route, but it first tries to answer without a handler's thread.
fn recall_route(server: Arc<Server>, operation: ApiOperation) -> MethodRouter {
    let operation = Arc::new(operation);
    post(move |request: axum::extract::Request| async move {
        let request = Request::read(request).await?;
        if let Some(known) = recall::KnownRecall::of(&server, &request).await {
            return known.answer(server).await;
        }
        http::on_handler_thread(move || answer(&server, &operation, &request)).await?
    })
}

fn answer(server: &Server, operation: &ApiOperation, request: &Request) -> Result<Response> {
    let token = bearer_token(request).ok_or_else(unauthorized)?;
    server.with_instance(|instance| {
        let Some(account) = instance.credentials().authenticate(Credential::Token, token)? else {
            return Err(unauthorized());
        };
        let member = Member { server, instance, account, is_writing: operation.may_write() };
        if operation.is_for_administrators() {
            member.check_is_admin()?;
        }
        (operation.handler.run)(&ApiCall { request, member })
    })
}

fn bearer_token(request: &Request) -> Option<&str> {
    let (scheme, token) = request.header(header::AUTHORIZATION)?.split_once(' ')?;
    if scheme.eq_ignore_ascii_case("bearer") { Some(token.trim()) } else { None }
}

fn unauthorized() -> Problem {
    Problem::new(StatusCode::UNAUTHORIZED, "send a valid API token as `Authorization: Bearer TOKEN`")
}
