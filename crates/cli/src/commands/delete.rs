use anyhow::Result;
use wellworn_core::service::skills::{self, ChangeRequest, SkillAction};

use crate::app::App;

#[derive(clap::Args)]
pub struct Args {
    /// The skill
    name: String,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let workspace = app.workspace()?;
    let (skill, _) = skills::open_own(&workspace, &args.name, None)?;
    app.confirm(&format!("Delete {}? An archived copy is kept.", skill.name))?;
    let request = ChangeRequest { revision: Some(skill.version.generation), ..SkillAction::Delete.into() };
    super::report_change(app, &workspace, "Archived", skills::change(&workspace, &skill, request)?)
}
