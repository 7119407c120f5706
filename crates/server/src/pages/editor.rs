//! Writing a skill. Text that is refused comes back in the form, so nothing typed is lost.

use axum::response::Response;
use maud::{Markup, html};
use serde::Deserialize;
use wellworn_core::service::skills::{self, OwnScope};

use super::layout::{self, Section};
use super::{PageVisit, skill, widgets};
use crate::http::{Problem, Result};

const TEMPLATE: &str = "---\ndescription: What it does, and when to use it.\n---\n\n1. The first step.\n";

#[derive(Deserialize)]
pub struct EditorForm {
    #[serde(default)]
    pub name: String,
    pub file: String,
    #[serde(default)]
    scope: OwnScope,
    revision: Option<i64>,
}

impl EditorForm {
    pub fn of(name: &str, file: Option<&str>) -> EditorForm {
        EditorForm {
            name: name.into(),
            file: file.unwrap_or(TEMPLATE).into(),
            scope: OwnScope::Project,
            revision: None,
        }
    }

    pub fn posted(visit: &PageVisit) -> Result<EditorForm> {
        let draft: EditorForm = visit.request.form()?;
        // Browsers send every line break as CRLF.
        Ok(EditorForm { file: draft.file.replace("\r\n", "\n"), ..draft })
    }

    pub fn name_field(&self) -> Markup {
        html! { label { "Name" input name="name" value=(self.name) required autocapitalize="none" placeholder="cut-release"; } }
    }

    pub fn file_field(&self, cancel: &str) -> Markup {
        html! {
            label { "Skill file" textarea name="file" rows="20" spellcheck="false" required { (self.file) } }
            div.actions { button.primary { "Save" } a.button href=(cancel) { "Cancel" } }
        }
    }
}

pub fn blank(visit: &PageVisit) -> Result<Response> {
    creating(visit, &EditorForm::of("", None), None)
}

fn creating(visit: &PageVisit, draft: &EditorForm, problem: Option<&Problem>) -> Result<Response> {
    let fields = html! {
        (draft.name_field())
        label {
            "Use it in"
            select name="scope" {
                option value="project" { "This project" }
                option value="personal" selected[matches!(draft.scope, OwnScope::Personal)] { "All my projects" }
            }
        }
        (draft.file_field(&visit.link("/skills")))
    };
    let content = html! { h1 { "New skill" } (layout::alert(problem)) (visit.form("/new-skill", fields)) };
    Ok(layout::refused(visit.page(Section::Skills, "New skill", content)?, problem))
}

pub fn create(visit: &PageVisit) -> Result<Response> {
    let draft = EditorForm::posted(visit)?;
    match skills::create(&visit.workspace, &draft.name, draft.scope, draft.file.as_bytes()) {
        Ok(skill) => Ok(saved(visit, &skill.entry.name)),
        Err(error) => creating(visit, &draft, Some(&error.into())),
    }
}

pub fn open(visit: &PageVisit) -> Result<Response> {
    editing(visit, None, None)
}

/// The form names the current revision, so that saving again after a conflict is a choice made with the difference in view.
fn editing(visit: &PageVisit, typed: Option<EditorForm>, problem: Option<&Problem>) -> Result<Response> {
    let (skill, open) = skills::open_own(&visit.workspace, visit.name(), None)?;
    let current = open.content.text().into_owned();
    let draft = typed.unwrap_or_else(|| EditorForm::of(&skill.name, Some(&current)));
    let (path, title) = (skill::path(&skill.name), format!("Edit {}", skill.name));
    let content = html! {
        h1 { (title) }
        (layout::alert(problem))
        @if draft.revision.is_some_and(|seen| seen != skill.version.generation) {
            p { "Saving again would change the newer text like this:" }
            (widgets::diff(&current, &draft.file))
        }
        (visit.form(&format!("{path}/edit"), html! {
            input type="hidden" name="revision" value=(skill.version.generation);
            (draft.file_field(&visit.link(&path)))
        }))
    };
    Ok(layout::refused(visit.page(Section::Skills, &title, content)?, problem))
}

pub fn save(visit: &PageVisit) -> Result<Response> {
    let draft = EditorForm::posted(visit)?;
    let opened = skills::open_own(&visit.workspace, visit.name(), draft.revision);
    match opened.and_then(|(skill, _)| skills::edit(&visit.workspace, &skill, draft.file.as_bytes())) {
        Ok(skill) => Ok(saved(visit, &skill.entry.name)),
        Err(error) => editing(visit, Some(draft), Some(&error.into())),
    }
}

fn saved(visit: &PageVisit, name: &str) -> Response {
    visit.redirect(&format!("{}?done=saved", skill::path(name)))
}
