//! Writes skills out as Agent Skills packages.

use std::path::{Path, PathBuf};

use super::import::{Transfer, Transferred};
use super::package::Location;
use super::{Library, Skill};
use crate::{Error, Result, skill, text};

/// Writes each skill to `folder/<name>/`. What is there and differs is kept, unless `replace` is set.
pub fn export(library: &Library, skills: &[Skill], folder: &Path, replace: bool) -> Result<Vec<Transfer>> {
    let mut transfers = Vec::new();
    for skill in skills {
        let name = text::slug(&skill.name);
        let target = Location::within(folder, &name, false);
        let outcome = export_skill(library, skill, &name, &target, replace);
        transfers.push(Transfer::of(name, target.file, outcome.map(|result| (result, None)))?);
    }
    Ok(transfers)
}

fn export_skill(
    library: &Library,
    skill: &Skill,
    name: &str,
    target: &Location,
    replace: bool,
) -> Result<Transferred> {
    let refuse = |why: &str| Err(Error::Invalid(why.to_owned()));
    library.sync_skill(&skill.name)?;
    let latest = library.skills().with_id(skill.id())?;
    let stored = library.skills().content(latest.as_ref().unwrap_or(skill))?;
    let text =
        skill::standardised(&stored.text(), name).map_err(|problem| Error::Invalid(problem.to_string()))?;
    let content = stored.with_file(text);

    let is_behind_a_link = |file: &PathBuf| {
        file.ancestors().take_while(|path| path.starts_with(target.entry())).any(Path::is_symlink)
    };
    if target.files_of(&content).iter().any(is_behind_a_link) {
        return refuse("a link is in its place, and would lead out of the folder");
    }
    if name.is_empty() {
        return refuse("its name has no letter or digit");
    }
    let mut existing = target.read_if_there()?;
    if let Some(existing) = &mut existing {
        // Files that only the folder has are somebody's, and stay.
        existing.attachments.retain(|file, _| content.attachments.contains_key(file));
        if existing.is_same_package(&content) {
            return Ok(Transferred::Unchanged);
        }
    }
    if !replace && target.entry().exists() {
        return refuse("something different is there already; --force replaces it");
    }
    target.write(existing.as_ref(), &content, library.skills())?;
    Ok(Transferred::Exported)
}
