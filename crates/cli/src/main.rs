//! The `wellworn` binary. It holds no rules: each command gathers its inputs, calls the core and
//! shows the result.

mod app;
mod background;
mod browser;
mod card;
mod commands;
mod editor;
mod failure;
mod input;
mod mcp;
mod output;
mod reviewing;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Procedural memory for coding agents: turns what worked in their transcripts into skills.
#[derive(Parser)]
#[command(
    name = "wellworn",
    version,
    after_help = "Start with `wellworn learn` in a project that you have used an agent in. With no command, `wellworn` opens the browser."
)]
struct Cli {
    #[command(subcommand)]
    command: Option<commands::Command>,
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

fn main() -> ExitCode {
    // Any other exit code from a hook can block the agent.
    let is_hook = std::env::args_os().nth(1).is_some_and(|word| word == "hook");
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) if is_hook => {
            let _ = error.print();
            return ExitCode::SUCCESS;
        }
        Err(error) => error.exit(),
    };
    match app::App::new(cli.options).and_then(|app| commands::run(&app, cli.command)) {
        Err(error) if !is_hook => failure::report(&error),
        _ => ExitCode::SUCCESS,
    }
}
