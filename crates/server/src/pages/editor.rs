//! Writing a skill. Text that is not saved comes back in the form, so nothing typed is lost.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use maud::{Markup, html};
use serde::Deserialize;
use wellworn_core::library::{OpenSkill, Scope};
use wellworn_core::service::editing::{self, Saving, TypedSkill};
use wellworn_core::service::skills::{self, OwnScope};
use wellworn_core::skill::{self as skill_file, Finding};

use super::place::SkillPlace;
use super::skill::{self, SkillNotice};
use super::{PageVisit, layout, widgets};
use crate::http::{Problem, Result};

const TEMPLATE: &str = "---\ndescription: What it does, and when to use it.\n---\n\n1. The first step.\n";

#[derive(Default, Deserialize)]
pub struct EditorForm {
    /// Empty to keep the name that it has.
    #[serde(default)]
    pub name: String,
    pub file: String,
    #[serde(default)]
    pub scope: OwnScope,
    /// Of a skill, when the form was made.
    pub revision: Option<i64>,
    /// The same for a proposal.
    pub fingerprint: Option<String>,
    #[serde(default)]
    pub accepts_findings: bool,
}

/// Why the form is shown again.
pub enum NotSaved {
    Refused(Problem),
    HasFindings(Vec<Finding>),
}

impl NotSaved {
    /// What was saved, or why nothing was.
    pub fn unless<T>(saving: wellworn_core::Result<Saving<T>>) -> std::result::Result<T, NotSaved> {
        match saving {
            Ok(Saving::Saved(saved)) => Ok(saved),
            Ok(Saving::HeldBack(findings)) => Err(NotSaved::HasFindings(findings)),
            Err(error) => Err(NotSaved::Refused(error.into())),
        }
    }

    pub fn alert(&self) -> Markup {
        match self {
            NotSaved::Refused(problem) => layout::alert(Some(problem)),
            NotSaved::HasFindings(findings) => {
                html! { div role="alert" { (widgets::findings("Not saved yet. Checking the text finds:", findings)) } }
            }
        }
    }
}

/// An editor's page, with the status that says why it is shown again.
pub fn with_status(page: Response, not_saved: Option<&NotSaved>) -> Response {
    match not_saved {
        None => page,
        Some(NotSaved::Refused(problem)) => (problem.status, page).into_response(),
        Some(NotSaved::HasFindings(_)) => (StatusCode::UNPROCESSABLE_ENTITY, page).into_response(),
    }
}

/// After a conflict the form names the newer text, so that saving again is a choice made with this in view.
pub fn conflict(newer: &str, typed: &str) -> Markup {
    html! {
        p { "Saving again would change the newer text like this:" }
        (widgets::diff(&editing::with_line_feeds(newer), &editing::with_line_feeds(typed)))
    }
}

impl EditorForm {
    pub fn typed<'a>(&'a self, present_name: &'a str) -> TypedSkill<'a> {
        let name = if self.name.is_empty() { present_name } else { &self.name };
        TypedSkill { name, text: &self.file, accepts_findings: self.accepts_findings }
    }

    pub fn file_field(&self, cancel: &str, not_saved: Option<&NotSaved>) -> Markup {
        html! {
            label { "Skill file" textarea name="file" rows="20" spellcheck="false" required { (self.file) } }
            div.actions {
                button.primary { "Save" }
                @if let Some(NotSaved::HasFindings(_)) = not_saved {
                    button name="accepts_findings" value="true" { "Save anyway" }
                }
                a.button href=(cancel) { "Cancel" }
            }
        }
    }
}

fn name_field(name: &str) -> Markup {
    html! { label { "Name" input name="name" value=(name) required autocapitalize="none" placeholder="cut-release"; } }
}

pub fn blank(visit: &PageVisit) -> Result<Response> {
    let is_personal = visit.request.query("scope") == Some("personal");
    let scope = if is_personal { OwnScope::Personal } else { OwnScope::Project };
    let form = EditorForm { file: TEMPLATE.to_owned(), scope, ..EditorForm::default() };
    creation_page(&SkillPlace::of(visit)?, &form, None)
}

pub fn create(visit: &PageVisit) -> Result<Response> {
    let place = SkillPlace::of(visit)?;
    let form: EditorForm = visit.request.form()?;
    match NotSaved::unless(editing::create(place.workspace(), form.scope, &form.typed(""))) {
        Ok(skill) => Ok(skill::redirect_to(&place, &skill, SkillNotice::Saved)),
        Err(not_saved) => creation_page(&place, &form, Some(&not_saved)),
    }
}

fn creation_page(place: &SkillPlace, form: &EditorForm, not_saved: Option<&NotSaved>) -> Result<Response> {
    let title = if place.is_instance() { "New instance skill" } else { "New skill" };
    let action = if place.is_instance() { "/admin/skill" } else { "/new-skill" };
    let fields = html! {
        div.fields {
            (name_field(&form.name))
            @if !place.is_instance() {
                label {
                    "Use it in"
                    select name="scope" {
                        option value="project" { "The project " (place.workspace().project().name) }
                        option value="personal" selected[matches!(form.scope, OwnScope::Personal)] { "All my projects" }
                    }
                }
            }
        }
        (form.file_field(&place.link(place.list_path()), not_saved))
    };
    let content = html! {
        h1 { (title) }
        @if let Some(not_saved) = not_saved { (not_saved.alert()) }
        (place.visit.form(action, fields))
    };
    Ok(with_status(place.page(title, None, content)?, not_saved))
}

pub fn open(visit: &PageVisit) -> Result<Response> {
    let place = SkillPlace::of(visit)?;
    let (_, skill) = skills::open_own(place.workspace(), place.key(), None)?;
    open_skill(&place, &skill)
}

pub fn open_skill(place: &SkillPlace, skill: &OpenSkill) -> Result<Response> {
    let form = EditorForm { file: skill.content.text().into_owned(), ..EditorForm::default() };
    editing_page(place, skill, &form, None)
}

pub fn save(visit: &PageVisit) -> Result<Response> {
    let place = SkillPlace::of(visit)?;
    let form: EditorForm = visit.request.form()?;
    let (before, _) = skills::open_own(place.workspace(), place.key(), None)?;
    let saving = editing::edit(place.workspace(), (&before).into(), form.revision, &form.typed(&before.name));
    match NotSaved::unless(saving) {
        Ok(skill) => Ok(skill::redirect_to(&place, &skill, SkillNotice::Saved)),
        Err(not_saved) => {
            editing_page(&place, &skills::open(place.workspace(), &before)?, &form, Some(&not_saved))
        }
    }
}

fn editing_page(
    place: &SkillPlace,
    skill: &OpenSkill,
    form: &EditorForm,
    not_saved: Option<&NotSaved>,
) -> Result<Response> {
    let entry = &skill.entry;
    let revision = skill.stored.as_ref().map_or(0, |stored| stored.version.generation);
    let has_conflict = form.revision.is_some_and(|seen| seen != revision);
    let name = form.typed(&entry.name).name;
    let title = format!("Edit {}", entry.name);
    let fields = html! {
        input type="hidden" name="revision" value=(revision);
        @if entry.scope != Scope::Bundled { div.fields { (name_field(name)) } }
        (form.file_field(&place.skill_link(entry, ""), not_saved))
    };
    let content = html! {
        h1 { (title) }
        @match not_saved {
            Some(not_saved) => (not_saved.alert()),
            None => (widgets::findings("Checking its file finds:", &skill_file::lint(&entry.name, &skill.content.file))),
        }
        @if has_conflict {
            @if name != entry.name { p { "It is called " b { (entry.name) } " now. Saving again would call it " b { (name) } "." } }
            (conflict(&skill.content.text(), &form.file))
        }
        (place.visit.form(&place.skill_path(entry, "/edit", &[]), fields))
    };
    Ok(with_status(place.page(&title, Some(entry), content)?, not_saved))
}
