//! Reads one transcript, and takes from it only what may be kept. It uses no database, so many run at once.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::kept_out::{is_kept_out, is_marked, mark_kept_out, take_kept_out};
use super::{Assigned, Bookmark, Selection, SessionPiece, TranscriptSource, Unreadable, session_root};
use crate::evidence::{Evidence, ReadingRecord, Session};
use crate::learn::review::Turns;
use crate::project::{Checkout, KnownProject};
use crate::recall::Conversation;
use crate::service::{Installation, Privacy, Spool};
use crate::shell::Place;
use crate::time::Millis;
use crate::upkeep::{Activity, Offered, WorkPeriods};

/// From which time on each part of a project's transcripts is kept. `None` keeps nothing.
#[derive(Clone, Copy)]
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
            bookmark: None,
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
    pub span: ReadSpan,
    pub warning: Option<String>,
}

/// Which of a transcript's exchanges a reading covers, by their keys.
pub(super) struct ReadSpan {
    /// It did not start at the top.
    pub is_piece: bool,
    pub keys: HashSet<u64>,
    pub taken_back: Vec<u64>,
    /// Those that the next reading will cover again.
    pub unsettled: HashSet<u64>,
    pub next: Option<Bookmark>,
}

impl ReadSpan {
    fn of(piece: &SessionPiece) -> ReadSpan {
        let exchanges = &piece.session.exchanges;
        let settled = piece.next.as_ref().map_or(0, |next| next.exchanges_before - piece.exchanges_before);
        let taken_back = exchanges.iter().filter(|exchange| exchange.is_taken_back);
        ReadSpan {
            is_piece: piece.exchanges_before > 0,
            keys: exchanges.iter().map(|exchange| exchange.key).collect(),
            taken_back: taken_back.map(|exchange| exchange.key).collect(),
            unsettled: exchanges.iter().skip(settled).map(|exchange| exchange.key).collect(),
            next: piece.next.clone(),
        }
    }
}

/// What one project gets of a session.
pub(super) struct ProjectShare {
    pub evidence: Evidence,
    pub turns: Option<Turns>,
    /// Set if it is a script's run, which is reviewed only if it is the first.
    pub script_key: Option<u64>,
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
    /// Whether to say where the next reading can start.
    pub leaves_bookmarks: bool,
    /// See [`Offered::skills_since`].
    pub skills_since: Millis,
}

impl Extractor<'_> {
    pub fn extract<T: TranscriptSource>(
        &self,
        transcript: &Assigned<T>,
        from: Option<&Bookmark>,
    ) -> Result<Extract, Unreadable> {
        let mut piece = transcript.source.read(from)?;
        piece.next = piece.next.filter(|_| self.leaves_bookmarks);
        let span = ReadSpan::of(&piece);
        let SessionPiece { mut session, exchanges_before, warning, .. } = piece;
        let spool = self.installation.spool();
        let root = self.root_of(&session, transcript);
        let place = Place::new(&root, session.folder.as_deref().unwrap_or(&root)).on_disk();
        let work_periods = WorkPeriods::of(&session, self.installation.clock.now());

        let touches_off_limits = || !transcript.is_off_limits && self.privacy.is_touched_by(&session, &place);
        let is_whole_kept_out = is_kept_out(&session, spool) || touches_off_limits();
        let mut newly_kept_out_since = None;
        if is_whole_kept_out {
            // All that came before this piece has to be marked and withdrawn too, once.
            if span.is_piece && !is_marked(&session, &session.exchanges[0], spool) {
                return self.extract(transcript, None);
            }
            newly_kept_out_since = mark_kept_out(&session, spool).filter(|_| !span.is_piece);
        }
        let private = take_kept_out(&mut session, is_whole_kept_out, spool);
        let private_keys: Vec<u64> = private.exchanges.iter().map(|exchange| exchange.key).collect();
        let is_private =
            is_whole_kept_out || (!span.is_piece && !private_keys.is_empty() && session.exchanges.is_empty());

        let mut own = None;
        let mut elsewhere = Vec::new();
        if self.keep.evidence_from.is_some() && !is_private && !transcript.is_off_limits {
            for (workplace, mut share) in self.shares(transcript, &session, &root, &place) {
                if let Some(turns) = share.turns.as_mut().filter(|_| span.is_piece) {
                    place_in_session(turns, exchanges_before, private_keys.is_empty());
                }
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
        let activity = Activity::of(&session, &root, &offered(&session, spool, self.skills_since))
            .with_writes_of(&private, &root);
        Ok(Extract {
            own,
            elsewhere,
            activity,
            work_periods,
            is_private,
            private_keys,
            newly_kept_out_since,
            span,
            warning,
        })
    }

    fn root_of<T>(&self, session: &Session, transcript: &Assigned<T>) -> String {
        let is_own = |known: &&KnownProject| {
            !transcript.is_from_above
                && known.linked_to.as_ref().unwrap_or(&known.project.id) == &transcript.project.id
        };
        let own_folders = self.known.iter().filter(is_own).flat_map(KnownProject::folders);
        session_root(session.folder.as_deref().unwrap_or_default(), &self.installation.home, own_folders)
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
        let custody = transcript.source.custody(session);
        let mut shares = Vec::new();
        // The start's piece is the first, and takes what the others leave.
        for (workplace, mut evidence) in pieces.into_iter().rev() {
            evidence.set_holder(session, &custody);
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
            let script_key = session.script_key.filter(|_| !transcript.source.is_named());
            shares.push((workplace, ProjectShare { evidence, turns, script_key }));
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

/// Numbers a piece's turns as the whole session would. Its first exchange was queued by the last reading,
/// which knew what came before it.
fn place_in_session(turns: &mut Turns, exchanges_before: usize, starts_with_first: bool) {
    turns.queued.retain(|queued| queued.position > 0 || !starts_with_first);
    for queued in &mut turns.queued {
        queued.position += exchanges_before;
    }
}

fn offered(session: &Session, spool: Spool, skills_since: Millis) -> Offered {
    let since = spool.connected_since(session.host);
    let conversation =
        since.map(|_| Conversation::open(spool.data, session.host, &session.id)).unwrap_or_default();
    Offered { since, conversation, skills_since }
}
