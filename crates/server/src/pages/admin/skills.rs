//! The skills that every account sees.

use axum::response::Response;
use maud::html;
use wellworn_core::Error;

use super::{SKILLS, page};
use crate::http::{Problem, Result};
use crate::pages::editor::EditorForm;
use crate::pages::visit::encoded;
use crate::pages::{PageVisit, widgets};

pub fn list(visit: &PageVisit) -> Result<Response> {
    let rows = html! {
        @for skill in visit.member()?.instance.skills()? {
            @let name = encoded(&skill.name);
            tr {
                td { a href=(visit.link(&format!("/admin/skill?name={name}"))) { (skill.name) } }
                td.wide { (skill.content.parse().unwrap_or_default().description) }
                td { (visit.form(&format!("/admin/skills/{name}/delete"), html! { button.danger aria-label={ "Delete " (skill.name) } { "Delete" } })) }
            }
        }
    };
    let content = html! {
        div.title {
            p.muted { "Every account sees these, and no proposal changes them." }
            a.button.primary href=(visit.link("/admin/skill")) { "New instance skill" }
        }
        (widgets::table(&["Name", "Description", "Action"], rows, "There are none yet."))
    };
    page(visit, SKILLS, None, content)
}

pub fn open(visit: &PageVisit) -> Result<Response> {
    let name = visit.request.query("name").unwrap_or_default();
    let skill = visit.member()?.instance.skills()?.into_iter().find(|skill| skill.name == name);
    editing(visit, &EditorForm::of(name, skill.as_ref().map(|skill| skill.content.text()).as_deref()), None)
}

fn editing(visit: &PageVisit, draft: &EditorForm, problem: Option<&Problem>) -> Result<Response> {
    page(
        visit,
        SKILLS,
        problem,
        visit.form(
            &format!("/admin/skill?name={}", encoded(visit.request.query("name").unwrap_or_default())),
            html! { (draft.name_field()) (draft.file_field(&visit.link(SKILLS.path))) },
        ),
    )
}

pub fn save(visit: &PageVisit) -> Result<Response> {
    let draft = EditorForm::posted(visit)?;
    let instance = visit.member()?.instance;
    let is_taken = visit.request.query("name") != Some(&draft.name)
        && instance.skills()?.iter().any(|it| it.name == draft.name);
    let saved = if is_taken {
        Err(Error::NameTaken(draft.name.clone()))
    } else {
        instance.put_skill(&draft.name, draft.file.as_bytes())
    };
    match saved {
        Ok(()) => Ok(visit.redirect("/admin/skills?done=saved")),
        Err(error) => editing(visit, &draft, Some(&error.into())),
    }
}

pub fn delete(visit: &PageVisit) -> Result<Response> {
    visit.member()?.instance.delete_skill(visit.name())?;
    Ok(visit.redirect("/admin/skills?done=deleted"))
}
