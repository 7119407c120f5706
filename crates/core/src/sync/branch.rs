//! What the remote's branch holds at one commit.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::git::{EntryKind, TreeEntry};
use super::{Commit, Mirror};
use crate::library::OtherFile;
use crate::{Result, text};

const PERSONAL: &str = "personal";
const PROJECT_FILE: &str = "project.json";

#[derive(Default)]
pub(crate) struct SyncBranch {
    pub commit: Option<String>,
    pub projects: Vec<RemoteProject>,
    /// By the shelf's path, and then by the skill's name.
    shelves: BTreeMap<String, BTreeMap<String, RemoteSkill>>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct RemoteProject {
    #[serde(skip)]
    pub folder: String,
    /// Normalised, with `origin` first.
    pub remotes: Vec<String>,
}

#[derive(Default)]
pub(super) struct RemoteSkill {
    /// Git's name for the whole folder, which changes whenever anything in it does.
    pub tree: String,
    /// Their paths start inside the skill's folder.
    files: Vec<TreeEntry>,
}

/// Where the skills of a project's folder are, or with `None` the personal ones.
pub(crate) fn shelf_path(folder: Option<&str>) -> String {
    folder.map_or(PERSONAL.to_owned(), |folder| format!("projects/{folder}/skills"))
}

impl SyncBranch {
    pub fn read(mirror: &Mirror, commit: Option<String>) -> Result<SyncBranch> {
        let Some(commit) = commit else { return Ok(SyncBranch::default()) };
        let mut branch = SyncBranch::default();
        let mut descriptions = Vec::new();
        for entry in mirror.entries(&commit)? {
            let parts: Vec<&str> = entry.path.split('/').collect();
            let (folder, name, inside) = match parts[..] {
                [PERSONAL, name, ref inside @ ..] => (None, name, inside),
                ["projects", folder, "skills", name, ref inside @ ..] => (Some(folder), name, inside),
                ["projects", folder, PROJECT_FILE] if entry.kind == EntryKind::File => {
                    descriptions.push((folder.to_owned(), entry.object));
                    continue;
                }
                _ => continue,
            };
            let is_file = matches!(entry.kind, EntryKind::File | EntryKind::Executable);
            let skills = branch.shelves.entry(shelf_path(folder)).or_default();
            if inside.is_empty() && entry.kind == EntryKind::Folder {
                skills.entry(name.to_owned()).or_default().tree = entry.object;
            } else if !inside.is_empty() && is_file {
                let file = TreeEntry { kind: entry.kind, object: entry.object, path: inside.join("/") };
                skills.entry(name.to_owned()).or_default().files.push(file);
            }
        }
        let objects: Vec<&str> = descriptions.iter().map(|(_, object)| object.as_str()).collect();
        for ((folder, _), json) in descriptions.iter().zip(mirror.read(&objects)?) {
            // One that cannot be read matches no project by itself, and the user can still name it.
            let described: RemoteProject = serde_json::from_str(&text::decode(&json)).unwrap_or_default();
            branch.projects.push(RemoteProject { folder: folder.clone(), ..described });
        }
        branch.commit = Some(commit);
        Ok(branch)
    }

    pub fn has_project(&self, folder: &str) -> bool {
        self.projects.iter().any(|project| project.folder == folder)
    }

    pub(super) fn skills(&self, shelf_path: &str) -> impl Iterator<Item = (&String, &RemoteSkill)> {
        self.shelves.get(shelf_path).into_iter().flatten()
    }

    pub(super) fn skill(&self, shelf_path: &str, name: &str) -> Option<&RemoteSkill> {
        self.shelves.get(shelf_path)?.get(name)
    }
}

impl RemoteProject {
    pub fn write(&self, commit: &mut Commit) {
        let json = format!("{:#}\n", serde_json::json!(self));
        commit.add(&format!("projects/{}/{PROJECT_FILE}", self.folder), json.as_bytes(), false);
    }
}

/// The files of each of these skills, with one run of git.
pub(super) fn read_files(mirror: &Mirror, skills: &[Option<&RemoteSkill>]) -> Result<Vec<Vec<OtherFile>>> {
    let entries = skills.iter().flatten().flat_map(|skill| &skill.files);
    let objects: Vec<&str> = entries.map(|entry| entry.object.as_str()).collect();
    let mut contents = mirror.read(&objects)?.into_iter();
    let mut all = Vec::new();
    for skill in skills {
        let mut files = Vec::new();
        for (entry, bytes) in skill.iter().flat_map(|skill| &skill.files).zip(&mut contents) {
            let is_executable = entry.kind == EntryKind::Executable;
            files.push(OtherFile { name: entry.path.clone(), bytes, is_executable });
        }
        all.push(files);
    }
    Ok(all)
}
