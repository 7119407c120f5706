//! A model reads a bounded packet of evidence and may propose a change.
//!
//! Exchanges wait in a queue as guarded [`Turn`]s. A review claims a [`Batch`] of them under a
//! lease, builds an immutable [`Job`], consults a [`Reviewer`], and hands the answer to `admit`.
//! Only a valid answer settles the claim.

mod answer;
mod cadence;
mod claims;
mod conventions;
mod engine;
mod facts;
mod inbox;
mod job;
mod packet;
mod queue;
mod receipts;
mod reviews;
mod snapshot;
mod turn;

pub use answer::{ANSWER_SCHEMA, Proposed};
pub(crate) use cadence::LEARNING_SINCE;
pub use cadence::{Allowance, Cadence, has_hosted_tool, replay_obstacle};
pub(crate) use claims::LEASE;
pub use conventions::Conventions;
pub use engine::{CallError, Consultation, Prompt, Reply, Reviewer, Usage, consult};
pub use facts::{Fact, FactKind};
pub use inbox::{Due, Lane, Received, Reported};
pub use job::{Job, estimate_tokens, is_own_run};
pub use packet::Packet;
pub use queue::{Batch, Origin, RecordedRoute};
pub use receipts::{Ended, Receipt};
pub use reviews::{Mode, Report, Reviews};
pub use snapshot::{MAX_BODY_CHARS, Snapshot};
pub use turn::{Sign, Turn, Turns};
