//! A file for each command.

mod approve;
mod history;
mod learn;
mod list;
mod log;
mod pending;
mod read;
mod reject;
mod review;
mod sessions;
mod why;

use anyhow::Result;

use crate::app::App;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the transcripts that Wellworn finds, with their counts
    Sessions(sessions::Args),
    /// Turn agent history into draft skills
    Learn(learn::Args),
    /// Have a model review the oldest unreviewed work now
    Review(review::Args),
    /// Show the proposals that wait for you, with their evidence
    Pending(pending::Args),
    /// Accept proposals
    Approve(approve::Args),
    /// Accept every waiting proposal
    ApproveAll,
    /// Turn down proposals, so that they are not made again
    Reject(reject::Args),
    /// List the skills that this project can use
    List(list::Args),
    /// Print a skill
    Read(read::Args),
    /// Show every version of a skill, with who, when and why
    History(history::Args),
    /// Tell where a skill came from
    Why(why::Args),
    /// Show each review, and what was skipped, dropped or withdrawn, and why
    Log(log::Args),
}

impl Command {
    pub fn run(self, app: &App) -> Result<()> {
        match self {
            Command::Sessions(args) => sessions::run(app, args),
            Command::Learn(args) => learn::run(app, args),
            Command::Pending(args) => pending::run(app, args),
            Command::Approve(args) => approve::run(app, args),
            Command::ApproveAll => approve::run_all(app),
            Command::Reject(args) => reject::run(app, args),
            Command::List(args) => list::run(app, args),
            Command::Read(args) => read::run(app, args),
            Command::Review(args) => review::run(app, args),
            Command::History(args) => history::run(app, args),
            Command::Why(args) => why::run(app, args),
            Command::Log(args) => log::run(app, args),
        }
    }
}
