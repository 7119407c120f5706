//! Skills to and from files: importing, exporting and linting.

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::Serialize;

use super::Workspace;
use super::skills::{self, OwnScope};
use crate::library::{self, Scope, Transfer, find_skills};
use crate::skill::{self, Finding, Level};
use crate::{Error, Result};

/// Where a repository keeps skills for every agent.
const REPOSITORY_FOLDER: &str = ".agents/skills";

/// Imports what is at `path`. A different skill of the same name is kept, unless `replace` is set.
pub fn import(workspace: &Workspace, path: &Path, scope: OwnScope, replace: bool) -> Result<Vec<Transfer>> {
    let transfers = library::import::import(&workspace.library, path, scope.into(), replace)?;
    if transfers.is_empty() {
        return Err(Error::Invalid(format!("found no skill in {}", path.display())));
    }
    Ok(transfers)
}

pub enum Destination {
    Folder(PathBuf),
    /// The checkout's own skills folder, for a team.
    Repository,
}

/// With no `names`, all of the project's skills, and for a folder the personal ones too.
pub fn export(
    workspace: &Workspace,
    names: &[String],
    destination: Destination,
    replace: bool,
) -> Result<Vec<Transfer>> {
    let (folder, widest_scope) = match destination {
        Destination::Folder(folder) => (folder, Scope::Personal),
        Destination::Repository => (repository_folder(workspace)?, Scope::Project),
    };
    let mut chosen = names.iter().map(|name| skills::own(workspace, name)).collect::<Result<Vec<_>>>()?;
    if chosen.is_empty() {
        workspace.library.sync_from_disk()?;
        chosen = workspace.library.skills().visible()?;
        chosen.retain(|skill| skill.is_live() && skill.shelf.scope <= widest_scope);
        chosen.dedup_by(|later, first| later.name == first.name);
    }
    library::export::export(&workspace.library, &chosen, &folder, replace)
}

fn repository_folder(workspace: &Workspace) -> Result<PathBuf> {
    let repository = workspace
        .library
        .checkout()
        .ok_or_else(|| Error::Invalid("the project has no folder here".into()))?;
    let folder = repository.join(REPOSITORY_FOLDER);
    let leads_out =
        |path: &Path| dunce::canonicalize(path).is_ok_and(|target| !target.starts_with(repository));
    if folder.ancestors().take(2).any(leads_out) {
        return Err(Error::Invalid(format!(
            "{} is a link that leads out of the repository",
            folder.display()
        )));
    }
    Ok(folder)
}

/// A skill's file, read for linting.
pub struct FileToCheck {
    name: String,
    path: PathBuf,
    bytes: Vec<u8>,
    /// What it relies on that is gone from the checkout.
    stale: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct LocatedFinding {
    pub name: String,
    pub path: PathBuf,
    #[serde(flatten)]
    pub finding: Finding,
}

impl FileToCheck {
    /// Every skill that Wellworn keeps for this project.
    pub fn all_stored(workspace: &Workspace) -> Result<Vec<FileToCheck>> {
        workspace.library.sync_from_disk()?;
        let mut files = Vec::new();
        for skill in workspace.library.skills().visible()?.into_iter().filter(|skill| !skill.is_archived()) {
            files.push(FileToCheck::of(workspace, workspace.library.open_stored(skill)?)?);
        }
        Ok(files)
    }

    pub fn named(workspace: &Workspace, name: &str) -> Result<FileToCheck> {
        FileToCheck::of(workspace, skills::open(workspace, name)?)
    }

    /// The skills in a file or folder.
    pub fn at(path: &Path) -> Result<Vec<FileToCheck>> {
        let mut files = Vec::new();
        for found in find_skills(path)? {
            files.push(FileToCheck {
                path: found.path().to_owned(),
                bytes: found.read()?,
                name: found.name,
                stale: Vec::new(),
            });
        }
        Ok(files)
    }

    fn of(workspace: &Workspace, open: library::OpenSkill) -> Result<FileToCheck> {
        let stale = match &open.stored {
            Some(skill) => workspace.library.staleness(skill)?,
            None => Vec::new(),
        };
        Ok(FileToCheck {
            name: open.entry.name,
            path: open.entry.path.unwrap_or_default(),
            bytes: open.content.file,
            stale,
        })
    }
}

pub fn check(files: &[FileToCheck]) -> Vec<LocatedFinding> {
    let findings_of = |file: &FileToCheck| -> Vec<LocatedFinding> {
        let stale = file
            .stale
            .iter()
            .map(|gone| Finding { level: Level::Warning, message: format!("stale: {gone}") });
        let findings = skill::lint(&file.name, &file.bytes).into_iter().chain(stale);
        findings
            .map(|finding| LocatedFinding { name: file.name.clone(), path: file.path.clone(), finding })
            .collect()
    };
    files.par_iter().flat_map_iter(findings_of).collect()
}
