use anyhow::Result;
use serde_json::json;
use wellworn_core::text::count;

use crate::app::App;
use crate::output;

pub fn run(app: &App) -> Result<()> {
    let library = app.library()?;
    app.confirm(&format!(
        "Erase all stored evidence of {}? Its skills stay. This cannot be undone.",
        library.project.name
    ))?;
    let transcripts = library.forget()?;
    app.store()?.scrub()?;
    if app.options.json {
        return output::json(&json!({"transcripts": transcripts}));
    }
    output::line(format!(
        "Erased the evidence of {}. A typed `learn` would read those that still exist again.",
        count(transcripts as usize, "transcript")
    ))
}
