//! When an automatic review is due.
//!
//! One is due after `every_tool_calls` counted calls, at once after a [`Sign`](super::Sign), and again after it
//! has failed. This is asked after every turn, so it is worked out from sums and not from the exchanges.

use serde::Serialize;

use super::Origin;
use crate::settings::Settings;

/// The sums over one origin's exchanges that still count, or over one claim's.
#[derive(Clone, Debug)]
pub struct QueueSum {
    pub origin: Origin,
    pub(super) calls: u64,
    pub(super) has_work: bool,
    pub(super) has_sign: bool,
    pub(super) claim: ClaimState,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ClaimState {
    Unclaimed,
    /// A review is working on it now.
    Held,
    /// Its review failed, was abandoned or was put back in the queue.
    Released,
}

impl QueueSum {
    pub fn is_being_reviewed(&self) -> bool {
        self.claim == ClaimState::Held
    }
}

#[derive(Debug, Serialize, schemars::JsonSchema)]
pub struct Cadence {
    pub counted_calls: u64,
    pub calls_until_due: u64,
    pub is_due: bool,
}

impl Cadence {
    pub fn of(sums: &[QueueSum], settings: &Settings) -> Cadence {
        let mut counted_calls = 0;
        let mut has_work = false;
        let mut is_urgent = false;
        for sum in sums {
            match sum.claim {
                ClaimState::Unclaimed => {
                    counted_calls += sum.calls;
                    has_work |= sum.has_work;
                    is_urgent |= sum.has_sign;
                }
                ClaimState::Released => is_urgent = true,
                ClaimState::Held => {}
            }
        }
        let calls_until_due =
            if is_urgent { 0 } else { settings.every_tool_calls.saturating_sub(counted_calls) };
        Cadence { counted_calls, calls_until_due, is_due: is_urgent || (has_work && calls_until_due == 0) }
    }
}

/// Who asks the model, on a server. Each has its own count, so that neither holds up the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Asker {
    /// The exchange named one of the administrator's provider accounts.
    Server,
    /// The client keeps its own keys, and claims the job.
    Client,
}

impl Asker {
    pub fn of(origin: &Origin) -> Asker {
        if origin.provider.is_empty() { Asker::Client } else { Asker::Server }
    }
}
