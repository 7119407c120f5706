//! The `wellworn` binary. It holds no rules: each command gathers its inputs, calls the core and
//! shows the result.

mod app;
mod background;
mod browser;
mod card;
mod commands;
mod editor;
mod failure;
mod help;
mod in_agent;
mod input;
mod mcp;
mod output;
mod reviewing;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{FromArgMatches, Parser};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Procedural memory for coding agents: turns what worked in their transcripts into skills.
#[derive(Parser)]
#[command(
    name = "wellworn",
    version,
    after_help = "Start with `wellworn learn`, in a project where you have used an agent.\n\
        `wellworn COMMAND --help` explains a command. With no command, `wellworn` lets you browse your skills."
)]
struct Cli {
    #[command(subcommand)]
    command: Option<commands::CliCommand>,
    #[command(flatten)]
    options: Options,
}

#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Options for every command")]
pub struct Options {
    /// The project to work on [default: the current folder's]
    #[arg(long, global = true, value_name = "DIR")]
    project: Option<PathBuf>,
    /// Where Wellworn keeps its data and settings [default: WELLWORN_HOME, or the system's usual folders]
    #[arg(long, global = true, value_name = "DIR")]
    home: Option<PathBuf>,
    /// Print one JSON document
    #[arg(long, global = true)]
    json: bool,
    /// Answer yes to every question
    #[arg(long, short, global = true)]
    yes: bool,
}

#[cfg(test)]
mod docs;

/// The command line of a hook alone, so that a mistake in it cannot end in the usual exit code.
#[derive(Parser)]
#[command(bin_name = "wellworn hook", about = "Answer an agent's hook. `setup` makes agents call this")]
struct HookCli {
    #[command(flatten)]
    args: commands::hook::Args,
    #[command(flatten)]
    options: Options,
}

impl HookCli {
    /// Nearly every call is `hook HOST` and no more. Starting the parser would be a twentieth of its time.
    fn of(words: &[OsString]) -> Result<HookCli, clap::Error> {
        if let [_, name] = words
            && let Some(host) = name.to_str().and_then(wellworn_hosts::host)
        {
            let args = commands::hook::Args { host, stream: false };
            return Ok(HookCli { args, options: Options::default() });
        }
        HookCli::try_parse_from(words)
    }
}

fn main() -> ExitCode {
    if std::env::args_os().nth(1).is_some_and(|word| word == "hook") {
        run_hook();
        // Any other exit code from a hook can block the agent.
        return ExitCode::SUCCESS;
    }
    let cli = Cli::from_arg_matches(&help::command().get_matches()).unwrap_or_else(|error| error.exit());
    match app::App::new(cli.options).and_then(|app| commands::run(&app, cli.command)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => failure::report(&error),
    }
}

/// An error here has nobody to go to.
fn run_hook() {
    let words: Vec<OsString> = std::env::args_os().skip(1).collect();
    match HookCli::of(&words) {
        Ok(cli) => {
            let _ = app::App::new(cli.options).and_then(|app| commands::hook::run(&app, cli.args));
        }
        Err(error) => {
            let _ = error.print();
        }
    }
}
