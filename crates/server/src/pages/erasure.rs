//! Erasing a deleted skill, which is how an account makes room.

use axum::response::Response;
use maud::html;
use serde::Deserialize;
use wellworn_core::service::skills;

use super::PageVisit;
use super::place::SkillPlace;
use crate::http::{Problem, Result};

#[derive(Deserialize)]
struct ErasureForm {
    revision: i64,
}

pub fn confirm(visit: &PageVisit) -> Result<Response> {
    let place = SkillPlace::of(visit)?;
    let (skill, opened) = skills::open_own(place.workspace(), place.key(), None)?;
    if !skill.is_archived() {
        return Err(Problem::invalid(format!(
            "{} is in use. Only a deleted skill can be erased.",
            skill.name
        )));
    }
    let title = format!("Erase {}?", skill.name);
    let fields = html! {
        input type="hidden" name="revision" value=(skill.version.generation);
        div.actions {
            button.danger { "Erase it for good" }
            a.button href=(place.skill_link(&skill, "")) { "Cancel" }
        }
    };
    let content = html! {
        h1 { (title) }
        p { "All its revisions, evidence and outcomes are erased, and you get their room back. This cannot be undone." }
        (visit.form(&place.skill_path(&skill, "/erase", &[]), fields))
    };
    place.page(&title, Some(&opened.entry), content)
}

pub fn erase(visit: &PageVisit) -> Result<Response> {
    let place = SkillPlace::of(visit)?;
    let form: ErasureForm = visit.request.form()?;
    skills::erase(place.workspace(), place.key(), Some(form.revision))?;
    Ok(visit.redirect("/skills?done=erased"))
}
