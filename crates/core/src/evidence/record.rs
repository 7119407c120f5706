//! What is kept of a session. Hosts delete old transcripts, so this is the only lasting record.
//!
//! It says what happened, as it was written, masked. It holds no labels: whether a command is work,
//! and what it is for, is worked out on loading, so that a better program reads old evidence better.

use serde::{Deserialize, Serialize};

use super::{CommandRun, Ending, Origin, RecordedRoute, StartedBy};
use crate::guard::Clean;
use crate::shell::Outcome;
use crate::time::Millis;

/// The evidence of a session, or of some of its exchanges. `stored.rs` reads and writes it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Evidence {
    pub host: String,
    pub origin: StartedBy,
    /// Without its route, which each exchange has for itself.
    pub held_by: Option<Origin>,
    /// Markers that it shares with its forks, resumes and child agents, and with other runs of the same
    /// script. Sessions that share one count as one.
    pub family: Vec<u64>,
    /// Version 0.1.0 stored it. It is then one exchange with no words, and its commands may have lost
    /// flags such as `-v`.
    pub is_migrated: bool,
    pub exchanges: Vec<ExchangeRecord>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ExchangeRecord {
    /// The same in every copy of this exchange.
    pub key: u64,
    pub at: Millis,
    pub ending: Ending,
    #[serde(skip_serializing_if = "RecordedRoute::is_unrecorded")]
    pub route: RecordedRoute,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt: Option<UserWords>,
    /// How the user stopped the exchange before this one. It is worked out on loading, since that
    /// exchange may be stored in another piece.
    #[serde(skip)]
    pub follows: Option<Setback>,
    /// As [`Session::failed_tool_calls`](super::Session::failed_tool_calls) counts them.
    #[serde(skip_serializing_if = "is_default")]
    pub failed_calls: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UserWords {
    /// A short message whole, or the start and the end of a long one.
    pub text: Clean,
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_cut: bool,
    /// Of the whole masked message.
    pub digest: u64,
    /// The name of the file in which the agent at once made a note for its own memory, as `no-inline-imports`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub noted_as: Option<Clean>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Setback {
    Interruption,
    Refusal,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    /// Its call's key, the same in every copy of the call. A step that is no call has its exchange's.
    pub key: u64,
    pub at: Millis,
    /// Its call's position in the exchange. The commands of one script share it.
    pub call: u32,
    pub kind: StepKind,
}

/// Paths are relative to the checkout that holds the file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StepKind {
    Ran(CommandRun),
    UserRan(CommandRun),
    Created(Clean),
    /// In migrated evidence, an empty path stands for a script that may have edited any file.
    Edited(Clean),
    Deleted(Clean),
    Read(Clean),
    /// A call of any other tool, or an edit that failed.
    Tool(ToolRun),
    /// The named skill reached the agent.
    Skill(Clean),
    /// What the agent said soon after a failure.
    Said(Clean),
    /// The user said no to this command, file or tool.
    Refused(Clean),
    /// A rule or a hook said no to it.
    Denied(Clean),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolRun {
    pub name: Clean,
    pub outcome: Outcome,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<Clean>,
}

pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Evidence {
    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.exchanges.iter().flat_map(|exchange| &exchange.steps)
    }

    pub fn failed_tool_calls(&self) -> usize {
        self.exchanges.iter().map(|exchange| exchange.failed_calls).sum()
    }

    /// Leaves out all that the user and the agent said, as the `strict` setting asks.
    pub fn without_words(mut self) -> Evidence {
        for exchange in &mut self.exchanges {
            exchange.prompt = None;
            exchange.steps.retain(|step| !matches!(step.kind, StepKind::Said(_)));
            for step in &mut exchange.steps {
                if let StepKind::Ran(run) = &mut step.kind {
                    run.description = Clean::default();
                }
            }
        }
        self
    }

    /// Adds a later piece of the same session. An exchange that was still open in this piece is replaced.
    pub fn append(&mut self, later: Evidence) {
        self.held_by = later.held_by.or(self.held_by.take());
        for marker in later.family {
            if !self.family.contains(&marker) {
                self.family.push(marker);
            }
        }
        self.exchanges.retain(|earlier| later.exchanges.iter().all(|exchange| exchange.key != earlier.key));
        self.exchanges.extend(later.exchanges);
        self.note_setbacks();
    }

    pub(super) fn note_setbacks(&mut self) {
        let mut setback = None;
        for exchange in &mut self.exchanges {
            exchange.follows = setback;
            setback = if exchange.steps.iter().any(|step| matches!(step.kind, StepKind::Refused(_))) {
                Some(Setback::Refusal)
            } else if exchange.ending == Ending::Aborted {
                Some(Setback::Interruption)
            } else {
                None
            };
        }
    }
}

impl StepKind {
    /// The command, whether the agent or the user ran it.
    pub fn command_run(&self) -> Option<&CommandRun> {
        match self {
            StepKind::Ran(run) | StepKind::UserRan(run) => Some(run),
            _ => None,
        }
    }

    pub fn is_failure(&self) -> bool {
        match self {
            StepKind::Ran(run) | StepKind::UserRan(run) => run.outcome == Outcome::Failed,
            StepKind::Tool(tool) => tool.outcome == Outcome::Failed,
            _ => false,
        }
    }
}
