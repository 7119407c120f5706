use std::path::PathBuf;

use anyhow::Result;
use wellworn_core::Error;
use wellworn_core::library::State;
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
    let library = app.library()?;
    wellworn_core::skill::check_name(&name)?;
    let other =
        library.open(&name).ok().map(|(entry, _)| entry).filter(|entry| entry.state != State::Archived);
    if other.as_ref().is_some_and(|entry| entry.scope == scope.into()) {
        return Err(Error::NameTaken(name).into());
    }
    let body = "1. Run `the command`. Done when it exits 0.".into();
    let template = SkillFile {
        name: name.clone(),
        description: "What it does: use when …".into(),
        body,
        ..SkillFile::default()
    }
    .render();
    let Some(skill) = editor::write(app, &name, file.as_deref(), template.as_bytes(), |file| {
        library.create(&name, scope.into(), file)
    })?
    else {
        anyhow::bail!("the template was left as it is, so nothing was created");
    };
    if let Some(other) = other {
        output::tell(
            "warning",
            &format!(
                "{name} is also the name of a skill in the {0} scope; the {1} one is used here",
                other.scope,
                other.scope.min(scope.into())
            ),
        );
    }
    super::changed(app, &library, "Created", skill)
}
