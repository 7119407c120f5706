use anyhow::Result;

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
    let (library, settings) = (app.library()?, app.settings()?);
    library.feedback(&library.get(&name)?, verdict == "good", &format!("the user said {verdict}"))?;
    library.retire(&settings)?.iter().for_each(|notice| output::tell("note", notice));
    let stats = library.stats_of(library.get(&name)?, &settings)?;
    if app.options.json {
        output::json(&stats)
    } else {
        output::line(format!("Noted. Success of {name}: {}.", stats.health()))
    }
}
