//! Chooses the path by which hosts call Wellworn.

use std::path::{Path, PathBuf};

use super::NAME;
use crate::Environment;

/// What version managers call the link, beside their version folders, that leads to the one in use.
const VERSION_LINKS: [&str; 2] = ["current", "latest"];

/// A path to the `running` binary that will still lead to Wellworn after an upgrade.
///
/// Package managers keep each version in a folder of its own, such as `Cellar/wellworn/0.1.0`, which
/// the next upgrade deletes. What lasts is the link that they point at the new folder. `started_as`
/// is the program's name as it was typed.
pub fn lasting_path(running: &Path, started_as: &Path, env: &Environment) -> std::io::Result<PathBuf> {
    let real = dunce::canonicalize(running)?;
    let mut candidates = Vec::new();
    if let Ok(on_path) = which::which_in_global(NAME, env.get("PATH")) {
        candidates.extend(on_path);
    }
    if started_as.file_name() == real.file_name() {
        candidates.push(std::path::absolute(started_as)?);
    }
    for folder in real.ancestors().skip(1) {
        if let (Some(parent), Ok(rest)) = (folder.parent(), real.strip_prefix(folder)) {
            candidates.extend(VERSION_LINKS.map(|link| parent.join(link).join(rest)));
        }
    }
    let link = candidates.into_iter().find(|candidate| is_link_to(candidate, &real));
    Ok(link.unwrap_or(real))
}

fn is_link_to(candidate: &Path, real: &Path) -> bool {
    candidate.is_absolute()
        && candidate.ancestors().any(Path::is_symlink)
        && dunce::canonicalize(candidate).is_ok_and(|target| target == real)
}
