//! Checking the store, and rebuilding it from the published files.

use std::fs;
use std::path::{Path, PathBuf};

use super::forget::DAMAGED_PREFIX;
use super::machine::DATABASE_FILE;
use super::{Installation, Machine, Workspace, projects};
use crate::library::{SkillList, State};
use crate::recall::{SearchIndex, published_layers};
use crate::store::Store;
use crate::{Error, Result};

pub struct Rebuilt {
    pub projects: usize,
    /// Where the damaged database now is.
    pub set_aside: PathBuf,
}

/// Reads the whole database, makes sure that the data folder can be written, and writes the indexes anew.
pub fn check(workspace: &Workspace) -> Result<SkillList> {
    let machine = workspace.machine()?;
    let data = &machine.installation.data;
    machine.store()?.check()?;
    tempfile::tempfile_in(data).map_err(Error::file(data))?;
    workspace.library.sync_from_disk()?;
    workspace.library.indexer().rebuild()?;
    workspace.library.listing(false)
}

/// Sets a damaged database aside and rebuilds the library. `None` if the database is sound.
pub fn repair(installation: &Installation, folder: &Path) -> Result<Option<Rebuilt>> {
    match try_out(&Machine::new(installation.clone()), folder) {
        Ok(()) => return Ok(None),
        Err(Error::Damaged { .. }) if installation.database_url.is_none() => {}
        Err(error) => return Err(error),
    }
    let data = &installation.data;
    let set_aside = data.join(format!("{DAMAGED_PREFIX}{}", installation.clock.now()));
    fs::create_dir(&set_aside).map_err(Error::file(&set_aside))?;
    for suffix in ["-wal", "-shm", ""] {
        let name = format!("{DATABASE_FILE}{suffix}");
        if data.join(&name).exists() {
            fs::rename(data.join(&name), set_aside.join(&name)).map_err(Error::file(&set_aside))?;
        }
    }
    Store::open_file(&data.join(DATABASE_FILE))?;

    let machine = Machine::new(installation.clone());
    let projects = projects::all(&machine)?;
    for project in &projects {
        // The old index is all that still knows which skills were dormant.
        let old_index = SearchIndex::new(published_layers(data, Some(&project.id), installation.clock.now()));
        let library = machine.open_project(project.clone())?.library;
        library.sync_from_disk()?;
        for skill in library.skills().visible()? {
            if old_index.named(&skill.name).is_some_and(|card| card.state == State::Dormant) {
                library.set_manual(&skill, true)?;
            }
            // These files were published by us, whichever agent was at work at the time.
            library.skills().clear_write_times(&skill)?;
        }
        library.recover_archives()?;
        library.indexer().rebuild()?;
    }
    Ok(Some(Rebuilt { projects: projects.len(), set_aside }))
}

fn try_out(machine: &Machine, folder: &Path) -> Result<()> {
    machine.store()?.check()?;
    machine.open(folder)?.library.sync_from_disk()
}
