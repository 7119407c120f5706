//! The switch, the status line and what happened lately.

use axum::response::Response;
use maud::html;
use serde::Deserialize;
use wellworn_core::service::{reviews, skills, status};
use wellworn_core::store::LogKind;
use wellworn_core::{text, time};

use super::layout::Section;
use super::{PageVisit, Viewer, widgets};
use crate::http::Result;
use crate::reviewing;

const LOG_LINES: usize = 30;

#[derive(Deserialize)]
struct Switch {
    on: bool,
}

pub fn show(visit: &PageVisit) -> Result<Response> {
    let workspace = &visit.workspace;
    let settings = workspace.settings()?;
    let status = match visit.viewer {
        Viewer::Member(member) => reviewing::status_of(member.server, workspace)?,
        Viewer::Local(_, status_of) => status_of(workspace)?,
    };
    let totals = &status.totals;
    let log = status::log(workspace)?;
    let rows = html! {
        @for entry in log.iter().rev().take(LOG_LINES) {
            @let is_review = entry.kind == LogKind::Review;
            tr {
                td { (widgets::when(entry.at)) }
                td { (widgets::outcome(&if is_review { entry.subject.clone() } else { entry.kind.to_string() })) }
                td.wide { @if !is_review { (entry.subject) ": " } (entry.detail) }
            }
        }
    };
    let content = html! {
        h1 { "Memory" }
        section.card {
            (visit.form("/learning", widgets::switch("Skill learning", settings.learning, "on", &(!settings.learning).to_string())))
            p #status { (status.line_with(time::readable)) }
            @for line in status.queue_lines() { p.muted { (line) } }
            @if totals.parked > 0 {
                (visit.form("/retry", html! {
                    p { (text::count(totals.parked, "review")) " parked. The activity below says why. " button { "Try again" } }
                }))
            }
            @if settings.learning && !totals.learning { p.notice.bad { "Learning is stopped, because the limit on changes is 0." } }
            p.muted {
                "While this is on, a model reviews finished work and keeps what is worth repeating as skills. "
                @if visit.member().is_ok() { "It covers all your projects. Switching it off erases the conversations that wait for review." } @else { "It covers this project." }
            }
        }
        div.figures {
            a.card href=(visit.link("/skills")) { b { (skills::list(workspace, false)?.entries.len()) } "Skills" }
            a.card href=(visit.link("/proposals")) { b { (totals.pending) } "Waiting for you" }
            div.card { b { (totals.usage.total()) } "Tokens used by reviews" small { (totals.cost_line()) } }
        }
        h2 { "Recent activity" }
        (widgets::table(&["When", "What", "Detail"], rows, "Nothing has been reviewed yet."))
    };
    visit.page(Section::Memory, "Memory", content)
}

pub fn switch(visit: &PageVisit) -> Result<Response> {
    visit.set_learning(visit.request.form::<Switch>()?.on)?;
    Ok(visit.redirect("/"))
}

pub fn retry(visit: &PageVisit) -> Result<Response> {
    reviews::retry(&visit.workspace)?;
    Ok(visit.redirect("/"))
}
