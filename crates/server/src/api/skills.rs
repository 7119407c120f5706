use serde::Deserialize;
use serde_json::{Value, json};
use wellworn_core::library::{OpenSkill, Scope, State};
use wellworn_core::service::outcomes;
use wellworn_core::service::skills::{self, OwnScope, SkillAction};
use wellworn_core::upkeep::Testimony;
use wellworn_core::{Error, recall};

use super::{Call, with};
use crate::http::Result;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NewSkill {
    name: String,
    file: String,
    #[serde(default)]
    scope: OwnScope,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Edit {
    file: String,
    revision: Option<i64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Outcome {
    succeeded: bool,
    why: Option<String>,
}

pub fn shown(OpenSkill { entry, content, stored }: OpenSkill) -> Value {
    let body = content.parse().map(|file| file.body).unwrap_or_default();
    let revision = stored.map(|skill| skill.version.generation);
    let text = recall::wrap(&entry.name, None, &body);
    with(entry, json!({"revision": revision, "file": content.text(), "text": text, "body": body}))
}

pub fn list(call: &Call) -> Result<Value> {
    Ok(json!(skills::list(&call.workspace()?, call.request.query("all") == Some("true"))?.entries))
}

/// An agent must not get a deleted skill, and of a plugin's the server has only the name.
pub fn load(call: &Call) -> Result<Value> {
    let skill = skills::open(&call.workspace()?, call.name())?;
    if skill.entry.state == State::Archived || skill.entry.scope == Scope::External {
        return Err(Error::NoSuchSkill(call.name().to_owned()).into());
    }
    Ok(shown(skill))
}

pub fn create(call: &Call) -> Result<Value> {
    let NewSkill { name, file, scope } = call.request.json()?;
    Ok(shown(skills::create(&call.workspace()?, &name, scope, file.as_bytes())?))
}

pub fn edit(call: &Call) -> Result<Value> {
    let Edit { file, revision } = call.request.json()?;
    let workspace = call.workspace()?;
    let (skill, _) = skills::open_own(&workspace, call.name(), revision)?;
    Ok(shown(skills::edit(&workspace, &skill, file.as_bytes())?))
}

pub fn delete(call: &Call) -> Result<Value> {
    Ok(shown(skills::change(&call.workspace()?, call.name(), SkillAction::Delete.into())?))
}

pub fn change(call: &Call) -> Result<Value> {
    let request = call.request.json()?;
    Ok(shown(skills::change(&call.workspace()?, call.name(), request)?))
}

pub fn history(call: &Call) -> Result<Value> {
    let revisions = skills::history(&call.workspace()?, call.name())?;
    Ok(revisions.iter().map(|revision| with(revision, json!({"file": revision.text}))).collect())
}

pub fn health(call: &Call) -> Result<Value> {
    Ok(json!(outcomes::health(&call.workspace()?, call.name())?))
}

pub fn outcome(call: &Call) -> Result<Value> {
    let Outcome { succeeded, why } = call.request.json()?;
    outcomes::record(&call.workspace()?, call.name(), Testimony::Client { succeeded, why: why.as_deref() })?;
    health(call)
}
