//! Finds skills on disk: packages, flat files, and the folders of Forge and No Forgetti.

use std::borrow::Cow;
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
        let name = if is_valid_name(name) { name.to_owned() } else { text::slug(name) };
        Found { name, versions, is_archived: false, counts: None }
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
    if !path.is_dir() {
        return Ok(vec![lone_file(path)]);
    }
    let mut found = Vec::new();
    search(path, 0, &mut found);
    Ok(with_promotions_joined(found))
}

/// A lone file says best what it is called. A `SKILL.md` in a folder of that name is a package.
fn lone_file(file: &Path) -> Found {
    let mut location = flat(file);
    let folder_name = if file.ends_with(SKILL_FILE) { file.parent().and_then(Path::file_name) } else { None };
    let name_on_disk = folder_name.or(file.file_stem()).unwrap_or_default().to_string_lossy();
    let name = match declared_name(&location) {
        Some(declared) if !text::slug(&declared).is_empty() => declared,
        _ => name_on_disk.to_string(),
    };
    location.is_flat = folder_name.is_none() || text::slug(&name) != text::slug(&name_on_disk);
    Found::new(&name, vec![location])
}

fn flat(file: &Path) -> Location {
    Location { file: file.to_owned(), is_flat: true }
}

fn declared_name(location: &Location) -> Option<String> {
    let bytes = location.read_file().ok()?;
    Some(SkillFile::read(&bytes).ok()?.name)
}

fn own_name(path: &Path) -> Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}

fn is_in_folder(path: &Path, folder_name: &str) -> bool {
    path.parent().is_some_and(|parent| parent.ends_with(folder_name))
}

fn search(folder: &Path, depth: usize, found: &mut Vec<Found>) {
    if let Some(skill) = package(folder) {
        found.push(skill);
        return;
    }
    let entries = files::entries(folder);
    if let Some(skill) = forge_versions(folder, &entries) {
        found.push(skill);
        return;
    }
    for entry in entries {
        if let Some(name) = skill_name(&entry)
            && is_flat_skill(&entry, folder, depth)
        {
            found.push(Found::new(name, vec![flat(&entry)]));
        } else if depth < MAX_DEPTH && is_worth_entering(&entry) {
            search(&entry, depth + 1, found);
        }
    }
}

/// Further down, Markdown files are notes. Beside a `skills` folder most are.
fn is_flat_skill(file: &Path, folder: &Path, depth: usize) -> bool {
    let is_markdown = own_name(file).ends_with(".md") && file.is_file();
    let may_hold_skills = depth == 0 || own_name(folder) == "skills";
    if !is_markdown || !may_hold_skills {
        return false;
    }
    !folder.join("skills").is_dir() || super::read_skill(file).is_some_and(|skill| !skill.name.is_empty())
}

fn is_worth_entering(entry: &Path) -> bool {
    // A linked package is found, so that it can be refused by name; no other link is entered.
    if entry.is_symlink() && !entry.join(SKILL_FILE).is_file() {
        return false;
    }
    entry.is_dir() && !text::among(&own_name(entry), ".git node_modules target")
}

fn package(folder: &Path) -> Option<Found> {
    let file = [folder.join(SKILL_FILE), folder.join("skill.md")].into_iter().find(|file| file.is_file())?;
    let mut skill = Found::new(&own_name(folder), vec![Location { file, is_flat: false }]);
    skill.is_archived = is_in_folder(folder, ".archive");
    // An archive's folder has the time of archiving in its name.
    if skill.is_archived
        && let Some(declared) = declared_name(skill.latest())
        && is_valid_name(&declared)
    {
        skill.name = declared;
    }
    Some(skill)
}

/// Forge keeps a learned skill as `auto/NAME/v1.md`, `v2.md` and so on, with a `stats.json`.
fn forge_versions(folder: &Path, entries: &[PathBuf]) -> Option<Found> {
    let mut numbered = Vec::new();
    let mut has_other_files = false;
    for file in entries {
        match version_number(file) {
            Some(number) => numbered.push((number, file)),
            None => has_other_files |= !file.ends_with("stats.json"),
        }
    }
    if numbered.is_empty() || (has_other_files && !is_in_folder(folder, "auto")) {
        return None;
    }
    numbered.sort();
    let mut skill = Found::new(&own_name(folder), numbered.into_iter().map(|(_, file)| flat(file)).collect());
    skill.counts = forge_counts(folder);
    Some(skill)
}

fn version_number(file: &Path) -> Option<u32> {
    own_name(file).strip_prefix('v')?.strip_suffix(".md")?.parse().ok()
}

fn forge_counts(folder: &Path) -> Option<ImportedCounts> {
    let text = files::read_text(&folder.join("stats.json")).ok()?;
    let stats: serde_json::Value = serde_json::from_str(&text).ok()?;
    let invocations = stats["invocations"].as_u64()?;
    let successes = stats["successes"].as_u64()?.min(invocations);
    Some(ImportedCounts { invocations: invocations as i64, successes: successes as i64 })
}

/// Forge keeps a learned skill's versions beside the flat file that it was promoted to.
fn with_promotions_joined(found: Vec<Found>) -> Vec<Found> {
    let is_learned = |skill: &Found| skill.path().parent().is_some_and(|folder| is_in_folder(folder, "auto"));
    let (learned, mut others): (Vec<Found>, Vec<Found>) = found.into_iter().partition(is_learned);
    for skill in learned {
        match others.iter_mut().find(|other| other.name == skill.name && other.latest().is_flat) {
            Some(promoted) => {
                promoted.versions.splice(0..0, skill.versions);
                promoted.counts = skill.counts;
            }
            None => others.push(skill),
        }
    }
    others
}
