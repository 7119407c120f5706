//! What surrounds every page.

use axum::response::{IntoResponse, Response};
use maud::{DOCTYPE, Markup, html};

use super::PageVisit;
use super::visit::encoded;
use crate::http::{self, Problem, Result};

#[derive(Clone, Copy, PartialEq)]
pub enum Section {
    Memory,
    Skills,
    Proposals,
    Administration,
    Account,
}

/// What `?done=` can say. The address only picks one, so a link cannot put words on a page.
const NOTICES: [(&str, &str); 6] = [
    ("revoked", "The token is revoked."),
    ("password-changed", "Your password is changed."),
    ("saved", "Saved."),
    ("approved", "Approved. The change is in use."),
    ("rejected", "Rejected. It will not be proposed again."),
    ("deleted", "Deleted."),
];

fn document(title: &str, body: Markup) -> Response {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · Wellworn" }
                link rel="stylesheet" href="/style.css";
                link rel="icon" href="/icon.svg";
            }
            body { (body) }
        }
    };
    http::typed("text/html; charset=utf-8", page.into_string())
}

fn brand(href: &str) -> Markup {
    html! { a.brand href=(href) { img src="/icon.svg" alt="" width="24" height="24"; "Wellworn" } }
}

/// A page for someone who is not signed in.
pub fn plain(title: &str, content: Markup) -> Response {
    document(title, html! { main.narrow { (brand("/")) section.card { h1 { (title) } (content) } } })
}

pub fn alert(problem: Option<&Problem>) -> Markup {
    html! { @if let Some(problem) = problem { p.notice.bad role="alert" { (problem.message) } } }
}

/// A form shown again after `problem`, with its status.
pub fn refused(page: Response, problem: Option<&Problem>) -> Response {
    (problem.map_or(page.status(), |problem| problem.status), page).into_response()
}

impl PageVisit<'_> {
    pub fn page(&self, section: Section, title: &str, content: Markup) -> Result<Response> {
        let waiting = wellworn_core::service::proposals::count_pending(&self.workspace)?;
        let tab = |it: Section, path: &str, label: Markup| html! { a href=(self.link(path)) aria-current=[(it == section).then_some("page")] { (label) } };
        let notice = NOTICES.iter().find(|(code, _)| self.request.query("done") == Some(code));
        let body = html! {
            a.skip href="#content" { "Skip to the content" }
            header {
                (brand(&self.link("/")))
                nav aria-label="Sections" {
                    (tab(Section::Memory, "/", html! { "Memory" }))
                    (tab(Section::Skills, "/skills", html! { "Skills" }))
                    (tab(Section::Proposals, "/proposals", html! { "Proposals" @if waiting > 0 { " " span.count { (waiting) } } }))
                    @if self.member().is_ok_and(|it| it.account.is_admin) { (tab(Section::Administration, "/admin", html! { "Administration" })) }
                    @if self.member().is_ok() { (tab(Section::Account, "/account", html! { "Account" })) }
                }
                (self.project_menu(section)?)
            }
            main #content {
                (self.alerts()?)
                @if let Some((_, notice)) = notice { p.notice role="status" { (notice) } }
                (content)
            }
        };
        Ok(document(title, body))
    }

    fn project_menu(&self, section: Section) -> Result<Markup> {
        let (current, mut others) = (self.workspace.project(), self.projects()?);
        others.retain(|it| it.id != current.id && !it.root.as_os_str().is_empty());
        let path = match section {
            Section::Skills => "/skills",
            Section::Proposals => "/proposals",
            _ => "/",
        };
        Ok(html! {
            @if others.is_empty() {
                span.project { "Project: " b { (current.name) } }
            } @else {
                details.project {
                    summary { "Project: " b { (current.name) } }
                    ul.card {
                        @for project in &others {
                            @let root = project.root.to_string_lossy();
                            li { a href={ (path) "?project=" (encoded(&root)) } { (project.name) @if root != project.name { small { (root) } } } }
                        }
                    }
                }
            }
        })
    }
}
