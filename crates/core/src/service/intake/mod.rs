//! Reads transcripts into the store: `assign` decides which project each belongs to, `extract` what may be
//! kept of it, `storing` writes that, and this file says which need reading at all, and from where.

mod assign;
mod extract;
mod kept_out;
mod storing;

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub use assign::{Assigned, Selection, assign, session_root, without_excluded};
use extract::{Extractor, Keep};
use storing::ExtractStorer;

use super::{ACCOUNT, Machine, Privacy, Workspace};
use crate::evidence::{Evidence, ReadingRecord, Session, Transcripts};
use crate::learn::Switches;
use crate::learn::review::{Custody, ReviewQueue};
use crate::library::Skills;
use crate::project::Project;
use crate::time::{DAY, Millis};
use crate::{Result, parallel};

/// Transcripts that are stored together. Only one core works while the last of them are stored.
const BATCH: usize = 32;
/// How many more are read meanwhile. It bounds memory, and what an interruption loses.
const READ_AHEAD: usize = 224;
/// File systems round times down.
pub const FILE_TIME_SLACK: Millis = 2000;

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

    /// The session from a bookmark on, or all of it if there is none or the transcript no longer fits it.
    fn read(&self, from: Option<&Bookmark>) -> Result<SessionPiece, Unreadable>;

    fn custody(&self, session: &Session) -> Custody;
}

pub struct SessionPiece {
    pub session: Session,
    /// How many of the transcript's exchanges come before those in `session`.
    pub exchanges_before: usize,
    pub next: Option<Bookmark>,
    /// About anything that was skipped.
    pub warning: Option<String>,
}

/// Where a later reading can start. The exchange there is final, and those after it may still change.
#[derive(Clone, Serialize, Deserialize)]
pub struct Bookmark {
    pub exchanges_before: usize,
    /// It means something only to the source, and holds no text of the transcript.
    pub cursor: serde_json::Value,
}

/// A bookmark stands for all that was decided about what lies before it. That holds only while this
/// program and the user's limits stay the same.
#[derive(Serialize, Deserialize)]
struct StoredBookmark {
    bookmark: Bookmark,
    version: u32,
    limits: String,
}

/// A transcript that needs reading.
struct PendingRead<'a, T> {
    transcript: &'a Assigned<T>,
    from: Option<Bookmark>,
    keep: Keep,
}

pub struct Unreadable {
    pub message: String,
    /// It is no transcript at all, which is no fault unless the user named it.
    pub is_other_file: bool,
}

/// Why transcripts are read, which decides how much of them is kept.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IntakePurpose {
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
    /// When the earliest conversation began that was found to be newly kept out.
    pub kept_out_since: Option<Millis>,
}

pub struct Intake<'a> {
    pub machine: &'a Machine,
    pub privacy: &'a Privacy,
    pub purpose: IntakePurpose,
    pub selection: Selection,
    /// Hears of each file that has been read, with the number to read.
    pub progress: &'a (dyn Fn(usize) + Sync),
}

impl Intake<'_> {
    /// Reads what is new or changed.
    pub fn read_new<T: TranscriptSource>(&self, assigned: &[Assigned<T>]) -> Result<Tally> {
        let mut projects = Vec::new();
        for transcripts in by_project(assigned.iter()) {
            projects.push((self.machine.open_project(transcripts[0].project.clone())?, transcripts));
        }
        self.note_switches(projects.iter().map(|(workspace, _)| workspace))?;
        let mut tally = Tally::default();
        let mut pending = Vec::new();
        for (workspace, transcripts) in &projects {
            pending.extend(self.pending(workspace, transcripts, &mut tally)?);
        }
        self.read_all(&pending, &mut tally)?;
        // The worker does this once it has listed all of the history.
        if self.purpose != IntakePurpose::Background
            && let Some(since) = tally.kept_out_since
        {
            self.read_relatives(assigned, since)?;
        }
        Ok(tally)
    }

    /// A conversation that began at `since` has been kept out. Its forks and child agents may have been read
    /// before that, so all that has changed since then is read again, until no more turn up.
    pub fn read_relatives<T: TranscriptSource>(&self, assigned: &[Assigned<T>], since: Millis) -> Result<()> {
        let clock = self.machine.installation.clock;
        let mut next = Some(since);
        while let Some(since) = next {
            let may_be_related = |transcript: &&Assigned<T>| {
                !transcript.is_off_limits
                    && clock.at_file_time(transcript.source.changed_at()) + FILE_TIME_SLACK >= since
            };
            let mut pending = Vec::new();
            for transcripts in by_project(assigned.iter().filter(may_be_related)) {
                let keep = self.keep_for(&self.machine.open_project(transcripts[0].project.clone())?)?;
                for transcript in transcripts {
                    pending.push(PendingRead { transcript, from: None, keep });
                }
            }
            let mut tally = Tally::default();
            self.read_all(&pending, &mut tally)?;
            next = tally.kept_out_since;
        }
        Ok(())
    }

    /// One write for all of the projects waits for the disk only once. With nothing to note, it takes no lock.
    fn note_switches<'w>(&self, workspaces: impl Iterator<Item = &'w Workspace<'w>>) -> Result<()> {
        let mut moved = Vec::new();
        for workspace in workspaces {
            if Switches(workspace.library.partition()).have_moved(&workspace.settings()?)? {
                moved.push(workspace);
            }
        }
        if moved.is_empty() {
            return Ok(());
        }
        self.machine.store()?.write(ACCOUNT, || moved.into_iter().try_for_each(Workspace::note_switches))
    }

    fn pending<'t, T: TranscriptSource>(
        &self,
        workspace: &Workspace,
        transcripts: &[&'t Assigned<T>],
        tally: &mut Tally,
    ) -> Result<Vec<PendingRead<'t, T>>> {
        let keep = self.keep_for(workspace)?;
        let markers: Vec<&str> = transcripts.iter().map(|transcript| transcript.marker.as_str()).collect();
        let readings = Transcripts(workspace.library.partition()).readings(&markers)?;
        let mut pending = Vec::new();
        for &transcript in transcripts {
            match readings.get(&transcript.marker) {
                _ if transcript.is_off_limits && self.purpose != IntakePurpose::Background => {
                    tally.switched_off += 1
                }
                Some(last) if !self.is_enough(last, transcript, &keep) => {
                    pending.push(PendingRead { transcript, from: self.bookmark_of(last), keep });
                }
                Some(last) if last.is_transcript => tally.unchanged += 1,
                Some(_) if !transcript.source.is_named() => {}
                _ => pending.push(PendingRead { transcript, from: None, keep }),
            }
        }
        Ok(pending)
    }

    /// Only the worker goes on from a bookmark. A typed command keeps more than it does, of what lies before.
    fn bookmark_of(&self, last: &ReadingRecord) -> Option<Bookmark> {
        let stored: StoredBookmark = serde_json::from_str(last.bookmark.as_ref()?).ok()?;
        let holds = stored.version == Evidence::VERSION && stored.limits == self.privacy.digest;
        (holds && self.purpose == IntakePurpose::Background).then_some(stored.bookmark)
    }

    fn stored_bookmark(&self, bookmark: Bookmark) -> String {
        let stored =
            StoredBookmark { bookmark, version: Evidence::VERSION, limits: self.privacy.digest.clone() };
        serde_json::json!(stored).to_string()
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
        if self.purpose != IntakePurpose::Background {
            keep.uses_from = Millis::MIN;
            keep.evidence_from = Some(Millis::MIN);
        }
        if self.purpose == IntakePurpose::Reviewing {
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
            IntakePurpose::Background => true,
            IntakePurpose::Mining => covers(last.evidence_from, keep.evidence_from),
            IntakePurpose::Reviewing => {
                covers(last.evidence_from, keep.evidence_from) && covers(last.turns_from, keep.turns_from)
            }
        };
        last.stamp == stamp_of(&transcript.source) && is_complete
    }

    /// `pending` is in the order of its projects.
    fn read_all<T: TranscriptSource>(&self, pending: &[PendingRead<T>], tally: &mut Tally) -> Result<()> {
        if pending.is_empty() {
            return Ok(());
        }
        let known = self.machine.projects()?.known()?;
        let Intake { privacy, selection, progress, .. } = *self;
        let installation = &self.machine.installation;
        let leaves_bookmarks = self.purpose == IntakePurpose::Background;
        let skills_since = match self.purpose {
            // The worker reads only new turns.
            IntakePurpose::Background => Millis::MIN,
            _ => Skills(self.machine.partition("")?).first_added_at()?.unwrap_or(Millis::MIN),
        };
        let extract = |read: &PendingRead<T>| {
            let extractor = Extractor {
                installation,
                privacy,
                known: &known,
                keep: &read.keep,
                selection,
                leaves_bookmarks,
                skills_since,
            };
            let extract = extractor.extract(read.transcript, read.from.as_ref());
            progress(pending.len());
            extract
        };
        let mut storer = ExtractStorer { intake: self, tally, others: HashMap::new() };
        parallel::in_batches(pending, BATCH, READ_AHEAD, extract, |batch, extracts| {
            storer.store_batch(batch, extracts)
        })
    }
}

fn by_project<'t, T>(assigned: impl Iterator<Item = &'t Assigned<T>>) -> Vec<Vec<&'t Assigned<T>>> {
    let mut groups = BTreeMap::<&str, Vec<&Assigned<T>>>::new();
    for transcript in assigned {
        groups.entry(&transcript.project.id).or_default().push(transcript);
    }
    groups.into_values().collect()
}

/// With the version in it, a program that reads better reads every transcript again.
fn stamp_of(source: &impl TranscriptSource) -> String {
    format!("{}@{}", source.stamp(), Evidence::VERSION)
}

/// Erases the conversations that have waited longer than `keep_days`, in every project.
pub(super) fn expire_waiting(machine: &Machine) -> Result<()> {
    let store = machine.store()?;
    for (project, oldest) in ReviewQueue(machine.partition("")?).oldest_by_project()? {
        if oldest == 0 {
            ReviewQueue(machine.partition(&project)?).start_waiting_time()?;
            continue;
        }
        let before = store.now() - machine.installation.saved_settings(&project)?.keep_days as Millis * DAY;
        if oldest < before {
            let partition = machine.partition(&project)?;
            store.write(ACCOUNT, || {
                let queue = ReviewQueue(partition);
                let why = "erased, since `keep_days` had passed; `wellworn learn` still counts their topics";
                queue.record_expiry(queue.discard_queued_before(before)?, why)?;
                Transcripts(partition).mark_turns_unqueued()
            })?;
            store.scrub()?;
        }
    }
    Ok(())
}
