use anyhow::Result;
use wellworn_core::time;

use crate::app::App;
use crate::output;

#[derive(clap::Args)]
pub struct Args {
    /// Show only the last N lines
    #[arg(short = 'n', long, value_name = "N", default_value_t = 100)]
    lines: usize,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let entries = wellworn_core::service::status::log(&app.workspace()?)?;
    let entries = &entries[entries.len().saturating_sub(args.lines)..];
    match (app.options.json, entries.is_empty()) {
        (true, _) => output::json(&entries),
        (false, true) => output::line("Nothing has been logged for this project."),
        (false, false) => entries.iter().try_for_each(|entry| {
            output::line(format!(
                "{} {} {}: {}",
                time::iso(entry.at),
                entry.kind,
                entry.subject,
                entry.detail
            ))
        }),
    }
}
