//! From evidence to proposals.
//!
//! Say that in three sessions `npm test` failed until the agent set `TZ=UTC`.
//!
//! 1. The service reads each transcript and stores its [`Evidence`](crate::evidence::Evidence), from
//!    the time that [`Switches`] allow. With a reviewer, its exchanges also join the
//!    [`ReviewQueue`](review::ReviewQueue).
//! 2. The miner counts over all the evidence. It sees the same failure cured by the same change in three
//!    sessions, and drafts `set-tz-for-npm-test`. That takes no model, so it always runs.
//! 3. A fixed failure also makes a review due. The [`ReviewRunner`](review::ReviewRunner) claims those
//!    exchanges, and sends a bounded packet of them to the model that held the conversation.
//! 4. Both the draft and the model's answer go through [`admit`]. The draft waits for the user. The answer
//!    goes live at once if its command did succeed and it says nothing more than code can vouch for.
//!
//! Code finds and counts, a model explains, and code decides what gets in. Letting the model decide would
//! need less code, but whoever can plant a line in an error could then write the user's skills.

pub mod admit;
mod drafting;
mod drafts;
pub(crate) mod effects;
pub(crate) mod file_edits;
mod histories;
mod notes;
pub(crate) mod personal;
pub mod review;
mod survey;
mod switches;
pub mod topics;

pub use drafts::{LeftOut, Mined, Repetition, propose_left_out, propose_mined};
pub use histories::{Histories, Holding, RouteHistory};
use notes::AgentNotes;
pub use survey::{FoundTopic, Survey, TopicFate, survey};
pub use switches::Switches;
