//! Erases what was kept of conversations. Skills stay, and so do decisions, so that nothing that was rejected
//! comes back.

use std::fs;
use std::path::{Path, PathBuf};

use super::machine::DATABASE_FILE;
use super::{Installation, Machine, Workspace};
use crate::evidence::Transcripts;
use crate::learn::review::{Receipts, ReviewQueue};
use crate::library::{IndexParts, Proposals};
use crate::project::{KnownProject, Project};
use crate::recall::{Conversation, Sent};
use crate::store::{Note, Notes, Partition};
use crate::upkeep::Uses;
use crate::{Error, Result, files};

pub(super) const DAMAGED_PREFIX: &str = "damaged-";

/// Erases a project's rows, and returns from how many transcripts they came.
pub fn forget_rows(workspace: &Workspace) -> Result<u64> {
    let library = &workspace.library;
    let partition = library.partition();
    let (transcripts, sessions) = library.write(|| {
        forget_in_other_projects(partition)?;
        workspace.queue().forget()?;
        library.log().erase()?;
        library.skills().forget_reasons()?;
        IndexParts::of(library).erase()?;
        library.proposals().forget_evidence()?;
        Uses(partition).forget_reasons()?;
        Receipts(partition).forget_details()?;
        Notes(partition).remove(Note::PortableTopics)?;
        // Otherwise the worker would read it all again with the next turn of each conversation.
        Notes(partition).set(Note::ForgottenAt, workspace.now())?;
        Ok((Transcripts(partition).forget()?, Uses(partition).forget_sessions()?))
    })?;
    if let Ok(machine) = workspace.machine() {
        // The index has the error lines that the erased evidence gave it.
        library.indexer().erase_outdated_symptoms()?;
        let conversations = Conversation::folder(&machine.installation.data);
        remove_all(sessions.iter().map(|marker| conversations.join(marker)))?;
        remove_all(conversations_with_files_in(&machine.installation, &workspace.project().root))?;
        remove_all(super::hook_notes::files_of_project(
            machine.installation.spool(),
            &workspace.project().id,
        ))?;
        machine.installation.spool().take_notices(&workspace.project().id);
        machine.installation.spool().take_deliveries(&workspace.project().id);
    }
    Ok(transcripts)
}

/// A conversation that worked in two projects has its words in both.
fn forget_in_other_projects(partition: Partition) -> Result<()> {
    for (project, marker) in Transcripts(partition).shared_with_others()? {
        let other = Partition { project: &project, ..partition };
        let Some(evidence) = Transcripts(other).evidence_of(&marker)? else { continue };
        let keys: Vec<u64> = evidence.exchanges.iter().map(|exchange| exchange.key).collect();
        ReviewQueue(other).withdraw(&keys)?;
        Transcripts(other).forget_one(&marker)?;
        Proposals(other).forget_mined()?;
        Notes(other).set(Note::ForgottenAt, other.store.now())?;
    }
    Ok(())
}

/// Hooks also note the files of conversations that the worker has not counted.
fn conversations_with_files_in(installation: &Installation, root: &Path) -> Vec<PathBuf> {
    let is_inside = |sent: &Sent| matches!(sent, Sent::File(file) if Path::new(file).starts_with(root));
    let mut paths = files::entries(&Conversation::folder(&installation.data));
    paths.retain(|path| root.is_absolute() && Conversation::at(path.clone()).entries.iter().any(is_inside));
    paths
}

/// Erases what this machine has of these projects' conversations, and returns from how many transcripts it came.
pub fn forget_projects(machine: &Machine, projects: Vec<Project>) -> Result<u64> {
    let mut transcripts = 0;
    for project in projects {
        let is_or_is_linked = |known: &KnownProject| {
            known.project.id == project.id || known.linked_to.as_ref() == Some(&project.id)
        };
        for known in machine.projects()?.known()?.into_iter().filter(is_or_is_linked) {
            transcripts += forget_rows(&machine.open_project(known.project)?)?;
        }
    }
    let copies = old_copies(&machine.installation);
    if !copies.is_empty() {
        remove_all(copies)?;
        let data = &machine.installation.data;
        files::flush_folder(data).map_err(Error::file(data))?;
    }
    machine.store()?.purge()?;
    Ok(transcripts)
}

/// The same for every project, also those that Wellworn has not met yet.
pub fn forget_everything(machine: &Machine) -> Result<u64> {
    let everywhere = machine.partition("")?;
    Notes(everywhere).set(Note::ForgottenAt, everywhere.store.now())?;
    Transcripts(everywhere).forget_all_starts()?;
    let installation = &machine.installation;
    let spool = installation.spool();
    remove_all([Conversation::folder(&installation.data), spool.hook_notes_folder(), spool.trouble_file()])?;
    forget_projects(machine, super::projects::all(machine)?)
}

/// The backups from before a migration, and the damaged databases that a repair set aside. They hold the same
/// text, and one project cannot be erased from a damaged file, so forgetting deletes them.
pub fn old_copies(installation: &Installation) -> Vec<PathBuf> {
    let mut copies = files::entries(&installation.data);
    copies.retain(|path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        name.starts_with(DAMAGED_PREFIX) || name.starts_with(DATABASE_FILE) && name.contains(".backup")
    });
    copies
}

fn remove_all(paths: impl IntoIterator<Item = PathBuf>) -> Result<()> {
    for path in paths.into_iter().filter(|path| path.exists()) {
        let removed = if path.is_dir() { fs::remove_dir_all(&path) } else { fs::remove_file(&path) };
        removed.map_err(Error::file(&path))?;
    }
    Ok(())
}
