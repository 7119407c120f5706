//! A change that waits for a person, with its evidence.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

use super::{Failure, Scope, Skill, Version};
use crate::guard::Clean;
use crate::skill::SkillFile;
use crate::store::{Versioned, stored_as_text};
use crate::text;
use crate::time::Millis;

const MAX_MERGED_ITEMS: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize, Deserialize, JsonSchema)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum Change {
    Create,
    Patch,
    Archive,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, Serialize, JsonSchema)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum ProposalStatus {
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

stored_as_text!(ProposalStatus);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize, Deserialize, JsonSchema)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum Source {
    Miner,
    /// The miner found it in two projects.
    AcrossProjects,
    Reviewer,
    /// Through its tools.
    Agent,
    /// An edit that an agent made to a skill's file, and that was undone.
    AgentEdit,
    /// A skill's file changed while an agent was at work, and that was undone. It may have been the user.
    FileEdit,
    Retention,
    /// The user edited it while it waited.
    User,
}

/// What a proposal would do, and why.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Draft {
    pub change: Change,
    /// The whole skill file after the change.
    pub text: String,
    /// What a patch or an archive was written against.
    pub target: Option<Version>,
    /// Where a new skill goes.
    pub scope: Scope,
    pub reason: Clean,
    pub support: Support,
    pub source: Source,
    /// What it is about, whatever it is called: drafts that share most keys are the same idea.
    pub keys: Vec<String>,
    /// The lines that kept it from being applied at once.
    pub marks: Vec<Mark>,
    /// Why it was not applied at once, if no mark says so.
    pub waits_because: Option<Clean>,
    /// The receipt of the review that made it.
    pub review: Option<String>,
}

impl Versioned for Draft {
    const VERSION: u64 = 2;

    fn upgrade(version: u64, json: &mut serde_json::Value) {
        if let (1, Some(fields)) = (version, json.as_object_mut()) {
            fields.insert("scope".into(), serde_json::json!(Scope::Project));
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Mark {
    pub line: String,
    pub why: String,
}

/// The evidence that a person sees beside a proposal.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Support {
    #[schemars(with = "Vec<String>")]
    pub commands: Vec<Clean>,
    #[schemars(with = "Vec<String>")]
    pub quotes: Vec<Clean>,
    pub failures: Vec<Failure>,
    pub sessions: usize,
    pub hosts: Vec<String>,
    pub first_seen: String,
    pub last_seen: String,
}

impl Draft {
    /// Whether it was written against this skill, and not a deleted one of its name.
    pub fn is_about(&self, skill: &Skill) -> bool {
        self.target
            .as_ref()
            .is_some_and(|target| target.skill == skill.id() && target.generation >= skill.first_generation)
    }

    pub fn new(change: Change, text: String, reason: Clean, support: Support, source: Source) -> Draft {
        Draft {
            change,
            text,
            target: None,
            scope: Scope::Project,
            waits_because: None,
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
    /// As in "3 sessions in codex, 2026-03-02 to 2026-03-09". Empty if that is not known.
    pub fn where_seen(&self) -> String {
        let Support { sessions, hosts, first_seen, last_seen, .. } = self;
        if *sessions == 0 {
            return String::new();
        }
        let seen = format!("{} in {}", text::count(*sessions, "session"), text::list(hosts, "and"));
        if last_seen.is_empty() {
            seen
        } else if first_seen == last_seen {
            format!("{seen}, {last_seen}")
        } else {
            format!("{seen}, {first_seen} to {last_seen}")
        }
    }

    /// With the evidence of a later review that came to the same.
    pub(crate) fn merged(mut self, later: Support) -> Support {
        fn add<T: PartialEq>(items: &mut Vec<T>, more: Vec<T>) {
            for item in more {
                if items.len() < MAX_MERGED_ITEMS && !items.contains(&item) {
                    items.push(item);
                }
            }
        }
        add(&mut self.quotes, later.quotes);
        add(&mut self.failures, later.failures);
        add(&mut self.hosts, later.hosts);
        // A topic's count covers the earlier sessions too.
        let is_cumulative = later.first_seen <= self.first_seen && later.sessions > self.sessions;
        self.sessions = if is_cumulative { later.sessions } else { self.sessions + later.sessions };
        self.first_seen = self.first_seen.min(later.first_seen);
        self.last_seen = self.last_seen.max(later.last_seen);
        self
    }
}

#[derive(Clone, Debug)]
pub struct Proposal {
    pub id: String,
    pub name: String,
    pub status: ProposalStatus,
    pub created_at: Millis,
    pub draft: Draft,
    /// `draft.text`, read.
    pub file: SkillFile,
}
