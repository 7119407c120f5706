use anyhow::Result;

use crate::app::App;
use crate::output;

#[derive(Default, clap::Args)]
pub struct Args {
    /// Include archived skills, and those hidden by another of the same name
    #[arg(long)]
    all: bool,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let workspace = app.workspace()?;
    let listing = wellworn_core::service::skills::list(&workspace, args.all)?;
    super::hint_at_link(&workspace)?;
    output::warn(&listing.problems);
    if app.options.json {
        return output::json(&listing.entries);
    }
    if listing.entries.iter().all(|entry| entry.scope == wellworn_core::library::Scope::Bundled) {
        output::tell(
            "note",
            "you have no skills of your own yet; `wellworn learn` drafts some from your agents' history",
        );
    }
    let rows = listing.entries.into_iter().map(|it| {
        [
            it.name,
            it.scope.to_string(),
            it.owner.to_string(),
            it.state.to_string(),
            it.reason.map(|why| format!("({why}) ")).unwrap_or_default() + &it.description,
        ]
    });
    output::table(["NAME", "SCOPE", "OWNER", "STATE", "DESCRIPTION"], rows, output::Last::Cut)
}
