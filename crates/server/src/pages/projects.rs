//! All of a visitor's projects. An address that names no project is about all of them, if there are several.

use axum::response::Response;
use maud::{Markup, html};
use wellworn_core::service::overview::{self, ProjectCounts};
use wellworn_core::text;

use super::layout::Section;
use super::place::SkillPlace;
use super::visit::in_project;
use super::{PageVisit, memory, widgets};
use crate::http::Result;

pub struct VisitorsProjects {
    pub counted: Vec<ProjectCounts>,
    /// The address names none of them, and there is more to see than the default one.
    pub shows_all: bool,
}

impl VisitorsProjects {
    pub fn of(visit: &PageVisit) -> Result<VisitorsProjects> {
        let current = &visit.workspace.project().id;
        let mut projects = visit.projects()?;
        // An address names a project by its folder, and an orphan may have none.
        projects.retain(|project| !project.root.as_os_str().is_empty());
        let has_others = projects.iter().any(|project| project.id != *current);
        Ok(VisitorsProjects {
            counted: overview::counts(&visit.workspace, projects)?,
            shows_all: has_others && visit.request.query("project").is_none(),
        })
    }

    pub fn waiting_in_all(&self) -> usize {
        self.counted.iter().map(|counts| counts.waiting).sum()
    }

    /// The proposals that the Proposals tab leads to.
    pub fn waiting_in_view(&self, visit: &PageVisit) -> usize {
        if self.shows_all {
            return self.waiting_in_all();
        }
        let current = self.counted.iter().find(|counts| counts.project.id == visit.workspace.project().id);
        current.map_or(0, |counts| counts.waiting)
    }

    /// Leads to the page at `path` for each project, and for all.
    pub fn menu(&self, visit: &PageVisit, path: &str) -> Markup {
        let current = visit.workspace.project();
        if self.counted.iter().all(|counts| counts.project.id == current.id) {
            return html! { span.project { "Project: " b { (current.name) } } };
        }
        html! {
            details.project {
                summary { @if self.shows_all { b { "All projects" } } @else { "Project: " b { (current.name) } } }
                ul.card {
                    li { a href=(path) aria-current=[self.shows_all.then_some("true")] { span { "All projects" } (waiting(self.waiting_in_all())) } }
                    @for counts in &self.counted {
                        @let root = counts.project.root.to_string_lossy();
                        @let is_current = !self.shows_all && counts.project.id == current.id;
                        li {
                            a href=(in_project(path, Some(&root))) aria-current=[is_current.then_some("true")] {
                                span { (counts.project.name) }
                                (waiting(counts.waiting))
                                @if root != counts.project.name { small { (root) } }
                            }
                        }
                    }
                }
            }
        }
    }
}

fn waiting(count: usize) -> Markup {
    html! { @if count > 0 { span.tag.good { (count) " waiting" } } }
}

/// The name of a project on a page about all of them. It leads to that page for the one project.
pub fn heading(place: &SkillPlace, path: &str, count: usize) -> Markup {
    html! { h2 { a href=(place.link(path)) { (place.workspace().project().name) } " " span.count { (count) } } }
}

pub fn first_page(visit: &PageVisit) -> Result<Response> {
    let projects = VisitorsProjects::of(visit)?;
    if !projects.shows_all {
        return memory::show(visit);
    }
    let skills: usize = projects.counted.iter().map(|counts| counts.skills).sum();
    let mut in_order: Vec<&ProjectCounts> = projects.counted.iter().collect();
    in_order.sort_by_key(|counts| (!is_this_folder(visit, counts), counts.waiting == 0));
    let content = html! {
        h1 { "All projects" }
        @if let Ok(member) = visit.member() {
            @let is_on = member.account.learning;
            section.card {
                (visit.form("/learning", widgets::switch("Skill learning", is_on, "on", &(!is_on).to_string())))
                p.muted { "It covers all your projects. Switching it off erases the conversations that wait for review." }
            }
        }
        div.figures {
            a.card href="/skills" { b { (skills) } "Skills in projects" }
            a.card href="/proposals" { b { (projects.waiting_in_all()) } "Waiting for you" }
            div.card { b { (projects.counted.len()) } "Projects" }
        }
        ul.rows #projects { @for counts in in_order { (row(visit, counts)) } }
    };
    visit.page(Section::Memory, "All projects", content)
}

/// Whether `wellworn ui` was started in this project.
fn is_this_folder(visit: &PageVisit, counts: &ProjectCounts) -> bool {
    visit.member().is_err() && counts.project.id == visit.workspace.project().id
}

fn row(visit: &PageVisit, counts: &ProjectCounts) -> Markup {
    let root = counts.project.root.to_string_lossy();
    let link = |path: &str| in_project(path, Some(&root));
    html! {
        li {
            div {
                a href=(link("/")) { (counts.project.name) }
                @if is_this_folder(visit, counts) { span.tag { "this folder" } }
                @if root != counts.project.name { p { (root) } }
            }
            div.counts {
                a href=(link("/skills")) { (text::count(counts.skills, "skill")) }
                @if counts.waiting > 0 {
                    a href=(link("/proposals")) { (waiting(counts.waiting)) }
                } @else {
                    span.muted { "None waiting" }
                }
            }
        }
    }
}
