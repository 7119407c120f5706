//! Decides which project each transcript belongs to, and reads those that are new into the store.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use wellworn_core::evidence::Evidence;
use wellworn_core::evidence::{Exchange, Session};
use wellworn_core::learn::review::{Turns, is_own_run};
use wellworn_core::learn::{Ledger, Reading};
use wellworn_core::library::Library;
use wellworn_core::project::{Checkout, Project, Projects};
use wellworn_core::recall::Conversation;
use wellworn_core::store::Store;
use wellworn_core::upkeep::{Activity, Offered};
use wellworn_core::{Result, digest};

use crate::route::{self, RouteLog};
use crate::{Depth, Environment, ReadError, Spool, Transcript};

/// Transcripts read between two writes. It bounds memory, and what an interruption loses.
const BATCH: usize = 256;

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

pub struct Intake<'a> {
    pub store: &'a Store,
    pub account: &'a str,
    pub project: &'a Project,
    pub checkout: &'a Checkout,
    pub spool: Spool<'a>,
    pub env: &'a Environment,
}

/// What is kept of a transcript. Each keeps all that those before it do.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Keep {
    /// Which skills were used, and how that went.
    Uses,
    /// The commands, for the miner.
    Evidence,
    /// The exchanges, for a reviewer.
    Exchanges,
}

pub struct Assigned {
    pub transcript: Transcript,
    pub project: Project,
    pub marker: String,
}

#[derive(Default)]
pub struct Tally {
    pub read: usize,
    pub unchanged: usize,
    pub warnings: Vec<String>,
}

impl Intake<'_> {
    fn ledger(&self) -> Ledger<'_> {
        Ledger { store: self.store, account: self.account }
    }

    fn projects(&self) -> Projects<'_> {
        Projects { store: self.store, account: self.account }
    }

    /// The folders that a host which records only a hash may mean.
    pub fn known_folders(&self) -> Result<Vec<PathBuf>> {
        let former = self.projects().former_roots()?.into_iter().map(|(root, _)| root);
        let roots = self.projects().all()?.into_iter().map(|project| project.root);
        Ok(roots
            .chain(former)
            .chain([self.checkout.worktree.clone(), self.checkout.folder.clone()])
            .collect())
    }

    pub fn assign(&self, transcripts: Vec<Transcript>, selection: Selection) -> Result<Vec<Assigned>> {
        let marked = transcripts.into_iter().map(|transcript| {
            let path = std::path::absolute(&transcript.path).unwrap_or_default();
            (
                digest::marker(&[&path.to_string_lossy(), transcript.session.as_deref().unwrap_or_default()]),
                transcript,
            )
        });
        let marked: Vec<(String, Transcript)> = marked.collect();
        let folders = if selection == Selection::Adopted { HashMap::new() } else { self.folders(&marked)? };
        let former_roots = self.projects().former_roots()?;
        let mut owners = HashMap::new();
        for folder in marked.iter().filter_map(|(marker, _)| folders.get(marker)) {
            if !owners.contains_key(folder) {
                owners.insert(
                    folder,
                    self.owner(Path::new(folder), &former_roots, selection != Selection::RanHere)?,
                );
            }
        }
        let adopts = selection == Selection::Adopted
            || selection == Selection::Named && owners.values().all(Option::is_none);
        let mut assigned = Vec::new();
        for (marker, transcript) in marked {
            let project = match folders.get(&marker).map(|folder| (folder, &owners[folder])) {
                _ if adopts => Some(self.project.clone()),
                Some((_, Some(project))) => Some(project.clone())
                    .filter(|it| selection != Selection::RanHere || it.id == self.project.id),
                Some((folder, None)) if selection != Selection::RanHere => {
                    self.projects().by_root(Path::new(folder))?.into()
                }
                _ => transcript.is_named.then(|| self.project.clone()),
            };
            assigned.extend(project.map(|project| Assigned { transcript, project, marker }));
        }
        Ok(assigned)
    }

    /// The folder in which each session started, by marker. It never changes, so it is read once.
    fn folders(&self, marked: &[(String, Transcript)]) -> Result<HashMap<String, String>> {
        let mut folders = self.ledger().folders()?;
        let known = self.known_folders()?;
        let unseen = marked.par_iter().filter(|(marker, _)| !folders.contains_key(marker));
        let found: Vec<(String, String)> = unseen
            .filter_map(|(marker, it)| {
                Some((marker.clone(), it.read(Depth::Header, &known).ok()?.session.folder?))
            })
            .collect();
        self.ledger().remember_folders(&found)?;
        folders.extend(found);
        Ok(folders)
    }

    /// The project on this machine that `folder` is or was part of.
    fn owner(
        &self,
        folder: &Path,
        former_roots: &[(PathBuf, Project)],
        takes_others: bool,
    ) -> Result<Option<Project>> {
        let checkout =
            match (Checkout::of(folder), former_roots.iter().find(|(root, _)| folder.starts_with(root))) {
                (Ok(checkout), _) => Some(checkout),
                (Err(_), Some((_, project))) => return Ok(Some(project.clone())),
                // A removed subfolder or worktree still lies inside its repository.
                _ => folder
                    .ancestors()
                    .filter(|it| it.is_absolute())
                    .find_map(|it| Checkout::of(it).ok())
                    .filter(Checkout::is_repository),
            };
        match checkout.filter(|_| folder.is_absolute()) {
            Some(checkout) if takes_others || checkout.root == self.project.root => {
                self.projects().open(&checkout).map(Some)
            }
            _ => Ok(None),
        }
    }

    /// Reads what is new or changed. `progress` hears of each file, with the number to read.
    pub fn read_new(
        &self,
        assigned: &[Assigned],
        keep: Keep,
        progress: &(dyn Fn(usize) + Sync),
    ) -> Result<Result<Tally, ReadError>> {
        // A file has to be read again when more of it is to be kept.
        let stamp = |it: &Assigned, keep: Keep| format!("{}+{}", it.transcript.stamp, keep as u8);
        let is_enough = |it: &Assigned, read: &str| {
            [Keep::Uses, Keep::Evidence, Keep::Exchanges]
                .into_iter()
                .any(|kept| kept >= keep && read == stamp(it, kept))
        };
        let mut stamps = HashMap::new();
        for Assigned { project, .. } in assigned {
            if !stamps.contains_key(&project.id) {
                stamps.insert(&project.id, self.ledger().stamps(&project.id)?);
            }
        }
        let (mut tally, mut new) = (Tally::default(), Vec::new());
        for it in assigned {
            match stamps[&it.project.id].get(&it.marker).filter(|(read, _)| is_enough(it, read)) {
                Some((_, true)) => tally.unchanged += 1,
                Some((_, false)) if !it.transcript.is_named => {}
                _ => new.push(it),
            }
        }
        let former_roots = self.projects().former_roots()?;
        let (spool, for_review) = (self.spool, keep == Keep::Exchanges);
        let env = self.env;
        if spool.has_exclusions() {
            new.par_iter().for_each(|it| mark_excluded_exchanges(&it.transcript, spool));
        }
        for batch in new.chunks(BATCH) {
            let read = |it: &&Assigned| {
                let reading = it.transcript.read(Depth::Conversation, &[]);
                progress(new.len());
                reading.map(|mut reading| {
                    let root = session_root(
                        reading.session.folder.as_deref().unwrap_or_default(),
                        &it.project,
                        &former_roots,
                    );
                    let session = &mut reading.session;
                    let private = without_private(session, spool);
                    let activity = activity(session, &root, spool).with_writes_of(&private, &root);
                    let turns = for_review.then(|| {
                        let checkout = dunce::canonicalize(&root).unwrap_or_else(|_| it.project.root.clone());
                        let source = std::path::absolute(&it.transcript.path).unwrap_or_default();
                        Turns::of(&reading.session, &root, Some(&checkout), &source.to_string_lossy())
                            .held_by(&it.transcript.account)
                            .on_routes(
                                RouteLog { data: spool.data }.routes(&reading.session),
                                route::folder_with_own_route(&reading.session, env),
                            )
                            .withdrawing(&private)
                    });
                    (
                        (keep >= Keep::Evidence).then(|| Evidence::of(&reading.session, &root)),
                        turns,
                        activity,
                        reading.warning,
                    )
                })
            };
            let mut readings = Vec::new();
            for (it, outcome) in
                batch.iter().zip(batch.par_iter().with_max_len(1).map(read).collect::<Vec<_>>())
            {
                let (evidence, turns) = match outcome {
                    Ok((evidence, turns, activity, warning)) => {
                        if !activity.is_empty() {
                            Library::new(self.store, self.account, it.project.clone(), Some(spool.data))
                                .record_activity(&activity)?;
                        }
                        tally.read += 1;
                        tally.warnings.extend(warning);
                        (evidence, turns)
                    }
                    Err(error) if it.transcript.is_named => return Ok(Err(error)),
                    Err(error) if error.is_other_file() => (None, None),
                    Err(error) => {
                        tally.warnings.push(error.to_string());
                        continue;
                    }
                };
                readings.push(Reading {
                    project: it.project.id.clone(),
                    marker: it.marker.clone(),
                    stamp: stamp(it, keep),
                    evidence,
                    turns,
                });
            }
            self.ledger().record(&readings)?;
        }
        Ok(Ok(tally))
    }
}

fn is_excluded(session: &Session, spool: Spool) -> bool {
    [Some(&session.id), session.parent.as_ref()]
        .into_iter()
        .flatten()
        .any(|id| spool.is_excluded(session.host, id))
}

fn key(exchange: &Exchange) -> String {
    format!("{:016x}", exchange.key)
}

/// A fork has copies of an excluded session's exchanges under another id. So each is marked by its own
/// key, before any fork is read.
fn mark_excluded_exchanges(transcript: &Transcript, spool: Spool) {
    let read =
        |depth| transcript.read(depth, &[]).ok().map(|it| it.session).filter(|it| is_excluded(it, spool));
    if let Some(session) = read(Depth::Header).and_then(|_| read(Depth::Actions)) {
        session.exchanges.iter().for_each(|exchange| drop(spool.exclude(session.host, &key(exchange))));
    }
}

/// Takes out, and returns, the exchanges that are kept from learning.
fn without_private(session: &mut Session, spool: Spool) -> Session {
    let (host, has_exclusions) = (session.host, spool.has_exclusions());
    let is_whole = is_excluded(session, spool) || session.is_off_the_record() || is_own_run(session);
    let is_private = |it: &mut Exchange| is_whole || has_exclusions && spool.is_excluded(host, &key(it));
    let exchanges = session.exchanges.extract_if(.., is_private).collect();
    Session { exchanges, folder: session.folder.clone(), ..Session::default() }
}

fn activity(session: &Session, root: &str, spool: Spool) -> Activity {
    let since = spool.connected_since(session.host);
    let conversation =
        since.map(|_| Conversation::open(spool.data, session.host, &session.id)).unwrap_or_default();
    Activity::of(session, root, &Offered { since, conversation })
}

/// The working tree that holds a session's folder, spelled as the session spells it.
pub fn session_root(folder: &str, project: &Project, former_roots: &[(PathBuf, Project)]) -> String {
    let path = Path::new(folder);
    let root = match Checkout::of(path).ok().filter(Checkout::is_repository) {
        Some(checkout) => path
            .ancestors()
            .nth(checkout.folder.components().count() - checkout.worktree.components().count()),
        // A worktree that was removed is its own root, though it lay inside the main one.
        None if folder.contains("worktree") => None,
        None => former_roots
            .iter()
            .map(|(root, _)| root.as_path())
            .chain([project.root.as_path()])
            .find(|root| path.starts_with(root)),
    };
    root.and_then(Path::to_str).filter(|root| !root.is_empty()).unwrap_or(folder).to_owned()
}
