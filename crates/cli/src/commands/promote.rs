use anyhow::Result;

use super::ScopeArg;
use crate::app::App;

#[derive(clap::Args)]
pub struct Args {
    /// The skill
    name: String,
    #[arg(long, value_enum, default_value_t)]
    scope: ScopeArg,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let library = app.library()?;
    super::changed(app, &library, "Promoted", library.promote(&library.own(&args.name)?, args.scope.into())?)
}
