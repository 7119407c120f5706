//! The changes that wait for a decision.

use axum::response::Response;
use maud::{Markup, html};
use wellworn_core::library::Change;
use wellworn_core::service::proposals::{self, ProposalCard};

use super::editor::EditorForm;
use super::layout::{self, Section};
use super::{PageVisit, widgets};
use crate::http::{Problem, Result};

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
                @if proposal.action != Change::Archive {
                    a.button href=(visit.link(&format!("/proposals/{}/edit", proposal.id))) aria-label={ "Edit " (name) } { "Edit" }
                }
                (decision("reject", html! { button aria-label={ "Reject " (name) } { "Reject" } }))
            }
        }
    })
}

pub fn open_editor(visit: &PageVisit) -> Result<Response> {
    let proposal = proposals::pending_named(&visit.workspace, visit.request.segment("id"))?;
    editing(visit, &EditorForm::of(&proposal.name, Some(&proposal.text)), None)
}

fn editing(visit: &PageVisit, form: &EditorForm, problem: Option<&Problem>) -> Result<Response> {
    let title = format!("Edit the proposal {}", form.name);
    let fields = html! {
        input type="hidden" name="name" value=(form.name);
        (form.file_field(&visit.link("/proposals")))
    };
    let action = format!("/proposals/{}/edit", super::visit::encoded(visit.request.segment("id")));
    let content = html! { h1 { (title) } (layout::alert(problem)) (visit.form(&action, fields)) };
    Ok(layout::refused(visit.page(Section::Proposals, &title, content)?, problem))
}

pub fn save(visit: &PageVisit) -> Result<Response> {
    let form = EditorForm::posted(visit)?;
    match proposals::edit(&visit.workspace, visit.request.segment("id"), form.file.as_bytes()) {
        Ok(_) => Ok(visit.redirect("/proposals?done=saved")),
        Err(error) => editing(visit, &form, Some(&error.into())),
    }
}

pub fn approve(visit: &PageVisit) -> Result<Response> {
    proposals::approve(&visit.workspace, visit.request.segment("id"))?;
    Ok(visit.redirect("/proposals?done=approved"))
}

pub fn reject(visit: &PageVisit) -> Result<Response> {
    proposals::reject(&visit.workspace, visit.request.segment("id"))?;
    Ok(visit.redirect("/proposals?done=rejected"))
}
