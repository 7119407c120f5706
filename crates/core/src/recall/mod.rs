//! The right skill at the right moment.
//!
//! Say that the user types "the tests fail again, fix them".
//!
//! 1. A hook has about five milliseconds and must work while the database is locked, so recall never reads
//!    the store. It opens the [`SearchIndex`]: the segments that the library writes beside the skills that it
//!    publishes, or that a server keeps in memory. Either way there is one ranking.
//! 2. The [`Audience`] rules out skills for another host, system or engine, and dormant ones.
//! 3. [`Recall::for_turn`] sends the body of each skill that the prompt names or triggers. Here `run the
//!    tests` is no match, so `set-tz-for-npm-test` only ranks first, and gets a one-line pointer.
//! 4. The agent runs `npm test`, and it fails. [`Recall::for_failure`] finds that error among the skill's
//!    symptoms, and sends its body.
//! 5. The [`Conversation`] notes both, so that neither is sent twice before a compaction, and the [`Message`]
//!    keeps within what the host takes.
//!
//! Listing every skill and letting the agent choose would be simpler, but agents seldom open a listed skill,
//! and hosts cut long lists. So the right one is pushed, or nothing.

mod conversation;
mod fit;
mod index;
mod message;
mod select;
mod stack;
mod view;

pub use conversation::{Conversation, Sent};
pub use fit::Audience;
pub use index::{Layer, SearchIndex, published_layers};
pub use message::{Message, wrap};
pub use select::{Catalogue, Delivered, Explanation, Recall, Selection, THRESHOLD};
pub use stack::Stack;
pub use view::refresh_view;
