//! The list of the skills that every account sees. Their other pages are those of any skill.

use axum::response::Response;
use maud::html;
use wellworn_core::service::skills;

use super::{SKILLS, page};
use crate::http::Result;
use crate::pages::place::SkillPlace;
use crate::pages::skills::{Matches, rows};
use crate::pages::{PageVisit, editor};

pub fn list(visit: &PageVisit) -> Result<Response> {
    let place = SkillPlace::of(visit)?;
    let matches = Matches::of(&place)?;
    let content = html! {
        div.title {
            p.muted { "Every account sees these, and no proposal changes them." }
            a.button.primary href=(visit.link("/admin/skill")) { "New instance skill" }
        }
        (matches.problems(&place))
        (rows(&place, &matches.in_use, "There are none yet.")?)
        (matches.deleted(&place)?)
    };
    page(visit, SKILLS, None, content)
}

/// The editor for a new skill, or with `?name=` for that skill.
pub fn open(visit: &PageVisit) -> Result<Response> {
    let Some(name) = visit.request.query("name") else { return editor::blank(visit) };
    let place = SkillPlace::of(visit)?;
    editor::open_skill(&place, &skills::open(place.workspace(), name)?)
}
