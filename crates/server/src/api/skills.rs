//! Reading and changing the caller's skills.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wellworn_core::library::{Entry, OpenSkill, Scope, State};
use wellworn_core::service::Workspace;
use wellworn_core::service::outcomes::{self, Health};
use wellworn_core::service::skills::{self, ChangeRequest, OwnScope, RevisionView, SkillAction};
use wellworn_core::upkeep::Testimony;
use wellworn_core::{Error, recall};

use super::{ApiCall, DONE, Done};
use crate::http::Result;

#[derive(Serialize, JsonSchema)]
pub struct SkillAnswer {
    #[serde(flatten)]
    entry: Entry,
    /// Null for an administrator's skill.
    revision: Option<i64>,
    /// The whole skill file, with its frontmatter.
    file: String,
    body: String,
    /// The body in its wrapper, for the model.
    text: String,
}

impl SkillAnswer {
    pub fn of(skill: OpenSkill) -> SkillAnswer {
        let body = skill.content.parse().map(|file| file.body).unwrap_or_default();
        SkillAnswer {
            revision: skill.stored.map(|stored| stored.version.generation),
            file: skill.content.text().into_owned(),
            text: recall::wrap(&skill.entry.name, None, &body),
            body,
            entry: skill.entry,
        }
    }
}

pub fn list(call: &ApiCall) -> Result<Vec<Entry>> {
    let all = call.request.query("all") == Some("true");
    Ok(skills::list(&call.workspace()?, all)?.entries)
}

/// An agent must not get a deleted skill, and of a plugin's the server has only the name.
pub fn load(call: &ApiCall) -> Result<SkillAnswer> {
    let skill = skills::open(&call.workspace()?, call.skill_key())?;
    if skill.entry.state == State::Archived || skill.entry.scope == Scope::External {
        return Err(Error::NoSuchSkill(call.name().to_owned()).into());
    }
    Ok(SkillAnswer::of(skill))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewSkill {
    name: String,
    /// A whole skill file, with its frontmatter.
    file: String,
    #[serde(default)]
    scope: OwnScope,
}

pub fn create(call: &ApiCall, body: NewSkill) -> Result<SkillAnswer> {
    let skill = skills::create(&call.workspace()?, &body.name, body.scope, body.file.as_bytes())?;
    Ok(SkillAnswer::of(skill))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SkillEdit {
    /// A whole skill file, with its frontmatter.
    file: String,
    /// The revision that you last saw. If the skill has moved on, the answer is 409.
    revision: Option<i64>,
    /// Another name for it.
    name: Option<String>,
}

pub fn edit(call: &ApiCall, body: SkillEdit) -> Result<SkillAnswer> {
    let workspace = call.workspace()?;
    let (skill, _) = skills::open_own(&workspace, call.skill_key(), body.revision)?;
    let name = body.name.as_ref().unwrap_or(&skill.name);
    let edited = skills::edit_and_rename(&workspace, &skill, body.file.as_bytes(), name)?;
    Ok(SkillAnswer::of(edited))
}

pub fn delete(call: &ApiCall) -> Result<SkillAnswer> {
    change(call, SkillAction::Delete.into())
}

pub fn erase(call: &ApiCall) -> Result<Done> {
    skills::erase(&call.workspace()?, call.skill_key(), None)?;
    Ok(DONE)
}

pub fn change(call: &ApiCall, request: ChangeRequest) -> Result<SkillAnswer> {
    let changed = skills::change(&call.workspace()?, call.skill_key(), request)?;
    Ok(SkillAnswer::of(changed))
}

#[derive(Serialize, JsonSchema)]
pub struct RevisionAnswer {
    #[serde(flatten)]
    revision: RevisionView,
    /// The whole skill file, with its frontmatter.
    file: String,
}

pub fn history(call: &ApiCall) -> Result<Vec<RevisionAnswer>> {
    history_in(&call.workspace()?, call)
}

pub fn history_in(workspace: &Workspace, call: &ApiCall) -> Result<Vec<RevisionAnswer>> {
    let mut revisions = Vec::new();
    for revision in skills::history(workspace, call.skill_key())? {
        revisions.push(RevisionAnswer { file: revision.text.clone(), revision });
    }
    Ok(revisions)
}

pub fn health(call: &ApiCall) -> Result<Health> {
    Ok(outcomes::health(&call.workspace()?, call.skill_key())?)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReportedOutcome {
    succeeded: bool,
    why: Option<String>,
}

pub fn outcome(call: &ApiCall, body: ReportedOutcome) -> Result<Health> {
    let testimony = Testimony::Client { succeeded: body.succeeded, why: body.why.as_deref() };
    outcomes::record(&call.workspace()?, call.skill_key(), testimony)?;
    health(call)
}
