//! The changes that wait for a decision, and those that were rejected.
//!
//! A decision leads back to the same list, where the proposal keeps its place and says what became of it. So
//! the reader stays where they were, and the next proposal does not slide under their pointer.

use axum::response::{IntoResponse, Redirect, Response};
use maud::{Markup, html};
use wellworn_core::Error;
use wellworn_core::library::{Change, ProposalStatus, Skill};
use wellworn_core::service::editing;
use wellworn_core::service::proposals::{self, ProposalCard};

use super::editor::{self, EditorForm, NotSaved};
use super::layout::Section;
use super::place::SkillPlace;
use super::projects::{self, VisitorsProjects};
use super::visit::encoded;
use super::{PageVisit, widgets};
use crate::http::Result;

/// The list, at the proposal with this id, which says how it stands.
pub fn link_to(visit: &PageVisit, id: &str) -> String {
    let id = encoded(id);
    format!("{}#proposal-{id}", visit.link(&format!("/proposals?proposal={id}")))
}

pub fn redirect_to(visit: &PageVisit, id: &str) -> Response {
    Redirect::to(&link_to(visit, id)).into_response()
}

pub fn list(visit: &PageVisit) -> Result<Response> {
    let projects = VisitorsProjects::of(visit)?;
    let here = SkillPlace::of(visit)?;
    let mut sections = Vec::new();
    let mut rejections = Vec::new();
    if projects.shows_all {
        for counts in &projects.counted {
            let place = SkillPlace::in_project(visit, &counts.project)?;
            let cards = cards(&place)?;
            if !cards.is_empty() {
                sections.push(projects::heading(&place, "/proposals", counts.waiting));
                sections.extend(cards);
            }
            rejections.push(rejected(&place, &format!("Rejected in {}", counts.project.name))?);
        }
    } else {
        sections = cards(&here)?;
        rejections.push(rejected(&here, "Rejected")?);
    }
    let waiting = projects.waiting_in_view(visit);
    let elsewhere = projects.waiting_in_all() - waiting;
    let content = html! {
        h1 { "Proposals" }
        @for section in sections { (section) }
        @if waiting == 0 && elsewhere == 0 {
            p.empty { "Nothing is waiting for you." }
        } @else if waiting == 0 {
            p.empty { "None is left in " (visit.workspace.project().name) ". " a href="/proposals" { (elsewhere) " waiting in your other projects" } }
        }
        @for list in rejections { (list) }
    };
    visit.page(Section::Proposals, "Proposals", content)
}

fn cards(place: &SkillPlace) -> Result<Vec<Markup>> {
    let picked = place.visit.request.query("proposal").unwrap_or_default();
    let mut cards = Vec::new();
    for proposal in proposals::pending_and(place.workspace(), picked)? {
        if proposal.status == ProposalStatus::Open {
            cards.push(card(place, &proposal, proposal.id == picked));
        } else {
            let skill = proposals::skill_of(place.workspace(), &proposal.id)?;
            cards.push(decided(place, &proposal, skill));
        }
    }
    Ok(cards)
}

/// By id, so that the decision is on the text that was read and not on a later one of its name.
fn decision(place: &SkillPlace, proposal: &ProposalCard, verb: &str, button: Markup) -> Markup {
    place.visit.form(&place.path(&format!("/proposals/{}/{verb}", proposal.id)), button)
}

fn text(proposal: &ProposalCard) -> Markup {
    match &proposal.text_before {
        Some(before) => {
            html! { p { (widgets::prose(&proposal.description)) } (widgets::diff(before, &proposal.text)) }
        }
        None => widgets::file(&proposal.text),
    }
}

fn card(place: &SkillPlace, proposal: &ProposalCard, is_picked: bool) -> Markup {
    let name = &proposal.name;
    html! {
        article.card id={ "proposal-" (proposal.id) } {
            @if let Some(why) = &proposal.stale_because {
                p.notice.warning { "This can no longer be approved: " (why) "." }
            } @else if is_picked {
                p.notice role="status" { (name) " is waiting for your decision, as shown here." }
            }
            div.title {
                h2 { (widgets::change(proposal.action)) " " (name) }
                (widgets::origin(proposal))
            }
            (text(proposal))
            @for mark in &proposal.marks { p.notice.warning { code { (mark.line) } br; (mark.why) } }
            (widgets::evidence(proposal))
            div.actions {
                @if proposal.stale_because.is_some() {
                    (decision(place, proposal, "dismiss", html! { button aria-label={ "Dismiss " (name) } { "Dismiss" } }))
                } @else {
                    (decision(place, proposal, "approve", html! { button.primary aria-label={ "Approve " (name) } { "Approve" } }))
                    @if proposal.action != Change::Archive {
                        a.button href=(place.link(&format!("/proposals/{}/edit", proposal.id))) aria-label={ "Edit " (name) } { "Edit" }
                    }
                }
                (decision(place, proposal, "reject", html! { button aria-label={ "Reject " (name) } { "Reject" } }))
            }
        }
    }
}

/// Says what is so, whichever button was pressed: another window may have decided it first.
fn decided(place: &SkillPlace, proposal: &ProposalCard, skill: Option<Skill>) -> Markup {
    let name = &proposal.name;
    let outcome = match (proposal.status, proposal.action) {
        (ProposalStatus::Approved, Change::Create) => format!("Approved {name}."),
        (ProposalStatus::Approved, Change::Patch) => format!("Approved the change to {name}."),
        (ProposalStatus::Approved, Change::Archive) => format!("Approved deleting {name}."),
        (ProposalStatus::Rejected, _) => format!("Rejected {name}. It will not be proposed again."),
        (ProposalStatus::Stale, _) => {
            format!("The proposal for {name} was stale, and is closed. No skill was changed.")
        }
        _ => format!("The proposal for {name} was withdrawn. No skill was changed."),
    };
    let was_decided = matches!(proposal.status, ProposalStatus::Approved | ProposalStatus::Rejected);
    html! {
        div.notice.decided.warning[!was_decided] id={ "proposal-" (proposal.id) } {
            span role="status" { (outcome) }
            @if let Some(skill) = &skill { a.button href=(place.skill_link(skill, "")) { "Open the skill" } }
            @if proposal.status == ProposalStatus::Rejected { (take_back(place, proposal)) }
        }
    }
}

fn take_back(place: &SkillPlace, proposal: &ProposalCard) -> Markup {
    let button =
        html! { button aria-label={ "Take back the rejection of " (proposal.name) } { "Take back" } };
    decision(place, proposal, "reopen", button)
}

fn rejected(place: &SkillPlace, title: &str) -> Result<Markup> {
    let rejected = proposals::rejected(place.workspace())?;
    Ok(html! {
        @if !rejected.is_empty() {
            details.rejected {
                summary { (title) " " span.count { (rejected.len()) } }
                ul.rows {
                    @for proposal in rejected.iter().rev() {
                        li {
                            div {
                                (widgets::change(proposal.action)) " " b { (proposal.name) }
                                p { (widgets::prose(&proposal.description)) }
                                details { summary { "Text and evidence" } (text(proposal)) (widgets::evidence(proposal)) }
                            }
                            (take_back(place, proposal))
                        }
                    }
                }
            }
        }
    })
}

/// Goes back to the list. If the proposal had been decided or had gone stale, the list says so.
fn after_deciding<T>(visit: &PageVisit, outcome: wellworn_core::Result<T>) -> Result<Response> {
    let id = visit.request.segment("id");
    let Err(error) = outcome else { return Ok(redirect_to(visit, id)) };
    if matches!(error, Error::NoSuchProposal(_) | Error::Conflict(_))
        && proposals::pending_and(&visit.workspace, id)?.iter().any(|proposal| proposal.id == id)
    {
        return Ok(redirect_to(visit, id));
    }
    Err(error.into())
}

pub fn approve(visit: &PageVisit) -> Result<Response> {
    after_deciding(visit, proposals::approve(&visit.workspace, visit.request.segment("id")))
}

pub fn reject(visit: &PageVisit) -> Result<Response> {
    after_deciding(visit, proposals::reject(&visit.workspace, visit.request.segment("id")))
}

pub fn dismiss(visit: &PageVisit) -> Result<Response> {
    after_deciding(visit, proposals::dismiss(&visit.workspace, visit.request.segment("id")))
}

pub fn reopen(visit: &PageVisit) -> Result<Response> {
    after_deciding(visit, proposals::reopen(&visit.workspace, visit.request.segment("id")))
}

pub fn open_editor(visit: &PageVisit) -> Result<Response> {
    let proposal = proposals::pending_named(&visit.workspace, visit.request.segment("id"))?;
    let form = EditorForm { file: proposal.text.clone(), ..EditorForm::default() };
    editing_page(visit, &proposal, &form, None)
}

pub fn save(visit: &PageVisit) -> Result<Response> {
    let form: EditorForm = visit.request.form()?;
    let before = proposals::pending_named(&visit.workspace, visit.request.segment("id"))?;
    let seen = form.fingerprint.as_deref();
    let saving = editing::edit_proposal(&visit.workspace, &before.id, seen, &form.typed(&before.name));
    match NotSaved::unless(saving) {
        Ok(saved) => Ok(redirect_to(visit, &saved.id)),
        Err(not_saved) => editing_page(visit, &before, &form, Some(&not_saved)),
    }
}

fn editing_page(
    visit: &PageVisit,
    proposal: &ProposalCard,
    form: &EditorForm,
    not_saved: Option<&NotSaved>,
) -> Result<Response> {
    let title = format!("Edit the proposal {}", proposal.name);
    let fingerprint = editing::fingerprint(proposal);
    let has_conflict = form.fingerprint.as_ref().is_some_and(|seen| *seen != fingerprint);
    let fields = html! {
        input type="hidden" name="fingerprint" value=(fingerprint);
        (form.file_field(&link_to(visit, &proposal.id), not_saved))
    };
    let content = html! {
        h1 { (title) }
        @if let Some(not_saved) = not_saved { (not_saved.alert()) }
        @if has_conflict { (editor::conflict(&proposal.text, &form.file)) }
        (visit.form(&format!("/proposals/{}/edit", proposal.id), fields))
    };
    Ok(editor::with_status(visit.page(Section::Proposals, &title, content)?, not_saved))
}
