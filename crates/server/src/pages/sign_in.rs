//! The two ways to a session: a password, or an invitation to choose one.

use std::sync::Arc;

use axum::Router;
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use maud::{Markup, html};
use wellworn_core::instance::{Account, Credential, Instance};
use wellworn_core::store::Submissions;

use super::forms::{self, UnsavedForm};
use super::visit::encoded;
use super::{SessionCookie, layout, once, shown};
use crate::http::{self, Problem, Request, Result};
use crate::passwords;
use crate::server::Server;

/// A page for someone who has no session.
type Entrance = fn(&Server, Instance, &Request) -> Result<Response>;

/// Where the holder of an invitation chooses a password. `url` is the server's.
pub fn invitation_link(url: &str, secret: &str) -> String {
    format!("{url}/welcome?token={secret}")
}

pub fn routes(server: &Arc<Server>) -> Router {
    let entrances: [(Method, &str, Entrance); 4] = [
        (Method::GET, "/sign-in", show_sign_in),
        (Method::POST, "/sign-in", sign_in),
        (Method::GET, "/welcome", show_welcome),
        (Method::POST, "/welcome", welcome),
    ];
    let mut router = Router::new();
    for (method, path, entrance) in entrances {
        let server = server.clone();
        let handler = move |request: &Request| {
            let page = server.with_instance(|instance| {
                once::run(Submissions::of(instance.store), request, "", || {
                    entrance(&server, instance, request)
                })
            });
            shown(request, page)
        };
        router = router.route(path, http::blocking(&method, handler));
    }
    router
}

/// What someone was doing when they had to sign in.
struct Interrupted<'r> {
    address: &'r str,
    unsaved: Option<UnsavedForm>,
}

impl<'r> Interrupted<'r> {
    /// As the sign-in form has carried it along.
    fn carried_by(request: &'r Request) -> Interrupted<'r> {
        let address = request.query("next").and_then(forms::own_address).unwrap_or("/");
        let unsaved = request.field("unsaved").and_then(|encoded| UnsavedForm::decode(address, encoded));
        Interrupted { address, unsaved }
    }

    fn sign_in_address(&self) -> String {
        match self.address {
            "/" => "/sign-in".to_owned(),
            address => format!("/sign-in?next={}", encoded(address)),
        }
    }
}

/// The answer to a request that needs a session and has none.
pub fn ask_first(request: &Request) -> Response {
    let interrupted = Interrupted { address: request.address(), unsaved: UnsavedForm::of(request) };
    if interrupted.unsaved.is_none() {
        return Redirect::to(&interrupted.sign_in_address()).into_response();
    }
    let problem =
        Problem::new(StatusCode::UNAUTHORIZED, "Your session has ended. Sign in to save your text.");
    sign_in_form(&interrupted, "", Some(&problem))
}

fn show_sign_in(_: &Server, _: Instance, request: &Request) -> Result<Response> {
    Ok(sign_in_form(&Interrupted::carried_by(request), "", None))
}

fn sign_in_form(interrupted: &Interrupted, name: &str, problem: Option<&Problem>) -> Response {
    let content = html! {
        (layout::alert(problem))
        form method="post" action=(interrupted.sign_in_address()) {
            (forms::once_field())
            @if let Some(unsaved) = &interrupted.unsaved { input type="hidden" name="unsaved" value=(unsaved.encoded()); }
            label { "Name" input name="name" value=(name) autocomplete="username" autocapitalize="none" required autofocus; }
            label { "Password" input type="password" name="password" autocomplete="current-password" required; }
            button.primary { "Sign in" }
        }
        p.muted { "No password yet? Ask an administrator for an invitation." }
        @if let Some(unsaved) = &interrupted.unsaved { (unsaved.text()) }
    };
    layout::refused(layout::plain("Sign in", content), problem)
}

fn sign_in(server: &Server, instance: Instance, request: &Request) -> Result<Response> {
    let interrupted = Interrupted::carried_by(request);
    let name = request.field("name").unwrap_or_default();
    let password = request.field("password").unwrap_or_default();
    let account = match passwords::check(instance, &name.trim().to_lowercase(), password) {
        Ok(account) => account,
        Err(problem) => return Ok(sign_in_form(&interrupted, name, Some(&problem))),
    };
    let session = instance.credentials().start_session(&account)?;
    let cookie = SessionCookie::of(server);
    let Some(unsaved) = interrupted.unsaved else {
        return Ok(cookie.set(&session, Redirect::to(interrupted.address)));
    };
    // It is not saved unasked, since this may be another account than the one that wrote it.
    let content = html! {
        p { "You are signed in as " b { (account.name) } "." }
        (unsaved.signed_for(&session).again())
    };
    Ok(cookie.set(&session, layout::plain("Not saved yet", content)))
}

fn spent() -> Problem {
    Problem::not_found(
        "This invitation has been used or replaced, or has expired. Ask an administrator for another.",
    )
}

fn invitation(request: &Request) -> &str {
    request.query("token").unwrap_or_default()
}

fn invited(instance: Instance, request: &Request) -> Result<Account> {
    instance.credentials().authenticate(Credential::Invitation, invitation(request))?.ok_or_else(spent)
}

pub fn new_password_field() -> Markup {
    html! {
        label {
            "New password" small { "At least " (passwords::MIN_CHARS) " characters." }
            input type="password" name="password" autocomplete="new-password" minlength=(passwords::MIN_CHARS) required;
        }
    }
}

fn show_welcome(_: &Server, instance: Instance, request: &Request) -> Result<Response> {
    Ok(welcome_form(&invited(instance, request)?, None))
}

fn welcome_form(account: &Account, problem: Option<&Problem>) -> Response {
    let content = html! {
        (layout::alert(problem))
        form method="post" {
            (forms::once_field())
            label { "Name" input name="name" value=(account.name) autocomplete="username" readonly; }
            (new_password_field())
            button.primary { "Save and sign in" }
        }
    };
    layout::refused(layout::plain("Choose a password", content), problem)
}

fn welcome(server: &Server, instance: Instance, request: &Request) -> Result<Response> {
    let account = invited(instance, request)?;
    let hash = match passwords::hash(request.field("password").unwrap_or_default()) {
        Ok(hash) => hash,
        Err(problem) => return Ok(welcome_form(&account, Some(&problem))),
    };
    if !instance.credentials().spend(invitation(request))? {
        return Err(spent());
    }
    instance.credentials().set_password_hash(&account, &hash)?;
    let session = instance.credentials().start_session(&account)?;
    Ok(SessionCookie::of(server).set(&session, Redirect::to("/")))
}
