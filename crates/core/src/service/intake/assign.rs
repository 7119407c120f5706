//! Decides which project each transcript belongs to.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::TranscriptSource;
use crate::evidence::{SessionStart, Transcripts};
use crate::project::{Checkout, KnownProject, Project, normalised_remote};
use crate::service::{Installation, Machine, Privacy, Workspace};
use crate::time::Millis;
use crate::{Result, digest, parallel};

/// Which transcripts to take, and for which project.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Selection {
    /// Those that ran in the current project.
    RanHere,
    /// All of them, each for the project in which it ran.
    Everywhere,
    /// All of them, for the current project.
    Adopted,
    /// As `Everywhere`, unless none ran on this machine: then they were brought for this project.
    Named,
}

pub struct Assigned<T> {
    pub source: T,
    pub project: Project,
    pub marker: String,
    /// Learning is switched off where it started.
    pub is_off_limits: bool,
    /// It started in a folder above the project, so only the work that it did inside counts.
    pub is_from_above: bool,
}

/// Leaves out the transcripts that are excluded, and those that `selection` does not take.
pub fn assign<T: TranscriptSource>(
    here: &Workspace,
    privacy: &Privacy,
    mut sources: Vec<T>,
    selection: Selection,
) -> Result<Vec<Assigned<T>>> {
    let machine = here.machine()?;
    sources.retain(|source| !privacy.excludes(source.path()));
    let markers: Vec<String> = sources.iter().map(marker_of).collect();
    let finder = Finder {
        machine,
        here,
        known: machine.projects()?.known()?,
        takes_others: selection != Selection::RanHere,
    };
    let needs_starts = selection != Selection::Adopted || privacy.has_any_limit();
    let starts = if needs_starts { finder.starts(privacy, &sources, &markers)? } else { HashMap::new() };

    let mut places = HashMap::<&SessionStart, StartingPlace>::new();
    for start in markers.iter().filter_map(|marker| starts.get(marker)) {
        if !places.contains_key(start) {
            places.insert(start, finder.place_of(start, privacy, selection)?);
        }
    }
    let is_brought = selection == Selection::Named && places.values().all(|place| place.owner.is_none());
    let adopts = selection == Selection::Adopted || is_brought;

    let mut unowned = HashMap::new();
    if finder.takes_others && !adopts {
        let starts = markers.iter().filter_map(|marker| starts.get(marker));
        let is_unowned =
            |start: &&SessionStart| !places[*start].is_excluded && places[*start].owner.is_none();
        unowned = finder.projects_at(starts.filter(is_unowned))?;
    }

    let mut assigned = Vec::new();
    for (source, marker) in sources.into_iter().zip(markers.iter().cloned()) {
        let start = starts.get(&marker);
        let place = start.map(|start| &places[start]);
        let is_from_above =
            !adopts && place.is_some_and(|place| place.is_above_here) && selection == Selection::RanHere;
        let project = match (start, place) {
            (_, Some(place)) if place.is_excluded => None,
            _ if adopts || is_from_above => Some(here.project().clone()),
            (_, Some(StartingPlace { owner: Some(owner), .. })) => {
                let owner =
                    finder.owner_at(owner, machine.installation.clock.at_file_time(source.changed_at()))?;
                Some(owner).filter(|owner| finder.takes_others || owner.id == here.project().id)
            }
            (Some(start), _) if finder.takes_others => unowned.get(&start.folder).cloned(),
            _ => source.is_named().then(|| here.project().clone()),
        };
        if let Some(project) = project {
            let is_off_limits = place.is_some_and(|place| place.is_off_limits);
            assigned.push(Assigned { source, project, marker, is_off_limits, is_from_above });
        }
    }
    // What is off limits above the project is simply not this project's.
    assigned.retain(|transcript| !(transcript.is_from_above && transcript.is_off_limits));
    Ok(assigned)
}

/// Leaves out what `exclude` matches, without the store.
pub fn without_excluded<T: TranscriptSource>(
    installation: &Installation,
    mut sources: Vec<T>,
) -> Result<Vec<T>> {
    let privacy = Privacy::new(&installation.home, &installation.saved_settings("")?.exclude, Vec::new())?;
    if privacy.has_patterns() {
        let folder_of = |source: &T| source.header(&[]).and_then(|header| header.folder);
        sources.retain(|source| {
            !privacy.excludes(source.path())
                && folder_of(source).is_none_or(|folder| !privacy.excludes(Path::new(&folder)))
        });
    }
    Ok(sources)
}

fn marker_of(source: &impl TranscriptSource) -> String {
    let path = std::path::absolute(source.path()).unwrap_or_default();
    digest::marker(&[&path.to_string_lossy(), source.session_id().unwrap_or_default()])
}

/// What follows from where a session started.
struct StartingPlace {
    /// The project on this machine that the folder is or was part of.
    owner: Option<Project>,
    is_excluded: bool,
    is_off_limits: bool,
    is_above_here: bool,
}

struct Finder<'a> {
    machine: &'a Machine,
    here: &'a Workspace<'a>,
    known: Vec<KnownProject>,
    /// Whether projects other than the current one are wanted, and so are created.
    takes_others: bool,
}

impl Finder<'_> {
    /// By marker, where each session started.
    fn starts<T: TranscriptSource>(
        &self,
        privacy: &Privacy,
        sources: &[T],
        markers: &[String],
    ) -> Result<HashMap<String, SessionStart>> {
        let transcripts = Transcripts(self.machine.partition("")?);
        let mut starts = transcripts.starts(&markers.iter().map(String::as_str).collect::<Vec<_>>())?;
        let mut folders: Vec<PathBuf> = self.known.iter().flat_map(KnownProject::folders).cloned().collect();
        folders.push(self.here.folder().to_owned());
        let read_start = |&(source, marker): &(&T, &String)| {
            let header = source.header(&folders)?;
            let remote = header.remote.as_deref().map(normalised_remote);
            let branch = header.branch.filter(|_| remote.is_some());
            Some((marker.clone(), SessionStart { folder: header.folder?, remote, branch }))
        };
        let unseen: Vec<_> =
            sources.iter().zip(markers).filter(|(_, marker)| !starts.contains_key(*marker)).collect();
        let found: Vec<(String, SessionStart)> =
            parallel::map(&unseen, read_start).into_iter().flatten().collect();
        let to_remember: Vec<_> =
            found.iter().filter(|(_, start)| !privacy.excludes(Path::new(&start.folder))).collect();
        if !to_remember.is_empty() {
            transcripts.0.write(|| {
                to_remember.iter().try_for_each(|(marker, start)| transcripts.remember_start(marker, start))
            })?;
        }
        starts.extend(found);
        Ok(starts)
    }

    /// By folder, the projects of sessions that ran in no project of this machine. New ones are made in one write.
    fn projects_at<'s>(
        &self,
        starts: impl Iterator<Item = &'s SessionStart>,
    ) -> Result<HashMap<&'s String, Project>> {
        let projects = self.machine.projects()?;
        let mut folders: Vec<&String> = starts.map(|start| &start.folder).collect();
        let mut seen = HashSet::new();
        folders.retain(|folder| seen.insert(*folder));
        let mut found = HashMap::new();
        let mut unknown = Vec::new();
        for folder in folders {
            if let Some(project) = projects.find(Path::new(folder))? {
                found.insert(folder, project);
            } else {
                unknown.push(folder);
            }
        }
        if !unknown.is_empty() {
            self.machine.partition("")?.write(|| {
                for folder in unknown {
                    found.insert(folder, projects.by_root(Path::new(folder))?);
                }
                Ok(())
            })?;
        }
        Ok(found)
    }

    fn place_of(
        &self,
        start: &SessionStart,
        privacy: &Privacy,
        selection: Selection,
    ) -> Result<StartingPlace> {
        let folder = Path::new(&start.folder);
        let is_excluded = privacy.excludes(folder);
        let owner = if is_excluded || selection == Selection::Adopted { None } else { self.owner(start)? };
        let here = self.here.project();
        let is_here = owner.as_ref().is_some_and(|owner| owner.id == here.id);
        let is_above_here = !is_here
            && self.here.checkout().is_some_and(Checkout::is_repository)
            && dunce::canonicalize(folder).is_ok_and(|folder| here.root.starts_with(folder));
        let is_typed_for = is_here && privacy.is_typed_for(&here.root);
        Ok(StartingPlace {
            is_off_limits: !is_typed_for && privacy.is_start_off_limits(start),
            owner,
            is_excluded,
            is_above_here,
        })
    }

    fn owner(&self, start: &SessionStart) -> Result<Option<Project>> {
        let (folder, installation) = (Path::new(&start.folder), &self.machine.installation);
        if !folder.is_absolute() {
            return Ok(None);
        }
        if let Ok(checkout) = installation.checkout(folder) {
            return self.project_of(&checkout);
        }
        let former =
            self.known.iter().flat_map(|known| known.former_roots.iter().map(move |root| (root, known)));
        let innermost = former
            .filter(|(root, _)| folder.starts_with(root))
            .max_by_key(|(root, _)| root.as_os_str().len());
        if let Some((_, known)) = innermost {
            return self.machine.projects()?.follow_link(known.clone()).map(Some);
        }
        // A removed subfolder or worktree may still lie inside its repository.
        let around = folder.ancestors().find_map(|above| installation.checkout(above).ok());
        match around.filter(|checkout| checkout.is_repository() && checkout.folder != installation.home) {
            Some(checkout) => self.project_of(&checkout),
            None => self.owner_of_removed_worktree(start),
        }
    }

    fn project_of(&self, checkout: &Checkout) -> Result<Option<Project>> {
        let projects = self.machine.projects()?;
        if self.takes_others
            || projects.find(&checkout.root)?.is_some_and(|project| project.id == self.here.project().id)
        {
            return projects.open(checkout, self.machine.installation.roots()).map(Some);
        }
        Ok(None)
    }

    /// The remote alone could be any clone's. So the session's branch must have been made in this clone,
    /// or its folder must have been a worktree's and only one clone be known.
    fn owner_of_removed_worktree(&self, start: &SessionStart) -> Result<Option<Project>> {
        let Some(remote) = &start.remote else { return Ok(None) };
        let clones: Vec<&KnownProject> =
            self.known.iter().filter(|known| known.remotes.contains(remote)).collect();
        let has_the_branch = |known: &&KnownProject| {
            let checkout = self.machine.installation.checkout(&known.project.root).ok();
            checkout
                .zip(start.branch.as_ref())
                .is_some_and(|(checkout, branch)| checkout.has_own_branch(branch))
        };
        let with_branch: Vec<&KnownProject> = clones.iter().copied().filter(has_the_branch).collect();
        let owner = match (&with_branch[..], &clones[..]) {
            ([only], _) => only,
            ([], [only]) if start.folder.contains("worktree") => only,
            _ => return Ok(None),
        };
        self.machine.projects()?.follow_link((*owner).clone()).map(Some)
    }

    /// A folder can hold one project after another. A transcript from before `current` arrived there
    /// belongs to the one before it.
    fn owner_at(&self, current: &Project, time: Millis) -> Result<Project> {
        let arrived_at = self
            .known
            .iter()
            .find(|known| known.project.id == current.id)
            .map_or(0, |known| known.arrived_at);
        let was_there_then = |known: &&KnownProject| {
            known.project.id != current.id
                && known.former_roots.contains(&current.root)
                && known.arrived_at <= time
        };
        match self.known.iter().filter(was_there_then).max_by_key(|known| known.arrived_at) {
            Some(earlier) if time < arrived_at => self.machine.projects()?.follow_link(earlier.clone()),
            _ => Ok(current.clone()),
        }
    }
}

/// The working tree that holds a session's folder, spelled as the session spells it. `known_roots` are
/// tried for a folder that is no longer in a repository.
pub fn session_root<'r>(
    folder: &str,
    home: &Path,
    mut known_roots: impl Iterator<Item = &'r PathBuf>,
) -> String {
    let path = Path::new(folder);
    let root = match Checkout::of(path, home).ok().filter(Checkout::is_repository) {
        Some(checkout) => path
            .ancestors()
            .nth(checkout.folder.components().count() - checkout.worktree.components().count()),
        // A worktree that was removed is its own root, though it lay inside the main one.
        None if folder.contains("worktree") => None,
        None => known_roots.find(|root| path.starts_with(root)).map(PathBuf::as_path),
    };
    root.and_then(Path::to_str).filter(|root| !root.is_empty()).unwrap_or(folder).to_owned()
}
