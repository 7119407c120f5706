use anyhow::Result;
use serde_json::json;

use crate::app::App;
use crate::output;

#[derive(clap::Args)]
pub struct Args {
    /// The skill
    name: String,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let (entry, content) = app.library()?.open(&args.name)?;
    if !app.options.json {
        return output::line(content.text());
    }
    output::json(&output::merged([
        json!({"text": content.text()}),
        json!(content.parse().ok()),
        json!(entry),
    ]))
}
