use std::path::PathBuf;

use anyhow::{Context, Result};
use wellworn_core::service::skills;
use wellworn_core::skill::SkillFile;

use super::ScopeArg;
use crate::app::App;
use crate::{editor, output};

#[derive(clap::Args)]
pub struct Args {
    /// Lower-case words joined by hyphens
    name: String,
    /// Take the whole skill file from here, or from standard input for `-`, instead of opening your editor
    #[arg(long, short)]
    file: Option<PathBuf>,
    /// Where it can be used
    #[arg(long, value_enum, default_value_t)]
    scope: ScopeArg,
}

pub fn run(app: &App, Args { name, file, scope }: Args) -> Result<()> {
    let workspace = app.workspace()?;
    let namesake = skills::check_new_name(&workspace, &name, scope.into())?;
    let template = SkillFile {
        name: name.clone(),
        description: "What it does: use when …".into(),
        body: "1. Run `the command`. Done when it exits 0.".into(),
        ..SkillFile::default()
    };
    let save = |file: &[u8]| skills::create(&workspace, &name, scope.into(), file);
    let created = editor::write(app, &name, file.as_deref(), template.render().as_bytes(), save)?;
    let skill = created.context("the template was left as it is, so nothing was created")?;
    if let Some(other) = namesake.map(|entry| entry.scope) {
        let winner = other.min(skill.entry.scope);
        output::tell(
            "warning",
            &format!(
                "{name} is also the name of a skill in the {other} scope; the {winner} one is used here"
            ),
        );
    }
    super::report_change(app, &workspace, "Created", skill)
}
