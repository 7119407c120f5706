//! The use cases, as typed requests and answers. This is all that a front end calls, so the commands, the
//! terminal browser, MCP, HTTP and the pages behave alike.
//!
//! A front end first opens a [`Workspace`], which is one account's work in one project: from a [`Machine`]
//! for the local user, or with [`Workspace::on_server`]. It then calls a function of one of these modules.
//! A server's accounts and limits belong to no project, and are in [`instance`](crate::instance).

pub mod deliveries;
pub mod editing;
pub mod exchanges;
pub mod forget;
pub mod health;
pub mod hook_notes;
pub mod inspection;
pub mod intake;
pub mod learning;
mod machine;
pub mod outcomes;
pub mod overview;
mod personal;
mod privacy;
pub mod projects;
pub mod proposals;
pub mod recalling;
pub mod repair;
pub mod reviews;
mod schedule;
mod settings;
pub mod skills;
mod spool;
pub mod status;
pub mod sync;
pub mod transfer;
pub mod trust;
pub mod worker;
mod workspace;

pub use machine::{ACCOUNT, Installation, Machine};
pub use privacy::Privacy;
pub use spool::{Spool, Visit};
pub use workspace::Workspace;

pub use crate::store::{POSTGRES_VARIABLES, with_postgres_defaults};
