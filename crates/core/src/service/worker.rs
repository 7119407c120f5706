//! One round of the background worker: read what is new, keep each library up, review what is due, and mine.

use std::collections::{BTreeMap, HashSet};

use super::intake::{self, Assigned, Intake, IntakePurpose, Selection, TranscriptSource};
use super::reviews::{self, Reviewers};
use super::{Machine, Privacy, Visit, Workspace, outcomes, projects, trust};
use crate::evidence::Transcripts;
use crate::learn::{self, Histories, Switches};
use crate::project::Project;
use crate::settings::Settings;
use crate::store::{Note, Notes};
use crate::time::{MINUTE, Millis};
use crate::{Result, text};

/// The miner counts over all of a project's evidence, which is too much for each turn.
const MINE_EVERY: Millis = 10 * MINUTE;
/// Up to this many it runs after each turn all the same, so that a new user's first draft comes at once.
const FEW_TRANSCRIPTS: i64 = 10;

/// A round reads the transcripts that hooks told of. This often it also sweeps: it lists all of the hosts'
/// history, to catch up on what no hook told of.
const SWEEP_EVERY: Millis = 10 * MINUTE;
/// Listing this many transcripts takes no time, so with no more than that every round sweeps.
const SHORT_HISTORY: usize = 100;

/// What the worker needs to know of the agents on this machine.
pub trait Agents {
    type Transcript: TranscriptSource;

    /// What the connected hosts have written since they were set up, or since `learning_since` if that is
    /// earlier, with the transcripts that `visits` tell of.
    fn recent_transcripts(
        &self,
        learning_since: Option<Millis>,
        visits: &[Visit],
    ) -> RecentTranscripts<Self::Transcript>;

    /// Only the transcripts that `visits` tell of. `None` if one of them does not say which is its own.
    fn visited_transcripts(&self, visits: &[Visit]) -> Option<Vec<Self::Transcript>>;

    /// Removes what hooks noted of conversations long ago.
    fn remove_old_notes(&self) -> Result<()>;

    /// The time of the last exchange before `limit`, among transcripts that are dated later than now.
    fn latest_work_before(&self, limit: Millis) -> Option<Millis>;

    /// The reviewers that these settings name.
    fn reviewers(&self, settings: &Settings) -> Box<dyn Reviewers + '_>;
}

pub struct RecentTranscripts<T> {
    pub transcripts: Vec<T>,
    /// How many were looked at to find them.
    pub listed: usize,
}

pub fn run_round(machine: &Machine, agents: &impl Agents, visits: &[Visit]) -> Result<()> {
    let mut visited = Vec::new();
    let mut folders = HashSet::new();
    for visit in visits.iter().filter(|visit| visit.folder.is_dir()) {
        // Turns that come close together leave several visits from one folder.
        if folders.insert(&visit.folder) {
            visited.push(machine.open(&visit.folder)?);
        }
    }
    let Some(first) = visited.first() else { return Ok(()) };
    machine.follow_settings()?;
    for workspace in &visited {
        super::health::correct_future_times(workspace, agents)?;
    }
    let mut unvisited = catch_up(first, agents, visits)?;
    let mut looked_after = Vec::new();
    for workspace in &visited {
        unvisited.remove(&workspace.project().id);
        look_after(workspace, agents)?;
        looked_after.push(workspace.project().id.clone());
    }
    for project in unvisited.into_values() {
        looked_after.push(project.id.clone());
        look_after(&machine.open_project(project)?, agents)?;
    }
    projects::hold_risky_edits(machine, &looked_after)?;
    Ok(())
}

/// Reads what hosts have written. Returns the projects that had any.
fn catch_up(here: &Workspace, agents: &impl Agents, visits: &[Visit]) -> Result<BTreeMap<String, Project>> {
    here.note_switches()?;
    let machine = here.machine()?;
    let mut changed = BTreeMap::new();
    if !is_sweep_due(machine)?
        && let Some(transcripts) = agents.visited_transcripts(visits)
    {
        changed = read_in_background(here, transcripts, Selection::Everywhere)?;
        // One of them may have turned out to be private.
        if Notes(machine.partition("")?).get(Note::RereadSince)?.is_none() {
            return Ok(changed);
        }
    }
    changed.extend(sweep(here, agents, visits)?);
    Ok(changed)
}

fn is_sweep_due(machine: &Machine) -> Result<bool> {
    let notes = Notes(machine.partition("")?);
    let now = machine.store()?.now();
    let is_recent = notes.time(Note::SweptAt)?.is_some_and(|at| (0..SWEEP_EVERY).contains(&(now - at)));
    // What was queued of a conversation that has just been kept out must go before the next review.
    let has_new_exclusion =
        notes.get(Note::SweptExclusions)? != Some(machine.installation.spool().exclusions_stamp());
    Ok(!is_recent || has_new_exclusion)
}

/// Reads all that is new, whether a hook told of it or not, and clears away what has grown old.
fn sweep(here: &Workspace, agents: &impl Agents, visits: &[Visit]) -> Result<BTreeMap<String, Project>> {
    let machine = here.machine()?;
    let spool = machine.installation.spool();
    let notes = Notes(machine.partition("")?);
    let exclusions = spool.exclusions_stamp();
    intake::expire_waiting(machine)?;

    let listing = agents.recent_transcripts(Switches(here.library.partition()).learning_since()?, visits);
    let privacy = machine.privacy()?;
    let assigned = assign_to_present(here, &privacy, listing.transcripts, Selection::Everywhere)?;
    let intake = background_intake(machine, &privacy, Selection::Everywhere);
    let changed = intake.read_new(&assigned)?.changed_projects;
    if let Some(since) = notes.time(Note::RereadSince)? {
        intake.read_relatives(&assigned, since)?;
        notes.remove(Note::RereadSince)?;
    }

    spool.remove_old_conversations();
    agents.remove_old_notes()?;
    if listing.listed > SHORT_HISTORY {
        notes.set(Note::SweptAt, here.now())?;
        notes.set(Note::SweptExclusions, exclusions)?;
    }
    Ok(changed)
}

/// Keeps of these transcripts what the switches allow. Returns the projects in which something was new.
pub fn read_in_background<T: TranscriptSource>(
    here: &Workspace,
    transcripts: Vec<T>,
    selection: Selection,
) -> Result<BTreeMap<String, Project>> {
    let machine = here.machine()?;
    let privacy = machine.privacy()?;
    let assigned = assign_to_present(here, &privacy, transcripts, selection)?;
    Ok(background_intake(machine, &privacy, selection).read_new(&assigned)?.changed_projects)
}

fn assign_to_present<T: TranscriptSource>(
    here: &Workspace,
    privacy: &Privacy,
    transcripts: Vec<T>,
    selection: Selection,
) -> Result<Vec<Assigned<T>>> {
    let mut assigned = intake::assign(here, privacy, transcripts, selection)?;
    // There is no telling which project a folder that is gone was part of, nor what its settings were.
    assigned.retain(|transcript| transcript.project.root.is_dir());
    Ok(assigned)
}

fn background_intake<'a>(machine: &'a Machine, privacy: &'a Privacy, selection: Selection) -> Intake<'a> {
    Intake { machine, privacy, purpose: IntakePurpose::Background, selection, progress: &|_| {} }
}

fn look_after(workspace: &Workspace, agents: &impl Agents) -> Result<()> {
    super::deliveries::move_to_log(workspace)?;
    workspace.announce(outcomes::run_upkeep(workspace)?)?;
    workspace.announce(projects::hint_at_link(workspace)?)?;
    workspace.announce(trust::hint(workspace)?)?;
    workspace.library.publish_external_index()?;
    workspace.library.indexer().merge_due()?;
    let settings = workspace.settings()?;
    if !settings.is_learning() {
        return Ok(());
    }
    reviews::run_due(workspace, &*agents.reviewers(&settings))?;
    mine(workspace)
}

/// The miner always runs, so it also stands in for any review that cannot.
fn mine(workspace: &Workspace) -> Result<()> {
    let notes = Notes(workspace.library.partition());
    let has_just_run =
        notes.time(Note::MinedAt)?.is_some_and(|at| (0..MINE_EVERY).contains(&(workspace.now() - at)));
    if has_just_run {
        return Ok(());
    }
    let transcripts = Transcripts(workspace.library.partition()).count()?;
    if transcripts > FEW_TRANSCRIPTS {
        notes.set(Note::MinedAt, workspace.now())?;
    }
    let mut drafted = learn::propose_mined(&workspace.library, &Histories::default(), false)?.proposed;
    drafted.extend(super::personal::propose(workspace)?);
    if drafted.is_empty() {
        return Ok(());
    }
    workspace.announce([format!("{} waiting: `wellworn pending`", text::count(drafted.len(), "new draft"))])
}
