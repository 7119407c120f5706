//! What agents did: a [`Session`] as a host's reader gives it, and the [`Evidence`] that is kept of it.

mod error_line;
mod off_the_record;
mod outcome;
mod output;
mod session;
pub mod signs;
mod steps;

pub use error_line::{Cause, signature};
pub use off_the_record::is_off_the_record;
pub use output::{Report, may_hide_failure};
pub use session::{
    Action, ChangeKind, Ending, Event, Exchange, FileChange, Sandbox, Session, Shell, StartedBy, Status,
    ToolCall,
};
pub(crate) use steps::Deed;
pub use steps::Evidence;
