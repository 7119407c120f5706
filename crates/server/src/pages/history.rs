//! A skill's revisions, and going back to one.

use axum::response::Response;
use maud::{Markup, html};
use wellworn_core::library::{Actor, FileFate, OtherFileChange};
use wellworn_core::service::skills::{self, RevisionView};

use super::place::SkillPlace;
use super::{PageVisit, skill, widgets};
use crate::http::{Problem, Result};

pub fn show(visit: &PageVisit) -> Result<Response> {
    let place = SkillPlace::of(visit)?;
    let (skill, open) = skills::open_own(place.workspace(), place.key(), None)?;
    let revisions = skills::history(place.workspace(), &skill)?;
    let title = format!("History of {}", skill.name);
    let content = html! {
        h1 { (title) }
        @for (index, revision) in revisions.iter().enumerate().rev() {
            @let before = revisions[..index].last().map_or("", |earlier| &earlier.text);
            @let number = revision.revision.to_string();
            section.card {
                div.title {
                    h2 { "Revision " (number) " " span.tag { (revision.action) } }
                    @if revision.revision == skill.version.generation {
                        span.tag.good { "current" }
                    } @else {
                        a.button href=(place.link(&place.skill_path(&skill, "/revert", &[("to", &number)]))) { "Revert to revision " (number) }
                    }
                }
                p.muted { "By " (author(&place, revision)) ", " (widgets::when(revision.at)) ": " (widgets::prose(&revision.reason)) }
                @if before != revision.text { (widgets::diff(before, &revision.text)) }
                (file_changes(&revision.file_changes))
            }
        }
    };
    place.page(&title, Some(&open.entry), content)
}

fn author(place: &SkillPlace, revision: &RevisionView) -> &'static str {
    match revision.actor {
        Actor::User if place.is_instance() => "an administrator",
        Actor::User => "you",
        Actor::Agent => "the learner",
        Actor::System => "Wellworn",
    }
}

fn file_changes(changes: &[OtherFileChange]) -> Markup {
    html! {
        @if !changes.is_empty() {
            ul.changes {
                @for OtherFileChange { name, fate } in changes {
                    li { span.tag.good[*fate == FileFate::Added].bad[*fate == FileFate::Removed] { (fate) } " " code { (name) } }
                }
            }
        }
    }
}

/// Shows all that a revert would change, before it is made.
pub fn confirm_revert(visit: &PageVisit) -> Result<Response> {
    let place = SkillPlace::of(visit)?;
    let to = visit.request.query("to").and_then(|to| to.parse::<i64>().ok());
    let to = to.ok_or_else(|| Problem::invalid("the address names no revision to go back to"))?;
    let plan = skills::plan_revert(place.workspace(), place.key(), to)?;
    let entry = skills::open(place.workspace(), &plan.skill)?.entry;
    let [before, after] = plan.texts();
    let files = plan.file_changes();
    let title = format!("Revert {} to revision {to}?", entry.name);
    let content = html! {
        h1 { (title) }
        @if before == after { p.empty { "Its text stays as it is." } } @else { (widgets::diff(&before, &after)) }
        @if !files.is_empty() {
            div.notice.warning { p { "Its other files go back too:" } (file_changes(&files)) }
        }
        p.muted { "Nothing is lost: all that it has now stays in its history, as revision " (plan.skill.version.generation) "." }
        (skill::change_form(&place, &plan.skill, html! {
            input type="hidden" name="to" value=(to);
            div.actions {
                button.primary name="action" value="revert" { "Revert" }
                a.button href=(place.skill_link(&entry, "/history")) { "Cancel" }
            }
        }))
    };
    place.page(&title, Some(&entry), content)
}
