//! The administrator's pages.

pub mod accounts;
pub mod limits;
pub mod providers;
pub mod skills;

use axum::response::Response;
use maud::{Markup, html};

use super::layout::{self, Section};
use super::{PageVisit, widgets};
use crate::http::{Problem, Result};

#[derive(Clone, Copy, PartialEq)]
struct Tab {
    path: &'static str,
    title: &'static str,
}

const LIMITS: Tab = Tab { path: "/admin", title: "Runtime limits" };
const ACCOUNTS: Tab = Tab { path: "/admin/accounts", title: "Accounts" };
const SKILLS: Tab = Tab { path: "/admin/skills", title: "Instance skills" };
const REVIEWS: Tab = Tab { path: "/admin/reviews", title: "Review log" };

fn page(visit: &PageVisit, tab: Tab, problem: Option<&Problem>, content: Markup) -> Result<Response> {
    let content = html! {
        h1 { "Administration" }
        nav.tabs aria-label="Administration" {
            @for each in [LIMITS, ACCOUNTS, SKILLS, REVIEWS] {
                a href=(visit.link(each.path)) aria-current=[(each == tab).then_some("page")] { (each.title) }
            }
        }
        (layout::alert(problem))
        (content)
    };
    Ok(layout::refused(visit.page(Section::Administration, tab.title, content)?, problem))
}

pub fn review_log(visit: &PageVisit) -> Result<Response> {
    let rows = html! {
        @for line in visit.member()?.instance.review_log()? {
            tr { td { (widgets::when(line.at)) } td { (line.account) } td { (widgets::outcome(&line.outcome)) } td.wide { (line.cause) } }
        }
    };
    let content = html! {
        p.muted { "What a review was about is shown only to its account." }
        (widgets::table(&["When", "Account", "Outcome", "Cause"], rows, "Nothing has been reviewed yet."))
    };
    page(visit, REVIEWS, None, content)
}
