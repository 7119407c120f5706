use anyhow::Result;
use serde_json::json;

use crate::app::App;
use crate::output;

#[derive(clap::Args)]
pub struct Args {
    name: String,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let (entry, content) = app.library()?.open(&args.name)?;
    if !app.options.json {
        return output::line(content.text());
    }
    let mut document = json!({"text": content.text()});
    for fields in [json!(content.parse().ok()), json!(entry)] {
        fields.as_object().into_iter().flatten().for_each(|(key, value)| document[key] = value.clone());
    }
    output::json(&document)
}
