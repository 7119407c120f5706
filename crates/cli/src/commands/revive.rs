use anyhow::Result;
use wellworn_core::service::skills::SkillAction;

use crate::app::App;

#[derive(clap::Args)]
pub struct Args {
    /// The dormant skill
    name: String,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    super::change(app, &args.name, SkillAction::Revive.into(), "Revived")
}
