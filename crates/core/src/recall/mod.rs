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
//! 5. It goes on to `git commit`, which the prompt never named. [`Recall::before_commands`] finds a skill
//!    with `before: git commit`, and the hook holds that call once, with the skill as its result.
//! 6. The [`Conversation`] notes all three, so that none is sent twice before a compaction, and the
//!    [`Message`] keeps within what the host takes.
//!
//! Listing every skill and letting the agent choose would be simpler, but agents seldom open a listed skill,
//! and hosts cut long lists. So the right one is pushed, or nothing.

mod catalogue;
mod commands;
mod conversation;
mod files;
mod fit;
mod index;
mod layers;
mod message;
mod prompts;
mod select;
mod stack;
mod subagents;
mod versions;
mod view;

pub use catalogue::Catalogue;
pub use conversation::{Conversation, Sent};
pub use files::files_named_in;
pub use fit::Audience;
pub use index::SearchIndex;
pub use layers::{Layer, layers_in_checkout, published_layers};
pub use message::{HOLD_MARK, Message, is_hold, wrap};
pub use prompts::THRESHOLD;
pub use select::{Delivered, Explanation, PromptSelection, Recall};
pub use stack::Stack;
pub use subagents::Launch;
pub use view::refresh_view;
