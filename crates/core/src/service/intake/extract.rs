//! Reads one transcript, and takes from it only what may be kept. It uses no database, so many run at once.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::{Assigned, Selection, TranscriptSource, Unreadable, session_root};
use crate::evidence::{Evidence, Exchange, ReadingRecord, Session};
use crate::learn::review::{Turns, is_own_run};
use crate::project::{Checkout, KnownProject};
use crate::recall::Conversation;
use crate::service::{Installation, Privacy, Spool};
use crate::shell::Place;
use crate::time::Millis;
use crate::upkeep::{Activity, Offered, WorkPeriods};

/// From which time on each part of a project's transcripts is kept. `None` keeps nothing.
pub(super) struct Keep {
    /// Which skills were used, and how that went.
    pub uses_from: Millis,
    pub evidence_from: Option<Millis>,
    /// The exchanges, for a reviewer.
    pub turns_from: Option<Millis>,
    pub is_strict: bool,
}

impl Keep {
    pub fn record(&self, stamp: String) -> ReadingRecord {
        ReadingRecord {
            stamp,
            is_transcript: true,
            evidence_from: self.evidence_from,
            turns_from: self.turns_from,
        }
    }
}

pub(super) struct Extract {
    /// `None` if nothing of it may be learned from.
    pub own: Option<ProjectShare>,
    /// The work that it did in other repositories, by their roots.
    pub elsewhere: Vec<(PathBuf, ProjectShare)>,
    pub activity: Activity,
    pub work_periods: Vec<(Millis, Millis)>,
    /// Whatever was kept of it earlier has to go.
    pub is_private: bool,
    /// The keys of the exchanges that are kept out of learning.
    pub private_keys: Vec<u64>,
    /// When it began, if this reading is the first to find that the user kept it out.
    pub newly_kept_out_since: Option<Millis>,
    pub warning: Option<String>,
}

/// What one project gets of a session.
pub(super) struct ProjectShare {
    pub evidence: Evidence,
    pub turns: Option<Turns>,
}

/// Whose work a command was.
#[derive(PartialEq)]
enum Workplace {
    /// Where the session started.
    Start,
    Repository(PathBuf),
}

pub(super) struct Extractor<'a> {
    pub installation: &'a Installation,
    pub privacy: &'a Privacy,
    pub known: &'a [KnownProject],
    pub keep: &'a Keep,
    pub selection: Selection,
}

impl Extractor<'_> {
    pub fn extract<T: TranscriptSource>(&self, transcript: &Assigned<T>) -> Result<Extract, Unreadable> {
        let (mut session, warning) = transcript.source.read()?;
        let spool = self.installation.spool();
        let start = session.folder.clone().unwrap_or_default();
        let is_own = |known: &&KnownProject| {
            known.linked_to.as_ref().unwrap_or(&known.project.id) == &transcript.project.id
        };
        let own_folders = || self.known.iter().filter(is_own).flat_map(KnownProject::folders);
        let root = session_root(
            &start,
            &self.installation.home,
            own_folders().filter(|_| !transcript.is_from_above),
        );
        let place = Place::new(&root, session.folder.as_deref().unwrap_or(&root)).on_disk();
        let work_periods = WorkPeriods::of(&session, self.installation.clock.now());

        let newly_kept_out_since = mark_if_kept_out(&session, spool);
        let private = take_kept_out(&mut session, spool);
        let touches_off_limits = !transcript.is_off_limits && self.privacy.is_touched_by(&session, &place);
        let mut private_keys: Vec<u64> = private.exchanges.iter().map(|exchange| exchange.key).collect();
        if touches_off_limits {
            private_keys.extend(session.exchanges.iter().map(|exchange| exchange.key));
        }
        let is_private = !private_keys.is_empty() && (touches_off_limits || session.exchanges.is_empty());

        let (mut own, mut elsewhere) = (None, Vec::new());
        if self.keep.evidence_from.is_some() && !is_private && !transcript.is_off_limits {
            for (workplace, share) in self.shares(transcript, &session, &root, &place) {
                match workplace {
                    Workplace::Start if transcript.is_from_above => {}
                    Workplace::Repository(root) if root != transcript.project.root => {
                        if self.selection != Selection::RanHere {
                            elsewhere.push((root, share));
                        }
                    }
                    _ => own = Some(share),
                }
            }
        }
        session.exchanges.retain(|exchange| exchange.at >= self.keep.uses_from && !transcript.is_from_above);
        let activity =
            Activity::of(&session, &root, &offered(&session, spool)).with_writes_of(&private, &root);
        Ok(Extract {
            own,
            elsewhere,
            activity,
            work_periods,
            is_private,
            private_keys,
            newly_kept_out_since,
            warning,
        })
    }

    /// Work belongs to the repository in which each command ran. An exchange is reviewed where the session
    /// started, unless all of its commands ran in another repository.
    fn shares<T: TranscriptSource>(
        &self,
        transcript: &Assigned<T>,
        session: &Session,
        root: &str,
        place: &Place,
    ) -> Vec<(Workplace, ProjectShare)> {
        let pieces = Evidence::by_project(session, place, Workplace::Start, |folder| {
            Some(self.workplace_of(folder, transcript))
        });
        let with_commands = |evidence: &Evidence| -> HashSet<u64> {
            let working = evidence
                .exchanges
                .iter()
                .filter(|exchange| exchange.steps.iter().any(|step| step.kind.command_run().is_some()));
            working.map(|exchange| exchange.key).collect()
        };
        let worked_at_start = with_commands(&pieces[0].1);
        let mut reviewed_elsewhere = HashSet::new();
        let mut shares = Vec::new();
        // The start's piece is the first, and takes what the others leave.
        for (workplace, evidence) in pieces.into_iter().rev() {
            let mut turns = None;
            if self.keep.turns_from.is_some() {
                let worked_here = with_commands(&evidence);
                let mut all = self.turns(transcript, session, &workplace, root);
                all.queued.retain(|queued| match workplace {
                    Workplace::Start => !reviewed_elsewhere.contains(&queued.key),
                    Workplace::Repository(_) => {
                        worked_here.contains(&queued.key)
                            && !worked_at_start.contains(&queued.key)
                            && reviewed_elsewhere.insert(queued.key)
                    }
                });
                turns = Some(all);
            }
            shares.push((workplace, ProjectShare { evidence, turns }));
        }
        shares
    }

    fn workplace_of<T>(&self, folder: &str, transcript: &Assigned<T>) -> Workplace {
        let repository = self.installation.checkout(Path::new(folder)).ok().filter(Checkout::is_repository);
        let Some(Checkout { root, .. }) =
            repository.filter(|checkout| checkout.root != self.installation.home)
        else {
            return Workplace::Start;
        };
        let is_linked_here = self.known.iter().any(|known| {
            known.project.root == root && known.linked_to.as_ref() == Some(&transcript.project.id)
        });
        let is_own_project = root == transcript.project.root || is_linked_here;
        if self.selection == Selection::Adopted || is_own_project && !transcript.is_from_above {
            Workplace::Start
        } else {
            Workplace::Repository(root)
        }
    }

    fn turns<T: TranscriptSource>(
        &self,
        transcript: &Assigned<T>,
        session: &Session,
        workplace: &Workplace,
        start_root: &str,
    ) -> Turns {
        let root = match workplace {
            Workplace::Start => start_root.into(),
            Workplace::Repository(root) => root.to_string_lossy(),
        };
        let checkout = dunce::canonicalize(&*root).unwrap_or_else(|_| transcript.project.root.clone());
        let source = std::path::absolute(transcript.source.path()).unwrap_or_default();
        Turns::of(session, &root, Some(&checkout), self.installation.clock.now())
            .with_source(&source, transcript.source.custody(session))
    }
}

fn mark_of(exchange: &Exchange) -> String {
    format!("{:016x}", exchange.key)
}

fn is_kept_out(session: &Session, spool: Spool) -> bool {
    let mut ids = [Some(&session.id), session.parent.as_ref()].into_iter().flatten();
    session.is_off_the_record() || ids.any(|id| spool.is_excluded(session.host, id))
}

/// A fork has copies of a kept-out session's exchanges under another id, so each is marked by its own key.
/// Returns when the session began, if any mark is new.
fn mark_if_kept_out(session: &Session, spool: Spool) -> Option<Millis> {
    if !is_kept_out(session, spool) {
        return None;
    }
    let mut is_new = false;
    for mark in session.exchanges.iter().map(mark_of).chain([session.id.clone()]) {
        is_new |= !spool.is_excluded(session.host, &mark) && spool.exclude(session.host, &mark).is_ok();
    }
    session.exchanges.first().map(|first| first.at).filter(|_| is_new)
}

/// Takes out, and returns, the exchanges that are kept from learning.
fn take_kept_out(session: &mut Session, spool: Spool) -> Session {
    let (host, has_exclusions) = (session.host, spool.has_exclusions());
    let is_whole = is_kept_out(session, spool) || is_own_run(session);
    let is_private =
        |exchange: &mut Exchange| is_whole || has_exclusions && spool.is_excluded(host, &mark_of(exchange));
    let exchanges = session.exchanges.extract_if(.., is_private).collect();
    Session { exchanges, folder: session.folder.clone(), ..Session::default() }
}

fn offered(session: &Session, spool: Spool) -> Offered {
    let since = spool.connected_since(session.host);
    let conversation =
        since.map(|_| Conversation::open(spool.data, session.host, &session.id)).unwrap_or_default();
    Offered { since, conversation }
}
