//! Skills in the hosts' own folders and in the repository. They are seen, and never written.

use std::path::{Path, PathBuf};

use super::publish::{find_in, is_plain_name, skill_name};
use super::{Content, Library, Scope, Surroundings};
use crate::files;

#[derive(Clone, Debug)]
pub struct External {
    pub name: String,
    pub scope: Scope,
    /// A server has none.
    pub path: Option<PathBuf>,
    pub content: Content,
}

impl Library<'_> {
    /// Other tools' skills, by name. Of two with one name, the first found stands for both.
    pub fn externals(&self) -> Vec<External> {
        let mut found = Vec::new();
        match &self.surroundings {
            Surroundings::Server { provided } => found.clone_from(provided),
            Surroundings::Machine { external_folders, .. } => {
                for folder in external_folders {
                    found.extend(
                        files::entries(folder).iter().filter_map(|entry| read(folder, skill_name(entry)?)),
                    );
                }
            }
        }
        found.sort_by(|a, b| a.name.cmp(&b.name));
        found.dedup_by(|later, first| later.name == first.name);
        found
    }

    pub fn external(&self, name: &str) -> Option<External> {
        match &self.surroundings {
            Surroundings::Server { provided } => provided.iter().find(|skill| skill.name == name).cloned(),
            Surroundings::Machine { external_folders, .. } if is_plain_name(name) => {
                external_folders.iter().find_map(|folder| read(folder, name))
            }
            Surroundings::Machine { .. } => None,
        }
    }

    /// The same library on a server, beside these skills.
    pub(crate) fn beside(&self, provided: Vec<External>) -> Self {
        Library { surroundings: Surroundings::Server { provided }, ..self.clone() }
    }
}

fn read(folder: &Path, name: &str) -> Option<External> {
    let (location, _) = find_in(folder, name, false)?;
    Some(External {
        name: name.to_owned(),
        scope: Scope::External,
        content: Content::new(location.read_file().ok()?),
        path: Some(location.file),
    })
}
