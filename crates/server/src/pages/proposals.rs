//! The changes that wait for a decision.

use axum::response::Response;
use maud::{Markup, html};
use wellworn_core::library::{Change, Proposal};

use super::layout::Section;
use super::{Visit, widgets};
use crate::http::Result;

pub fn list(visit: &Visit) -> Result<Response> {
    let pending = visit.library.pending()?;
    let content = html! {
        h1 { "Proposals" }
        @if pending.is_empty() { p.empty { "Nothing is waiting for you." } }
        @for proposal in &pending { (card(visit, proposal)?) }
    };
    visit.page(Section::Proposals, "Proposals", content)
}

fn card(visit: &Visit, proposal: &Proposal) -> Result<Markup> {
    let (draft, name) = (&proposal.draft, &proposal.name);
    // By id, so that the decision is on the text that was read and not on a later one of its name.
    let decision =
        |verb: &str, button: Markup| visit.form(&format!("/proposals/{}/{verb}", proposal.id), button);
    Ok(html! {
        article.card {
            div.title {
                h2 { span.tag.good[draft.change == Change::Create].bad[draft.change == Change::Archive] { (draft.change) } " " (name) }
                small { "By the " (draft.source) ", " (widgets::when(proposal.created_at)) }
            }
            @match visit.library.text_before(proposal)?.filter(|_| draft.change == Change::Patch) {
                Some(before) => { p { (proposal.file.description) } (widgets::diff(&before, &draft.text)) },
                None => (widgets::file(&draft.text)),
            }
            @for mark in &draft.marks { p.notice.warning { code { (mark.line) } br; (mark.why) } }
            (widgets::evidence(proposal))
            div.actions {
                (decision("approve", html! { button.primary aria-label={ "Approve " (name) } { "Approve" } }))
                (decision("reject", html! { button aria-label={ "Reject " (name) } { "Reject" } }))
            }
        }
    })
}

pub fn approve(visit: &Visit) -> Result<Response> {
    visit.library.approve(visit.request.segment("id"))?;
    Ok(visit.redirect("/proposals?done=approved"))
}

pub fn reject(visit: &Visit) -> Result<Response> {
    visit.library.reject(visit.request.segment("id"))?;
    Ok(visit.redirect("/proposals?done=rejected"))
}
