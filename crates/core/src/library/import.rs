//! Brings skills in from files: packages, flat files, and the folders of Forge and No Forgetti.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::package::{Location, SKILL_FILE};
use super::publish::skill_name;
use super::write::Operation;
use super::{Action, Library, Scope, Shelf, State};
use crate::skill::{SkillFile, is_valid_name};
use crate::store::params;
use crate::{Error, Result, files, text};

/// Skills written in one transaction, so that other writers never wait long.
const BATCH: usize = 200;
const MAX_DEPTH: usize = 6;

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

/// A skill on disk.
pub struct Found {
    pub name: String,
    /// Oldest first. Only Forge keeps more than one.
    versions: Vec<Location>,
    is_archived: bool,
    /// Invocations and successes.
    counts: Option<(i64, i64)>,
}

impl Found {
    fn new(name: &str, versions: Vec<Location>) -> Found {
        Found {
            name: if is_valid_name(name) { name.to_owned() } else { text::slug(name) },
            versions,
            is_archived: false,
            counts: None,
        }
    }

    pub fn path(&self) -> &Path {
        &self.latest().file
    }

    pub fn read(&self) -> Result<Vec<u8>> {
        self.latest().read_file()
    }

    fn latest(&self) -> &Location {
        &self.versions[self.versions.len() - 1]
    }
}

/// The skills at `path`: a file, a package, or a folder of them.
pub fn find_skills(path: &Path) -> Result<Vec<Found>> {
    let path = &dunce::canonicalize(path).map_err(Error::file(path))?;
    let mut found = Vec::new();
    if path.is_dir() {
        search(path, 0, &mut found);
        return Ok(found);
    }
    // A lone file says best what it is called. A `SKILL.md` in a folder of that name is a package.
    let declared = Location { file: path.clone(), is_flat: true }
        .read_file()
        .ok()
        .and_then(|file| SkillFile::read(&file).ok())
        .map(|file| file.name);
    let folder = path.parent().filter(|_| path.ends_with(SKILL_FILE)).and_then(Path::file_name);
    let stem = folder.or(path.file_stem()).unwrap_or_default().to_string_lossy();
    let name = declared.filter(|name| !text::slug(name).is_empty()).unwrap_or_else(|| stem.to_string());
    Ok(vec![Found::new(
        &name,
        vec![Location {
            file: path.clone(),
            is_flat: folder.is_none() || text::slug(&name) != text::slug(&stem),
        }],
    )])
}

fn search(folder: &Path, depth: usize, found: &mut Vec<Found>) {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    if let Some(file) =
        [SKILL_FILE, "skill.md"].map(|file| folder.join(file)).into_iter().find(|file| file.is_file())
    {
        let mut skill = Found::new(&name, vec![Location { file, is_flat: false }]);
        skill.is_archived = folder.parent().is_some_and(|parent| parent.ends_with(".archive"));
        // An archive's folder has the time of archiving in its name.
        let declared = || {
            SkillFile::read(&skill.read().ok()?).ok().map(|file| file.name).filter(|name| is_valid_name(name))
        };
        skill.name = skill.is_archived.then(declared).flatten().unwrap_or(skill.name.clone());
        return found.push(skill);
    }
    let entries = files::entries(folder);
    let number = |file: &PathBuf| {
        file.file_name()?.to_str()?.strip_prefix('v')?.strip_suffix(".md")?.parse::<u32>().ok()
    };
    let mut versions: Vec<_> =
        entries.iter().filter_map(|file| Some((number(file)?, file.clone()))).collect();
    if !versions.is_empty() {
        versions.sort();
        let stats: serde_json::Value = files::read_text(&folder.join("stats.json"))
            .ok()
            .and_then(|text| serde_json::from_str(&text).ok())
            .unwrap_or_default();
        let counts = stats["invocations"]
            .as_u64()
            .zip(stats["successes"].as_u64())
            .map(|(all, good)| (all as i64, good.min(all) as i64));
        return found.push(Found {
            counts,
            ..Found::new(
                &name,
                versions.into_iter().map(|(_, file)| Location { file, is_flat: true }).collect(),
            )
        });
    }
    // Beside a `skills` folder, and further down, Markdown files are notes and not flat skills.
    let holds_flat = (depth == 0 || name == "skills") && !folder.join("skills").is_dir();
    for entry in entries {
        let own_name = entry.file_name().unwrap_or_default().to_string_lossy();
        match skill_name(&entry) {
            Some(name) if holds_flat && own_name.ends_with(".md") && entry.is_file() => {
                found.push(Found::new(name, vec![Location { file: entry.clone(), is_flat: true }]))
            }
            // A linked package is found, so that it can be refused by name; no other link is entered.
            _ if entry.is_symlink() && !entry.join(SKILL_FILE).is_file() => {}
            _ if entry.is_dir()
                && depth < MAX_DEPTH
                && !text::among(&own_name, ".git node_modules target") =>
            {
                search(&entry, depth + 1, found)
            }
            _ => {}
        }
    }
}

impl Library<'_> {
    /// Imports what is at `path`. A different skill of the same name is kept, unless `replace` is set.
    pub fn import(&self, path: &Path, scope: Scope, replace: bool) -> Result<Vec<Transfer>> {
        let root = dunce::canonicalize(path).map_err(Error::file(path))?;
        let mut found = find_skills(path)?;
        // Live skills first: an archived one of the same name must not take their place.
        found.sort_by_key(|skill| skill.is_archived);
        let (shelf, mut transfers) = (self.shelf(scope), Vec::new());
        let import = |batch: &[Found]| {
            self.write(|| {
                for skill in batch {
                    let (result, cause) =
                        match self.import_one(skill, &root, &shelf, replace && !skill.is_archived) {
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
        let mut current = self
            .take_in(shelf, &found.name)?
            .filter(|skill| skill.state != State::Archived || found.is_archived);
        match &current {
            Some(skill) if self.content(skill)?.is_same_package(&latest.content) => {
                return Ok((Transferred::Unchanged, None));
            }
            Some(skill) if !replace && skill.state != State::Archived => {
                return refuse(format!(
                    "a different skill named {} exists; --force replaces it, and keeps its history",
                    found.name
                ));
            }
            _ => {}
        }
        for (package, version) in packages.into_iter().zip(&found.versions) {
            if package.content.parse().is_err() {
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
        if let (Some(skill), Some((invocations, successes))) = (current, found.counts) {
            let sql = "INSERT INTO imported_counts (skill_id, invocations, successes) VALUES ($1, $2, $3) ON CONFLICT (skill_id) DO UPDATE SET invocations = $2, successes = $3";
            self.store.execute(sql, params![&skill.version.skill, invocations, successes])?;
        }
        Ok((
            Transferred::Imported,
            (!left_out.is_empty())
                .then(|| format!("left out, as a link, too large or not a skill: {}", left_out.join(", "))),
        ))
    }

    /// The invocations and successes that another tool had counted for a skill.
    pub fn imported_counts(&self, skill: &super::Skill) -> Result<Option<(i64, i64)>> {
        let sql = "SELECT invocations, successes FROM imported_counts WHERE skill_id = $1";
        self.store.first(sql, params![&skill.version.skill], |row| Ok((row.int()?, row.int()?)))
    }
}
