//! Who is looking at a page, and the links and forms that keep them in their project.

use axum::http::header;
use axum::response::{IntoResponse, Redirect, Response};
use cookie::{Cookie, SameSite};
use maud::{Markup, html};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use wellworn_core::project::Project;
use wellworn_core::service::{Machine, Workspace, projects};
use wellworn_core::store::Submissions;

use super::{account, forms, layout};
use crate::http::{Problem, Request, Result};
use crate::local::LocalStatus;
use crate::member::Member;
use crate::server::Server;

pub struct PageVisit<'a> {
    pub request: &'a Request,
    pub viewer: Viewer<'a>,
    pub workspace: Workspace<'a>,
    pub session: &'a str,
    /// Why the request failed, if the page is shown because it did.
    pub problem: Option<Problem>,
}

#[derive(Clone, Copy)]
pub enum Viewer<'a> {
    /// The local user.
    Local(&'a Machine, &'a LocalStatus),
    Member(&'a Member<'a>),
}

impl<'a> Viewer<'a> {
    pub fn submissions(self) -> wellworn_core::Result<Submissions<'a>> {
        match self {
            Viewer::Local(machine, _) => machine.submissions(),
            Viewer::Member(member) => Ok(Submissions::of(member.instance.store)),
        }
    }
}

/// `text` as one segment of a path, or as a value in a query.
pub fn encoded(text: &str) -> impl std::fmt::Display {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    utf8_percent_encode(text, RESERVED)
}

/// `path`, with the project in its query if there is one.
pub fn in_project(path: &str, project: Option<&str>) -> String {
    let Some(project) = project else { return path.to_owned() };
    let separator = if path.contains('?') { '&' } else { '?' };
    format!("{path}{separator}project={}", encoded(project))
}

impl<'a> PageVisit<'a> {
    pub fn member(&self) -> Result<&'a Member<'a>> {
        match self.viewer {
            Viewer::Member(member) => Ok(member),
            Viewer::Local(..) => Err(Problem::not_found("Only a server has this page.")),
        }
    }

    pub fn projects(&self) -> wellworn_core::Result<Vec<Project>> {
        match self.viewer {
            Viewer::Local(machine, _) => projects::all(machine),
            Viewer::Member(member) => member.instance.projects(&member.account),
        }
    }

    /// The local user's switch is for this project, and a member's for all of theirs.
    pub fn set_learning(&self, is_on: bool) -> wellworn_core::Result<()> {
        match self.viewer {
            Viewer::Local(machine, _) => {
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
        in_project(path, self.request.query("project"))
    }

    pub fn redirect(&self, path: &str) -> Response {
        Redirect::to(&self.link(path)).into_response()
    }

    /// A form that only this session can send, and that acts once however often it is sent.
    pub fn form(&self, action: &str, fields: Markup) -> Markup {
        forms::signed(&self.link(action), self.session, fields)
    }

    /// What was typed into a field of the form that has just failed.
    pub fn typed(&self, field: &str) -> Option<&str> {
        self.problem.as_ref()?;
        self.request.field(field)
    }

    /// What the visitor must see first, whatever the page.
    pub fn alerts(&self) -> Result<Markup> {
        Ok(html! { (layout::alert(self.problem.as_ref())) (account::unseen_tokens(self)?) })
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

    /// `answer`, which also sets the cookie.
    pub fn set(&self, session: &str, answer: impl IntoResponse) -> Response {
        let cookie = Cookie::build((&*self.name, session))
            .path("/")
            .http_only(true)
            .same_site(SameSite::Lax)
            .secure(self.is_secure);
        ([(header::SET_COOKIE, cookie.to_string())], answer).into_response()
    }
}
