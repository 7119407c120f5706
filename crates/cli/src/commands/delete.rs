use anyhow::Result;
use wellworn_core::service::skills::{self, ChangeRequest, SkillAction};

use crate::app::App;

#[derive(clap::Args)]
pub struct Args {
    /// The skill
    name: String,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let (skill, _) = skills::open_own(&app.workspace()?, &args.name, None)?;
    app.confirm(&format!("Delete {}? An archived copy is kept.", skill.name))?;
    let request = ChangeRequest { revision: Some(skill.version.generation), ..SkillAction::Delete.into() };
    super::change(app, &skill.name, request, "Archived")
}
