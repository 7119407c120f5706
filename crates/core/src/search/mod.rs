//! The search index's format and its ranking. The library writes [`Segment`]s, and recall reads them.

mod card;
mod failure;
mod files;
mod pattern;
pub(crate) mod query;
mod quoted;
pub(crate) mod rank;
pub(crate) mod segment;
mod triggers;

pub use card::{Card, ExternalPlace};
pub use failure::{ANY_WORD, Failure, Symptom};
pub(crate) use files::is_among;
pub use pattern::CommandPattern;
pub use rank::word_counts;
pub use segment::{Indexed, Segment};
