//! Brings the skills that are found at a path into the library.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::found::{Found, find_skills};
use super::package::{Location, Package};
use super::write::Operation;
use super::{Library, Mark, OtherFile, RevisionAction, Scope, Shelf, Skill, State};
use crate::skill::SkillFile;
use crate::{Error, Result};

/// Skills written in one transaction, so that other writers never wait long.
const BATCH: usize = 200;

/// What became of one skill in an import or an export.
#[derive(Debug, Serialize)]
pub struct Transfer {
    pub name: String,
    pub path: PathBuf,
    pub result: Transferred,
    /// Why it was refused, or what was left out of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// The risky lines of a skill that was imported.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub marks: Vec<Mark>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Transferred {
    Imported,
    Exported,
    Unchanged,
    Refused,
}

/// A skill that an import has put into use.
pub struct ImportedSkill {
    /// As its [`Transfer`] has it.
    pub path: PathBuf,
    pub text: String,
    pub file: SkillFile,
    pub other_files: Vec<OtherFile>,
}

/// A skill that was not refused, with a remark on what was left out of it.
type Accepted = (Transferred, Option<String>);

impl Transfer {
    /// A fault of one skill or its files refuses that skill. Any other error stops the whole transfer.
    pub(super) fn of(name: String, path: PathBuf, outcome: Result<Accepted>) -> Result<Transfer> {
        let (result, cause) = match outcome {
            Ok(accepted) => accepted,
            Err(refusal @ (Error::Invalid(_) | Error::File { .. })) => {
                (Transferred::Refused, Some(refusal.to_string()))
            }
            Err(error) => return Err(error),
        };
        Ok(Transfer { name, path, result, cause, marks: Vec::new() })
    }
}

/// Imports what is at `path`. A different skill of the same name is kept, unless `replace` is set.
pub fn import(
    library: &Library,
    path: &Path,
    scope: Scope,
    replace: bool,
    on_imported: &dyn Fn(ImportedSkill),
) -> Result<Vec<Transfer>> {
    let root = dunce::canonicalize(path).map_err(Error::file(path))?;
    let mut found = find_skills(path)?;
    // Archived copies first: they are the history of a live skill of their name.
    found.sort_by_key(|skill| !skill.is_archived);
    let import = Import { library, root, shelf: library.shelf(scope), replace, on_imported };
    let mut transfers = Vec::new();
    library.indexer().in_bulk(&import.shelf, || {
        for batch in found.chunks(BATCH) {
            transfers.extend(library.write(|| import.batch(batch))?);
        }
        Ok(())
    })?;
    transfers.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(transfers)
}

struct Import<'a> {
    library: &'a Library<'a>,
    root: PathBuf,
    shelf: Shelf,
    replace: bool,
    on_imported: &'a dyn Fn(ImportedSkill),
}

impl Import<'_> {
    fn batch(&self, batch: &[Found]) -> Result<Vec<Transfer>> {
        let mut transfers = Vec::new();
        for found in batch {
            transfers.push(Transfer::of(found.name.clone(), found.path().to_owned(), self.skill(found))?);
        }
        Ok(transfers)
    }

    fn skill(&self, found: &Found) -> Result<Accepted> {
        let skills = self.library.skills();
        let packages = self.read_versions(found)?;
        let latest = &packages[packages.len() - 1];
        let file = latest.content.parse().map_err(|problem| Error::Invalid(problem.to_string()))?;
        let mut left_out: Vec<String> =
            latest.left_out.iter().map(|path| path.display().to_string()).collect();

        let holder = self.library.up_to_date(&self.shelf, &found.name)?;
        let history = match &holder {
            Some(skill) => skills.history(skill)?,
            None => Vec::new(),
        };
        let is_known =
            |package: &Package| history.iter().any(|old| old.content.is_same_package(&package.content));
        let mut current = holder.filter(|skill| !skill.is_archived() || found.is_archived);
        if let Some(skill) = &current {
            let is_known_archive = found.is_archived && is_known(latest);
            if is_known_archive || skills.content(skill)?.is_same_package(&latest.content) {
                self.keep_counts(skill, found)?;
                return Ok((Transferred::Unchanged, None));
            }
            self.check_may_replace(skill, found)?;
        }

        let imported = ImportedSkill {
            path: found.path().to_owned(),
            text: latest.content.text().to_string(),
            file,
            other_files: latest.other_files().to_vec(),
        };
        for (package, version) in packages.into_iter().zip(&found.versions) {
            if version != found.latest() && is_known(&package) {
                continue;
            }
            if version != found.latest() && package.content.parse().is_err() {
                left_out.push(version.file.display().to_string());
                continue;
            }
            let shown_path =
                version.file.strip_prefix(self.root.parent().unwrap_or(&self.root)).unwrap_or(&version.file);
            let reason = format!("imported from {}", shown_path.display());
            let operation = Operation {
                expects: current.map(|skill| skill.version),
                state: if found.is_archived { State::Archived } else { State::Active },
                ..Operation::create(
                    &found.name,
                    self.shelf.clone(),
                    package.keep(skills)?,
                    RevisionAction::Import,
                    &reason,
                )
            };
            current = Some(self.library.apply(operation)?);
        }
        if let Some(skill) = &current {
            self.keep_counts(skill, found)?;
        }
        if !found.is_archived {
            (self.on_imported)(imported);
        }
        if left_out.is_empty() {
            return Ok((Transferred::Imported, None));
        }
        let remark = format!("left out, as a link, too large or not a skill: {}", left_out.join(", "));
        Ok((Transferred::Imported, Some(remark)))
    }

    fn read_versions(&self, found: &Found) -> Result<Vec<Package>> {
        let is_inside = |version: &Location| {
            dunce::canonicalize(&version.file).is_ok_and(|file| file.starts_with(&self.root))
        };
        if !found.versions.iter().all(is_inside) {
            return Err(Error::Invalid("it is a link that leads out of the folder".into()));
        }
        let mut packages = Vec::new();
        for version in &found.versions {
            let mut package = version.read()?;
            package.content.is_flat = false;
            packages.push(package);
        }
        Ok(packages)
    }

    fn check_may_replace(&self, skill: &Skill, found: &Found) -> Result<()> {
        let name = &found.name;
        if skill.is_archived() {
            Ok(())
        } else if found.is_archived {
            Err(Error::Invalid(format!("it is an archived copy, and {name} is in use")))
        } else if !self.replace {
            Err(Error::Invalid(format!(
                "a different skill named {name} exists; --force replaces it, and keeps its history"
            )))
        } else {
            Ok(())
        }
    }

    fn keep_counts(&self, skill: &Skill, found: &Found) -> Result<()> {
        match found.counts {
            Some(counts) => self.library.skills().save_imported_counts(skill, counts),
            None => Ok(()),
        }
    }
}
