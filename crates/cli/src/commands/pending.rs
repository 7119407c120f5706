use anyhow::Result;
use wellworn_core::service::proposals;

use crate::app::App;
use crate::{card, output};

#[derive(clap::Args)]
pub struct Args {
    /// Show only this proposal
    name: Option<String>,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let workspace = app.workspace()?;
    let cards = match &args.name {
        Some(name) => vec![proposals::pending_named(&workspace, name)?],
        None => proposals::pending(&workspace)?,
    };
    if app.options.json {
        return output::json(&cards);
    }
    if cards.is_empty() {
        return output::line("Nothing is waiting.");
    }
    cards.iter().try_for_each(card::print)?;
    output::line("Decide with `wellworn approve NAME`, `wellworn reject NAME` or `wellworn approve-all`.")
}
