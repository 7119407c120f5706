//! From sessions to proposals: keep each session's evidence, mine it, and offer what is new.

mod drafts;
mod evidence;
pub mod mine;
mod notes;

pub use drafts::{Mined, propose_mined};
pub use evidence::{Evidence, Ledger, Reading};
pub use notes::Notes;
