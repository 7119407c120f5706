//! Brings the skills that are found at a path into the library.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::found::{Found, find_skills};
use super::package::{Location, Package};
use super::write::Operation;
use super::{Action, Library, Scope, Shelf, State};
use crate::store::params;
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
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Transferred {
    Imported,
    Exported,
    Unchanged,
    Refused,
}

impl Library<'_> {
    /// Imports what is at `path`. A different skill of the same name is kept, unless `replace` is set.
    pub fn import(&self, path: &Path, scope: Scope, replace: bool) -> Result<Vec<Transfer>> {
        let root = dunce::canonicalize(path).map_err(Error::file(path))?;
        let mut found = find_skills(path)?;
        // Archived copies first: they are the history of a live skill of their name.
        found.sort_by_key(|skill| !skill.is_archived);
        let (shelf, mut transfers) = (self.shelf(scope), Vec::new());
        let import = |batch: &[Found]| {
            self.write(|| {
                for skill in batch {
                    let (result, cause) = match self.import_one(skill, &root, &shelf, replace) {
                        Ok(outcome) => outcome,
                        Err(refusal @ (Error::Invalid(_) | Error::File { .. })) => {
                            (Transferred::Refused, Some(refusal.to_string()))
                        }
                        Err(error) => return Err(error),
                    };
                    transfers.push(Transfer {
                        name: skill.name.clone(),
                        path: skill.path().to_owned(),
                        result,
                        cause,
                    });
                }
                Ok(())
            })
        };
        self.in_bulk(&shelf, || found.chunks(BATCH).try_for_each(import))?;
        transfers.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(transfers)
    }

    fn import_one(
        &self,
        found: &Found,
        root: &Path,
        shelf: &Shelf,
        replace: bool,
    ) -> Result<(Transferred, Option<String>)> {
        let refuse = |why: String| Err(Error::Invalid(why));
        if !found
            .versions
            .iter()
            .all(|version| dunce::canonicalize(&version.file).is_ok_and(|file| file.starts_with(root)))
        {
            return refuse("it is a link that leads out of the folder".into());
        }
        let mut packages = found.versions.iter().map(Location::read).collect::<Result<Vec<_>>>()?;
        packages.iter_mut().for_each(|package| package.content.is_flat = false);
        let latest = &packages[packages.len() - 1];
        if let Err(problem) = latest.content.parse() {
            return refuse(problem.to_string());
        }
        let mut left_out: Vec<String> =
            latest.left_out.iter().map(|path| path.display().to_string()).collect();
        let holder = self.take_in(shelf, &found.name)?;
        let history = holder.as_ref().map(|skill| self.history(skill)).transpose()?.unwrap_or_default();
        let is_known =
            |package: &Package| history.iter().any(|it| it.content.is_same_package(&package.content));
        let mut current = holder.filter(|skill| skill.state != State::Archived || found.is_archived);
        match &current {
            Some(skill)
                if found.is_archived && is_known(latest)
                    || self.content(skill)?.is_same_package(&latest.content) =>
            {
                return self.keep_counts(skill, found).map(|()| (Transferred::Unchanged, None));
            }
            Some(skill) if skill.state == State::Archived => {}
            Some(_) if found.is_archived => {
                return refuse(format!("it is an archived copy, and {} is in use", found.name));
            }
            Some(_) if !replace => {
                return refuse(format!(
                    "a different skill named {} exists; --force replaces it, and keeps its history",
                    found.name
                ));
            }
            _ => {}
        }
        for (package, version) in packages.into_iter().zip(&found.versions) {
            if version != found.latest() && is_known(&package) {
                continue;
            } else if package.content.parse().is_err() {
                left_out.push(version.file.display().to_string());
                continue;
            }
            let reason = format!(
                "imported from {}",
                version.file.strip_prefix(root.parent().unwrap_or(root)).unwrap_or(&version.file).display()
            );
            let operation =
                Operation::create(&found.name, shelf.clone(), self.keep(package)?, Action::Import, &reason);
            let state = if found.is_archived { State::Archived } else { State::Active };
            current = Some(self.apply(Operation {
                expects: current.map(|skill| skill.version),
                state,
                ..operation
            })?);
        }
        current.iter().try_for_each(|skill| self.keep_counts(skill, found))?;
        Ok((
            Transferred::Imported,
            (!left_out.is_empty())
                .then(|| format!("left out, as a link, too large or not a skill: {}", left_out.join(", "))),
        ))
    }

    fn keep_counts(&self, skill: &super::Skill, found: &Found) -> Result<()> {
        let Some((invocations, successes)) = found.counts else { return Ok(()) };
        let sql = "INSERT INTO imported_counts (skill_id, invocations, successes) VALUES ($1, $2, $3) ON CONFLICT (skill_id) DO UPDATE SET invocations = $2, successes = $3";
        self.store.execute(sql, params![&skill.version.skill, invocations, successes]).map(drop)
    }

    /// The invocations and successes that another tool had counted for a skill.
    pub fn imported_counts(&self, skill: &super::Skill) -> Result<Option<(i64, i64)>> {
        let sql = "SELECT invocations, successes FROM imported_counts WHERE skill_id = $1";
        self.store.first(sql, params![&skill.version.skill], |row| Ok((row.int()?, row.int()?)))
    }
}
