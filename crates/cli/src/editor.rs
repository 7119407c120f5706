//! Lets the user write a skill in their editor. Whatever goes wrong, their typing is kept.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use wellworn_core::service::Workspace;
use wellworn_core::service::proposals::{self, ProposalCard};
use wellworn_core::skill::MAX_FILE_BYTES;
use wellworn_core::{Error, digest, files, text};

use crate::app::App;
use crate::failure::WrongUsage;
use crate::output;

/// Gets a skill file from `file`, or from the editor starting with `start`, and hands it to `save`.
/// `None` means that the user changed nothing.
pub fn write<T>(
    app: &App,
    name: &str,
    file: Option<&Path>,
    start: &[u8],
    save: impl Fn(&[u8]) -> wellworn_core::Result<T>,
) -> Result<Option<T>> {
    if let Some(file) = file {
        return Ok(Some(save(&read(file)?)?));
    }
    let fallback = app.is_interactive().then_some(if cfg!(windows) { "notepad" } else { "vi" });
    let editor = app.env.get("VISUAL").or(app.env.get("EDITOR")).or(fallback);
    let editor =
        editor.ok_or_else(|| WrongUsage("there is no terminal for an editor: pass --file".into()))?;
    let draft: PathBuf =
        app.data().join("drafts").join(format!("{}-{}.md", text::slug(name), digest::random_id(3)));
    files::replace(&draft, start).map_err(Error::file(&draft))?;
    loop {
        let quoted = if cfg!(windows) {
            format!("\"{}\"", draft.display())
        } else {
            shlex::try_quote(&draft.to_string_lossy())?.into_owned()
        };
        let status = wellworn_providers::process::shell(&format!("{editor} {quoted}"))
            .status()
            .context("cannot start the editor")?;
        let written = read(&draft)?;
        let saved = match (written == start, status.success()) {
            (true, false) => bail!("the editor ended with {status}"),
            (true, true) => Ok(None),
            (false, true) => save(&written).map(Some).map_err(anyhow::Error::from),
            (false, false) => Err(anyhow!("the editor ended with {status}")),
        };
        let Err(error) = saved else {
            return std::fs::remove_file(&draft).map_err(anyhow::Error::from).and(saved);
        };
        let can_mend = matches!(error.downcast_ref(), Some(Error::Invalid(_))) && app.is_interactive();
        if !can_mend || output::choose(&format!("{error}. Edit it again? [y/n]"), "yn")? != Some('y') {
            bail!("{error}\nYour text is kept in {}; pass that as --file once it is right.", draft.display());
        }
    }
}

/// As [`write`], for a proposal that waits.
pub fn rewrite_proposal(
    app: &App,
    workspace: &Workspace,
    card: &ProposalCard,
    file: Option<&Path>,
) -> Result<Option<ProposalCard>> {
    write(app, &card.name, file, card.text.as_bytes(), |file| proposals::edit(workspace, &card.id, file))
}

/// Reads a file, or standard input for `-`, as far as is needed to tell that it is too large.
fn read(file: &Path) -> Result<Vec<u8>> {
    use std::io::Read;
    let source: Box<dyn Read> = if file == Path::new("-") {
        Box::new(std::io::stdin())
    } else {
        Box::new(std::fs::File::open(file).map_err(Error::file(file))?)
    };
    let mut bytes = Vec::new();
    source.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(Error::file(file))?;
    Ok(bytes)
}
