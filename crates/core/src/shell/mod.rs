//! Scripts into simple commands, and what we know of each tool.

mod command;
mod dialect;
pub mod path;
mod role;
mod script;
mod task;

use serde::{Deserialize, Serialize};

pub(crate) use command::is_test_filter;
pub use command::{Command, Word};
pub use dialect::Dialect;
pub use role::{Purpose, Role};
pub(crate) use script::{Exit, walk};
pub use script::{Ran, plain_commands, simple_commands};
pub use task::is_known_program;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Succeeded,
    Failed,
    Unknown,
}
