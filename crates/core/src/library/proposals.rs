//! Changes that wait for a person. A decided proposal is kept, so that nothing is proposed twice.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

use super::write::Operation;
use super::{Action, Actor, Content, Library, Owner, Scope, Skill, State, Version};
use crate::guard::{self, Clean};
use crate::skill::SkillFile;
use crate::store::{Value, params, stored_as_text};
use crate::time::{self, Millis};
use crate::{Error, Result, digest};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize, Deserialize)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum Change {
    Create,
    Patch,
    Archive,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, Serialize)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Open,
    Approved,
    Rejected,
    /// Its target changed before it was approved.
    Stale,
    /// Its evidence no longer holds.
    Withdrawn,
    /// Its stored form cannot be read.
    Quarantined,
}

stored_as_text!(Status);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize, Deserialize)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum Source {
    Miner,
    Reviewer,
    /// Through its tools.
    Agent,
    /// An edit that an agent made to a skill's file, and that was undone.
    AgentEdit,
    Retention,
}

/// What a proposal would do, and why.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Draft {
    pub change: Change,
    /// The whole skill file after the change.
    pub text: String,
    /// What a patch or an archive was written against.
    pub target: Option<Version>,
    pub reason: Clean,
    pub support: Support,
    pub source: Source,
    /// What it is about, whatever it is called: drafts that share most keys are the same idea.
    pub keys: Vec<String>,
    /// The lines that kept it from being applied at once.
    pub marks: Vec<Mark>,
    /// The receipt of the review that made it.
    pub review: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    pub line: String,
    pub why: String,
}

/// The evidence that a person sees beside a proposal.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Support {
    pub commands: Vec<Clean>,
    pub quotes: Vec<Clean>,
    pub failures: Vec<Failure>,
    pub sessions: usize,
    pub hosts: Vec<String>,
    pub first_seen: String,
    pub last_seen: String,
}

impl Draft {
    pub fn new(change: Change, text: String, reason: Clean, support: Support, source: Source) -> Draft {
        Draft {
            change,
            text,
            target: None,
            reason,
            support,
            source,
            keys: Vec::new(),
            marks: Vec::new(),
            review: None,
        }
    }
}

impl Support {
    /// With the evidence of a later review that came to the same.
    pub(crate) fn merged(mut self, later: Support) -> Support {
        fn add<T: PartialEq>(items: &mut Vec<T>, more: Vec<T>) {
            more.into_iter()
                .for_each(|item| items.extend((items.len() < 40 && !items.contains(&item)).then_some(item)));
        }
        add(&mut self.quotes, later.quotes);
        add(&mut self.failures, later.failures);
        add(&mut self.hosts, later.hosts);
        let (first_seen, last_seen) =
            (self.first_seen.clone().min(later.first_seen), self.last_seen.clone().max(later.last_seen));
        Support { sessions: self.sessions + later.sessions, first_seen, last_seen, ..self }
    }
}

/// A failure that a skill answers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    pub command: Clean,
    pub error: Clean,
}

#[derive(Clone, Debug)]
pub struct Proposal {
    pub id: String,
    pub name: String,
    pub status: Status,
    pub created_at: Millis,
    pub draft: Draft,
    /// `draft.text`, read.
    pub file: SkillFile,
}

impl Library<'_> {
    /// The project's proposals of any status, oldest first.
    pub fn proposals(&self) -> Result<Vec<Proposal>> {
        self.proposals_where("status <> 'quarantined'", &[])
    }

    pub fn pending(&self) -> Result<Vec<Proposal>> {
        self.proposals_with(Status::Open)
    }

    pub(crate) fn proposals_with(&self, status: Status) -> Result<Vec<Proposal>> {
        self.proposals_where("status = $3", params![status])
    }

    /// The open proposal with this name or id.
    pub fn pending_named(&self, name: &str) -> Result<Proposal> {
        let found = self.proposals_where("status = 'open' AND (name = $3 OR id = $3)", params![name])?.pop();
        found.ok_or_else(|| Error::NoSuchProposal(name.to_owned()))
    }

    fn proposals_where(&self, condition: &str, values: &[Value]) -> Result<Vec<Proposal>> {
        let sql = format!(
            "SELECT id, name, status, created_at, content FROM proposals WHERE account_id = $1 AND project_id = $2 AND {condition} ORDER BY position"
        );
        let values = [params![self.account, &self.project.id], values].concat();
        let rows = self.store.all(&sql, &values, |row| {
            let (id, name, status, created_at) = (row.text()?, row.text()?, row.parsed()?, row.int()?);
            let draft = row
                .json::<Draft>()
                .ok()
                .filter(|draft| draft.target.is_some() == (draft.change != Change::Create));
            Ok(match draft.and_then(|draft| Some((SkillFile::parse(&draft.text).ok()?, draft))) {
                Some((file, draft)) => Ok(Proposal { id, name, status, created_at, draft, file }),
                None => Err((id, name)),
            })
        })?;
        for (id, name) in rows.iter().filter_map(|row| row.as_ref().err()) {
            self.close(id, name, Status::Quarantined, "its stored form is malformed")?;
        }
        Ok(rows.into_iter().flatten().collect())
    }

    /// The text that a patch or an archive was written against.
    pub fn text_before(&self, proposal: &Proposal) -> Result<Option<String>> {
        let Some(target) = &proposal.draft.target else { return Ok(None) };
        let revision = self
            .stored_by_id(&target.skill)?
            .map(|skill| self.revision(&skill, target.generation))
            .transpose()?;
        Ok(revision.map(|revision| revision.content.text().into_owned()))
    }

    /// Opens a proposal, and returns its id. A skill has at most one open.
    pub fn propose(&self, name: &str, draft: &Draft) -> Result<String> {
        self.write(|| {
            self.check_none_waits(name)?;
            let id = digest::random_id(6);
            let sql = "INSERT INTO proposals (id, account_id, project_id, name, status, position, content, created_at)
                       SELECT $1, $2, $3, $4, 'open', coalesce(max(position), 0) + 1, $5, $6 FROM proposals WHERE account_id = $2 AND project_id = $3";
            self.store.execute(sql, params![&id, self.account, &self.project.id, name, Value::json(draft), time::now()])?;
            Ok(id)
        })
    }

    /// Replaces a proposal's evidence. Its text stays, since a person may be reading it.
    pub(crate) fn set_support(&self, proposal: &Proposal, support: Support) -> Result<()> {
        let draft = Draft { support, ..proposal.draft.clone() };
        self.store
            .execute(
                "UPDATE proposals SET content = $2 WHERE id = $1",
                params![&proposal.id, Value::json(&draft)],
            )
            .map(drop)
    }

    /// Applies a proposal. If its target has changed, nothing is written and it goes stale.
    pub fn approve(&self, name: &str) -> Result<Skill> {
        self.write(|| {
            let proposal = self.pending_named(name)?;
            match self.carry_out(&proposal) {
                Ok(skill) => self.set_status(&proposal.id, Status::Approved).map(|()| Ok(skill)),
                Err(conflict @ Error::Conflict(_)) => self
                    .close(&proposal.id, &proposal.name, Status::Stale, "its target changed")
                    .map(|()| Err(conflict)),
                Err(error) => Err(error),
            }
        })?
    }

    fn carry_out(&self, Proposal { id, name, draft, .. }: &Proposal) -> Result<Skill> {
        let conflict = || Error::Conflict(name.clone());
        let current = self.find(name)?.filter(|skill| skill.state != State::Archived);
        let owner = current.as_ref().map_or(Owner::Agent, |skill| skill.owner);
        let operation = match (draft.change, current) {
            (Change::Create, None) if self.external(name).is_none() => Operation::create(
                name,
                self.shelf(Scope::Project),
                Content::new(&*draft.text),
                Action::Create,
                &draft.reason,
            ),
            (_, Some(skill))
                if draft.target.as_ref() != Some(&skill.version)
                    || skill.owner != Owner::Agent && draft.source != Source::AgentEdit =>
            {
                return Err(conflict());
            }
            (Change::Patch, Some(skill)) => Operation::on(
                &skill,
                self.content(&skill)?.with_file(&*draft.text),
                Action::Patch,
                &draft.reason,
            ),
            (Change::Archive, Some(skill)) => Operation {
                state: State::Archived,
                ..Operation::on(&skill, self.content(&skill)?, Action::Archive, &draft.reason)
            },
            _ => return Err(conflict()),
        };
        self.apply(Operation { owner, actor: Actor::Agent, proposal: Some(id.clone()), ..operation })
    }

    pub fn reject(&self, name: &str) -> Result<Proposal> {
        self.write(|| {
            let proposal = self.pending_named(name)?;
            self.set_status(&proposal.id, Status::Rejected)?;
            Ok(Proposal { status: Status::Rejected, ..proposal })
        })
    }

    /// Takes back the last rejection of a proposal with this name, if there is one.
    pub fn reopen(&self, name: &str) -> Result<Option<Proposal>> {
        self.write(|| {
            let Some(proposal) =
                self.proposals_where("status = 'rejected' AND (name = $3 OR id = $3)", params![name])?.pop()
            else {
                return Ok(None);
            };
            self.check_none_waits(&proposal.name)?;
            self.set_status(&proposal.id, Status::Open)?;
            Ok(Some(Proposal { status: Status::Open, ..proposal }))
        })
    }

    fn check_none_waits(&self, name: &str) -> Result<()> {
        match self.proposals_where("status = 'open' AND name = $3", params![name])?.is_empty() {
            true => Ok(()),
            false => Err(Error::Invalid(format!("a proposal for {name} is already waiting"))),
        }
    }

    /// Closes a proposal that no person decided, and records why.
    pub(crate) fn close(&self, id: &str, name: &str, status: Status, why: &str) -> Result<()> {
        self.set_status(id, status)?;
        self.log(&status.to_string(), &guard::clean(name), &guard::clean(why))
    }

    fn set_status(&self, id: &str, status: Status) -> Result<()> {
        let sql = "UPDATE proposals SET status = $3, decided_at = $4 WHERE account_id = $1 AND id = $2";
        self.store.execute(sql, params![self.account, id, status, time::now()]).map(drop)
    }
}
