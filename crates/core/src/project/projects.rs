//! The `projects` table, and the rules by which a folder finds its row.
//!
//! Two folders are taken for one project only on strong evidence, or when the user links them. A
//! wrong guess would give one client's skills to another, while a missed one costs a `wellworn link`.

use std::path::{Path, PathBuf};

use super::marks::Marks;
use super::{Checkout, Project, Roots};
use crate::store::{DriverError, Row, Store, Value, params};
use crate::time::Millis;
use crate::{Result, digest, files, text};

/// A project with all that is known of where it has been.
#[derive(Clone, Debug, Default)]
pub struct KnownProject {
    pub project: Project,
    /// Where it was before it moved, and where it has had worktrees.
    pub former_roots: Vec<PathBuf>,
    pub remotes: Vec<String>,
    /// The id of the project that the user has linked this folder to.
    pub linked_to: Option<String>,
    /// When it took the place of another project in its folder; otherwise 0.
    pub arrived_at: Millis,
    marks: Marks,
}

/// One account's projects.
#[derive(Clone, Copy)]
pub struct Projects<'a> {
    pub store: &'a Store,
    pub account: &'a str,
}

impl Projects<'_> {
    /// The checkout's project, which is created or follows a move as needed.
    pub fn open(self, checkout: &Checkout, roots: Roots) -> Result<Project> {
        let own = self.open_folder(checkout, roots)?;
        self.follow_link(own)
    }

    /// As [`Projects::open`], but the folder's own row, even if it is linked to another.
    pub(crate) fn open_folder(self, checkout: &Checkout, roots: Roots) -> Result<KnownProject> {
        let marks = Marks::of(checkout);
        let remotes = checkout.remotes();
        if let Some(known) = self.at(&checkout.root)?
            && known.marks == marks
            && known.remotes == remotes
            && known.has_been_in(&checkout.worktree)
        {
            return Ok(known);
        }
        self.store.write(self.account, || {
            self.recover(roots)?;
            let mut known = self.identify(checkout, &marks)?;
            known.move_to(&checkout.root);
            // Its sessions stay the project's after a worktree is removed.
            if !known.has_been_in(&checkout.worktree) {
                known.former_roots.push(checkout.worktree.clone());
            }
            known.marks = marks;
            known.remotes = remotes;
            self.save(&known)?;
            Ok(known)
        })
    }

    fn identify(self, checkout: &Checkout, marks: &Marks) -> Result<KnownProject> {
        let Some(mut here_before) = self.at(&checkout.root)? else {
            return Ok(self
                .moved_here(checkout, marks)?
                .unwrap_or_else(|| KnownProject::new(&checkout.root)));
        };
        if here_before.marks.continue_in(marks) {
            return Ok(here_before);
        }
        let moved_here = self.moved_here(checkout, marks)?;
        // A folder with no git history has only its path to go by.
        if moved_here.is_none() && !here_before.marks.has_history() {
            return Ok(here_before);
        }
        here_before.move_to(Path::new(""));
        self.save(&here_before)?;
        let newcomer = moved_here.unwrap_or_else(|| KnownProject::new(&checkout.root));
        Ok(KnownProject { arrived_at: self.arrival_of(checkout), ..newcomer })
    }

    fn arrival_of(self, checkout: &Checkout) -> Millis {
        let description =
            checkout.git_folder.as_ref().and_then(|git| git.join("description").metadata().ok());
        match description {
            Some(metadata) => self.store.clock().at_file_time(files::touched(&metadata)),
            None => self.store.now(),
        }
    }

    /// The project that this checkout was under another path. A copy is not a move.
    fn moved_here(self, checkout: &Checkout, marks: &Marks) -> Result<Option<KnownProject>> {
        let mut all = self.known()?;
        all.retain(|known| known.project.root != checkout.root);
        // The first release took `.bare` itself for the root of its worktrees.
        let is_this_folder = |known: &KnownProject| {
            known.marks.is_same_folder(marks) || Some(&known.project.root) == checkout.git_folder.as_ref()
        };
        let has_changed_disks =
            |known: &KnownProject| known.marks.is_same_clone(marks) && known.has_left_its_folder();
        let position = all.iter().position(is_this_folder).or_else(|| all.iter().position(has_changed_disks));
        Ok(position.map(|index| all.swap_remove(index)))
    }

    pub(crate) fn follow_link(self, own: KnownProject) -> Result<Project> {
        let target = match &own.linked_to {
            Some(id) => self.with_id(id)?,
            None => None,
        };
        Ok(target.unwrap_or(own).project)
    }

    /// Makes the folder of `own` part of `target`. A target whose own folder is gone moves in.
    pub(crate) fn link(self, mut own: KnownProject, mut target: KnownProject) -> Result<Project> {
        if !target.project.root.is_dir() && target.has_left_its_folder() {
            target.move_to(&own.project.root);
            target.marks = std::mem::take(&mut own.marks);
            target.remotes = std::mem::take(&mut own.remotes);
            target.former_roots.append(&mut own.former_roots);
            target.arrived_at = 0;
            own.project.root.clear();
            self.save(&target)?;
        }
        let sql = "UPDATE projects SET linked_to = $3 WHERE account_id = $1 AND linked_to = $2";
        self.store.execute(sql, params![self.account, &own.project.id, &target.project.id])?;
        self.save(&KnownProject { linked_to: Some(target.project.id.clone()), ..own })?;
        Ok(target.project)
    }

    pub(crate) fn unlink(self, own: KnownProject) -> Result<()> {
        self.save(&KnownProject { linked_to: None, ..own })
    }

    /// The project of a folder that is not on this machine, created if need be.
    pub fn by_root(self, root: &Path) -> Result<Project> {
        if let Some(project) = self.find(root)? {
            return Ok(project);
        }
        self.store.write(self.account, || {
            let known = self.at(root)?.unwrap_or_else(|| KnownProject::new(root));
            self.save(&known)?;
            Ok(known.project)
        })
    }

    /// As [`Projects::by_root`], but creates nothing.
    pub fn find(self, root: &Path) -> Result<Option<Project>> {
        self.at(root)?.map(|known| self.follow_link(known)).transpose()
    }

    /// Adds the projects that the data folder remembers and the database lacks, as after a repair or
    /// after an older database has been put back.
    pub fn recover(self, roots: Roots) -> Result<()> {
        let known = self.known()?;
        let mut lacking = roots.all();
        lacking.retain(|(project, _)| known.iter().all(|known| known.project.id != project.id));
        // A project that has moved is remembered twice, and the last one saved counts.
        lacking.sort_by_key(|(project, _)| project.root.exists());
        for (mut project, marks) in lacking {
            if known.iter().any(|known| known.project.root == project.root) {
                project.root.clear();
            }
            self.save(&KnownProject { project, marks, ..KnownProject::default() })?;
        }
        // Nothing remembers the folder of a project that another has replaced, but its skills are still there.
        let known = self.known()?;
        for id in roots.ids_with_skills() {
            if known.iter().all(|known| known.project.id != id) {
                let project = Project { name: id.clone(), id, root: PathBuf::new() };
                self.save(&KnownProject { project, ..KnownProject::default() })?;
            }
        }
        Ok(())
    }

    /// Every project, without the folders that are linked to another.
    pub fn all(self) -> Result<Vec<Project>> {
        let known = self.known()?.into_iter();
        Ok(known.filter(|known| known.linked_to.is_none()).map(|known| known.project).collect())
    }

    pub fn known(self) -> Result<Vec<KnownProject>> {
        let sql = "SELECT id, name, root, marks, former_roots, remotes, linked_to, arrived_at
                   FROM projects WHERE account_id = $1 ORDER BY id";
        self.store.all(sql, params![self.account], read_project)
    }

    pub fn with_id(self, id: &str) -> Result<Option<KnownProject>> {
        let sql = "SELECT id, name, root, marks, former_roots, remotes, linked_to, arrived_at
                   FROM projects WHERE account_id = $1 AND id = $2";
        self.store.first(sql, params![self.account, id], read_project)
    }

    fn at(self, root: &Path) -> Result<Option<KnownProject>> {
        let sql = "SELECT id, name, root, marks, former_roots, remotes, linked_to, arrived_at
                   FROM projects WHERE account_id = $1 AND root = $2 ORDER BY id DESC";
        self.store.first(sql, params![self.account, root.to_string_lossy().into_owned()], read_project)
    }

    fn save(self, known: &KnownProject) -> Result<()> {
        let Project { id, name, root } = &known.project;
        let former_roots: Vec<_> = known.former_roots.iter().map(|root| root.to_string_lossy()).collect();
        let sql = "INSERT INTO projects (account_id, id, name, root, marks, former_roots, remotes, linked_to, arrived_at)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
                   ON CONFLICT (account_id, id) DO UPDATE
                   SET root = $4, marks = $5, former_roots = $6, remotes = $7, linked_to = $8, arrived_at = $9";
        let values = params![
            self.account,
            id,
            name,
            root.to_string_lossy().into_owned(),
            Value::json(&known.marks),
            Value::json(&former_roots),
            Value::json(&known.remotes),
            known.linked_to.as_ref(),
            known.arrived_at,
        ];
        self.store.execute(sql, values)
    }
}

fn read_project(row: &mut Row) -> Result<KnownProject, DriverError> {
    Ok(KnownProject {
        project: Project { id: row.text()?, name: row.text()?, root: row.text()?.into() },
        marks: row.json()?,
        former_roots: row.json()?,
        remotes: row.json()?,
        linked_to: row.optional_text()?,
        arrived_at: row.int()?,
    })
}

impl KnownProject {
    fn new(root: &Path) -> KnownProject {
        let name = crate::shell::path::file_name(&root.to_string_lossy()).to_owned();
        let id = text::slug(&format!("{} {}", text::shorten(&name, 40), digest::random_id(4)));
        KnownProject { project: Project { id, name, root: root.to_owned() }, ..KnownProject::default() }
    }

    /// Its root and its former roots.
    pub fn folders(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.project.root].into_iter().chain(&self.former_roots).filter(|root| !root.as_os_str().is_empty())
    }

    /// The checkout at its root, if that is still this project's.
    pub(crate) fn checkout(&self, home: &Path) -> Option<Checkout> {
        let root = &self.project.root;
        let checkout = Checkout::of(root, home).ok()?;
        // The first release took `.bare` itself for the root of its worktrees.
        let is_its_git_folder = checkout.git_folder.as_ref() == Some(root);
        (checkout.root == *root || is_its_git_folder).then_some(checkout)
    }

    /// The remotes that it was last seen with, and those that it has now. The first release recorded none.
    pub(crate) fn all_remotes(&self, home: &Path) -> Vec<String> {
        let mut remotes = self.remotes.clone();
        for remote in self.checkout(home).map(|checkout| checkout.remotes()).unwrap_or_default() {
            if !remotes.contains(&remote) {
                remotes.push(remote);
            }
        }
        remotes
    }

    /// Whether `path` lies in its folder under a new name.
    pub(crate) fn has_moved_above(&self, path: &Path) -> bool {
        path.ancestors().any(|folder| self.marks.are_of_folder(folder))
    }

    /// Too weak to join two projects, and right for keeping one private.
    pub(crate) fn may_be_copied_to(&self, checkout: &Checkout) -> bool {
        self.marks.share_a_reflog(&Marks::of(checkout))
    }

    fn has_been_in(&self, folder: &Path) -> bool {
        self.folders().any(|known| known.to_string_lossy() == folder.to_string_lossy())
    }

    fn move_to(&mut self, root: &Path) {
        let old_root = std::mem::replace(&mut self.project.root, root.to_owned());
        if !old_root.as_os_str().is_empty() && !self.has_been_in(&old_root) {
            self.former_roots.push(old_root);
        }
    }

    /// Whether it is certainly no longer where it was. If its folder is empty, or the one above it is
    /// missing or empty too, its drive may merely be away.
    fn has_left_its_folder(&self) -> bool {
        let root = &self.project.root;
        match Checkout::of(root, Path::new("")) {
            Ok(_) if files::entries(root).is_empty() => false,
            Ok(checkout) => checkout.root != *root || !self.marks.continue_in(&Marks::of(&checkout)),
            Err(_) => root.parent().is_none_or(|parent| !files::entries(parent).is_empty()),
        }
    }
}
