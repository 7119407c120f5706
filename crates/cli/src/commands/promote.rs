use anyhow::Result;
use wellworn_core::service::skills::{ChangeRequest, SkillAction};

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
    super::change(
        app,
        &args.name,
        ChangeRequest { scope: args.scope.into(), ..SkillAction::Promote.into() },
        "Promoted",
    )
}
