//! Reviewers that are not an agent: model APIs, and a command of the user's own.

mod api;
mod command;
mod http;
mod ollama;
mod price;
pub mod process;
mod proxy;
mod replay;
mod wire;

pub use api::Api;
pub use command::UserCommand;
pub use price::list_price;
pub use replay::{Replay, Replaying};
pub use wire::{Wire, stop_reason};
