use anyhow::Result;
use serde_json::json;
use wellworn_core::library::OpenSkill;
use wellworn_core::service::skills;

use crate::app::App;
use crate::output;

#[derive(clap::Args)]
pub struct Args {
    /// The skill
    name: String,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let OpenSkill { entry, content, .. } = skills::open(&app.workspace_to_read()?, &args.name)?;
    if !app.options.json {
        return output::line(content.text());
    }
    output::json(&output::merged([
        json!({"text": content.text()}),
        json!(content.parse().ok()),
        json!(entry),
    ]))
}
