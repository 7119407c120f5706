//! From sessions to proposals: keep each session's evidence, mine it, and offer what is new.

pub mod admit;
mod drafting;
mod drafts;
mod forget;
mod ledger;
mod notes;
pub mod review;
pub mod topics;

pub use drafts::{Mined, propose_mined};
pub use ledger::{Ledger, Reading};
use notes::Notes;
