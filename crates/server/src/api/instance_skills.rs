//! The skills that every account sees, for administrators.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wellworn_core::library::{OpenSkill, State};
use wellworn_core::service::Workspace;
use wellworn_core::service::outcomes::{self, Health};
use wellworn_core::service::skills::{self, ChangeRequest, SkillAction};

use super::skills::RevisionAnswer;
use super::{ApiCall, DONE, Done};
use crate::http::Result;

fn workspace<'a>(call: &ApiCall<'a>) -> Result<Workspace<'a>> {
    Ok(Workspace::of_instance(call.member.instance)?)
}

#[derive(Serialize, JsonSchema)]
pub struct InstanceSkill {
    id: Option<String>,
    name: String,
    revision: Option<i64>,
    state: State,
    /// The whole skill file, with its frontmatter.
    file: String,
}

impl InstanceSkill {
    fn of(skill: OpenSkill) -> InstanceSkill {
        InstanceSkill {
            id: skill.entry.id,
            name: skill.entry.name,
            revision: skill.stored.map(|stored| stored.version.generation),
            state: skill.entry.state,
            file: skill.content.text().into_owned(),
        }
    }
}

pub fn list(call: &ApiCall) -> Result<Vec<InstanceSkill>> {
    let workspace = workspace(call)?;
    let all = call.request.query("all") == Some("true");
    let mut listed = Vec::new();
    for entry in &skills::list(&workspace, all)?.entries {
        listed.push(InstanceSkill::of(skills::open(&workspace, entry)?));
    }
    Ok(listed)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct InstanceSkillFile {
    /// A whole skill file, with its frontmatter.
    file: String,
    /// The revision that you last saw. If the skill has moved on, the answer is 409.
    revision: Option<i64>,
    /// Another name for it.
    name: Option<String>,
}

pub fn put(call: &ApiCall, body: InstanceSkillFile) -> Result<Done> {
    let key = call.skill_key();
    let means_an_existing_skill = key.id.is_some() || body.revision.is_some() || body.name.is_some();
    if means_an_existing_skill {
        let workspace = workspace(call)?;
        let (skill, _) = skills::open_own(&workspace, key, body.revision)?;
        let name = body.name.as_ref().unwrap_or(&skill.name);
        skills::edit_and_rename(&workspace, &skill, body.file.as_bytes(), name)?;
    } else {
        call.member.instance.put_skill(key.name, body.file.as_bytes())?;
    }
    Ok(DONE)
}

pub fn delete(call: &ApiCall) -> Result<Done> {
    if call.skill_key().id.is_some() {
        change(call, SkillAction::Delete.into())?;
    } else {
        call.member.instance.delete_skill(call.name())?;
    }
    Ok(DONE)
}

pub fn change(call: &ApiCall, request: ChangeRequest) -> Result<InstanceSkill> {
    Ok(InstanceSkill::of(skills::change(&workspace(call)?, call.skill_key(), request)?))
}

pub fn history(call: &ApiCall) -> Result<Vec<RevisionAnswer>> {
    super::skills::history_in(&workspace(call)?, call)
}

pub fn health(call: &ApiCall) -> Result<Health> {
    Ok(outcomes::health(&workspace(call)?, call.skill_key())?)
}
