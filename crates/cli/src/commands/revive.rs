use anyhow::Result;

use crate::app::App;

#[derive(clap::Args)]
pub struct Args {
    /// The dormant skill
    name: String,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let library = app.library()?;
    super::changed(app, &library, "Revived", library.revive(&library.get(&args.name)?)?)
}
