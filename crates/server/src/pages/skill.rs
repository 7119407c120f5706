//! One skill: its text, evidence, outcomes and history, and what can be done to it.

use axum::response::Response;
use maud::{Markup, html};
use wellworn_core::library::{OpenSkill, Owner, Scope, Skill, State};
use wellworn_core::service::{outcomes, proposals, skills};

use super::layout::Section;
use super::visit::encoded;
use super::{PageVisit, widgets};
use crate::http::Result;

const OUTCOMES: usize = 60;

pub fn path(name: &str) -> String {
    format!("/skills/{}", encoded(name))
}

/// A form for changes to the skill as it is now.
fn changing(visit: &PageVisit, skill: &Skill, fields: Markup) -> Markup {
    visit.form(
        &path(&skill.name),
        html! { input type="hidden" name="revision" value=(skill.version.generation); (fields) },
    )
}

pub fn show(visit: &PageVisit) -> Result<Response> {
    let OpenSkill { entry, content, stored: skill } = skills::open(&visit.workspace, visit.name())?;
    let is_manual = content.parse().is_ok_and(|file| file.traits.is_manual);
    let page = html! {
        div.title {
            h1 { (entry.name) }
            @if let Some(skill) = &skill { (actions(visit, skill)) }
        }
        p.tags {
            span.tag { @if entry.owner == Owner::Agent { "learned" } @else { "curated" } }
            span.tag { (entry.scope) }
            span.tag.good[entry.state == State::Active].bad[entry.state != State::Active] { (entry.state) }
            @if let Some(reason) = &entry.reason { span.muted { (reason) } }
        }
        p { (entry.description) }
        @match &skill {
            None => p.muted { "This skill is kept by someone else, and cannot be changed here." },
            Some(skill) if skill.is_live() => section.card {
                (changing(visit, skill, widgets::switch("Show to agent automatically", !is_manual, "action", if is_manual { "auto" } else { "manual" })))
                p.muted { "When this is off, the agent gets the skill only if you name it." @if skill.owner == Owner::Agent { " Changing a learned skill makes it a curated one." } }
            },
            Some(_) => {},
        }
        h2 { "Text" }
        (widgets::file(&content.text()))
        @if let Some(skill) = &skill { (record(visit, skill)?) }
    };
    visit.page(Section::Skills, &entry.name, page)
}

fn actions(visit: &PageVisit, skill: &Skill) -> Markup {
    let link = |page: &str| visit.link(&format!("{}/{page}", path(&skill.name)));
    let (is_archived, is_in_project) = (skill.state == State::Archived, skill.shelf.scope == Scope::Project);
    let buttons = html! {
        @if is_archived { button.primary name="action" value="restore" { "Restore" } } @else {
            @if skill.state == State::Dormant { button name="action" value="revive" { "Revive" } }
            @if skill.owner == Owner::Agent {
                button name="action" value="promote" title="Make it a curated skill, which the learner leaves alone" { "Promote" }
            } @else if is_in_project {
                button name="action" value="hand-back" title="Let the learner patch and retire it" { "Hand to the learner" }
            }
            button.danger name="action" value="delete" title="It can be restored" { "Delete" }
        }
    };
    html! {
        div.actions {
            @if !is_archived { a.button href=(link("edit")) { "Edit" } }
            a.button href=(link("history")) { "History" }
            @if !is_archived && is_in_project {
                (changing(visit, skill, html! { input type="hidden" name="scope" value="personal"; button name="action" value="promote" { "Use in all projects" } }))
            }
            (changing(visit, skill, buttons))
        }
    }
}

fn record(visit: &PageVisit, skill: &Skill) -> Result<Markup> {
    let (proposals, uses) =
        (proposals::behind(&visit.workspace, skill)?, outcomes::uses(&visit.workspace, skill)?);
    let recent = &uses[uses.len().saturating_sub(OUTCOMES)..];
    let rows = html! {
        @for it in recent.iter().rev() {
            tr {
                td { (widgets::when(it.at)) }
                td { @match it.succeeded { Some(true) => span.tag.good { "succeeded" }, Some(false) => span.tag.bad { "failed" }, None => span.tag { "not counted" } } }
                td { (it.revision) }
                td.wide { (it.why) }
            }
        }
    };
    Ok(html! {
        h2 { "Evidence" }
        @if proposals.is_empty() { p.empty { "No proposal lies behind this skill." } }
        @for proposal in proposals.iter().rev() {
            section.card { p.muted { (proposal.action) " proposed by the " (proposal.source) ", " (widgets::when(proposal.created_at)) } (widgets::evidence(proposal)) }
        }
        h2 { "Outcomes " (widgets::trend(&recent.iter().filter_map(|it| it.succeeded).collect::<Vec<_>>())) }
        (widgets::table(&["When (UTC)", "Outcome", "Revision", "Why"], rows, "It has not been used yet."))
    })
}

pub fn history(visit: &PageVisit) -> Result<Response> {
    let (skill, _) = skills::open_own(&visit.workspace, visit.name(), None)?;
    let revisions = skills::history(&visit.workspace, &skill.name)?;
    let title = format!("History of {}", skill.name);
    let content = html! {
        div.title { h1 { (title) } a.button href=(visit.link(&path(&skill.name))) { "Back to the skill" } }
        @for (index, revision) in revisions.iter().enumerate().rev() {
            @let before = revisions[..index].last().map_or("", |earlier| &earlier.text);
            section.card {
                div.title {
                    h2 { "Revision " (revision.revision) " " span.tag { (revision.action) } }
                    @if revision.revision != skill.version.generation {
                        (changing(visit, &skill, html! {
                            input type="hidden" name="to" value=(revision.revision);
                            button name="action" value="revert" { "Revert to revision " (revision.revision) }
                        }))
                    }
                }
                p.muted { "By the " (revision.actor) ", " (widgets::when(revision.at)) ": " (revision.reason) }
                @if before != revision.text { (widgets::diff(before, &revision.text)) }
            }
        }
    };
    visit.page(Section::Skills, &title, content)
}

pub fn change(visit: &PageVisit) -> Result<Response> {
    let skill = skills::change(&visit.workspace, visit.name(), visit.request.form()?)?.entry;
    Ok(visit.redirect(&format!(
        "{}?done={}",
        path(&skill.name),
        if skill.state == State::Archived { "deleted" } else { "saved" }
    )))
}
