//! Syncing this machine's personal and project skills through a git remote.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::{ACCOUNT, Machine, Workspace};
use crate::library::{Scope, Shelf, Skill, Skills};
use crate::project::KnownProject;
use crate::store::{Accounts, Note, Notes};
use crate::sync::{
    self, Commit, LocalProject, Match, Mirror, NO_FOLDER, RemoteProject, ShelfSync, SyncBranch, SyncStates,
};
pub use crate::sync::{RunGit, Side, SyncResult, SyncedSkill};
use crate::time::{MINUTE, Millis};
use crate::{Error, Result, guard, text};

/// Another machine's push can get in before ours, and we then start again.
const MAX_ROUNDS: usize = 5;
/// How often the worker looks for news when nothing has changed here.
const LOOK_EVERY: Millis = 10 * MINUTE;

/// What the user has decided. Projects are named by their ids.
#[derive(Default)]
pub struct SyncChoices {
    pub sides: Vec<ChosenSide>,
    pub folders: Vec<(String, FolderChoice)>,
}

pub struct ChosenSide {
    /// `None` for a personal skill.
    pub project: Option<String>,
    pub name: String,
    pub side: Side,
}

/// Where on the remote a project's skills go.
#[derive(Clone, Debug)]
pub enum FolderChoice {
    Existing(String),
    New,
    StayBehind,
}

#[derive(Debug, Default, Serialize)]
pub struct SyncReport {
    /// Without any password.
    pub remote: String,
    /// Those that were not in step.
    pub skills: Vec<SyncedSkill>,
    pub left_behind: Vec<LeftBehind>,
    /// The remote's projects that no project of this machine is matched with.
    pub elsewhere: Vec<String>,
}

/// A project that was not synced.
#[derive(Debug, Serialize)]
pub struct LeftBehind {
    pub project: String,
    pub folder: PathBuf,
    pub why: WhyLeft,
    /// The remote's projects that it might be.
    pub candidates: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum WhyLeft {
    Excluded,
    NoRemote,
    Ambiguous,
}

/// A project that is synced, with its place on the branch.
struct Travelling<'a> {
    workspace: Workspace<'a>,
    there: RemoteProject,
}

/// Holds the one lock that all syncs of this machine take.
pub struct Syncing<'a> {
    here: &'a Workspace<'a>,
    machine: &'a Machine,
    mirror: Mirror<'a>,
    remote: String,
    /// The user has not yet agreed to send anything to this remote.
    pub is_first: bool,
}

impl<'a> Syncing<'a> {
    /// With no `remote`, the one that was last used.
    pub fn open(here: &'a Workspace<'a>, remote: Option<&str>, run_git: RunGit<'a>) -> Result<Syncing<'a>> {
        let machine = here.machine()?;
        let saved = Notes(machine.partition("")?).get(Note::SyncRemote)?;
        let remote = match remote {
            // A folder must mean the same from wherever the next sync is run.
            Some(remote) if Path::new(remote).exists() => {
                dunce::canonicalize(remote).map_err(Error::file(Path::new(remote)))?.display().to_string()
            }
            Some(remote) => remote.to_owned(),
            None => saved.clone().ok_or_else(|| {
                Error::Invalid("name a git remote the first time: `wellworn sync REMOTE`".into())
            })?,
        };
        let mirror = Mirror::open(&machine.installation.data, &remote, run_git)?;
        Ok(Syncing { here, machine, mirror, is_first: saved.as_ref() != Some(&remote), remote })
    }

    /// What a sync would do. Nothing is sent or taken in.
    pub fn preview(&self, choices: &SyncChoices) -> Result<SyncReport> {
        let branch = SyncBranch::read(&self.mirror, self.mirror.fetch()?)?;
        let (travelling, mut report) = self.match_projects(&branch, choices)?;
        report.add(self.plan(None, &branch, choices)?.report());
        for project in &travelling {
            report.add(self.plan(Some(project), &branch, choices)?.report());
        }
        Ok(report)
    }

    pub fn run(&self, choices: &SyncChoices) -> Result<SyncReport> {
        let mut branch = SyncBranch::read(&self.mirror, self.mirror.fetch()?)?;
        Notes(self.machine.partition("")?).set(Note::SyncRemote, &self.remote)?;
        let (travelling, mut report) = self.match_projects(&branch, choices)?;
        for project in &travelling {
            self.remember_folder(&project.workspace.project().id, &project.there.folder)?;
        }
        for (project, choice) in &choices.folders {
            if let FolderChoice::StayBehind = choice {
                self.remember_folder(project, NO_FOLDER)?;
            }
        }
        let has_shared_folder = |project: &Travelling| {
            travelling.iter().filter(|other| other.there.folder == project.there.folder).count() > 1
        };
        for _ in 0..MAX_ROUNDS + travelling.len() {
            let mut commit = Commit::default();
            let sending = self.take_in(&travelling, &branch, choices, &mut commit, &mut report)?;
            if commit.is_empty() {
                return Ok(report);
            }
            match self.mirror.push(branch.commit.as_deref(), &commit, self.here.now() / 1000) {
                Ok(pushed) => {
                    branch = SyncBranch::read(&self.mirror, Some(pushed))?;
                    sending.iter().try_for_each(|shelf| shelf.note_pushed(&branch))?;
                    // Two clones here may share a folder, and each has yet to see what the other sent.
                    if !travelling.iter().any(has_shared_folder) {
                        return Ok(report);
                    }
                }
                Err(refusal) => match self.mirror.fetch() {
                    Ok(newer) if newer != branch.commit => branch = SyncBranch::read(&self.mirror, newer)?,
                    _ => return Err(refusal),
                },
            }
        }
        Err(Error::Invalid("the remote keeps changing; nothing is lost, so sync again".into()))
    }

    /// Takes in what `branch` has for each shelf, and adds to `commit` what it lacks. Returns the shelves that did.
    fn take_in<'s>(
        &'s self,
        travelling: &'s [Travelling],
        branch: &SyncBranch,
        choices: &SyncChoices,
        commit: &mut Commit,
        report: &mut SyncReport,
    ) -> Result<Vec<ShelfSync<'s>>> {
        let mut sending = Vec::new();
        let mut written_folders = Vec::new();
        for project in std::iter::once(None).chain(travelling.iter().map(Some)) {
            let folder = project.map(|project| &project.there.folder);
            if written_folders.contains(&folder) {
                continue;
            }
            let mut shelf = self.plan(project, branch, choices)?;
            shelf.take_in()?;
            report.add(shelf.report());
            if let Some(project) = project.filter(|project| !branch.has_project(&project.there.folder)) {
                project.there.write(commit);
            }
            if shelf.has_outgoing() {
                shelf.write_outgoing(commit);
                written_folders.push(folder);
                sending.push(shelf);
            }
        }
        Ok(sending)
    }

    /// With no `project`, for the personal skills.
    fn plan<'s>(
        &'s self,
        project: Option<&'s Travelling>,
        branch: &SyncBranch,
        choices: &SyncChoices,
    ) -> Result<ShelfSync<'s>> {
        let (library, scope) = match project {
            Some(project) => (&project.workspace.library, Scope::Project),
            None => (&self.here.library, Scope::Personal),
        };
        let id = project.map(|project| &project.workspace.project().id);
        let keep = |name: &str| {
            let chosen =
                choices.sides.iter().find(|chosen| chosen.name == name && chosen.project.as_ref() == id);
            chosen.map(|chosen| chosen.side)
        };
        let path = sync::shelf_path(project.map(|project| project.there.folder.as_str()));
        ShelfSync::plan(library, library.shelf(scope), path, &self.mirror, branch, &keep)
    }

    /// The projects that are synced, and a report that tells of the others.
    fn match_projects(
        &self,
        branch: &SyncBranch,
        choices: &SyncChoices,
    ) -> Result<(Vec<Travelling<'a>>, SyncReport)> {
        let mut report =
            SyncReport { remote: guard::redact(&self.remote).into_owned(), ..SyncReport::default() };
        let privacy = self.machine.privacy()?;
        let known = self.machine.projects()?.known()?;
        let mut projects = Vec::new();
        let mut locals = Vec::new();
        for own in known.iter().filter(|known| known.linked_to.is_none()) {
            let local = self.describe(own, branch, choices)?;
            let is_part = |other: &&KnownProject| {
                other.project.id == own.project.id || other.linked_to.as_ref() == Some(&own.project.id)
            };
            let mut roots = known.iter().filter(is_part).map(|part| &part.project.root);
            if roots.any(|root| privacy.is_off_limits(root)) {
                if local.has_skills {
                    report.leave_behind(own, WhyLeft::Excluded, Vec::new());
                }
            } else if own.project.root.is_dir() {
                projects.push(own);
                locals.push(local);
            }
        }
        let mut travelling = Vec::new();
        for (own, local) in projects.into_iter().zip(&locals) {
            match sync::match_project(local, &locals, &branch.projects) {
                Match::Folder(folder) => travelling.push(Travelling {
                    workspace: self.machine.open_project(own.project.clone())?,
                    there: RemoteProject { folder, remotes: local.remotes.clone() },
                }),
                Match::Ambiguous(candidates) => report.leave_behind(own, WhyLeft::Ambiguous, candidates),
                Match::Unidentified => report.leave_behind(own, WhyLeft::NoRemote, Vec::new()),
                Match::NothingToSync => {}
            }
        }
        for there in &branch.projects {
            if travelling.iter().all(|project| project.there.folder != there.folder) {
                report.elsewhere.push(there.folder.clone());
            }
        }
        Ok((travelling, report))
    }

    fn describe(
        &self,
        known: &KnownProject,
        branch: &SyncBranch,
        choices: &SyncChoices,
    ) -> Result<LocalProject> {
        let id = &known.project.id;
        let partition = self.machine.partition(id)?;
        let folder = match choices.folders.iter().find(|(project, _)| project == id).map(|(_, choice)| choice)
        {
            Some(FolderChoice::Existing(folder)) if branch.has_project(folder) => Some(folder.clone()),
            Some(FolderChoice::Existing(folder)) => {
                let folders: Vec<String> = branch.projects.iter().map(|there| there.folder.clone()).collect();
                let choices = [folders, vec!["new".to_owned(), NO_FOLDER.to_owned()]].concat();
                return Err(Error::Invalid(format!(
                    "the remote has no project {folder}; choose {}",
                    text::list(&choices, "or")
                )));
            }
            Some(FolderChoice::New) => Some(sync::new_folder(&known.project.name)),
            Some(FolderChoice::StayBehind) => Some(NO_FOLDER.to_owned()),
            None => Notes(partition).get(Note::SyncFolder)?,
        };
        let shelf = Shelf { scope: Scope::Project, project: id.clone() };
        let published = crate::library::skills_folder(&self.machine.installation.data, Scope::Project, id);
        // A file that the user has dropped in is not in the database yet.
        let has_skills = std::fs::read_dir(published).is_ok_and(|mut entries| entries.next().is_some())
            || Skills(partition).on_shelf(&shelf)?.iter().any(Skill::is_live);
        // A path such as `../shop` means something else in each clone.
        let remotes = known.remotes.iter().filter(|remote| !remote.starts_with('.')).cloned().collect();
        Ok(LocalProject { id: id.clone(), remotes, has_skills, folder })
    }

    fn remember_folder(&self, project: &str, folder: &str) -> Result<()> {
        let partition = self.machine.partition(project)?;
        if Notes(partition).get(Note::SyncFolder)?.as_deref() == Some(folder) {
            return Ok(());
        }
        partition.write(|| {
            // What was deleted here is no deletion for a folder that never had it.
            SyncStates(partition).clear()?;
            Notes(partition).set(Note::SyncFolder, folder)
        })
    }
}

impl SyncReport {
    pub fn count(&self, result: SyncResult) -> usize {
        self.skills.iter().filter(|skill| skill.result == result).count()
    }

    /// A later round's word on a skill replaces an earlier one's, unless it only repeats a refusal.
    fn add(&mut self, skills: Vec<SyncedSkill>) {
        let earlier = self.skills.len();
        for skill in skills {
            let is_same = |old: &&mut SyncedSkill| old.project == skill.project && old.name == skill.name;
            match self.skills[..earlier].iter_mut().find(is_same) {
                Some(_) if skill.result == SyncResult::StillRefused => {}
                Some(old) => *old = skill,
                None => self.skills.push(skill),
            }
        }
    }

    fn leave_behind(&mut self, known: &KnownProject, why: WhyLeft, candidates: Vec<String>) {
        let project = known.project.id.clone();
        let folder = known.project.root.clone();
        self.left_behind.push(LeftBehind { project, folder, why, candidates });
    }
}

/// The worker's sync, if `sync.auto` is on. Unless it `is_asked_for`, it runs only after a change here, or now and
/// then. What needs the user is left as a notice, once.
pub fn run_unattended(here: &Workspace, run_git: RunGit, is_asked_for: bool) -> Result<()> {
    let machine = here.machine()?;
    let notes = Notes(machine.partition("")?);
    if !machine.installation.saved_settings("")?.sync_auto || notes.get(Note::SyncRemote)?.is_none() {
        return Ok(());
    }
    let changes = Accounts::of(machine.store()?).changes(ACCOUNT)?.to_string();
    let is_recent =
        notes.time(Note::SyncTriedAt)?.is_some_and(|at| (0..LOOK_EVERY).contains(&(here.now() - at)));
    if is_recent && !is_asked_for && notes.get(Note::SyncTriedWith)?.as_ref() == Some(&changes) {
        return Ok(());
    }
    notes.set(Note::SyncTriedAt, here.now())?;
    notes.set(Note::SyncTriedWith, changes)?;
    let report = Syncing::open(here, None, run_git)?.run(&SyncChoices::default())?;
    let mut waiting = Vec::new();
    for skill in &report.skills {
        if matches!(skill.result, SyncResult::Conflict | SyncResult::Refused | SyncResult::StillRefused) {
            waiting.push(skill.name.clone());
        }
    }
    for project in report.left_behind.iter().filter(|project| project.why == WhyLeft::Ambiguous) {
        waiting.push(project.project.clone());
    }
    let waiting = text::list(&waiting, "and");
    if !waiting.is_empty() && notes.get(Note::SyncWaiting)?.as_ref() != Some(&waiting) {
        here.announce([format!(
            "{} could not be synced: `wellworn sync` says why",
            text::shorten(&waiting, 120)
        )])?;
    }
    notes.set(Note::SyncWaiting, waiting)
}
