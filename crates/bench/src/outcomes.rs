//! The backtest, on real sessions.

use anyhow::Result;
use wellworn_core::files;

use crate::Bench;

pub fn backtest(bench: &Bench) -> Result<()> {
    for project in files::entries(&bench.transcripts())
        .iter()
        .flat_map(|host| files::entries(host))
        .filter(|it| it.is_dir())
    {
        println!(
            "{}  {}",
            bench.home().json(&["backtest", &project.to_string_lossy()]),
            project.file_name().unwrap_or_default().display()
        );
    }
    Ok(())
}
