//! The `wellworn` binary. It holds no rules: each command gathers its inputs, calls the core and
//! shows the result.

mod app;
mod browser;
mod card;
mod commands;
mod editor;
mod failure;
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
    /// Print one JSON document
    #[arg(long, global = true)]
    json: bool,
    /// Answer yes to every question
    #[arg(long, short, global = true)]
    yes: bool,
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    match app::App::new(cli.options).and_then(|app| commands::run(&app, cli.command)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => failure::report(&error),
    }
}
