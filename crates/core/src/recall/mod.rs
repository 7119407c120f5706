//! The right skill at the right moment.
//!
//! A hook has about five milliseconds and must work while the database is locked, so recall never
//! reads the store. It reads [`Segment`]s, which the library writes beside the skills that it
//! publishes, and a server keeps in memory. Either way there is one ranking.

mod card;
mod conversation;
mod failure;
mod fit;
mod message;
mod query;
mod rank;
mod segment;
mod select;
mod shelves;
mod stack;
mod triggers;
mod view;

use crate::words as terms;
pub use card::Card;
pub use conversation::{Conversation, Sent};
pub use failure::{ANY_WORD, Symptom};
pub use fit::Audience;
pub use message::{Message, wrap};
pub use rank::word_counts;
pub use segment::{Indexed, Segment};
pub use select::{Explanation, Recall, Selection, THRESHOLD};
pub use shelves::{Layer, Shelves, published_layers};
pub use stack::Stack;
pub use terms::{is_broad_trigger, terms};
pub use view::refresh_view;

pub(crate) use segment::hash;
pub(crate) use shelves::{BASE_FILE, CHANGES_FILE};
