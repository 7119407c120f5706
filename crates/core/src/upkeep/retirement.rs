//! Dormancy for learned skills that fail, and archive proposals for those that nobody uses.

use super::uses::record_start;
use crate::library::{
    Action, Actor, Change, Draft, Library, Operation, Owner, Proposal, Scope, Skill, Source, State, Status,
    Support,
};
use crate::settings::Settings;
use crate::store::params;
use crate::{Error, Result, guard, text};

/// Invocations that count, and how many of them succeeded.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Record {
    pub invocations: u64,
    pub successes: u64,
}

impl Record {
    pub fn is_failing(self, settings: &Settings) -> bool {
        self.invocations >= settings.dormant_after.max(1)
            && self.successes * 100 < settings.dormant_below_percent * self.invocations
    }
}

impl Library<'_> {
    /// Applies the rules of retirement, and returns what the user should hear.
    pub fn retire(&self, settings: &Settings) -> Result<Vec<String>> {
        let learned = || {
            self.stored_skills(
                "project_id = $2 AND owner = 'agent' AND state = 'active'",
                params![&self.project.id],
            )
        };
        if learned()?.is_empty() {
            return Ok(Vec::new());
        }
        self.write(|| {
            let (mut notices, proposals) = (Vec::new(), self.proposals()?);
            for stored in learned()? {
                let Some(skill) =
                    self.find(&stored.name)?.filter(|it| it.is_live() && it.owner == Owner::Agent)
                else {
                    continue;
                };
                let record = self.record_of(&skill)?;
                if record.is_failing(settings) {
                    let reason = format!(
                        "only {} of its {} succeeded",
                        record.successes,
                        text::count(record.invocations as usize, "invocation")
                    );
                    let operation = Operation::on(&skill, self.content(&skill)?, Action::Sleep, &reason);
                    self.apply(Operation {
                        state: State::Dormant,
                        owner: Owner::Agent,
                        actor: Actor::System,
                        ..operation
                    })?;
                    self.log("dormant", &guard::clean(&skill.name), &guard::clean(&reason))?;
                    notices.push(format!(
                        "{0} is dormant: {reason}. `wellworn revive {0}` wakes it.",
                        skill.name
                    ));
                } else {
                    notices.extend(self.retain(
                        &skill,
                        proposals.iter().find(|it| it.status == Status::Open && it.name == skill.name),
                        settings,
                    )?);
                }
            }
            Ok(notices)
        })
    }

    fn retain(
        &self,
        skill: &Skill,
        waiting: Option<&Proposal>,
        settings: &Settings,
    ) -> Result<Option<String>> {
        let idle = self.idle_sessions(skill)?;
        let is_idle = settings.idle_sessions > 0 && idle >= settings.idle_sessions;
        match waiting {
            Some(proposal) if proposal.draft.source == Source::Retention && !is_idle => {
                self.close(&proposal.id, &skill.name, Status::Withdrawn, "it was used again").map(|()| None)
            }
            None if is_idle => {
                let (text, reason) = (
                    self.content(skill)?.text().into_owned(),
                    guard::clean(&format!("It was on offer in {idle} sessions without being used.")),
                );
                let draft = Draft {
                    target: Some(skill.version.clone()),
                    ..Draft::new(Change::Archive, text, reason, Support::default(), Source::Retention)
                };
                self.propose(&skill.name, &draft).map(|_| {
                    Some(format!(
                        "{} has gone unused for {idle} sessions; a proposal to archive it is waiting.",
                        skill.name
                    ))
                })
            }
            _ => Ok(None),
        }
    }

    pub(super) fn record_of(&self, skill: &Skill) -> Result<Record> {
        let (uses, imported) = (self.uses(skill)?, self.imported_counts(skill)?);
        if uses.is_empty() && imported.is_none() {
            return Ok(Record::default());
        }
        let history = self.history(skill)?;
        let start = record_start(&history);
        let (invocations, successes) = imported
            .filter(|_| history.iter().any(|it| it.generation >= start && it.action == Action::Import))
            .unwrap_or_default();
        let outcomes: Vec<bool> =
            uses.iter().filter(|it| it.revision >= start).filter_map(|it| it.succeeded).collect();
        Ok(Record {
            invocations: invocations as u64 + outcomes.len() as u64,
            successes: successes as u64 + outcomes.iter().filter(|it| **it).count() as u64,
        })
    }

    /// The project's completed sessions in which a skill was on offer, since it was last changed,
    /// used, or spared by the rejection of an archive proposal.
    pub(super) fn idle_sessions(&self, skill: &Skill) -> Result<u64> {
        let sql = "SELECT host FROM sessions WHERE account_id = $1 AND project_id = $2 AND at > $3 AND at > (
                       SELECT coalesce(max(decided_at), 0) FROM proposals WHERE account_id = $1 AND project_id = $2 AND name = $4 AND status = 'rejected'
                   )";
        let hosts = self.store.all(
            sql,
            params![self.account, &self.project.id, skill.touched_at, &skill.name],
            |row| row.text(),
        )?;
        if hosts.is_empty() {
            return Ok(0);
        }
        let traits = self.content(skill)?.parse().map(|file| file.traits).unwrap_or_default();
        Ok(hosts.iter().filter(|host| !traits.is_manual && traits.is_for_host(host)).count() as u64)
    }

    /// Wakes a dormant skill with a fresh record. It stays the learner's.
    pub fn revive(&self, skill: &Skill) -> Result<Skill> {
        if skill.state != State::Dormant || skill.shelf.scope != Scope::Project {
            return Err(Error::Invalid(format!("{} is not dormant", skill.name)));
        }
        self.apply(Operation {
            owner: skill.owner,
            ..Operation::on(skill, self.content(skill)?, Action::Revive, "revived")
        })
    }
}
