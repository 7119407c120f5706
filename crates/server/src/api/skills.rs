use serde::Deserialize;
use serde_json::{Value, json};
use wellworn_core::library::{Library, Revision, Scope, State, card};
use wellworn_core::{Error, recall, skill, time};

use super::{Call, with};
use crate::http::Result;
use crate::operations::{self, OwnScope};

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

pub fn shown(library: &Library, name: &str) -> Result<Value> {
    let (entry, content) = library.open(name)?;
    let body = content.parse().map(|file| file.body).unwrap_or_default();
    let revision =
        library.find(name)?.filter(|it| it.shelf.scope == entry.scope).map(|it| it.version.generation);
    Ok(with(
        entry,
        json!({"revision": revision, "file": content.text(), "text": recall::wrap(name, None, &body), "body": body}),
    ))
}

pub fn list(call: &Call) -> Result<Value> {
    Ok(json!(call.library()?.listing(call.request.query("all") == Some("true"))?.entries))
}

/// An agent must not get a deleted skill, and of a plugin's the server has only the name.
pub fn load(call: &Call) -> Result<Value> {
    let skill = shown(&call.library()?, call.name())?;
    if skill["state"] == json!(State::Archived) || skill["scope"] == json!(Scope::External) {
        Err(Error::NoSuchSkill(call.name().to_owned()).into())
    } else {
        Ok(skill)
    }
}

pub fn create(call: &Call) -> Result<Value> {
    let (NewSkill { name, file, scope }, library) = (call.request.json()?, call.library()?);
    shown(&library, &library.create(&name, scope.into(), file.as_bytes())?.name)
}

pub fn edit(call: &Call) -> Result<Value> {
    let (Edit { file, revision }, library) = (call.request.json()?, call.library()?);
    shown(
        &library,
        &library.edit(&operations::as_seen(&library, call.name(), revision)?, file.as_bytes())?.name,
    )
}

pub fn delete(call: &Call) -> Result<Value> {
    let library = call.library()?;
    shown(&library, &library.delete(&library.own(call.name())?)?.name)
}

pub fn change(call: &Call) -> Result<Value> {
    let (change, library) = (call.request.json()?, call.library()?);
    shown(&library, &operations::change(&library, call.name(), change)?.name)
}

pub fn history(call: &Call) -> Result<Value> {
    let library = call.library()?;
    let row = |it: &Revision| json!({"revision": it.generation, "at": time::iso(it.at), "action": it.action, "actor": it.actor, "reason": it.reason, "file": it.content.text()});
    Ok(library.history(&library.own(call.name())?)?.iter().map(row).collect())
}

pub fn health(call: &Call) -> Result<Value> {
    let library = call.library()?;
    let skill = library.own(call.name())?;
    let more = json!({
        "outcomes": library.uses(&skill)?,
        "evidence": operations::evidence(&library, &skill.name)?.iter().map(card::json).collect::<Value>(),
        "findings": skill::lint(&skill.name, &library.content(&skill)?.file),
    });
    Ok(with(library.stats_of(skill, &call.member.own_settings()?)?, more))
}

pub fn outcome(call: &Call) -> Result<Value> {
    let (Outcome { succeeded, why }, library) = (call.request.json()?, call.library()?);
    let why = wellworn_core::guard::error_line(why.as_deref().unwrap_or("the host said so"));
    library.report_outcome(&library.own(call.name())?, succeeded, &why)?;
    library.retire(&call.member.own_settings()?)?;
    health(call)
}
