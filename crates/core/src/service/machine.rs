//! The local user's installation: its data folder, its database and its projects.

use std::cell::{OnceCell, RefCell};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::workspace::Site;
use super::{Spool, Workspace};
use crate::library::{Library, SkillFolder, Surroundings, bundled};
use crate::project::{Checkout, Project, Projects, Roots};
use crate::store::{Accounts, Partition, Store, Submissions};
use crate::time::Clock;
use crate::{Error, Result, files};

/// The local user's account.
pub const ACCOUNT: &str = "local";
pub(super) const DATABASE_FILE: &str = "wellworn.db";

type SkillFolders = dyn Fn(&Path) -> Vec<SkillFolder> + Send + Sync;

/// All that `core` is told of this machine.
#[derive(Clone)]
pub struct Installation {
    pub data: PathBuf,
    /// The settings file.
    pub config: PathBuf,
    pub home: PathBuf,
    /// Selects PostgreSQL.
    pub database_url: Option<String>,
    pub clock: Clock,
    /// Where hosts look for skills, for the working tree at a path.
    pub skill_folders: Arc<SkillFolders>,
}

impl Installation {
    pub fn spool(&self) -> Spool<'_> {
        Spool { data: &self.data, clock: self.clock }
    }

    pub fn roots(&self) -> Roots<'_> {
        Roots { data: &self.data }
    }

    pub fn checkout(&self, folder: &Path) -> Result<Checkout> {
        Checkout::of(folder, &self.home)
    }

    /// A new connection. On PostgreSQL it touches no disk.
    pub fn connect(&self) -> Result<Store> {
        if let Some(url) = &self.database_url {
            return Ok(Store::open_url(url)?.with_clock(self.clock));
        }
        files::create_private_folder(&self.data).map_err(Error::file(&self.data))?;
        let file = self.data.join(DATABASE_FILE);
        let is_gone = || file.metadata().map_or(true, |metadata| metadata.len() == 0);
        // Looked at again last, since a first run elsewhere may be making both.
        if is_gone() && self.roots().has_any() && is_gone() {
            return Err(Error::Damaged {
                location: file.display().to_string(),
                cause: "it is empty or missing".into(),
            });
        }
        Ok(Store::open_file(&file)?.with_clock(self.clock))
    }
}

/// An installation with its connection, which is made only when it is needed. A thread makes its own.
pub struct Machine {
    pub installation: Installation,
    store: OnceCell<Store>,
    notices: RefCell<Vec<String>>,
}

impl Machine {
    pub fn new(installation: Installation) -> Machine {
        Machine { installation, store: OnceCell::new(), notices: RefCell::default() }
    }

    pub(super) fn store(&self) -> Result<&Store> {
        if let Some(store) = self.store.get() {
            return Ok(store);
        }
        let data = &self.installation.data;
        files::create_private_folder(data).map_err(Error::file(data))?;
        let store = self.installation.connect()?;
        Accounts::of(&store).ensure(ACCOUNT)?;
        Ok(self.store.get_or_init(|| store))
    }

    /// The forms that have been sent to the local pages.
    pub fn submissions(&self) -> Result<Submissions<'_>> {
        Ok(Submissions::of(self.store()?))
    }

    pub(super) fn projects(&self) -> Result<Projects<'_>> {
        Ok(Projects { store: self.store()?, account: ACCOUNT })
    }

    pub(super) fn partition<'a>(&'a self, project: &'a str) -> Result<Partition<'a>> {
        Ok(Partition { store: self.store()?, account: ACCOUNT, project })
    }

    /// The workspace of the project that `folder` is in.
    pub fn open(&self, folder: &Path) -> Result<Workspace<'_>> {
        let checkout = self.installation.checkout(folder)?;
        let project = self.projects()?.open(&checkout, self.installation.roots())?;
        self.workspace(project, Some(checkout))
    }

    /// As [`Machine::open`], for a command that changes nothing. If the data folder is read-only or full,
    /// this machine works on a copy of the database from now on.
    pub fn open_to_read(&self, folder: &Path) -> Result<Workspace<'_>> {
        let data = &self.installation.data;
        let file = data.join(DATABASE_FILE);
        let is_unopened = self.store.get().is_none() && self.installation.database_url.is_none();
        if is_unopened && file.metadata().is_ok_and(|metadata| metadata.len() > 0) && !has_room(data) {
            let copy = Store::copy_of_file(&file)?.with_clock(self.installation.clock);
            self.store.get_or_init(|| copy);
            let notice =
                format!("{} is read-only or full, so these are the skills as last recorded", data.display());
            self.notices.borrow_mut().push(notice);
        }
        self.open(folder)
    }

    /// A project's workspace, as seen from its main working tree if that is on this machine.
    pub fn open_project(&self, project: Project) -> Result<Workspace<'_>> {
        let checkout =
            self.installation.checkout(&project.root).ok().filter(|checkout| checkout.root == project.root);
        self.workspace(project, checkout)
    }

    fn workspace(&self, project: Project, checkout: Option<Checkout>) -> Result<Workspace<'_>> {
        let tree = checkout.as_ref().map(|checkout| checkout.worktree.clone());
        let surroundings = Surroundings::Machine {
            data: &self.installation.data,
            external_folders: (self.installation.skill_folders)(tree.as_ref().unwrap_or(&project.root)),
            checkout: tree,
        };
        let library = Library::new(self.store()?, ACCOUNT, project, surroundings);
        self.notices.borrow_mut().extend(bundled::install(&library)?);
        // Hooks take this to mean that all is published, so it comes last.
        if let Some(checkout) = &checkout
            && !self.store()?.is_copy()
        {
            self.installation.roots().remember(checkout, &library.project)?;
        }
        Ok(Workspace { library, site: Site::Machine { machine: self, checkout } })
    }

    /// What has come up on the way that the user should hear.
    pub fn take_notices(&self) -> Vec<String> {
        self.notices.take()
    }
}

/// Whether the folder can take the files that opening a database makes, and a first change.
fn has_room(folder: &Path) -> bool {
    const NEEDED_BYTES: usize = 256 << 10;
    tempfile::tempfile_in(folder).and_then(|mut file| file.write_all(&vec![0; NEEDED_BYTES])).is_ok()
}
