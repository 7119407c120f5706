//! Scripts into simple commands, and what we know of each tool.
//!
//! Take `cd web && export CI=1 && pnpm exec vitest run 2>&1 | tail -5`.
//!
//! 1. A parser for the script's [`Dialect`] (`posix`, `windows`) gives a small common tree (`syntax`).
//! 2. `script` walks the tree. It follows `cd` and `export`, and notes for each command what the
//!    script's exit code can say about it: here nothing about `vitest`, since `tail` ends the pipeline.
//! 3. [`Command`] labels the words. The launcher is `pnpm exec`, the task is `vitest run`, the role is
//!    work and the purpose is testing. All that this step knows comes from `tools.toml`.
//!
//! Labels are never stored and never change a command, so a better `tools.toml` improves old evidence
//! too. A command that the file does not describe is work.

pub(crate) mod api;
mod command;
mod dialect;
mod launcher;
pub mod path;
mod place;
mod posix;
mod role;
mod script;
mod slots;
mod syntax;
mod task;
pub(crate) mod tools;
mod windows;
pub(crate) mod words;

use serde::{Deserialize, Serialize};

pub use command::Command;
pub use dialect::Dialect;
pub use place::{CheckoutLocation, Place};
pub(crate) use role::spaced;
pub use role::{Purpose, Role};
pub(crate) use script::{Exit, walk};
pub use script::{
    Ran, commands_and_launchers, commands_with_slots, commands_within, plain_commands, simple_commands,
};
pub(crate) use slots::{is_test_filter, slot};
pub use task::is_known_program;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Succeeded,
    Failed,
    #[default]
    Unknown,
}
