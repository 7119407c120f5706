//! The two ways to a session: a password, or an invitation to choose one.

use std::sync::Arc;

use axum::Router;
use axum::http::Method;
use axum::response::Response;
use maud::{Markup, html};
use serde::Deserialize;
use wellworn_core::instance::{Account, Credential, Instance};

use super::{SessionCookie, layout, shown};
use crate::http::{self, Problem, Request, Result};
use crate::passwords;
use crate::server::Server;

#[derive(Deserialize)]
struct Entered {
    #[serde(default)]
    name: String,
    password: String,
}

/// Where the holder of an invitation chooses a password. `url` is the server's.
pub fn invitation_link(url: &str, secret: &str) -> String {
    format!("{url}/welcome?token={secret}")
}

pub fn routes(server: &Arc<Server>) -> Router {
    type Door = fn(&Server, Instance, &Request) -> Result<Response>;
    let doors: [(_, _, Door); 4] = [
        (Method::GET, "/sign-in", |_, _, _| Ok(sign_in_form("", None))),
        (Method::POST, "/sign-in", sign_in),
        (Method::GET, "/welcome", |_, instance, request| {
            Ok(welcome_form(&invited(instance, request)?, None))
        }),
        (Method::POST, "/welcome", welcome),
    ];
    doors.into_iter().fold(Router::new(), |router, (method, path, door)| {
        let server = server.clone();
        router.route(
            path,
            http::blocking(&method, move |request| {
                shown(server.with_instance(|instance| door(&server, instance, request)))
            }),
        )
    })
}

fn sign_in_form(name: &str, problem: Option<&Problem>) -> Response {
    let content = html! {
        (layout::alert(problem))
        form method="post" {
            label { "Name" input name="name" value=(name) autocomplete="username" autocapitalize="none" required autofocus; }
            label { "Password" input type="password" name="password" autocomplete="current-password" required; }
            button.primary { "Sign in" }
        }
        p.muted { "No password yet? Ask an administrator for an invitation." }
    };
    layout::refused(layout::plain("Sign in", content), problem)
}

fn sign_in(server: &Server, instance: Instance, request: &Request) -> Result<Response> {
    let Entered { name, password } = request.form()?;
    match passwords::check(instance, &name.trim().to_lowercase(), &password) {
        Ok(account) => start_session(server, instance, &account),
        Err(problem) if problem.status.is_client_error() => Ok(sign_in_form(&name, Some(&problem))),
        Err(problem) => Err(problem),
    }
}

pub fn start_session(server: &Server, instance: Instance, account: &Account) -> Result<Response> {
    Ok(SessionCookie::of(server).start(&instance.credentials().issue(account, Credential::Session, "")?.1))
}

fn spent() -> Problem {
    Problem::not_found("This invitation has been used or has expired. Ask an administrator for another.")
}

fn invited(instance: Instance, request: &Request) -> Result<Account> {
    instance
        .credentials()
        .authenticate(Credential::Invitation, request.query("token").unwrap_or_default())?
        .ok_or_else(spent)
}

pub fn new_password_field() -> Markup {
    html! {
        label {
            "New password" small { "At least " (passwords::MIN_CHARS) " characters." }
            input type="password" name="password" autocomplete="new-password" minlength=(passwords::MIN_CHARS) required;
        }
    }
}

fn welcome_form(account: &Account, problem: Option<&Problem>) -> Response {
    let content = html! {
        (layout::alert(problem))
        form method="post" {
            label { "Name" input name="name" value=(account.name) autocomplete="username" readonly; }
            (new_password_field())
            button.primary { "Save and sign in" }
        }
    };
    layout::refused(layout::plain("Choose a password", content), problem)
}

fn welcome(server: &Server, instance: Instance, request: &Request) -> Result<Response> {
    let account = invited(instance, request)?;
    let hash = match passwords::hash(&request.form::<Entered>()?.password) {
        Ok(hash) => hash,
        Err(problem) => return Ok(welcome_form(&account, Some(&problem))),
    };
    if !instance.credentials().spend(request.query("token").unwrap_or_default())? {
        return Err(spent());
    }
    instance.credentials().set_password_hash(&account, &hash)?;
    start_session(server, instance, &account)
}
