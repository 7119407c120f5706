use anyhow::Result;

use crate::app::App;

#[derive(clap::Args)]
pub struct Args {
    /// The skill
    name: String,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let library = app.library()?;
    let skill = library.own(&args.name)?;
    app.confirm(&format!("Delete {}? An archived copy is kept.", skill.name))?;
    super::changed(app, &library, "Archived", library.delete(&skill)?)
}
