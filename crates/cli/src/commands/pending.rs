use anyhow::Result;

use crate::app::App;
use crate::{card, output};

#[derive(clap::Args)]
pub struct Args {
    /// Show only this proposal
    name: Option<String>,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let library = app.library()?;
    let proposals = match &args.name {
        Some(name) => vec![library.pending_named(name)?],
        None => library.pending()?,
    };
    if app.options.json {
        return output::json(&proposals.iter().map(card::json).collect::<Vec<_>>());
    }
    proposals.iter().try_for_each(|proposal| card::print(&library, proposal))?;
    output::line(match proposals.is_empty() {
        true => "Nothing is waiting.",
        false => "Decide with `wellworn approve NAME`, `wellworn reject NAME` or `wellworn approve-all`.",
    })
}
