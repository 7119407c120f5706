//! The skills that come with Wellworn.

use std::collections::BTreeMap;

use super::write::Operation;
use super::{Actor, Content, Library, RevisionAction, Scope, State};
use crate::Result;
use crate::store::{Note, Notes};

/// Each skill's name, `version` and file. The version stands here too so that every command can
/// tell that nothing is new without parsing anything; a test keeps the two alike.
const PACK: &[(&str, u32, &str)] = &[
    ("godot", 1, include_str!("pack/godot.md")),
    ("threejs", 1, include_str!("pack/threejs.md")),
    ("unity", 1, include_str!("pack/unity.md")),
    ("wellworn", 2, include_str!("pack/wellworn.md")),
    ("windows-environment", 1, include_str!("pack/windows-environment.md")),
];

/// Installs each bundled skill that is new or whose version has risen. Returns what to tell the user.
pub fn install(library: &Library) -> Result<Vec<String>> {
    install_pack(library, PACK)
}

pub fn install_pack(library: &Library, pack: &[(&str, u32, &str)]) -> Result<Vec<String>> {
    let notes = Notes(library.partition().all_projects());
    let installed_versions = || -> Result<BTreeMap<String, u32>> {
        Ok(serde_json::from_str(&notes.get(Note::BundledVersions)?.unwrap_or_default()).unwrap_or_default())
    };
    let installed = installed_versions()?;
    if pack.iter().all(|(name, version, _)| installed.get(*name) >= Some(version)) {
        return Ok(Vec::new());
    }
    library.write(|| {
        // Asked again under the lock: another process may have got here first.
        let mut installed = installed_versions()?;
        let mut notices = Vec::new();
        for (name, version, text) in pack {
            if installed.get(*name) < Some(version) {
                notices.extend(install_skill(library, name, *version, text)?);
                installed.insert((*name).to_owned(), *version);
            }
        }
        notes.set(Note::BundledVersions, serde_json::json!(installed))?;
        Ok(notices)
    })
}

/// Returns a notice if this replaces an edit of the user's.
fn install_skill(library: &Library, name: &str, version: u32, text: &str) -> Result<Option<String>> {
    let shelf = library.shelf(Scope::Bundled);
    let reason = format!("version {version} of the bundled skill");
    let Some(skill) = library.up_to_date(&shelf, name)? else {
        let creation = Operation::create(name, shelf, Content::new(text), RevisionAction::Install, &reason);
        library.apply(Operation { actor: Actor::System, ..creation })?;
        return Ok(None);
    };
    let history = library.skills().history(&skill)?;
    let shipped = history.iter().rfind(|revision| revision.action == RevisionAction::Install);
    let current = &history[history.len() - 1];
    // A rebuilt database has only the file to say which version was edited.
    let declared = current.content.parse().ok().and_then(|file| file.traits.version?.parse::<u32>().ok());
    let is_edit_of_this_version = shipped.is_none() && declared >= Some(version);
    if current.content.file == text.as_bytes() || is_edit_of_this_version {
        return Ok(None);
    }
    // One that the user deleted stays deleted.
    let upgrade = Operation::on(&skill, current.content.with_file(text), RevisionAction::Install, &reason);
    library.apply(Operation { actor: Actor::System, state: skill.state, ..upgrade })?;
    let was_edited = shipped.is_none_or(|shipped| shipped.content.file != current.content.file);
    if !was_edited || skill.state == State::Archived {
        return Ok(None);
    }
    Ok(Some(format!(
        "a new version of the bundled skill {name} replaced your edit, which `wellworn history {name}` has as revision {}",
        current.generation
    )))
}

#[cfg(test)]
mod tests {
    use super::PACK;
    use crate::skill::{SkillFile, lint};

    #[test]
    fn the_pack_is_valid_and_its_versions_agree() {
        for (name, version, text) in PACK {
            assert_eq!(SkillFile::parse(text).unwrap().traits.version, Some(version.to_string()));
            assert_eq!(lint(name, text.as_bytes()), []);
        }
    }
}
