use anyhow::Result;
use serde_json::json;
use wellworn_core::service::proposals;

use crate::app::App;
use crate::output;

#[derive(clap::Args)]
pub struct Args {
    /// The proposals, by name or id
    #[arg(required = true, value_name = "NAME")]
    names: Vec<String>,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let workspace = app.workspace()?;
    // A misspelt name rejects none of them.
    for name in &args.names {
        proposals::pending_named(&workspace, name)?;
    }
    let mut results = Vec::new();
    for name in &args.names {
        let name = proposals::reject(&workspace, name)?.name;
        if !app.options.json {
            output::line(format!(
                "Rejected {name}. That is remembered; `wellworn restore {name}` takes it back."
            ))?;
        }
        results.push(json!({"name": name, "result": "rejected"}));
    }
    if app.options.json { output::json(&results) } else { Ok(()) }
}
