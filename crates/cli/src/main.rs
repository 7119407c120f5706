//! The `wellworn` binary. It holds no rules: each command gathers its inputs, calls the core and
//! shows the result.

mod app;
mod card;
mod commands;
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
    after_help = "Start with `wellworn learn` in a project that you have used an agent in."
)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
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
    match app::App::new(cli.options).and_then(|app| cli.command.run(&app)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => failure::report(&error),
    }
}
