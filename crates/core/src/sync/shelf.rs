//! Compares one shelf with its folder on the branch, and takes in what is newer there.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::branch::read_files;
use super::parcel::{Lineage, Parcel};
use super::states::SyncState;
use super::{Commit, Mirror, SyncBranch, SyncStates};
use crate::library::{Actor, Library, Operation, OtherFile, RevisionAction, Shelf, Skill, shareable};
use crate::store::Partition;
use crate::{Error, Result, digest, skill};

/// Skills written in one transaction, so that other writers never wait long.
const BATCH: usize = 200;

/// Which text of a conflict stays in use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Mine,
    Theirs,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum SyncResult {
    Sent,
    Received,
    /// Both sides had changed it, and they now agree.
    Merged,
    Conflict,
    Refused,
    /// An earlier sync refused it, and it has not changed since.
    StillRefused,
}

/// What became of a skill that was not in step.
#[derive(Clone, Debug, Serialize)]
pub struct SyncedSkill {
    pub name: String,
    /// The project's id; `None` for a personal skill.
    pub project: Option<String>,
    pub result: SyncResult,
    pub is_deletion: bool,
    /// Why it was refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// In a conflict, the text here and the remote's. A deleted skill's is empty.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mine: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub theirs: Option<String>,
}

pub(crate) struct ShelfSync<'a> {
    library: &'a Library<'a>,
    shelf: Shelf,
    /// Its folder on the branch.
    path: String,
    steps: Vec<SyncStep>,
}

/// What is to be done for one skill.
struct SyncStep {
    name: String,
    skill: Option<Skill>,
    /// As it is to be stored.
    state: SyncState,
    decision: SyncDecision,
}

enum SyncDecision {
    InStep,
    Send(Parcel),
    Receive(Parcel),
    /// This version goes to both sides. `set_aside` is the remote's, if that text is to go into the history.
    Merge {
        parcel: Parcel,
        is_mine: bool,
        set_aside: Option<Parcel>,
    },
    Conflict {
        mine: Parcel,
        theirs: Parcel,
    },
    Refuse {
        is_news: bool,
    },
}

/// It has our own version in it, since a newer Wellworn may take what this one refused.
fn revision_of(skill: Option<&Skill>) -> String {
    let (id, generation) = skill.map_or(("", 0), |skill| (skill.id(), skill.version.generation));
    format!("{id} {generation} {}", env!("CARGO_PKG_VERSION"))
}

fn new_mark() -> String {
    digest::random_id(6)
}

impl<'a> ShelfSync<'a> {
    /// Works out what is to be done, and does none of it. `keep` gives the user's choice for a skill in conflict.
    pub fn plan(
        library: &'a Library<'a>,
        shelf: Shelf,
        path: String,
        mirror: &Mirror,
        branch: &SyncBranch,
        keep: &dyn Fn(&str) -> Option<Side>,
    ) -> Result<ShelfSync<'a>> {
        library.sync_packages(&shelf)?;
        let mut sync = ShelfSync { library, shelf, path, steps: Vec::new() };
        let mut states = sync.states().all()?;
        let mut skills = BTreeMap::new();
        for skill in library.skills().on_shelf(&sync.shelf)? {
            skills.insert(skill.name.clone(), skill);
        }
        let mut names: BTreeSet<String> = skills.keys().chain(states.keys()).cloned().collect();
        names.extend(branch.skills(&sync.path).map(|(name, _)| name.clone()));

        let mut unsettled = Vec::new();
        let mut there = Vec::new();
        for name in names {
            let remote = branch.skill(&sync.path, &name);
            let tree = remote.map_or("", |remote| &remote.tree);
            let skill = skills.remove(&name);
            let state = states.remove(&name).unwrap_or_default();
            let is_unchanged =
                state.is_settled && state.tree == tree && state.revision == revision_of(skill.as_ref());
            if !is_unchanged || keep(&name).is_some() {
                let state = SyncState { tree: tree.to_owned(), is_settled: false, refusal: None, ..state };
                unsettled.push(SyncStep { name, skill, state, decision: SyncDecision::InStep });
                there.push(remote);
            } else if state.refusal.is_some() {
                sync.steps.push(SyncStep {
                    name,
                    skill,
                    state,
                    decision: SyncDecision::Refuse { is_news: false },
                });
            }
        }
        for (mut step, files) in unsettled.into_iter().zip(read_files(mirror, &there)?) {
            match sync.decide(&mut step, files, keep) {
                Ok(decision) => step.decision = decision,
                Err(Error::Invalid(why)) => step.refuse(why),
                Err(error) => return Err(error),
            }
            sync.steps.push(step);
        }
        Ok(sync)
    }

    fn states(&self) -> SyncStates<'_> {
        SyncStates(Partition { project: &self.shelf.project, ..self.library.partition() })
    }

    /// Brings the step's lineage up to date too. `files` are those of its folder on the branch.
    fn decide(
        &self,
        step: &mut SyncStep,
        files: Vec<OtherFile>,
        keep: &dyn Fn(&str) -> Option<Side>,
    ) -> Result<SyncDecision> {
        let mine = self.note_local_version(step)?;
        if mine.is_none() && step.state.tree.is_empty() {
            return Ok(SyncDecision::InStep);
        }
        skill::check_name(&step.name)?;
        if let Some(problem) =
            step.skill.as_ref().filter(|skill| !skill.is_archived()).and_then(|skill| skill.problem.clone())
        {
            return Err(Error::Invalid(problem));
        }
        let state = &mut step.state;
        if state.tree.is_empty() {
            return Ok(SyncDecision::Send(sendable(mine.unwrap_or_else(Parcel::deletion))?));
        }
        let (theirs, their_lineage) =
            Parcel::read(files).map_err(|why| Error::Invalid(format!("on the remote, {why}")))?;
        let is_theirs_later = state.lineage.is_subset(&their_lineage);
        let is_mine_later = their_lineage.is_subset(&state.lineage);
        let mine = match mine {
            Some(mine) if mine == theirs && is_theirs_later => {
                state.lineage = their_lineage;
                return Ok(SyncDecision::InStep);
            }
            Some(mine) if is_mine_later && !is_theirs_later => {
                return Ok(SyncDecision::Send(sendable(mine)?));
            }
            Some(mine) if is_mine_later || !is_theirs_later => mine,
            _ => {
                state.lineage = their_lineage;
                return Ok(SyncDecision::Receive(theirs));
            }
        };
        let (parcel, set_aside) = match (mine.merged_with(&theirs), keep(&step.name)) {
            (Some(merged), _) => (merged, None),
            (None, Some(Side::Mine)) => (mine.clone(), Some(theirs)),
            (None, Some(Side::Theirs)) => (theirs, None),
            (None, None) => return Ok(SyncDecision::Conflict { mine, theirs }),
        };
        let parcel = sendable(parcel)?;
        state.lineage = joined(&state.lineage, &their_lineage);
        Ok(SyncDecision::Merge { is_mine: parcel == mine, parcel, set_aside })
    }

    /// The version on this machine, which gets a new mark if it has changed. A skill that was deleted before it
    /// was ever synced is nobody else's business, and has none.
    fn note_local_version(&self, step: &mut SyncStep) -> Result<Option<Parcel>> {
        let parcel = match step.skill.as_ref().filter(|skill| !skill.is_archived()) {
            Some(skill) => {
                let content = shareable::self_contained(self.library, skill)?;
                Some(Parcel {
                    owner: skill.owner,
                    state: skill.state,
                    follows: self
                        .library
                        .followed_files(&self.shelf)
                        .and_then(|files| files.get(&skill.name)),
                    other_files: self.library.skills().other_files(&content)?,
                    file: content.file,
                })
            }
            None if step.state.lineage.is_empty() => None,
            None => Some(Parcel::deletion()),
        };
        let revision = revision_of(step.skill.as_ref());
        if let Some(parcel) = &parcel
            && step.state.revision != revision
            && step.state.fingerprint != parcel.fingerprint()
        {
            step.state.lineage.insert(new_mark());
            step.state.fingerprint = parcel.fingerprint();
        }
        step.state.revision = revision;
        Ok(parcel)
    }

    /// Stores what has arrived, and the lineages of what is about to be sent.
    pub fn take_in(&mut self) -> Result<()> {
        let mut steps = std::mem::take(&mut self.steps);
        steps.retain(|step| !step.is_unknown_to_both());
        let is_news =
            |step: &&mut SyncStep| !matches!(step.decision, SyncDecision::Refuse { is_news: false });
        let mut news: Vec<&mut SyncStep> = steps.iter_mut().filter(is_news).collect();
        if !news.is_empty() {
            self.library.indexer().in_bulk(&self.shelf, || {
                for batch in news.chunks_mut(BATCH) {
                    self.library.write(|| batch.iter_mut().try_for_each(|step| self.take_in_step(step)))?;
                }
                Ok(())
            })?;
        }
        self.steps = steps;
        Ok(())
    }

    fn take_in_step(&self, step: &mut SyncStep) -> Result<()> {
        match self.record(step) {
            Ok(()) => self.states().save(&step.name, &step.state),
            // The stored lineage stays as it was, so the next sync looks at this skill again.
            Err(why @ (Error::Conflict(_) | Error::NameTaken(_) | Error::Invalid(_))) => {
                step.refuse(why.to_string());
                Ok(())
            }
            Err(error) => Err(error),
        }
    }

    fn record(&self, step: &mut SyncStep) -> Result<()> {
        let (rival, arrival) = match &step.decision {
            SyncDecision::Receive(parcel) => (None, Some(parcel)),
            SyncDecision::Merge { parcel, is_mine, set_aside } => {
                (set_aside.as_ref(), Some(parcel).filter(|_| !is_mine))
            }
            SyncDecision::Conflict { theirs, .. } => (Some(theirs), None),
            SyncDecision::InStep | SyncDecision::Send(_) | SyncDecision::Refuse { .. } => (None, None),
        };
        if let Some(rival) = rival
            && let Some(own) = &step.skill
            && !rival.is_deletion()
            && step.state.kept_tree != step.state.tree
        {
            step.skill = Some(self.put_into_history(own, rival)?);
            step.state.kept_tree = step.state.tree.clone();
        }
        if let Some(parcel) = arrival {
            let is_gone_already = parcel.is_deletion() && step.skill.as_ref().is_none_or(Skill::is_archived);
            if !is_gone_already {
                let reason = match step.decision {
                    SyncDecision::Merge { .. } => "both machines had changed it, and this settles that",
                    _ if parcel.is_deletion() => "deleted on another machine",
                    _ => "from another machine",
                };
                step.skill = Some(self.apply(&step.name, step.skill.as_ref(), parcel, reason)?);
            }
            if let Some(followed) = self.library.followed_files(&self.shelf).filter(|_| !parcel.is_deletion())
            {
                followed.set(&step.name, parcel.follows.as_deref())?;
            }
            step.state.fingerprint = parcel.fingerprint();
        }
        step.state.revision = revision_of(step.skill.as_ref());
        step.state.is_settled = matches!(
            step.decision,
            SyncDecision::InStep | SyncDecision::Receive(_) | SyncDecision::Refuse { .. }
        );
        Ok(())
    }

    /// Records the other side's text, and then this side's again, which so stays in use.
    fn put_into_history(&self, own: &Skill, rival: &Parcel) -> Result<Skill> {
        let content = self.library.skills().content(own)?;
        let theirs = self.apply(&own.name, Some(own), rival, "another machine's side of a conflict")?;
        let back = Operation::on(&theirs, content, RevisionAction::Sync, "this machine's side of a conflict");
        self.library.apply(Operation { owner: own.owner, state: own.state, actor: Actor::System, ..back })
    }

    fn apply(&self, name: &str, current: Option<&Skill>, parcel: &Parcel, reason: &str) -> Result<Skill> {
        let skills = self.library.skills();
        let content = match current {
            Some(skill) if parcel.is_deletion() => skills.content(skill)?,
            _ => skills.keep_package(parcel.file.clone(), &parcel.other_files)?,
        };
        self.library.apply(Operation {
            expects: current.map(|skill| skill.version.clone()),
            owner: parcel.owner,
            state: parcel.state,
            actor: Actor::System,
            ..Operation::create(name, self.shelf.clone(), content, RevisionAction::Sync, reason)
        })
    }

    pub fn has_outgoing(&self) -> bool {
        self.steps.iter().any(|step| step.outgoing().is_some())
    }

    pub fn write_outgoing(&self, commit: &mut Commit) {
        for step in &self.steps {
            if let Some(parcel) = step.outgoing() {
                parcel.write(&step.state.lineage, &format!("{}/{}", self.path, step.name), commit);
            }
        }
    }

    /// Saves the next sync from reading again what `branch` has just been sent.
    pub fn note_pushed(&self, branch: &SyncBranch) -> Result<()> {
        self.library.partition().write(|| {
            for step in self.steps.iter().filter(|step| step.outgoing().is_some()) {
                let tree =
                    branch.skill(&self.path, &step.name).map(|there| there.tree.clone()).unwrap_or_default();
                self.states()
                    .save(&step.name, &SyncState { tree, is_settled: true, ..step.state.clone() })?;
            }
            Ok(())
        })
    }

    pub fn report(&self) -> Vec<SyncedSkill> {
        let project = Some(self.shelf.project.clone()).filter(|id| !id.is_empty());
        let mut report = Vec::new();
        for step in &self.steps {
            let (result, parcel) = match &step.decision {
                SyncDecision::InStep => continue,
                SyncDecision::Receive(parcel) if parcel.is_deletion() && step.skill.is_none() => continue,
                SyncDecision::Send(parcel) => (SyncResult::Sent, Some(parcel)),
                SyncDecision::Receive(parcel) => (SyncResult::Received, Some(parcel)),
                SyncDecision::Merge { parcel, .. } => (SyncResult::Merged, Some(parcel)),
                SyncDecision::Conflict { .. } => (SyncResult::Conflict, None),
                SyncDecision::Refuse { is_news: true } => (SyncResult::Refused, None),
                SyncDecision::Refuse { is_news: false } => (SyncResult::StillRefused, None),
            };
            let mut synced = SyncedSkill {
                name: step.name.clone(),
                project: project.clone(),
                result,
                is_deletion: parcel.is_some_and(Parcel::is_deletion),
                cause: step.state.refusal.clone(),
                mine: None,
                theirs: None,
            };
            if let SyncDecision::Conflict { mine, theirs } = &step.decision {
                synced.mine = Some(mine.text());
                synced.theirs = Some(theirs.text());
            }
            report.push(synced);
        }
        report
    }
}

impl SyncStep {
    fn refuse(&mut self, why: String) {
        self.state.refusal = Some(why);
        self.decision = SyncDecision::Refuse { is_news: true };
    }

    fn is_unknown_to_both(&self) -> bool {
        self.state.lineage.is_empty() && self.state.tree.is_empty()
    }

    fn outgoing(&self) -> Option<&Parcel> {
        match &self.decision {
            SyncDecision::Send(parcel) | SyncDecision::Merge { parcel, .. } => Some(parcel),
            _ => None,
        }
    }
}

fn sendable(parcel: Parcel) -> Result<Parcel> {
    parcel.check_paths()?;
    shareable::check_files_have_no_secret(&parcel.text(), &parcel.other_files)?;
    Ok(parcel)
}

/// The lineage of a version that settles these two.
fn joined(mine: &Lineage, theirs: &Lineage) -> Lineage {
    mine.union(theirs).cloned().chain([new_mark()]).collect()
}
