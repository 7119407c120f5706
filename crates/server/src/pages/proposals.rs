//! The changes that wait for a decision.

use axum::response::Response;
use maud::{Markup, html};
use wellworn_core::library::Change;
use wellworn_core::service::proposals::{self, ProposalCard};

use super::layout::Section;
use super::{PageVisit, widgets};
use crate::http::Result;

pub fn list(visit: &PageVisit) -> Result<Response> {
    let pending = proposals::pending(&visit.workspace)?;
    let content = html! {
        h1 { "Proposals" }
        @if pending.is_empty() { p.empty { "Nothing is waiting for you." } }
        @for proposal in &pending { (card(visit, proposal)?) }
    };
    visit.page(Section::Proposals, "Proposals", content)
}

fn card(visit: &PageVisit, proposal: &ProposalCard) -> Result<Markup> {
    let name = &proposal.name;
    // By id, so that the decision is on the text that was read and not on a later one of its name.
    let decision =
        |verb: &str, button: Markup| visit.form(&format!("/proposals/{}/{verb}", proposal.id), button);
    Ok(html! {
        article.card {
            div.title {
                h2 { span.tag.good[proposal.action == Change::Create].bad[proposal.action == Change::Archive] { (proposal.action) } " " (name) }
                small { "By the " (proposal.source) ", " (widgets::when(proposal.created_at)) }
            }
            @match &proposal.text_before {
                Some(before) => { p { (proposal.description) } (widgets::diff(before, &proposal.text)) },
                None => (widgets::file(&proposal.text)),
            }
            @for mark in &proposal.marks { p.notice.warning { code { (mark.line) } br; (mark.why) } }
            (widgets::evidence(proposal))
            div.actions {
                (decision("approve", html! { button.primary aria-label={ "Approve " (name) } { "Approve" } }))
                (decision("reject", html! { button aria-label={ "Reject " (name) } { "Reject" } }))
            }
        }
    })
}

pub fn approve(visit: &PageVisit) -> Result<Response> {
    proposals::approve(&visit.workspace, visit.request.segment("id"))?;
    Ok(visit.redirect("/proposals?done=approved"))
}

pub fn reject(visit: &PageVisit) -> Result<Response> {
    proposals::reject(&visit.workspace, visit.request.segment("id"))?;
    Ok(visit.redirect("/proposals?done=rejected"))
}
