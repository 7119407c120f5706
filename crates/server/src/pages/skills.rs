//! The lists of skills.

use axum::response::Response;
use maud::{Markup, html};
use wellworn_core::library::{Entry, Owner, Scope, State};
use wellworn_core::project::Project;
use wellworn_core::service::{outcomes, skills};
use wellworn_core::upkeep::SkillStats;

use super::layout::Section;
use super::place::SkillPlace;
use super::projects::{self, VisitorsProjects};
use super::{PageVisit, widgets};
use crate::http::Result;

/// For each list. Search finds the rest.
const ROWS: usize = 200;

/// The skills of one place that match the search.
pub struct Matches {
    pub in_use: Vec<Entry>,
    deleted: Vec<Entry>,
    /// Agents cannot get these, for the reasons in `problems`.
    unloaded: Vec<Entry>,
    problems: Vec<String>,
}

fn search<'v>(visit: &'v PageVisit) -> &'v str {
    visit.request.query("q").unwrap_or_default()
}

impl Matches {
    pub fn of(place: &SkillPlace) -> Result<Matches> {
        let mut listing = skills::list(place.workspace(), true)?;
        let wanted = search(place.visit).to_lowercase();
        let is_wanted = |entry: &Entry| {
            let text = format!("{} {}", entry.name, entry.description).to_lowercase();
            wanted.split_whitespace().all(|word| text.contains(word))
        };
        // Someone else's skill has no id, so once it is hidden no address leads to it.
        listing.entries.retain(|entry| is_wanted(entry) && (entry.id.is_some() || !entry.is_shadowed));
        listing.unloaded.retain(is_wanted);
        let (deleted, in_use) = listing.entries.into_iter().partition(|entry| entry.state == State::Archived);
        Ok(Matches { in_use, deleted, unloaded: listing.unloaded, problems: listing.problems })
    }

    /// Takes out the project's own skills, and leaves those that every project has.
    fn take_projects_own(&mut self, project: &Project) -> Matches {
        let is_in_repository = |entry: &Entry| {
            entry.scope == Scope::External
                && entry.path.as_ref().is_some_and(|path| path.starts_with(&project.root))
        };
        let take = |entries: &mut Vec<Entry>| {
            entries
                .extract_if(.., |entry| entry.scope == Scope::Project || is_in_repository(entry))
                .collect::<Vec<_>>()
        };
        Matches {
            in_use: take(&mut self.in_use),
            deleted: take(&mut self.deleted),
            unloaded: take(&mut self.unloaded),
            problems: Vec::new(),
        }
    }

    fn is_empty(&self) -> bool {
        self.in_use.is_empty() && self.deleted.is_empty() && self.unloaded.is_empty()
    }

    /// What is wrong, with a link to each skill that can be mended here.
    pub fn problems(&self, place: &SkillPlace) -> Markup {
        html! {
            @for problem in &self.problems { p.notice.bad { (widgets::prose(problem)) } }
            @if !self.unloaded.is_empty() {
                ul.rows {
                    @for entry in &self.unloaded {
                        li { div { a href=(place.skill_link(entry, "")) { (entry.name) } span.tag.bad { "not in use" } } }
                    }
                }
            }
        }
    }

    pub fn deleted(&self, place: &SkillPlace) -> Result<Markup> {
        Ok(html! {
            @if !self.deleted.is_empty() {
                details.deleted {
                    summary { "Deleted " span.count { (self.deleted.len()) } }
                    (rows(place, &self.deleted, "")?)
                }
            }
        })
    }
}

pub fn list(visit: &PageVisit) -> Result<Response> {
    let place = SkillPlace::of(visit)?;
    let projects = VisitorsProjects::of(visit)?;
    let content = html! {
        div.title {
            h1 { "Skills" }
            @if !projects.shows_all { (project_actions(&place)) }
        }
        form.search role="search" action="/skills" {
            @if let Some(project) = visit.request.query("project") { input type="hidden" name="project" value=(project); }
            input type="search" name="q" value=(search(visit)) aria-label="Search skills" placeholder="Search names and descriptions";
            button { "Search" }
        }
        @if projects.shows_all { (of_all_projects(&place, &projects)?) } @else { (of_one_project(&place)?) }
    };
    visit.page(Section::Skills, "Skills", content)
}

fn project_actions(place: &SkillPlace) -> Markup {
    html! {
        div.actions {
            @if place.visit.member().is_err() { a.button href=(place.link("/effects")) { "Before and after" } }
            a.button href=(place.link("/new-skill")) { "New skill" }
        }
    }
}

fn of_one_project(place: &SkillPlace) -> Result<Markup> {
    let matches = Matches::of(place)?;
    let (learned, curated): (Vec<Entry>, Vec<Entry>) =
        matches.in_use.iter().cloned().partition(|entry| entry.owner == Owner::Agent);
    Ok(html! {
        (matches.problems(place))
        section #learned {
            h2 { "Learned " span.count { (learned.len()) } }
            (rows(place, &learned, "Nothing has been learned yet.")?)
        }
        section #curated {
            h2 { "Curated " span.count { (curated.len()) } }
            (rows(place, &curated, "Skills that you write, edit or promote go here. The learner leaves them alone.")?)
        }
        (matches.deleted(place)?)
    })
}

fn of_all_projects(here: &SkillPlace, projects: &VisitorsProjects) -> Result<Markup> {
    let mut sections = Vec::new();
    for counts in &projects.counted {
        let place = SkillPlace::in_project(here.visit, &counts.project)?;
        let own = Matches::of(&place)?.take_projects_own(&counts.project);
        if !own.is_empty() {
            let heading = projects::heading(&place, "/skills", own.in_use.len());
            sections.push(section(&place, html! { (heading) (project_actions(&place)) }, &own)?);
        }
    }
    let mut shared = Matches::of(here)?;
    shared.take_projects_own(here.workspace().project());
    let problems = std::mem::take(&mut shared.problems);
    for entry in &mut shared.in_use {
        // These two hold only for one project.
        entry.is_shadowed = false;
        entry.misfit = None;
    }
    let title = html! {
        h2 { "In every project " span.count { (shared.in_use.len()) } }
        a.button href="/new-skill?scope=personal" { "New personal skill" }
    };
    sections.push(section(here, title, &shared)?);
    Ok(html! {
        @for problem in problems { p.notice.bad { (widgets::prose(&problem)) } }
        @for section in sections { (section) }
    })
}

fn section(place: &SkillPlace, title: Markup, matches: &Matches) -> Result<Markup> {
    Ok(html! {
        section {
            div.title { (title) }
            (matches.problems(place))
            (rows(place, &matches.in_use, "There are none yet.")?)
            (matches.deleted(place)?)
        }
    })
}

pub fn rows(place: &SkillPlace, entries: &[Entry], empty: &str) -> Result<Markup> {
    if entries.is_empty() {
        let is_searching = !search(place.visit).is_empty();
        return Ok(html! { p.empty { @if is_searching { "Nothing matches." } @else { (empty) } } });
    }
    let shown: Vec<&Entry> = entries.iter().take(ROWS).collect();
    let figures = outcomes::stats_of_entries(place.workspace(), &shown)?;
    Ok(html! {
        ul.rows { @for (entry, stats) in shown.iter().zip(figures) { (row(place, entry, stats)) } }
        @if entries.len() > ROWS { p.muted { (entries.len() - ROWS) " more. Search to find them." } }
    })
}

fn row(place: &SkillPlace, entry: &Entry, stats: Option<SkillStats>) -> Markup {
    html! {
        li {
            div {
                a href=(place.skill_link(entry, "")) { (entry.name) }
                @if entry.scope != Scope::Project && !place.is_instance() { span.tag { (entry.scope) } " " }
                @if entry.state == State::Dormant { span.tag.bad { "dormant" } " " }
                @if entry.is_shadowed { span.tag { "hidden by another of its name" } " " }
                @if entry.misfit.is_some() { span.tag { "does not apply here" } }
                p { (widgets::prose(&entry.description)) }
            }
            @if let Some(stats) = stats {
                div.health {
                    (widgets::trend(&stats.trend))
                    small { @if stats.invocations == 0 { "No outcomes yet" } @else { (stats.health()) } }
                    @for flag in stats.flags() { small.bad { (flag) } }
                }
            }
        }
    }
}
