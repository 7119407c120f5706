//! Who is looking at a page, and the links and forms that keep them in their project.

use axum::http::header;
use axum::response::{IntoResponse, Redirect, Response};
use cookie::{Cookie, SameSite};
use maud::{Markup, html};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use wellworn_core::digest;
use wellworn_core::project::Project;
use wellworn_core::service::{Machine, Workspace, projects};

use crate::http::{Problem, Request, Result};
use crate::member::Member;
use crate::server::Server;

pub struct PageVisit<'a> {
    pub request: &'a Request,
    pub viewer: Viewer<'a>,
    pub workspace: Workspace<'a>,
    pub session: &'a str,
}

#[derive(Clone, Copy)]
pub enum Viewer<'a> {
    /// The local user.
    Local(&'a Machine),
    Member(&'a Member<'a>),
}

#[derive(Deserialize)]
struct Signed {
    #[serde(default)]
    csrf: String,
}

/// Only a page that was served to this session can know it.
fn form_token(session: &str) -> String {
    digest::marker(&["form", session])
}

/// Compares digests, so that the time taken tells nothing of the secret.
pub fn is_same_secret(a: &str, b: &str) -> bool {
    digest::sha256(a) == digest::sha256(b)
}

/// `text` as one segment of a path, or as a value in a query.
pub fn encoded(text: &str) -> impl std::fmt::Display {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    utf8_percent_encode(text, RESERVED)
}

impl<'a> PageVisit<'a> {
    /// Refuses a form that this session was not served.
    pub fn new(
        request: &'a Request,
        viewer: Viewer<'a>,
        open: impl FnOnce() -> wellworn_core::Result<Workspace<'a>>,
        session: &'a str,
    ) -> Result<PageVisit<'a>> {
        if !request.method.is_safe() && !is_same_secret(&request.form::<Signed>()?.csrf, &form_token(session))
        {
            return Err(Problem::forbidden(
                "This form is out of date. Go back, reload the page and try again.",
            ));
        }
        Ok(PageVisit { request, viewer, workspace: open()?, session })
    }

    pub fn member(&self) -> Result<&'a Member<'a>> {
        match self.viewer {
            Viewer::Member(member) => Ok(member),
            Viewer::Local(_) => Err(Problem::not_found("Only a server has this page.")),
        }
    }

    pub fn projects(&self) -> wellworn_core::Result<Vec<Project>> {
        match self.viewer {
            Viewer::Local(machine) => projects::all(machine),
            Viewer::Member(member) => member.instance.projects(&member.account),
        }
    }

    /// The local user's switch is for this project, and a member's for all of theirs.
    pub fn set_learning(&self, is_on: bool) -> wellworn_core::Result<()> {
        match self.viewer {
            Viewer::Local(machine) => {
                machine.change_setting(&self.workspace, "learning", Some(&is_on.to_string()), true)
            }
            Viewer::Member(member) => member.instance.set_learning(&member.account, is_on),
        }
    }

    /// The `{name}` in the path.
    pub fn name(&self) -> &str {
        self.request.segment("name")
    }

    pub fn link(&self, path: &str) -> String {
        match self.request.query("project") {
            Some(project) => {
                format!("{path}{}project={}", if path.contains('?') { '&' } else { '?' }, encoded(project))
            }
            None => path.to_owned(),
        }
    }

    pub fn redirect(&self, path: &str) -> Response {
        Redirect::to(&self.link(path)).into_response()
    }

    pub fn form(&self, action: &str, fields: Markup) -> Markup {
        html! {
            form method="post" action=(self.link(action)) {
                input type="hidden" name="csrf" value=(form_token(self.session));
                (fields)
            }
        }
    }
}

#[derive(Clone)]
pub struct SessionCookie {
    pub name: String,
    pub is_secure: bool,
}

impl SessionCookie {
    pub fn of(server: &Server) -> SessionCookie {
        let is_secure = server.site.is_https();
        // The prefix keeps a neighbouring subdomain from planting one.
        SessionCookie { name: if is_secure { "__Host-wellworn" } else { "wellworn" }.into(), is_secure }
    }

    pub fn read(&self, request: &Request) -> Option<String> {
        let mut cookies = Cookie::split_parse(request.header(header::COOKIE)?).flatten();
        cookies.find(|cookie| cookie.name() == self.name).map(|cookie| cookie.value().to_owned())
    }

    /// Sets the cookie, and goes to the first page.
    pub fn start(&self, session: &str) -> Response {
        let cookie = Cookie::build((&*self.name, session))
            .path("/")
            .http_only(true)
            .same_site(SameSite::Lax)
            .secure(self.is_secure);
        ([(header::SET_COOKIE, cookie.to_string())], Redirect::to("/")).into_response()
    }
}
