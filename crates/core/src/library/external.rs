//! Skills in the hosts' own folders and in the repository, as each host would find them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::package::Location;
use super::publish::skill_name;
use super::{Content, Library, Scope, Surroundings};
use crate::search::segment::hash;
use crate::search::{Card, ExternalPlace, Indexed, Segment};
use crate::{Error, Result, files};

const MAX_DEPTH: usize = 6;

/// A folder in which one host looks for skills.
#[derive(Clone, Debug)]
pub struct SkillFolder {
    pub host: &'static str,
    pub path: PathBuf,
    /// It came with the checkout, so anyone may have written what is in it.
    pub is_in_repository: bool,
    pub reach: Reach,
}

/// Which of a folder's skills a host finds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// Only `NAME/SKILL.md`.
    Children,
    /// Also `GROUP/NAME/SKILL.md`, and so on.
    AnyDepth,
    /// Also `NAME.md` at the top.
    AnyDepthAndFlatFiles,
}

#[derive(Clone, Debug)]
pub struct External {
    pub name: String,
    pub scope: Scope,
    /// A server has none.
    pub path: Option<PathBuf>,
    pub content: Content,
}

/// An external skill whose file has not been read yet.
pub(super) struct Located {
    pub location: Location,
    pub is_in_repository: bool,
    /// The hosts that find a skill of this name by themselves.
    listed_by: Vec<String>,
}

/// Where hooks find the index of the skills in the user's own agent folders.
pub(crate) fn index_file(data: &Path) -> PathBuf {
    data.join("external").join("index")
}

impl Library<'_> {
    /// Other tools' skills, by name. Of two with one name, the first found stands for both.
    pub fn externals(&self) -> Vec<External> {
        if let Surroundings::Server { provided } = &self.surroundings {
            let mut found = provided.clone();
            found.sort_by(|a, b| a.name.cmp(&b.name));
            found.dedup_by(|later, first| later.name == first.name);
            return found;
        }
        locate(self.skill_folders()).iter().filter_map(|(name, located)| located.read(name)).collect()
    }

    pub fn external(&self, name: &str) -> Option<External> {
        match &self.surroundings {
            Surroundings::Server { provided } => provided.iter().find(|skill| skill.name == name).cloned(),
            Surroundings::Machine { .. } => locate(self.skill_folders()).get(name)?.read(name),
        }
    }

    /// An index of all of other tools' skills.
    pub(crate) fn external_segment(&self) -> Segment {
        Segment::of(&indexed(&locate(self.skill_folders())))
    }

    /// Indexes the skills in the user's own agent folders, so that a hook can offer them to a host that does
    /// not read those folders. A repository's skills are never in this index.
    pub(crate) fn publish_external_index(&self) -> Result<()> {
        let Surroundings::Machine { data, .. } = self.surroundings else { return Ok(()) };
        let located = locate(self.skill_folders().iter().filter(|folder| !folder.is_in_repository));
        let mut stamps = String::new();
        for Located { location, listed_by, .. } in located.values() {
            stamps += &format!("{:?} {:?} {listed_by:?}\n", location.file, location.stamp());
        }
        let stamp = hash(&stamps);
        let path = index_file(data);
        let is_current = Segment::open(&path).map_or(located.is_empty(), |old| old.folder == stamp);
        if is_current {
            return Ok(());
        }
        files::replace(&path, &Segment::build(&indexed(&located), stamp)).map_err(Error::file(&path))
    }

    pub(super) fn skill_folders(&self) -> &[SkillFolder] {
        match &self.surroundings {
            Surroundings::Machine { external_folders, .. } => external_folders,
            Surroundings::Server { .. } => &[],
        }
    }

    /// The same library on a server, beside these skills.
    pub(crate) fn beside(&self, provided: Vec<External>) -> Self {
        Library { surroundings: Surroundings::Server { provided }, ..self.clone() }
    }
}

/// The skills in `folders`, by name.
pub(super) fn locate<'f>(folders: impl IntoIterator<Item = &'f SkillFolder>) -> BTreeMap<String, Located> {
    let mut by_name: BTreeMap<String, Located> = BTreeMap::new();
    for folder in folders {
        for (name, location) in folder.skills() {
            let is_listed = !location.is_flat || folder.reach == Reach::AnyDepthAndFlatFiles;
            let first =
                Located { location, is_in_repository: folder.is_in_repository, listed_by: Vec::new() };
            let located = by_name.entry(name).or_insert(first);
            if is_listed && !located.listed_by.iter().any(|host| host == folder.host) {
                located.listed_by.push(folder.host.to_owned());
            }
        }
    }
    by_name
}

fn indexed(skills: &BTreeMap<String, Located>) -> Vec<Indexed> {
    let mut indexed = Vec::new();
    for (name, located) in skills {
        let Some(file) = super::read_skill(&located.location.file) else { continue };
        let place = ExternalPlace {
            file: located.location.file.to_string_lossy().into_owned(),
            is_in_repository: located.is_in_repository,
            listed_by: located.listed_by.clone(),
        };
        let card = Card { external: Some(place), ..Card::of(name, Scope::External, &file) };
        indexed.push(Indexed::of(card, file.body));
    }
    indexed
}

impl Located {
    fn read(&self, name: &str) -> Option<External> {
        Some(External {
            name: name.to_owned(),
            scope: Scope::External,
            content: Content::new(self.location.read_file().ok()?),
            path: Some(self.location.file.clone()),
        })
    }
}

impl SkillFolder {
    /// The packages within its host's reach, and the flat files at its top.
    fn skills(&self) -> Vec<(String, Location)> {
        let depth = if self.reach == Reach::Children { 1 } else { MAX_DEPTH };
        // A link in a stranger's repository could send the search through the whole disk.
        let search =
            WalkDir::new(&self.path).min_depth(1).max_depth(depth).follow_links(!self.is_in_repository);
        let mut entries = search.sort_by_file_name().into_iter();
        let mut skills = Vec::new();
        while let Some(entry) = entries.next() {
            let Ok(entry) = entry else { continue };
            let name = skill_name(entry.path()).filter(|name| *name != "node_modules");
            let parent = entry.path().parent().unwrap_or(&self.path);
            let mut is_group = false;
            if let Some(name) = name {
                let is_flat = entry.path().is_file();
                let location = Location::within(parent, name, is_flat);
                // Further down, Markdown files are notes.
                if location.entry() == entry.path() && location.stamp().is_some() {
                    if !is_flat || entry.depth() == 1 {
                        skills.push((name.to_owned(), location));
                    }
                } else {
                    is_group = true;
                }
            }
            if entry.file_type().is_dir() && !is_group {
                entries.skip_current_dir();
            }
        }
        skills
    }
}
