use anyhow::Result;
use serde_json::json;

use crate::app::App;
use crate::output;

#[derive(clap::Args)]
pub struct Args {
    /// The proposals, by name or id
    #[arg(required = true, value_name = "NAME")]
    names: Vec<String>,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let library = app.library()?;
    args.names.iter().try_for_each(|name| library.pending_named(name).map(drop))?;
    let names = args.names.iter().map(|name| Ok(library.reject(name)?.name)).collect::<Result<Vec<_>>>()?;
    if app.options.json {
        return output::json(
            &names.iter().map(|name| json!({"name": name, "result": "rejected"})).collect::<Vec<_>>(),
        );
    }
    names.iter().try_for_each(|name| {
        output::line(format!("Rejected {name}. That is remembered; `wellworn restore {name}` takes it back."))
    })
}
