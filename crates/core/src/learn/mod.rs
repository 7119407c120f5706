//! From sessions to proposals: keep each session's evidence, mine it, and offer what is new.

pub mod admit;
mod drafts;
mod evidence;
mod forget;
pub mod mine;
mod notes;
pub mod review;

pub use drafts::{Mined, propose_mined};
pub use evidence::{Evidence, Ledger, Reading};
use notes::Notes;
