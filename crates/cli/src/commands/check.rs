use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use rayon::prelude::*;
use serde_json::json;
use wellworn_core::library::{State, find_skills};
use wellworn_core::skill::{Finding, Level, lint};
use wellworn_core::text::count;

use crate::app::App;
use crate::failure::Reported;
use crate::output;

#[derive(clap::Args)]
pub struct Args {
    /// Skills by name, or files and folders of them [default: every skill that Wellworn keeps for this project]
    #[arg(value_name = "NAME|PATH")]
    targets: Vec<String>,
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let mut files: Vec<(String, PathBuf, Vec<u8>)> = Vec::new();
    for target in &args.targets {
        let path = Path::new(target);
        if let Some((entry, content)) = (!target.contains(['/', '\\', '.']))
            .then(|| app.library()?.open(target))
            .and_then(|opened| opened.ok())
        {
            files.push((entry.name, entry.path.unwrap_or_default(), content.file));
            continue;
        }
        ensure!(path.exists(), "{target} is neither a skill nor a file; `wellworn list` shows the skills");
        let found = find_skills(path)?;
        ensure!(!found.is_empty(), "found no skill in {target}");
        for skill in found {
            files.push((skill.name.clone(), skill.path().to_owned(), skill.read()?));
        }
    }
    if args.targets.is_empty() {
        let library = app.library()?;
        for skill in library.skills()?.into_iter().filter(|skill| skill.state != State::Archived) {
            files.push((
                skill.name.clone(),
                library.path(&skill).unwrap_or_default(),
                library.content(&skill)?.file,
            ));
        }
    }
    let mut findings: Vec<_> = files
        .par_iter()
        .flat_map_iter(|(name, path, file)| {
            lint(name, file).into_iter().map(move |finding| (name, path, finding))
        })
        .collect();
    for (name, path, _) in files.iter().filter(|(_, path, _)| path.starts_with(&app.data)) {
        let library = app.library()?;
        let gone =
            library.find(name)?.map(|skill| library.staleness(&skill)).transpose()?.unwrap_or_default();
        findings.extend(
            gone.into_iter().map(|gone| {
                (name, path, Finding { level: Level::Warning, message: format!("stale: {gone}") })
            }),
        );
    }
    let errors = findings.iter().filter(|(.., finding)| finding.level == Level::Error).count();
    if app.options.json {
        output::json(&findings.iter().map(|(name, path, it)| json!({"name": name, "path": path, "level": it.level, "message": it.message})).collect::<Vec<_>>())?;
    } else {
        findings.iter().try_for_each(|(_, path, it)| {
            output::line(format!("{}: {}: {}", path.display(), it.level, it.message))
        })?;
        output::line(format!(
            "Checked {}: {}, {}.",
            count(files.len(), "skill"),
            count(errors, "error"),
            count(findings.len() - errors, "warning")
        ))?;
    }
    if errors > 0 || args.strict && !findings.is_empty() { Err(Reported.into()) } else { Ok(()) }
}
