use anyhow::Result;
use wellworn_core::Error;
use wellworn_core::service::proposals;
use wellworn_core::service::skills::{self, SkillAction};

use crate::app::App;
use crate::output;

#[derive(clap::Args)]
pub struct Args {
    /// An archived skill, or a rejected proposal by name or id
    name: String,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let workspace = app.workspace()?;
    let not_an_archived_skill = match skills::change(&workspace, &args.name, SkillAction::Restore.into()) {
        Ok(skill) => return super::report_change(app, &workspace, "Restored", skill),
        Err(error @ (Error::NoSuchSkill(_) | Error::Invalid(_))) => error,
        Err(error) => return Err(error.into()),
    };
    let card = proposals::reopen(&workspace, &args.name)?.ok_or(not_an_archived_skill)?;
    if app.options.json {
        return output::json(&card);
    }
    output::line(format!("The rejection is taken back, and {} is waiting again.", card.name))
}
