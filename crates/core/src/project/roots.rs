//! A small file in the data folder for each project's folder. This is how a hook finds its project
//! without the database, and how projects are found again after the database is lost or goes back in time.

use std::path::{Path, PathBuf};

use super::marks::Marks;
use super::{Checkout, Project};
use crate::{Error, Result, digest, files};

#[derive(Clone, Copy)]
pub struct Roots<'a> {
    pub data: &'a Path,
}

impl Roots<'_> {
    /// The id of this checkout's project, unless the checkout has changed since it was remembered.
    pub fn project_id(self, checkout: &Checkout) -> Option<String> {
        let (project, marks) = self.at(&checkout.root)?;
        if marks == Marks::of(checkout) { Some(project.id) } else { None }
    }

    pub fn remember(self, checkout: &Checkout, project: &Project) -> Result<()> {
        // JSON has no form for a path that is not UTF-8.
        let root = project.root.to_string_lossy().into_owned().into();
        let text = serde_json::json!((Project { root, ..project.clone() }, Marks::of(checkout))).to_string();
        let path = self.file(&checkout.root);
        if files::read_text(&path).is_ok_and(|old| old == text) {
            return Ok(());
        }
        files::replace_durably(&path, text.as_bytes()).map_err(Error::file(&path))
    }

    /// Whether the data folder has ever had a database.
    pub fn has_any(self) -> bool {
        files::entries(&self.data.join("roots")).iter().any(|path| read(path).is_some())
    }

    fn at(self, root: &Path) -> Option<(Project, Marks)> {
        read(&self.file(root))
    }

    /// Each project with its own marks. The file of a linked folder has that folder's, so it is left out.
    pub(super) fn all(self) -> Vec<(Project, Marks)> {
        let mut projects = Vec::new();
        for path in files::entries(&self.data.join("roots")) {
            if let Some((project, marks)) = read(&path)
                && path == self.file(&project.root)
            {
                projects.push((project, marks));
            }
        }
        projects
    }

    /// The ids of the projects that have published skills.
    pub(crate) fn ids_with_skills(self) -> Vec<String> {
        let mut folders = files::entries(&self.data.join("projects"));
        folders.retain(|folder| {
            folder.join("skills").read_dir().is_ok_and(|mut skills| skills.next().is_some())
        });
        folders.iter().filter_map(|folder| Some(folder.file_name()?.to_str()?.to_owned())).collect()
    }

    fn file(self, root: &Path) -> PathBuf {
        self.data.join("roots").join(digest::marker(&[&root.to_string_lossy()]))
    }
}

fn read(path: &Path) -> Option<(Project, Marks)> {
    serde_json::from_str(&files::read_text(path).ok()?).ok()
}
