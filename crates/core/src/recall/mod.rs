//! Which skills fit a text.

mod terms;

pub use terms::{is_broad_trigger, terms};
