//! What surrounds every page.

use axum::response::{IntoResponse, Response};
use maud::{DOCTYPE, Markup, html};

use super::PageVisit;
use super::projects::VisitorsProjects;
use crate::http::{self, Problem, Result};

#[derive(Clone, Copy, PartialEq)]
pub enum Section {
    Memory,
    Skills,
    Proposals,
    Topics,
    Administration,
    Account,
}

/// What `?done=` can say. The address only picks one, so a link cannot put words on a page.
const NOTICES: &[(&str, &str)] = &[
    ("revoked", "The token is revoked."),
    ("password-changed", "Your password is changed."),
    ("saved", "Saved."),
    ("deleted", "Deleted."),
    ("erased", "The skill is erased, with its history."),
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
        let projects = VisitorsProjects::of(self)?;
        let notice = NOTICES.iter().find(|(code, _)| self.request.query("done") == Some(code));
        let menu_path = match section {
            Section::Skills => "/skills",
            Section::Proposals => "/proposals",
            Section::Topics => "/topics",
            Section::Memory | Section::Administration | Section::Account => "/",
        };
        let body = html! {
            a.skip href="#content" { "Skip to the content" }
            header {
                (brand(&self.link("/")))
                (self.tabs(section, &projects))
                (projects.menu(self, menu_path))
            }
            main #content {
                (self.alerts()?)
                @if let Some((_, notice)) = notice { p.notice role="status" { (notice) } }
                (content)
            }
        };
        Ok(document(title, body))
    }

    fn tabs(&self, current: Section, projects: &VisitorsProjects) -> Markup {
        let tab = |section: Section, link: String, label: &str, count: usize| {
            html! {
                a href=(link) aria-current=[(section == current).then_some("page")] {
                    (label)
                    @if count > 0 { " " span.count { (count) } }
                }
            }
        };
        html! {
            nav aria-label="Sections" {
                (tab(Section::Memory, self.link("/"), "Memory", 0))
                (tab(Section::Skills, self.link("/skills"), "Skills", 0))
                (tab(Section::Proposals, self.link("/proposals"), "Proposals", projects.waiting_in_view(self)))
                @if let Ok(member) = self.member() {
                    @if member.account.is_admin { (tab(Section::Administration, self.link("/admin"), "Administration", 0)) }
                    (tab(Section::Account, self.link("/account"), "Account", 0))
                } @else {
                    (tab(Section::Topics, self.link("/topics"), "Topics", 0))
                }
            }
        }
    }
}
