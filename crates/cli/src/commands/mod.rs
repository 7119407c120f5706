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
#[command(defer = true)]
pub enum CliCommand {
    /// Connect your agents, so that they get skills and Wellworn keeps learning
    Setup(setup::Args),
    /// List the agent transcripts that Wellworn finds
    Sessions(sessions::Args),
    /// Read your agents' history, and propose skills from it
    Learn(learn::Args),
    /// Have a model review unreviewed work now
    Review(review::Args),
    /// Erase what Wellworn has kept of your conversations. Skills stay
    Forget(forget::Args),
    /// Show the proposals that wait for you, with their evidence
    Pending(pending::Args),
    /// Accept proposals, and put them to use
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
    /// Change a skill, or a proposal before you accept it
    Edit(edit::Args),
    /// Take a skill out of use, and keep an archived copy
    Delete(delete::Args),
    /// Bring back a deleted skill, or take back a rejection
    Restore(restore::Args),
    /// Take back the last change to a skill
    Undo(undo::Args),
    /// Go back to any revision of a skill
    Revert(undo::RevertArgs),
    /// Make a learned skill your own, so that Wellworn no longer changes it
    Promote(promote::Args),
    /// Send a skill only when it is named, or let Wellworn improve it again
    Set(set::Args),
    /// Give a skill another name
    Rename(rename::Args),
    /// Bring in skills from files
    Import(import::Args),
    /// Write skills into the repository for your team, or into any folder
    Export(export::Args),
    /// Show the repository's new and changed skills, and let Wellworn use them
    Trust(trust::Args),
    /// Keep your skills in step with your other machines, through a git remote
    Sync(sync::Args),
    /// Look for faults and secrets in skills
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
    /// Say whether a skill's last use went well
    Feedback(feedback::Args),
    /// Wake a skill that went dormant because it kept failing
    Revive(revive::Args),
    /// Count the failures in your history that an earlier session had solved
    Backtest(sessions::Args),
    /// Tell where a skill came from, and how it has done
    Why(why::Args),
    /// Show what was learned, sent, skipped or put to sleep, and why
    Log(log::Args),
    /// Get, set and explain settings
    Config(config::Args),
    /// Check that everything works, and say how to mend what does not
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
    /// Score a reviewing model, or its instructions, on fixed test cases
    #[command(subcommand)]
    Eval(eval::EvalCommand),
    /// Open your skills and proposals in a web browser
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

pub fn run(app: &App, command: Option<CliCommand>) -> Result<()> {
    setup::upgrade_copy(app);
    let Some(command) = command else {
        return if app.is_interactive() { browser::run(app) } else { list::run(app, list::Args::default()) };
    };
    match command {
        CliCommand::Sessions(args) => sessions::run(app, args),
        CliCommand::Learn(args) => learn::run(app, args),
        CliCommand::Review(args) => review::run(app, args),
        CliCommand::Pending(args) => pending::run(app, args),
        CliCommand::Approve(args) => approve::run(app, args),
        CliCommand::Reject(args) => reject::run(app, args),
        CliCommand::List(args) => list::run(app, args),
        CliCommand::Read(args) => read::run(app, args),
        CliCommand::New(args) => new::run(app, args),
        CliCommand::Edit(args) => edit::run(app, args),
        CliCommand::Delete(args) => delete::run(app, args),
        CliCommand::Restore(args) => restore::run(app, args),
        CliCommand::Undo(args) => undo::run(app, args),
        CliCommand::Promote(args) => promote::run(app, args),
        CliCommand::Set(args) => set::run(app, args),
        CliCommand::Rename(args) => rename::run(app, args),
        CliCommand::Import(args) => import::run(app, args),
        CliCommand::Export(args) => export::run(app, args),
        CliCommand::Trust(args) => trust::run(app, args),
        CliCommand::Sync(args) => sync::run(app, args),
        CliCommand::Check(args) => check::run(app, args),
        CliCommand::History(args) => history::run(app, args),
        CliCommand::Why(args) => why::run(app, args),
        CliCommand::Log(args) => log::run(app, args),
        CliCommand::Config(args) => config::run(app, args),
        CliCommand::Setup(args) => setup::run(app, args),
        CliCommand::Recall(args) => recall::run(app, args),
        CliCommand::Hook(args) => hook::run(app, args),
        CliCommand::Mcp(args) => mcp::run(app, args),
        CliCommand::Stats(args) => stats::run(app, args),
        CliCommand::Feedback(args) => feedback::run(app, args),
        CliCommand::Revive(args) => revive::run(app, args),
        CliCommand::Backtest(args) => backtest::run(app, args),
        CliCommand::Doctor(args) => doctor::run(app, args),
        CliCommand::Replay(args) => replay::run(app, args),
        CliCommand::Status(args) => status::run(app, args),
        CliCommand::Completions(args) => completions::run(args),
        CliCommand::Man => completions::man(),
        CliCommand::Worker { detached: true } => background::run_detached(app),
        CliCommand::Worker { detached: false } => background::run_now(app),
        CliCommand::Eval(command) => eval::run(app, command),
        CliCommand::Ui(args) => ui::run(app, args),
        CliCommand::Serve(args) => serve::run(app, args),
        CliCommand::Admin(args) => admin::run(app, args),
        CliCommand::Forget(args) => forget::run(app, args),
        CliCommand::Projects => projects::run(app),
        CliCommand::Link(args) => link::run(app, args),
        CliCommand::ApproveAll => approve::run_all(app),
        CliCommand::Revert(args) => undo::revert(app, args),
    }
}

pub fn host(name: &str) -> Result<&'static dyn wellworn_hosts::Host, String> {
    wellworn_hosts::host(name).ok_or_else(|| {
        let names: Vec<String> = wellworn_hosts::HOSTS.iter().map(|host| host.name().into()).collect();
        format!("use {}", wellworn_core::text::list(&names, "or"))
    })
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
