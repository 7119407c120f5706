use anyhow::Result;
use wellworn_core::Error;

use crate::app::App;
use crate::{card, output};

#[derive(clap::Args)]
pub struct Args {
    /// An archived skill, or a rejected proposal
    name: String,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let library = app.library()?;
    let error = match library.restore(&args.name) {
        Ok(skill) => return super::changed(app, &library, "Restored", skill),
        Err(error @ (Error::NoSuchSkill(_) | Error::Invalid(_))) => error,
        Err(error) => return Err(error.into()),
    };
    match (library.reopen(&args.name)?, app.options.json) {
        (Some(proposal), true) => output::json(&card::json(&proposal)),
        (Some(proposal), false) => {
            output::line(format!("The rejection is taken back, and {} is waiting again.", proposal.name))
        }
        (None, _) => Err(error.into()),
    }
}
