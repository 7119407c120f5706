//! What the miner finds in a project's history, and what became of each.

use axum::response::Response;
use maud::{Markup, html};
use serde::Deserialize;
use wellworn_core::learn::topics::TopicKind;
use wellworn_core::learn::{FoundTopic, TopicFate};
use wellworn_core::library::ProposalStatus;
use wellworn_core::service::proposals;
use wellworn_core::text;

use super::layout::Section;
use super::projects::VisitorsProjects;
use super::proposals::{link_to, redirect_to};
use super::visit::in_project;
use super::{PageVisit, widgets};
use crate::http::Result;

/// A long history leaves out hundreds. The rest are folded away.
const LEFT_OUT_IN_VIEW: usize = 20;

#[derive(Deserialize)]
struct DraftForm {
    topic: String,
}

pub fn list(visit: &PageVisit) -> Result<Response> {
    let projects = VisitorsProjects::of(visit)?;
    if projects.shows_all {
        return choose_project(visit, &projects);
    }
    let survey = proposals::topics(&visit.workspace)?;
    let (proposed, left_out): (Vec<&FoundTopic>, Vec<&FoundTopic>) =
        survey.topics.iter().partition(|topic| matches!(topic.fate, TopicFate::Proposed { .. }));
    let (in_view, folded) = left_out.split_at(left_out.len().min(LEFT_OUT_IN_VIEW));
    let title = format!("Topics in {}", visit.workspace.project().name);
    let content = html! {
        h1 { (title) }
        p.muted { "What keeps coming back in this project's sessions, found by counting and with no model." }
        @if visit.member().is_ok() {
            p.empty { "A server keeps no history of commands, so it finds no topics." }
        } @else if survey.topics.is_empty() {
            p.empty { "None has been found yet. " code { "wellworn learn" } " reads your agents' history." }
        } @else {
            div.figures {
                div.card { b { (survey.topics.len()) } "Topics found" small { (proposed.len()) " proposed" } }
                div.card { b { (survey.cost.calls_spent) } "Tool calls spent" small { "on " (text::count(survey.cost.failures, "failure")) " that kept coming back" } }
                div.card { b { (survey.cost.reminders) } "Times you repeated yourself" small { "over " (text::count(survey.cost.rules, "rule")) } }
            }
            section #proposed {
                h2 { "Proposed " span.count { (proposed.len()) } }
                @if proposed.is_empty() { p.empty { "None has been proposed." } } @else { (rows(visit, &proposed)) }
            }
            @if !left_out.is_empty() {
                section #left-out {
                    h2 { "Left out " span.count { (left_out.len()) } }
                    p.muted { "If one of these is worth a skill, draft it. It then waits for you to read and approve it." }
                    (rows(visit, in_view))
                    @if !folded.is_empty() { details { summary { (folded.len()) " more" } (rows(visit, folded)) } }
                }
            }
        }
    };
    visit.page(Section::Topics, &title, content)
}

/// Counting takes a moment in each project, so it is done for one at a time.
fn choose_project(visit: &PageVisit, projects: &VisitorsProjects) -> Result<Response> {
    let content = html! {
        h1 { "Topics" }
        p.muted { "Choose a project, to see what keeps coming back in its sessions." }
        ul.rows {
            @for counts in &projects.counted {
                @let root = counts.project.root.to_string_lossy();
                li { div { a href=(in_project("/topics", Some(&root))) { (counts.project.name) } p { (root) } } }
            }
        }
    };
    visit.page(Section::Topics, "Topics", content)
}

fn rows(visit: &PageVisit, topics: &[&FoundTopic]) -> Markup {
    html! {
        ul.rows {
            @for topic in topics {
                li {
                    div {
                        b { (&*topic.name) } " " span.tag { (kind(topic.kind)) }
                        p { (widgets::prose(&topic.description)) }
                        small {
                            (topic.support.where_seen())
                            @match &topic.fate {
                                TopicFate::LeftOut { reason } => { ". Left out: " (widgets::prose(reason)) },
                                TopicFate::Unproposed => ". Not proposed so far",
                                TopicFate::Proposed { .. } => {},
                            }
                        }
                    }
                    div.fate { (fate(visit, topic)) }
                }
            }
        }
    }
}

fn kind(kind: TopicKind) -> &'static str {
    match kind {
        TopicKind::Rule => "rule",
        TopicKind::Failure => "failure",
        TopicKind::Episode => "long search",
        TopicKind::Request => "request",
        TopicKind::Task => "routine",
        TopicKind::Checks => "checks",
    }
}

fn fate(visit: &PageVisit, topic: &FoundTopic) -> Markup {
    let name: &str = &topic.name;
    let TopicFate::Proposed { id, status } = &topic.fate else {
        let button =
            html! { button name="topic" value=(topic.handle) aria-label={ "Draft " (name) } { "Draft" } };
        return visit.form("/topics", button);
    };
    let label = if *status == ProposalStatus::Open { "waiting".to_owned() } else { status.to_string() };
    html! {
        a.tag.good[*status == ProposalStatus::Approved].bad[*status == ProposalStatus::Rejected]
            href=(link_to(visit, id)) aria-label={ (name) ": " (label) } { (label) }
    }
}

pub fn draft(visit: &PageVisit) -> Result<Response> {
    let form: DraftForm = visit.request.form()?;
    Ok(redirect_to(visit, &proposals::draft_left_out(&visit.workspace, &form.topic)?.id))
}
