//! A model reads a bounded packet of evidence and may propose a change.
//!
//! Exchanges wait in a queue as guarded [`Turn`]s. A review claims a [`Batch`] of them under a
//! lease, builds an immutable [`Job`], consults a [`Reviewer`], and hands the answer to `admit`.
//! Only a valid answer settles the claim. `cadence` says when an automatic review is due, `choice` what it
//! takes, and `limits` what may hold it up.
//!
//! A whole history is too long to read like that. Its packet holds a [`TopicSheet`] instead: each topic
//! once, with its counts and dates.

mod answer;
mod answer_schema;
mod batch;
mod cadence;
mod choice;
mod conventions;
mod engine;
mod facts;
mod history;
mod job;
mod limits;
mod packet;
mod queue;
mod receipts;
mod replay;
mod report;
mod runner;
mod seen;
mod sheet;
mod snapshot;
mod summary;
mod turn;
mod turns;

pub use crate::evidence::{Custody, Origin, RecordedRoute};
pub use answer::Proposed;
pub use answer_schema::answer_schema;
pub use batch::Batch;
pub use cadence::{Asker, Cadence, QueueSum};
pub use conventions::Conventions;
pub use engine::{CallError, Consultation, Prompt, Reply, Reviewer, StopReason, Usage, consult, try_out};
pub use facts::{Fact, FactKind};
pub use history::{CHANGES_PER_HISTORY, CHARS_PER_HISTORY, HistoryBatch};
pub use job::{Job, estimate_tokens, is_own_run};
pub use limits::{Allowance, ReviewObstacle, SubscriptionUse};
pub use packet::Packet;
pub(super) use packet::path_words;
pub(crate) use queue::LEASE;
pub use queue::ReviewQueue;
pub use receipts::{Ended, Receipt, Receipts};
pub use replay::{has_hosted_tool, replay_obstacle};
pub use report::ReviewReport;
pub(crate) use runner::StartedReview;
pub use runner::{Circumstances, Mode, ReviewRunner, Start};
pub use seen::Seen;
pub use sheet::TopicSheet;
pub use snapshot::{MAX_BODY_CHARS, ShownProposal, Snapshot};
pub use summary::TopicSummary;
pub use turn::{Sign, Turn};
pub use turns::Turns;
