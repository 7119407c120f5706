//! Skills in the hosts' own folders and in the repository. They are seen, and never written.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::publish::{find_in, skill_name};
use super::{Content, Library, Scope};
use crate::files;

#[derive(Clone, Debug)]
pub struct External {
    pub name: String,
    pub scope: Scope,
    /// Empty on a server.
    pub path: PathBuf,
    pub content: Content,
}

impl Library<'_> {
    /// Other tools' skills, by name. Of two with one name, the first found stands for both.
    pub fn externals(&self) -> Vec<External> {
        let mut names = HashSet::new();
        let mut found: Vec<_> =
            self.provided.iter().filter(|it| names.insert(it.name.clone())).cloned().collect();
        for folder in &self.external_folders {
            let entries = files::entries(folder);
            let skills = entries.iter().filter_map(|entry| read(folder, skill_name(entry)?));
            found.extend(skills.filter(|skill| names.insert(skill.name.clone())));
        }
        found.sort_by(|a, b| a.name.cmp(&b.name));
        found
    }

    pub fn external(&self, name: &str) -> Option<External> {
        self.external_folders
            .iter()
            .filter(|_| super::publish::is_plain_name(name))
            .find_map(|folder| read(folder, name))
            .or_else(|| self.provided.iter().find(|it| it.name == name).cloned())
    }
}

fn read(folder: &Path, name: &str) -> Option<External> {
    let (location, _) = find_in(folder, name, false)?;
    Some(External {
        name: name.to_owned(),
        scope: Scope::External,
        content: Content::new(location.read_file().ok()?),
        path: location.file,
    })
}
