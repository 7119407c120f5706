use anyhow::Result;
use wellworn_core::service::outcomes;
use wellworn_core::upkeep::Testimony;

use crate::app::App;
use crate::output;

#[derive(clap::Args)]
pub struct Args {
    /// The skill
    name: String,
    /// How its last use went
    #[arg(value_parser = ["good", "bad"])]
    verdict: String,
}

pub fn run(app: &App, Args { name, verdict }: Args) -> Result<()> {
    let workspace = app.workspace()?;
    for notice in outcomes::record(&workspace, &name, Testimony::User { succeeded: verdict == "good" })? {
        output::tell("note", &notice);
    }
    let stats = outcomes::stats(&workspace, &name)?;
    if app.options.json {
        output::json(&stats)
    } else {
        output::line(format!("Noted. Success of {name}: {}.", stats.health()))
    }
}
