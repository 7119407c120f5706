//! The lists of skills.

use axum::response::Response;
use maud::{Markup, html};
use wellworn_core::library::{Entry, Owner, Scope, State};
use wellworn_core::service::{outcomes, skills};

use super::layout::Section;
use super::{PageVisit, skill, widgets};
use crate::http::Result;

/// For each list. Search finds the rest.
const ROWS: usize = 200;

pub fn list(visit: &PageVisit) -> Result<Response> {
    let search = visit.request.query("q").unwrap_or_default();
    let (mut listing, wanted) = (skills::list(&visit.workspace, true)?, search.to_lowercase());
    listing.entries.retain(|entry| {
        let text = format!("{} {}", entry.name, entry.description).to_lowercase();
        !entry.is_shadowed && wanted.split_whitespace().all(|word| text.contains(word))
    });
    let (archived, live): (Vec<_>, Vec<_>) =
        listing.entries.iter().partition(|it| it.state == State::Archived);
    let (learned, curated): (Vec<_>, Vec<_>) = live.into_iter().partition(|it| it.owner == Owner::Agent);
    let empty = |otherwise| if search.is_empty() { otherwise } else { "Nothing matches." };
    let content = html! {
        div.title { h1 { "Skills" } a.button.primary href=(visit.link("/new-skill")) { "New skill" } }
        form.search role="search" action="/skills" {
            @if let Some(project) = visit.request.query("project") { input type="hidden" name="project" value=(project); }
            input type="search" name="q" value=(search) aria-label="Search skills" placeholder="Search names and descriptions";
            button { "Search" }
        }
        @for problem in &listing.problems { p.notice.bad { (problem) } }
        section #learned {
            h2 { "Learned " span.count { (learned.len()) } }
            (rows(visit, &learned, empty("Nothing has been learned yet."))?)
        }
        section #curated {
            h2 { "Curated " span.count { (curated.len()) } }
            (rows(visit, &curated, empty("Skills that you write, edit or promote go here. The learner leaves them alone."))?)
        }
        @if !archived.is_empty() {
            details #deleted { summary { "Deleted " span.count { (archived.len()) } } (rows(visit, &archived, "")?) }
        }
    };
    visit.page(Section::Skills, "Skills", content)
}

fn rows(visit: &PageVisit, entries: &[&Entry], empty: &str) -> Result<Markup> {
    let shown = &entries[..entries.len().min(ROWS)];
    let figures = outcomes::stats_of_entries(&visit.workspace, shown)?;
    Ok(html! {
        @if entries.is_empty() { p.empty { (empty) } } @else {
            ul.rows {
                @for (entry, stats) in shown.iter().zip(figures) {
                    li {
                        div {
                            a href=(visit.link(&skill::path(&entry.name))) { (entry.name) }
                            @if entry.scope != Scope::Project { span.tag { (entry.scope) } }
                            @if entry.state == State::Dormant { span.tag.bad { "dormant" } }
                            p { (entry.description) }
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
            @if entries.len() > ROWS { p.muted { (entries.len() - ROWS) " more. Search to find them." } }
        }
    })
}
