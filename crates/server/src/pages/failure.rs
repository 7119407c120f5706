//! The pages that say what went wrong. Each keeps the project, and any text that was typed.

use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use maud::{Markup, html};

use super::PageVisit;
use super::forms::{self, UnsavedForm};
use super::layout::{self, Section};
use super::visit::in_project;
use crate::http::{Problem, Request, Result};

fn title(problem: &Problem) -> &'static str {
    match problem.status {
        StatusCode::UNAUTHORIZED => "Not signed in",
        StatusCode::FORBIDDEN => "Not allowed",
        StatusCode::NOT_FOUND => "Not found",
        StatusCode::SERVICE_UNAVAILABLE => "The database does not answer",
        _ => "That did not work",
    }
}

fn first_page_link(uri: &Uri) -> Markup {
    let query: Vec<(String, String)> =
        serde_urlencoded::from_str(uri.query().unwrap_or_default()).unwrap_or_default();
    let project = query.iter().find(|(key, _)| key == "project").map(|(_, name)| name.as_str());
    html! { a href=(in_project("/", project)) { "Go to the first page" } }
}

/// What can be done next: send the text again, or go somewhere else.
fn ways_on(request: &Request, unsaved: Option<UnsavedForm>) -> Markup {
    let form_page = forms::own_address(request.address()).filter(|_| !request.method.is_safe());
    html! {
        @match (unsaved, form_page) {
            (Some(unsaved), _) => (unsaved.again()),
            (None, Some(address)) => p { a href=(address) { "Back to the page" } },
            (None, None) => {},
        }
        p { (first_page_link(&request.uri)) }
    }
}

/// Without the menu, which needs a session and the database.
fn plain(problem: &Problem, ways_on: Markup) -> Response {
    let page = layout::plain(title(problem), html! { (layout::alert(Some(problem))) (ways_on) });
    (problem.status, page).into_response()
}

/// For a request that never reached a page, such as one that is too large.
pub(crate) fn failure_at(uri: &Uri, problem: &Problem) -> Response {
    plain(problem, html! { p { (first_page_link(uri)) } })
}

/// The page, or one that says what went wrong.
pub(crate) fn shown(request: &Request, page: Result<Response>) -> Response {
    page.unwrap_or_else(|problem| plain(&problem, ways_on(request, UnsavedForm::of(request))))
}

/// For a form that this session was not served. Its sender sees it, and may send it again.
pub fn earlier_session(request: &Request, session: &str) -> Response {
    let problem =
        Problem::forbidden("This form is from an earlier session, so nothing was changed. Send it again.");
    let unsaved = UnsavedForm::of(request).map(|unsaved| unsaved.signed_for(session));
    let content = html! { (layout::alert(Some(&problem))) (ways_on(request, unsaved)) };
    (problem.status, layout::plain("Not saved yet", content)).into_response()
}

/// With the menu. The layout shows the visit's problem.
pub fn within_layout(visit: &PageVisit, problem: &Problem) -> Result<Response> {
    let section = match visit.request.uri.path().split('/').nth(1) {
        Some("skills" | "new-skill") => Section::Skills,
        Some("proposals") => Section::Proposals,
        Some("topics") => Section::Topics,
        Some("admin") => Section::Administration,
        Some("account") => Section::Account,
        _ => Section::Memory,
    };
    let content = html! { h1 { (title(problem)) } (ways_on(visit.request, UnsavedForm::of(visit.request))) };
    Ok((problem.status, visit.page(section, title(problem), content)?).into_response())
}
