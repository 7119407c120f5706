//! Finds skills on disk: packages, flat files, and the folders of Forge and No Forgetti.

use std::path::{Path, PathBuf};

use super::ImportedCounts;
use super::package::{Location, SKILL_FILE};
use super::publish::skill_name;
use crate::skill::{SkillFile, is_valid_name};
use crate::{Error, Result, files, text};

const MAX_DEPTH: usize = 6;

/// A skill on disk.
pub struct Found {
    pub name: String,
    /// Oldest first. Only Forge keeps more than one.
    pub(super) versions: Vec<Location>,
    pub(super) is_archived: bool,
    pub(super) counts: Option<ImportedCounts>,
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

    pub(super) fn latest(&self) -> &Location {
        &self.versions[self.versions.len() - 1]
    }
}

/// The skills at `path`: a file, a package, or a folder of them.
pub fn find_skills(path: &Path) -> Result<Vec<Found>> {
    let path = &dunce::canonicalize(path).map_err(Error::file(path))?;
    let mut found = Vec::new();
    if path.is_dir() {
        search(path, 0, &mut found);
        return Ok(with_promotions_joined(found));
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

/// Forge keeps a learned skill's versions beside the flat file that it was promoted to.
fn with_promotions_joined(found: Vec<Found>) -> Vec<Found> {
    let is_learned = |it: &Found| it.path().ancestors().nth(2).is_some_and(|folder| folder.ends_with("auto"));
    let (learned, mut others): (Vec<Found>, Vec<Found>) = found.into_iter().partition(is_learned);
    for skill in learned {
        match others.iter_mut().find(|it| it.name == skill.name && it.latest().is_flat) {
            Some(promoted) => {
                promoted.versions.splice(0..0, skill.versions);
                promoted.counts = skill.counts;
            }
            None => others.push(skill),
        }
    }
    others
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
    let is_forges = folder.parent().is_some_and(|parent| parent.ends_with("auto"))
        || entries.iter().all(|file| number(file).is_some() || file.ends_with("stats.json"));
    if is_forges && !versions.is_empty() {
        versions.sort();
        let stats: serde_json::Value = files::read_text(&folder.join("stats.json"))
            .ok()
            .and_then(|text| serde_json::from_str(&text).ok())
            .unwrap_or_default();
        let counts = stats["invocations"]
            .as_u64()
            .zip(stats["successes"].as_u64())
            .map(|(all, good)| ImportedCounts { invocations: all as i64, successes: good.min(all) as i64 });
        return found.push(Found {
            counts,
            ..Found::new(
                &name,
                versions.into_iter().map(|(_, file)| Location { file, is_flat: true }).collect(),
            )
        });
    }
    // Further down, Markdown files are notes. Beside a `skills` folder most are.
    let is_flat_skill = |file: &Path| {
        let is_named = || super::read_skill(file).is_some_and(|skill| !skill.name.is_empty());
        (depth == 0 || name == "skills") && (!folder.join("skills").is_dir() || is_named())
    };
    for entry in entries {
        let own_name = entry.file_name().unwrap_or_default().to_string_lossy();
        match skill_name(&entry) {
            Some(name) if own_name.ends_with(".md") && entry.is_file() && is_flat_skill(&entry) => {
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
