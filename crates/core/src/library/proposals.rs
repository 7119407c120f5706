//! The `proposals` table. A decided proposal is kept, so that nothing is proposed twice.

use std::collections::HashMap;

use super::{Change, Draft, Failure, Proposal, ProposalStatus, Shelf, Skill, Source, Support};
use crate::skill::{self, SkillFile};
use crate::store::{DriverError, Log, LogKind, Partition, Row, Value, params};
use crate::time::Millis;
use crate::{Error, Result, digest, guard};

/// A whole statement that selects one project's proposals as [`read_proposal`] takes them, oldest first.
macro_rules! select_proposals {
    ($condition:literal) => {
        concat!(
            "SELECT id, name, status, created_at, content FROM proposals WHERE account_id = $1 AND project_id = $2 AND ",
            $condition,
            " ORDER BY position"
        )
    };
}

/// Why a proposal is closed with nobody deciding it.
#[derive(Clone, Copy)]
pub(crate) enum Closing {
    Stale,
    Withdrawn,
}

enum StoredProposal {
    Readable(Box<Proposal>),
    Unreadable { id: String, name: String },
}

#[derive(Clone, Copy)]
pub struct Proposals<'a>(pub Partition<'a>);

impl Proposals<'_> {
    /// The project's proposals of any status, oldest first.
    pub fn all(self) -> Result<Vec<Proposal>> {
        self.readable(select_proposals!("status <> 'quarantined'"), params![self.0.account, self.0.project])
    }

    pub fn pending(self) -> Result<Vec<Proposal>> {
        self.readable(select_proposals!("status = 'open'"), params![self.0.account, self.0.project])
    }

    pub fn rejected(self) -> Result<Vec<Proposal>> {
        self.readable(select_proposals!("status = 'rejected'"), params![self.0.account, self.0.project])
    }

    /// The waiting proposals, and in its place among them the one with this id, whatever its status.
    pub fn pending_and(self, id: &str) -> Result<Vec<Proposal>> {
        let sql = select_proposals!("(status = 'open' OR id = $3)");
        self.readable(sql, params![self.0.account, self.0.project, id])
    }

    /// How many proposals wait in each of the account's projects, by project id.
    pub(crate) fn count_by_project(self) -> Result<HashMap<String, usize>> {
        let sql = "SELECT project_id, count(*) FROM proposals WHERE account_id = $1 AND status = 'open' GROUP BY project_id";
        let counts =
            self.0.store.all(sql, params![self.0.account], |row| Ok((row.text()?, row.int()? as usize)))?;
        Ok(counts.into_iter().collect())
    }

    /// The latest proposal with this status and this name or id.
    pub fn find(self, status: ProposalStatus, name: &str) -> Result<Option<Proposal>> {
        let sql = select_proposals!("status = $3 AND (name = $4 OR id = $4)");
        Ok(self.readable(sql, params![self.0.account, self.0.project, status, name])?.pop())
    }

    pub fn pending_named(self, name: &str) -> Result<Proposal> {
        self.find(ProposalStatus::Open, name)?.ok_or_else(|| Error::NoSuchProposal(name.to_owned()))
    }

    /// The approved proposals that made a skill what it is, oldest first, in whichever project they were made.
    pub fn behind(self, skill: &Skill) -> Result<Vec<Proposal>> {
        let sql = "SELECT id, name, status, proposals.created_at, content
                   FROM proposals JOIN revisions ON proposals.id = revisions.proposal_id
                   WHERE skill_id = $1 AND generation >= $2 ORDER BY generation";
        self.readable(sql, params![skill.id(), skill.first_generation])
    }

    /// By skill id, the failures that the proposals behind a shelf's skills say that they answer.
    pub(super) fn failures_by_skill(self, shelf: &Shelf) -> Result<HashMap<String, Vec<Failure>>> {
        let sql = "SELECT skills.id, proposals.content FROM proposals
                   JOIN revisions ON revisions.proposal_id = proposals.id
                   JOIN skills ON skills.id = revisions.skill_id
                   WHERE proposals.account_id = $1 AND revisions.proposal_id IS NOT NULL
                       AND revisions.generation >= skills.first_generation
                       AND skills.scope || skills.project_id = $2
                   ORDER BY proposals.position";
        // Scope and project are compared as one text, so that the few proposals lead the search and not the many skills.
        let shelf = format!("{}{}", shelf.scope, shelf.project);
        let mut failures = HashMap::<String, Vec<Failure>>::new();
        self.0.store.each(sql, params![self.0.account, shelf], |row| {
            let skill = row.text()?;
            // A proposal that lists its failures in the file leaves them to whoever edits that file.
            if let Ok(draft) = row.versioned::<Draft>()
                && SkillFile::parse(&draft.text).is_ok_and(|file| file.traits.on_failure.is_empty())
            {
                failures.entry(skill).or_default().extend(draft.support.failures);
            }
            Ok(())
        })?;
        Ok(failures)
    }

    /// When the user last rejected a proposal to change this skill.
    pub(crate) fn last_rejection_for(self, skill: &Skill) -> Result<Option<Millis>> {
        let sql = "SELECT decided_at, content FROM proposals
                   WHERE account_id = $1 AND project_id = $2 AND name = $3 AND status = 'rejected'";
        let mut latest = None;
        self.0.store.each(sql, params![self.0.account, self.0.project, &skill.name], |row| {
            let decided_at = row.optional_int()?;
            if row.versioned::<Draft>().is_ok_and(|draft| draft.is_about(skill)) {
                latest = latest.max(decided_at);
            }
            Ok(())
        })?;
        Ok(latest)
    }

    /// Opens a proposal, and returns its id. A skill has at most one open.
    pub fn open(self, name: &str, draft: &Draft) -> Result<String> {
        let Partition { store, account, project } = self.0;
        self.0.write(|| {
            self.check_none_waits(name)?;
            let id = digest::random_id(6);
            let sql = "INSERT INTO proposals (id, account_id, project_id, name, status, position, content, created_at)
                       SELECT $1, $2, $3, $4, 'open', coalesce(max(position), 0) + 1, $5, $6
                       FROM proposals WHERE account_id = $2 AND project_id = $3";
            store.execute(sql, params![&id, account, project, name, Value::versioned(draft), store.now()])?;
            Ok(id)
        })
    }

    /// Replaces a proposal's evidence. Its text stays, since a person may be reading it.
    pub(crate) fn set_support(self, proposal: &Proposal, support: Support) -> Result<()> {
        self.set_draft(&proposal.id, &Draft { support, ..proposal.draft.clone() })
    }

    /// Gives a waiting proposal the user's own text. No reviewer rewrites it after that.
    pub fn edit(self, name: &str, file: &[u8]) -> Result<Proposal> {
        self.0.write(|| {
            let Proposal { id, name, mut draft, .. } = self.pending_named(name)?;
            if draft.change == Change::Archive {
                return Err(Error::Invalid(format!(
                    "the proposal for {name} is to archive it, so it has no text to edit"
                )));
            }
            let invalid = |problem| Error::Invalid(format!("{name} is not a valid skill: {problem}"));
            SkillFile::read(file).map_err(invalid)?;
            draft.text = skill::decode(file).map_err(invalid)?.into_owned();
            draft.marks.retain(|mark| draft.text.contains(&mark.line));
            self.set_draft(&id, &Draft { source: Source::User, waits_because: None, ..draft })?;
            self.pending_named(&id)
        })
    }

    pub fn reject(self, name: &str) -> Result<Proposal> {
        self.0.write(|| {
            let proposal = self.pending_named(name)?;
            self.set_status(&proposal.id, ProposalStatus::Rejected)?;
            Log(self.0).add(LogKind::Rejected, &proposal.name, &proposal.draft.change.to_string())?;
            Ok(Proposal { status: ProposalStatus::Rejected, ..proposal })
        })
    }

    /// Takes back the last rejection of a proposal with this name, if there is one.
    pub fn reopen(self, name: &str) -> Result<Option<Proposal>> {
        self.0.write(|| {
            let Some(proposal) = self.find(ProposalStatus::Rejected, name)? else { return Ok(None) };
            self.check_none_waits(&proposal.name)?;
            self.set_status(&proposal.id, ProposalStatus::Open)?;
            Log(self.0).add(LogKind::Reopened, &proposal.name, "its rejection was taken back")?;
            Ok(Some(Proposal { status: ProposalStatus::Open, ..proposal }))
        })
    }

    /// Closes a proposal that no person decided, and logs why.
    pub(crate) fn close(self, proposal: &Proposal, closing: Closing, why: &str) -> Result<()> {
        let (status, kind) = match closing {
            Closing::Stale => (ProposalStatus::Stale, LogKind::Stale),
            Closing::Withdrawn => (ProposalStatus::Withdrawn, LogKind::Withdrawn),
        };
        self.set_status(&proposal.id, status)?;
        Log(self.0).add(kind, &proposal.name, why)
    }

    /// Sets aside the waiting proposals that cannot be read, so that they hold no name.
    pub fn quarantine_unreadable(self) -> Result<()> {
        let values = params![self.0.account, self.0.project];
        for stored in self.0.store.all(select_proposals!("status = 'open'"), values, read_proposal)? {
            if let StoredProposal::Unreadable { id, name } = stored {
                self.set_status(&id, ProposalStatus::Quarantined)?;
                Log(self.0).add(LogKind::Quarantined, &name, "its stored form is malformed")?;
            }
        }
        Ok(())
    }

    /// Erases every quote of a conversation. The proposed texts and the decisions stay.
    pub(crate) fn forget_evidence(self) -> Result<()> {
        let Partition { store, account, project } = self.0;
        let sql = "SELECT id, name, status, created_at, content FROM proposals WHERE account_id = $1 AND project_id = $2";
        for stored in store.all(sql, params![account, project], read_proposal)? {
            match stored {
                StoredProposal::Unreadable { id, .. } => {
                    store.execute("DELETE FROM proposals WHERE id = $1", params![id])?
                }
                // It is made of the conversation's words, and the user has never taken it.
                StoredProposal::Readable(proposal)
                    if matches!(proposal.draft.source, Source::Miner | Source::Reviewer)
                        && !matches!(
                            proposal.status,
                            ProposalStatus::Approved | ProposalStatus::Rejected
                        ) =>
                {
                    store.execute("DELETE FROM proposals WHERE id = $1", params![proposal.id])?
                }
                StoredProposal::Readable(proposal) => {
                    let reason = guard::clean("Its evidence was forgotten.");
                    self.set_draft(
                        &proposal.id,
                        &Draft { reason, support: Support::default(), ..proposal.draft },
                    )?;
                }
            }
        }
        Ok(())
    }

    /// Deletes the miner's drafts that nobody has decided on. It makes them again from what evidence is left.
    pub(crate) fn forget_mined(self) -> Result<()> {
        for proposal in self.all()? {
            let is_decided = matches!(proposal.status, ProposalStatus::Approved | ProposalStatus::Rejected);
            if proposal.draft.source == Source::Miner && !is_decided {
                self.0.store.execute("DELETE FROM proposals WHERE id = $1", params![proposal.id])?;
            }
        }
        Ok(())
    }

    /// Deletes the proposals that a skill's revisions came from, and in any project those that would change it.
    pub(super) fn erase_behind(self, skill: &Skill) -> Result<()> {
        let sql = "DELETE FROM proposals
                   WHERE account_id = $1 AND id IN (SELECT proposal_id FROM revisions WHERE skill_id = $2)";
        self.0.store.execute(sql, params![self.0.account, skill.id()])?;
        let sql = "SELECT id, name, status, created_at, content FROM proposals WHERE account_id = $1";
        for proposal in self.readable(sql, params![self.0.account])? {
            if proposal.draft.target.is_some_and(|target| target.skill == skill.id()) {
                self.0.store.execute("DELETE FROM proposals WHERE id = $1", params![proposal.id])?;
            }
        }
        Ok(())
    }

    pub(super) fn set_status(self, id: &str, status: ProposalStatus) -> Result<()> {
        let sql = "UPDATE proposals SET status = $3, decided_at = $4 WHERE account_id = $1 AND id = $2";
        self.0.store.execute(sql, params![self.0.account, id, status, self.0.store.now()])
    }

    fn set_draft(self, id: &str, draft: &Draft) -> Result<()> {
        self.0
            .store
            .execute("UPDATE proposals SET content = $2 WHERE id = $1", params![id, Value::versioned(draft)])
    }

    fn check_none_waits(self, name: &str) -> Result<()> {
        self.quarantine_unreadable()?;
        let sql = "SELECT id FROM proposals WHERE account_id = $1 AND project_id = $2 AND status = 'open' AND name = $3";
        if self.0.store.exists(sql, params![self.0.account, self.0.project, name])? {
            return Err(Error::Invalid(format!("a proposal for {name} is already waiting")));
        }
        Ok(())
    }

    fn readable(self, sql: &str, values: &[Value]) -> Result<Vec<Proposal>> {
        let mut proposals = Vec::new();
        for stored in self.0.store.all(sql, values, read_proposal)? {
            if let StoredProposal::Readable(proposal) = stored {
                proposals.push(*proposal);
            }
        }
        Ok(proposals)
    }
}

fn read_proposal(row: &mut Row) -> Result<StoredProposal, DriverError> {
    let id = row.text()?;
    let name = row.text()?;
    let status = row.parsed()?;
    let created_at = row.int()?;
    let draft = match row.versioned::<Draft>() {
        Ok(draft) => draft,
        Err(DriverError::Damaged(_)) => return Ok(StoredProposal::Unreadable { id, name }),
        Err(newer) => return Err(newer),
    };
    let has_fitting_target = draft.target.is_some() == (draft.change != Change::Create);
    Ok(match SkillFile::parse(&draft.text) {
        Ok(file) if has_fitting_target => {
            StoredProposal::Readable(Box::new(Proposal { id, name, status, created_at, draft, file }))
        }
        _ => StoredProposal::Unreadable { id, name },
    })
}
