//! Listing this machine's projects, and joining a folder to one.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::{Machine, Workspace};
use crate::evidence::Transcripts;
use crate::learn::{Switches, file_edits};
use crate::library::{FollowedFiles, Operation, RevisionAction, Scope, Source};
use crate::project::{KnownProject, Project};
use crate::store::{Note, Notes};
use crate::{Error, Result, text};

#[derive(Debug, Serialize)]
pub struct ProjectSummary {
    pub id: String,
    pub name: String,
    /// Where it is, or where it last was.
    pub folder: PathBuf,
    /// Its folder is gone, or now holds another project.
    pub is_orphan: bool,
    /// The other folders that the user has linked to it.
    pub linked: Vec<PathBuf>,
    pub remotes: Vec<String>,
    pub skills: usize,
    pub pending: usize,
    pub learning: bool,
}

/// Every project, without the folders that are linked to another.
pub fn all(machine: &Machine) -> Result<Vec<Project>> {
    let projects = machine.projects()?;
    machine.partition("")?.write(|| projects.recover(machine.installation.roots()))?;
    projects.all()
}

pub fn list(machine: &Machine) -> Result<Vec<ProjectSummary>> {
    let projects = all(machine)?;
    let known = machine.projects()?.known()?;
    let mut summaries = Vec::new();
    for project in projects {
        let own = known.iter().find(|known| known.project.id == project.id).cloned().unwrap_or_default();
        let linked = known.iter().filter(|other| other.linked_to.as_ref() == Some(&project.id));
        let workspace = machine.open_project(project.clone())?;
        workspace.library.sync_from_disk()?;
        let skills = workspace.library.skills().on_shelf(&workspace.library.shelf(Scope::Project))?;
        summaries.push(ProjectSummary {
            folder: last_folder(&own),
            is_orphan: workspace.checkout().is_none(),
            linked: linked.map(|other| other.project.root.clone()).filter(|root| root.is_dir()).collect(),
            remotes: own.remotes,
            skills: skills.iter().filter(|skill| skill.is_live()).count(),
            pending: workspace.library.proposals().pending()?.len(),
            learning: workspace.settings()?.is_learning(),
            id: project.id,
            name: project.name,
        });
    }
    summaries.sort_by(|a, b| (&a.name, a.is_orphan, &a.folder).cmp(&(&b.name, b.is_orphan, &b.folder)));
    Ok(summaries)
}

fn last_folder(known: &KnownProject) -> PathBuf {
    let has_root = !known.project.root.as_os_str().is_empty();
    if has_root { known.project.root.clone() } else { known.former_roots.last().cloned().unwrap_or_default() }
}

/// The project with this id, name or folder, other than `except`. The folder need not exist any more.
pub fn find(machine: &Machine, wanted: &str, except: Option<&Project>) -> Result<Project> {
    all(machine)?;
    let path = Path::new(wanted);
    let folder = super::privacy::resolved(&std::path::absolute(path).map_err(Error::file(path))?);
    let repository = machine.installation.checkout(path).ok().map(|checkout| checkout.root);
    let mut known = machine.projects()?.known()?;
    known.retain(|known| except.is_none_or(|except| except.id != known.project.id));
    let ways: [&dyn Fn(&KnownProject) -> bool; 5] = [
        &|known| known.project.id == wanted,
        &|known| known.project.root == folder,
        &|known| known.folders().any(|known| *known == folder),
        &|known| known.project.name == wanted && known.linked_to.is_none(),
        // Last, so that a subfolder here cannot stand in for the project of its name.
        &|known| Some(&known.project.root) == repository.as_ref(),
    ];
    for is_it in ways {
        match &known.iter().filter(|known| is_it(known)).collect::<Vec<_>>()[..] {
            [] => {}
            [only] => return machine.projects()?.follow_link((*only).clone()),
            several => {
                let ids: Vec<String> = several.iter().map(|known| known.project.id.clone()).collect();
                return Err(Error::Invalid(format!(
                    "{wanted} could be {}; name one by its id",
                    text::list(&ids, "or")
                )));
            }
        }
    }
    Err(Error::Invalid(format!("Wellworn knows no project {wanted}; `wellworn projects` lists them")))
}

/// Makes the workspace's folder part of `target`. The skills and evidence that it had of its own go with it.
pub fn link(here: &Workspace, target: &Project) -> Result<Project> {
    let machine = here.machine()?;
    let projects = machine.projects()?;
    let own = own_row(here)?;
    let Some(known_target) = projects.with_id(&target.id)?.filter(|known| known.project.id != own.project.id)
    else {
        return Err(Error::Invalid(format!("this folder already is {}", target.name)));
    };
    let from = machine.open_project(own.project.clone())?;
    let to = machine.open_project(target.clone())?;
    let linked = from.library.write(|| {
        // The miner drafts its own again from the evidence. Any other proposal would be left behind.
        if from.library.proposals().pending()?.iter().any(|proposal| proposal.draft.source != Source::Miner) {
            return Err(Error::Invalid(
                "approve or reject this folder's proposals first: `wellworn pending`".into(),
            ));
        }
        move_skills(&from, &to)?;
        Switches(to.library.partition()).inherit_forgetting(Switches(from.library.partition()))?;
        Transcripts(from.library.partition()).move_to(&target.id)?;
        projects.link(own, known_target)
    })?;
    // Hooks go by what this leaves in the data folder.
    machine.open(here.folder())?;
    Ok(linked)
}

fn move_skills(from: &Workspace, to: &Workspace) -> Result<()> {
    from.library.sync_from_disk()?;
    to.library.sync_from_disk()?;
    let shelf = to.library.shelf(Scope::Project);
    let taken = to.library.skills().on_shelf(&shelf)?;
    let mut skills = from.library.skills().on_shelf(&from.library.shelf(Scope::Project))?;
    skills.retain(|skill| skill.is_live());
    if let Some(clash) = skills.iter().find(|skill| taken.iter().any(|other| other.name == skill.name)) {
        return Err(Error::Invalid(format!(
            "both projects have a skill named {}; delete this folder's first",
            clash.name
        )));
    }
    let data = &from.machine()?.installation.data;
    for skill in skills {
        let followed = FollowedFiles::of(data, &from.project().id).get(&skill.name);
        FollowedFiles::of(data, &to.project().id).set(&skill.name, followed.as_deref())?;
        let reason = format!("its folder was linked to {}", to.project().name);
        let operation =
            Operation::on(&skill, from.library.skills().content(&skill)?, RevisionAction::Set, &reason);
        from.library.apply(Operation {
            shelf: shelf.clone(),
            owner: skill.owner,
            state: skill.state,
            ..operation
        })?;
    }
    Ok(())
}

/// Makes a linked folder a project of its own again. The skills stay with the project that it leaves.
pub fn unlink(here: &Workspace) -> Result<Project> {
    let machine = here.machine()?;
    let own = own_row(here)?;
    if own.linked_to.is_none() {
        return Err(Error::Invalid("this folder is not linked to another project".into()));
    }
    machine.projects()?.unlink(own)?;
    Ok(machine.open(here.folder())?.project().clone())
}

fn own_row(here: &Workspace) -> Result<KnownProject> {
    let machine = here.machine()?;
    let checkout = here.checkout().ok_or_else(|| Error::Invalid("the project has no folder here".into()))?;
    machine.projects()?.open_folder(checkout, machine.installation.roots())
}

/// An agent can write to the skills of any project, so an edit is not left until someone next works there.
/// The projects whose ids are in `checked` have just had their upkeep, which does the same.
pub(super) fn hold_risky_edits(machine: &Machine, checked: &[String]) -> Result<()> {
    let ids = machine.installation.roots().ids_with_skills();
    for project in machine.projects()?.all()? {
        if ids.contains(&project.id) && !checked.contains(&project.id) {
            let workspace = machine.open_project(project)?;
            workspace.library.sync_scope(Scope::Project)?;
            workspace.announce(file_edits::check_recent(&workspace.library)?)?;
        }
    }
    Ok(())
}

/// Once for each new clone, says that a project with skills has the same remote.
pub fn hint_at_link(here: &Workspace) -> Result<Option<String>> {
    let notes = Notes(here.library.partition());
    let remotes = here.checkout().map(|checkout| checkout.remotes()).unwrap_or_default();
    if remotes.is_empty() || notes.get(Note::LinkConsidered)?.is_some() {
        return Ok(None);
    }
    notes.set(Note::LinkConsidered, here.now())?;
    let machine = here.machine()?;
    let has_skills = |project: &Project| -> Result<bool> {
        let visible = crate::library::Skills(machine.partition(&project.id)?).visible()?;
        Ok(visible.iter().any(|skill| skill.shelf.scope == Scope::Project && skill.is_live()))
    };
    if has_skills(here.project())? {
        return Ok(None);
    }
    for known in machine.projects()?.known()? {
        let its_remotes = known.all_remotes(&machine.installation.home);
        if its_remotes.iter().any(|remote| remotes.contains(remote)) && has_skills(&known.project)? {
            return Ok(Some(format!(
                "this clone has the same remote as the project that has been in {}, and none of its skills. \
                 If they are one project, run `wellworn link {}`.",
                last_folder(&known).display(),
                known.project.id
            )));
        }
    }
    Ok(None)
}
