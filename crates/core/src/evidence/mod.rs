//! What agents did: a [`Session`] as a host's reader gives it, and the [`Evidence`] that is kept of it.

mod cause;
mod command_run;
mod error_line;
mod gather;
mod line_kind;
mod off_the_record;
mod origin;
mod outcome;
mod output;
mod record;
mod session;
pub mod signs;
mod stored;
mod transcripts;

pub use cause::{Cause, signature};
pub use command_run::CommandRun;
pub use off_the_record::is_off_the_record;
pub use origin::{Custody, Origin, RecordedRoute};
pub use output::{Report, may_hide_failure};
pub use record::{Evidence, ExchangeRecord, Setback, Step, StepKind, ToolRun, UserWords};
pub use session::{
    Action, ChangeKind, Ending, Event, Exchange, FileChange, Sandbox, Session, Shell, StartedBy, Status,
    ToolCall,
};
pub use transcripts::{ReadingRecord, SessionStart, Transcripts};
