//! Reads transcripts into the store: `assign` decides which project each belongs to, `extract` what may be
//! kept of it, and this file which need reading at all.

mod assign;
mod extract;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

pub use assign::{Assigned, Selection, assign, session_root, without_excluded};
use extract::{Extract, Extractor, Keep, ProjectShare};

use super::{ACCOUNT, Machine, Privacy, Workspace};
use crate::evidence::{Evidence, ReadingRecord, Session, Transcripts};
use crate::learn::review::{Custody, ReviewQueue};
use crate::learn::{Switches, file_edits};
use crate::project::Project;
use crate::time::{DAY, Millis};
use crate::upkeep::{self, WorkPeriods};
use crate::{Error, Result};

/// Transcripts read between two writes. It bounds memory, and what an interruption loses.
const BATCH: usize = 256;

/// A file that may be a transcript, or one session in a database. `hosts` knows how to read it.
pub trait TranscriptSource: Sync {
    fn path(&self) -> &Path;

    /// The session's id, where the path holds many.
    fn session_id(&self) -> Option<&str>;

    /// Changes whenever the content does.
    fn stamp(&self) -> &str;

    /// By the file system's clock.
    fn changed_at(&self) -> Millis;

    /// The user named this very file, so it is an error if it is no transcript.
    fn is_named(&self) -> bool;

    /// Only what describes the session. `folders` are those that it may have run in, for hosts that record
    /// only a hash.
    fn header(&self, folders: &[PathBuf]) -> Option<Session>;

    /// The whole session, and a warning about anything that was skipped.
    fn read(&self) -> Result<(Session, Option<String>), Unreadable>;

    fn custody(&self, session: &Session) -> Custody;
}

pub struct Unreadable {
    pub message: String,
    /// It is no transcript at all, which is no fault unless the user named it.
    pub is_other_file: bool,
}

/// Why transcripts are read, which decides how much of them is kept.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// The worker keeps only what happened since learning was switched on.
    Background,
    /// The user typed a command, so all evidence is kept.
    Mining,
    /// The same, and every exchange is queued too.
    Reviewing,
}

#[derive(Default)]
pub struct Tally {
    pub read: usize,
    pub unchanged: usize,
    /// How many were left out because learning is off where they ran.
    pub switched_off: usize,
    pub warnings: Vec<String>,
    /// By id, the projects in which something was new.
    pub changed_projects: BTreeMap<String, Project>,
}

pub struct Intake<'a> {
    pub machine: &'a Machine,
    pub privacy: &'a Privacy,
    pub purpose: Purpose,
    pub selection: Selection,
    /// Hears of each file that has been read, with the number to read.
    pub progress: &'a (dyn Fn(usize) + Sync),
}

impl Intake<'_> {
    /// Reads what is new or changed.
    pub fn read_new<T: TranscriptSource>(&self, assigned: &[Assigned<T>]) -> Result<Tally> {
        let mut tally = Tally::default();
        let mut by_project = BTreeMap::<&str, Vec<&Assigned<T>>>::new();
        for transcript in assigned {
            by_project.entry(&transcript.project.id).or_default().push(transcript);
        }
        for transcripts in by_project.into_values() {
            self.read_project(
                &self.machine.open_project(transcripts[0].project.clone())?,
                &transcripts,
                &mut tally,
            )?;
        }
        Ok(tally)
    }

    fn read_project<T: TranscriptSource>(
        &self,
        workspace: &Workspace,
        transcripts: &[&Assigned<T>],
        tally: &mut Tally,
    ) -> Result<()> {
        let keep = self.keep_for(workspace)?;
        let readings = Transcripts(workspace.library.partition()).readings()?;
        let mut new = Vec::new();
        let mut unchanged = Vec::new();
        for transcript in transcripts.iter().copied() {
            match readings.get(&transcript.marker) {
                _ if transcript.is_off_limits && self.purpose != Purpose::Background => {
                    tally.switched_off += 1
                }
                Some(last) if !self.is_enough(last, transcript, &keep) => new.push(transcript),
                Some(last) if last.is_transcript => unchanged.push(transcript),
                Some(_) if !transcript.source.is_named() => {}
                _ => new.push(transcript),
            }
        }
        tally.unchanged += unchanged.len();
        if let Some(since) = self.read_all(workspace, &new, &keep, tally)? {
            // A conversation has just been kept out. Its forks and child agents may have been read before that.
            let clock = self.machine.installation.clock;
            let mut related = [new, unchanged].concat();
            related.retain(|transcript| clock.at_file_time(transcript.source.changed_at()) >= since);
            self.read_all(workspace, &related, &keep, &mut Tally::default())?;
        }
        Ok(())
    }

    fn keep_for(&self, workspace: &Workspace) -> Result<Keep> {
        let settings = workspace.settings()?;
        let switches = Switches(workspace.library.partition());
        switches.record(&settings)?;
        // What has expired from the queue must not come back with the next turn of its conversation.
        let unexpired = workspace.now() - settings.keep_days as Millis * DAY;
        let mut keep = Keep {
            uses_from: switches.forgotten_at()?,
            evidence_from: switches.learning_since()?,
            turns_from: switches.reviewing_since()?.map(|since| since.max(unexpired)),
            is_strict: settings.strict,
        };
        if self.purpose != Purpose::Background {
            keep.uses_from = Millis::MIN;
            keep.evidence_from = Some(Millis::MIN);
        }
        if self.purpose == Purpose::Reviewing {
            keep.turns_from = Some(Millis::MIN);
        }
        Ok(keep)
    }

    /// Whether the last reading of a transcript kept all that this one would.
    fn is_enough<T: TranscriptSource>(
        &self,
        last: &ReadingRecord,
        transcript: &Assigned<T>,
        keep: &Keep,
    ) -> bool {
        let covers = |kept: Option<Millis>, wanted: Option<Millis>| {
            wanted.is_none() || kept.is_some() && kept <= wanted
        };
        let is_complete = match self.purpose {
            // A switch moves only forwards in time, so an unchanged file has nothing new for the worker.
            Purpose::Background => true,
            Purpose::Mining => covers(last.evidence_from, keep.evidence_from),
            Purpose::Reviewing => {
                covers(last.evidence_from, keep.evidence_from) && covers(last.turns_from, keep.turns_from)
            }
        };
        last.stamp == stamp_of(&transcript.source) && is_complete
    }

    /// Returns when the earliest conversation began that was found to be newly kept out, if any was.
    fn read_all<T: TranscriptSource>(
        &self,
        workspace: &Workspace,
        transcripts: &[&Assigned<T>],
        keep: &Keep,
        tally: &mut Tally,
    ) -> Result<Option<Millis>> {
        if transcripts.is_empty() {
            return Ok(None);
        }
        let known = self.machine.projects()?.known()?;
        let extractor = Extractor {
            installation: &self.machine.installation,
            privacy: self.privacy,
            known: &known,
            keep,
            selection: self.selection,
        };
        let progress = self.progress;
        let mut kept_out_since: Option<Millis> = None;
        let mut others = HashMap::new();
        for batch in transcripts.chunks(BATCH) {
            let extract = |transcript: &&Assigned<T>| {
                let extract = extractor.extract(transcript);
                progress(transcripts.len());
                extract
            };
            let extracts: Vec<_> = batch.par_iter().with_max_len(1).map(extract).collect();
            let mut writes = Vec::new();
            workspace.library.write(|| {
                for (transcript, extract) in batch.iter().zip(extracts) {
                    match extract {
                        Ok(mut extract) => {
                            kept_out_since =
                                kept_out_since.into_iter().chain(extract.newly_kept_out_since).min();
                            writes.append(&mut extract.activity.writes);
                            self.store(workspace, transcript, extract, keep, &mut others, tally)?;
                        }
                        Err(unreadable) if transcript.source.is_named() => {
                            return Err(Error::Invalid(unreadable.message));
                        }
                        Err(unreadable) if unreadable.is_other_file => {
                            let record = ReadingRecord {
                                is_transcript: false,
                                ..keep.record(stamp_of(&transcript.source))
                            };
                            Transcripts(workspace.library.partition()).record(
                                &transcript.marker,
                                &record,
                                None,
                            )?;
                        }
                        Err(unreadable) => tally.warnings.push(unreadable.message),
                    }
                }
                Ok(())
            })?;
            let mut seen = HashSet::new();
            for write in writes.iter().filter(|write| seen.insert((&write.path, write.between))) {
                workspace.announce(file_edits::check_write(&workspace.library, write)?)?;
            }
        }
        Ok(kept_out_since)
    }

    /// `others` remembers the projects that work in other checkouts belongs to, by their roots.
    fn store<T: TranscriptSource>(
        &self,
        workspace: &Workspace,
        transcript: &Assigned<T>,
        extract: Extract,
        keep: &Keep,
        others: &mut HashMap<PathBuf, (Project, Keep)>,
        tally: &mut Tally,
    ) -> Result<()> {
        let partition = workspace.library.partition();
        upkeep::record_activity(&workspace.library, &extract.activity)?;
        WorkPeriods(partition).add(&extract.work_periods)?;
        ReviewQueue(partition).withdraw(&extract.private_keys)?;
        if extract.is_private {
            Transcripts(partition).erase_evidence_of(&transcript.marker)?;
        }
        let mut record = keep.record(stamp_of(&transcript.source));
        if transcript.is_off_limits {
            record = ReadingRecord { evidence_from: None, turns_from: None, ..record };
        }
        match extract.own {
            Some(share) => self.store_share(workspace.project(), &transcript.marker, share, keep, &record)?,
            None => Transcripts(partition).record(&transcript.marker, &record, None)?,
        }
        for (root, share) in extract.elsewhere {
            if !others.contains_key(&root) {
                let other = self.machine.open(&root)?;
                others.insert(root.clone(), (other.project().clone(), self.keep_for(&other)?));
            }
            let (project, keep) = &others[&root];
            if project.id != workspace.project().id {
                self.store_share(
                    project,
                    &transcript.marker,
                    share,
                    keep,
                    &keep.record(record.stamp.clone()),
                )?;
                tally.changed_projects.insert(project.id.clone(), project.clone());
            }
        }
        tally.read += 1;
        tally.warnings.extend(extract.warning);
        tally.changed_projects.insert(workspace.project().id.clone(), workspace.project().clone());
        Ok(())
    }

    fn store_share(
        &self,
        project: &Project,
        marker: &str,
        share: ProjectShare,
        keep: &Keep,
        record: &ReadingRecord,
    ) -> Result<()> {
        let partition = self.machine.partition(&project.id)?;
        if let (Some(mut turns), Some(from)) = (share.turns, keep.turns_from) {
            turns.queued.retain(|queued| queued.turn.at >= from);
            ReviewQueue(partition).enqueue(&turns)?;
        }
        let Some(from) = keep.evidence_from else {
            return Transcripts(partition).record(marker, record, None);
        };
        let mut evidence = if keep.is_strict { share.evidence.without_words() } else { share.evidence };
        evidence.exchanges.retain(|exchange| exchange.at >= from);
        // A typed `learn` may have kept the exchanges from before `from`.
        if from != Millis::MIN
            && let Some(mut earlier) = Transcripts(partition).evidence_of(marker)?
        {
            earlier.exchanges.retain(|exchange| exchange.at < from);
            earlier.append(evidence);
            evidence = earlier;
        }
        Transcripts(partition).record(marker, record, Some(&evidence))
    }
}

/// With the version in it, a program that reads better reads every transcript again.
fn stamp_of(source: &impl TranscriptSource) -> String {
    format!("{}@{}", source.stamp(), Evidence::VERSION)
}

/// Erases the conversations that have waited longer than `keep_days`, in every project.
pub(super) fn expire_waiting(machine: &Machine) -> Result<()> {
    let store = machine.store()?;
    for (project, oldest) in ReviewQueue(machine.partition("")?).oldest_by_project()? {
        let before = store.now() - machine.installation.saved_settings(&project)?.keep_days as Millis * DAY;
        if oldest < before {
            let partition = machine.partition(&project)?;
            store.write(ACCOUNT, || {
                ReviewQueue(partition).discard_queued_before(before, "`keep_days` had passed")?;
                Transcripts(partition).mark_turns_unqueued()
            })?;
            store.scrub()?;
        }
    }
    Ok(())
}
