//! A file for each command.

mod admin;
mod approve;
mod backtest;
mod check;
mod completions;
mod config;
mod delete;
mod doctor;
mod edit;
mod eval;
mod every_project;
mod export;
mod feedback;
mod forget;
pub mod history;
pub mod hook;
mod import;
mod learn;
mod link;
mod list;
mod log;
mod new;
mod pending;
mod projects;
mod promote;
mod read;
mod recall;
mod reject;
mod rename;
mod replay;
mod restore;
mod review;
mod revive;
mod serve;
pub mod sessions;
mod set;
mod setup;
mod stats;
mod status;
pub mod sync;
mod trust;
mod ui;
mod undo;
mod why;

use anyhow::Result;
use wellworn_core::library::OpenSkill;
use wellworn_core::service::skills::{self, ChangeRequest, OwnScope};
use wellworn_core::service::{Visit, Workspace};

use crate::app::App;
use crate::{background, browser, mcp, output};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Connect Wellworn to your agents, and switch learning on
    Setup(setup::Args),
    /// List the transcripts that Wellworn finds, with their counts
    Sessions(sessions::Args),
    /// Turn agent history into draft skills
    Learn(learn::Args),
    /// Have a model review the oldest unreviewed work now
    Review(review::Args),
    /// Erase the stored evidence of a project, or of all
    Forget(forget::Args),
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
    #[command(alias = "show")]
    Read(read::Args),
    /// Write a new skill
    New(new::Args),
    /// Change a skill
    Edit(edit::Args),
    /// Take a skill out of use, and keep an archived copy
    Delete(delete::Args),
    /// Bring back a deleted skill, or take back a rejection
    Restore(restore::Args),
    /// Take back the last change to a skill
    Undo(undo::Args),
    /// Go back to any revision of a skill
    Revert(undo::RevertArgs),
    /// Make a learned skill a curated one, which the learner leaves alone
    Promote(promote::Args),
    /// Change how a skill is started, or who keeps it
    Set(set::Args),
    /// Give a skill another name
    Rename(rename::Args),
    /// Bring in skills from files
    Import(import::Args),
    /// Write skills out as Agent Skills packages
    Export(export::Args),
    /// Show the repository's new and changed skills, and let Wellworn use them
    Trust(trust::Args),
    /// Keep your skills in step with your other machines, through a git remote
    Sync(sync::Args),
    /// Lint skills
    Check(check::Args),
    /// Show every version of a skill, with who, when and why
    History(history::Args),
    /// List the projects that Wellworn knows, also those whose folder is gone
    Projects,
    /// Make this folder part of another project, so that they share skills
    Link(link::Args),
    /// Show which skills a prompt would get
    Recall(recall::Args),
    /// Answer an agent's hook. `setup` makes agents call this
    Hook(hook::Args),
    /// Serve the skills to an MCP client, on standard input and output
    Mcp(mcp::Args),
    /// Show what learning has done, and what the next review waits for
    Status(status::Args),
    /// Show how much each skill is used, and how well it works
    Stats(stats::Args),
    /// Overrule the outcome of a skill's last use
    Feedback(feedback::Args),
    /// Wake a dormant skill
    Revive(revive::Args),
    /// Show what recall on failure would have saved in your own history
    Backtest(sessions::Args),
    /// Tell where a skill came from, and how it has done
    Why(why::Args),
    /// Show what was learned, sent, skipped or put to sleep, and why
    Log(log::Args),
    /// Get, set and explain settings
    Config(config::Args),
    /// Check the agents, the reviewer and the store
    Doctor(doctor::Args),
    /// Print a shell's completion script
    Completions(completions::Args),
    /// Print the manual page
    Man,
    /// Do now what the background worker does
    Worker {
        #[arg(long, hide = true)]
        detached: bool,
    },
    #[command(subcommand, hide = true)]
    Replay(replay::Args),
    /// Measure a reviewer, or a change to its doctrine, on a fixed corpus
    #[command(subcommand)]
    Eval(eval::EvalCommand),
    /// Open the web pages for your own projects
    Ui(ui::Args),
    /// Run the server: an HTTP API and web pages for many accounts
    Serve(serve::Args),
    /// Manage a server's limits, accounts and skills
    Admin(admin::Args),
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum ScopeArg {
    /// For this project
    #[default]
    Project,
    /// For all your projects
    Personal,
}

impl From<ScopeArg> for OwnScope {
    fn from(scope: ScopeArg) -> OwnScope {
        match scope {
            ScopeArg::Project => OwnScope::Project,
            ScopeArg::Personal => OwnScope::Personal,
        }
    }
}

pub fn run(app: &App, command: Option<Command>) -> Result<()> {
    let Some(command) = command else {
        return if app.is_interactive() { browser::run(app) } else { list::run(app, list::Args::default()) };
    };
    match command {
        Command::Sessions(args) => sessions::run(app, args),
        Command::Learn(args) => learn::run(app, args),
        Command::Review(args) => review::run(app, args),
        Command::Pending(args) => pending::run(app, args),
        Command::Approve(args) => approve::run(app, args),
        Command::Reject(args) => reject::run(app, args),
        Command::List(args) => list::run(app, args),
        Command::Read(args) => read::run(app, args),
        Command::New(args) => new::run(app, args),
        Command::Edit(args) => edit::run(app, args),
        Command::Delete(args) => delete::run(app, args),
        Command::Restore(args) => restore::run(app, args),
        Command::Undo(args) => undo::run(app, args),
        Command::Promote(args) => promote::run(app, args),
        Command::Set(args) => set::run(app, args),
        Command::Rename(args) => rename::run(app, args),
        Command::Import(args) => import::run(app, args),
        Command::Export(args) => export::run(app, args),
        Command::Trust(args) => trust::run(app, args),
        Command::Sync(args) => sync::run(app, args),
        Command::Check(args) => check::run(app, args),
        Command::History(args) => history::run(app, args),
        Command::Why(args) => why::run(app, args),
        Command::Log(args) => log::run(app, args),
        Command::Config(args) => config::run(app, args),
        Command::Setup(args) => setup::run(app, args),
        Command::Recall(args) => recall::run(app, args),
        Command::Hook(args) => hook::run(app, args),
        Command::Mcp(args) => mcp::run(app, args),
        Command::Stats(args) => stats::run(app, args),
        Command::Feedback(args) => feedback::run(app, args),
        Command::Revive(args) => revive::run(app, args),
        Command::Backtest(args) => backtest::run(app, args),
        Command::Doctor(args) => doctor::run(app, args),
        Command::Replay(args) => replay::run(app, args),
        Command::Status(args) => status::run(app, args),
        Command::Completions(args) => completions::run(args),
        Command::Man => completions::man(),
        Command::Worker { detached: true } => background::run_detached(app),
        Command::Worker { detached: false } => background::run_now(app),
        Command::Eval(command) => eval::run(app, command),
        Command::Ui(args) => ui::run(app, args),
        Command::Serve(args) => serve::run(app, args),
        Command::Admin(args) => admin::run(app, args),
        Command::Forget(args) => forget::run(app, args),
        Command::Projects => projects::run(app),
        Command::Link(args) => link::run(app, args),
        Command::ApproveAll => approve::run_all(app),
        Command::Revert(args) => undo::revert(app, args),
    }
}

pub fn host(name: &str) -> Result<&'static dyn wellworn_hosts::Host, String> {
    let names: Vec<String> = wellworn_hosts::HOSTS.iter().map(|host| host.name().into()).collect();
    wellworn_hosts::host(name).ok_or(format!("use {}", wellworn_core::text::list(&names, "or")))
}

/// Makes one change to a skill, and reports it.
fn change(app: &App, name: &str, request: ChangeRequest, verb: &str) -> Result<()> {
    let workspace = app.workspace()?;
    report_change(app, &workspace, verb, skills::change(&workspace, name, request)?)
}

fn report_change(
    app: &App,
    workspace: &Workspace,
    verb: &str,
    OpenSkill { entry, .. }: OpenSkill,
) -> Result<()> {
    if let Some(checkout) = workspace.checkout().filter(|_| skills::needs_worker(workspace)) {
        background::wake(app, &Visit { folder: checkout.folder.clone(), ..Visit::default() })?;
    }
    if app.options.json {
        return output::json(&entry);
    }
    output::line(format!("{verb} {}: {}", entry.name, entry.path.unwrap_or_default().display()))
}

fn hint_at_link(workspace: &Workspace) -> Result<()> {
    if let Some(hint) = wellworn_core::service::projects::hint_at_link(workspace)? {
        output::tell("hint", &hint);
    }
    Ok(())
}
