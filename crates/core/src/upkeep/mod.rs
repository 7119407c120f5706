//! Which skills help, measured from what happened, and what becomes of those that do not.

mod activity;
mod agent_edits;
mod retirement;
mod stats;
mod uses;

pub use activity::{Activity, Offered, rejection};
pub use stats::{SkillStats, Totals};
pub use uses::Use;
