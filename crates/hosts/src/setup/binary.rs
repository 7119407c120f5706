//! Chooses the path by which hosts call Wellworn, so that it outlasts upgrades and emptied caches.
//!
//! | The running binary | Hosts call |
//! |---|---|
//! | Has a link to it, such as Homebrew's or `uv tool install`'s | The link, which the next upgrade moves |
//! | Is in `node_modules` or a Python environment, as under `npx` and `uvx` | A [`BinaryCopy`] |
//! | Is anywhere else | It |

use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};
use std::{fs, io};

use wellworn_core::{digest, files};

use super::NAME;
use crate::{Environment, HostVersion};

/// What version managers call the link, beside their version folders, that leads to the one in use.
const VERSION_LINKS: [&str; 2] = ["current", "latest"];
const VERSION: &str = env!("CARGO_PKG_VERSION");

/// A path that will still lead to Wellworn when the folder of the `running` binary is gone. `started_as`
/// is the program's name as it was typed.
pub fn lasting_path(
    running: &Path,
    started_as: &Path,
    env: &Environment,
    data: &Path,
) -> io::Result<PathBuf> {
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
    for candidate in candidates {
        if is_link_to(&candidate, &real) && !is_in_package_folder(&candidate) {
            return Ok(candidate);
        }
    }
    Ok(if is_in_package_folder(&real) { BinaryCopy::in_data_folder(data).path() } else { real })
}

fn is_link_to(candidate: &Path, real: &Path) -> bool {
    candidate.is_absolute()
        && candidate.exists()
        && candidate.ancestors().any(Path::is_symlink)
        && dunce::canonicalize(candidate).is_ok_and(|target| target == real)
}

/// Whether it is in a folder that npm's or Python's tools delete and make anew as they please.
fn is_in_package_folder(binary: &Path) -> bool {
    let is_in_python_environment =
        binary.ancestors().nth(2).is_some_and(|top| top.join("pyvenv.cfg").exists());
    is_in_python_environment || binary.ancestors().any(|folder| folder.ends_with("node_modules"))
}

/// A copy of the binary in the data folder, with a note of its version beside it.
pub struct BinaryCopy {
    folder: PathBuf,
}

impl BinaryCopy {
    pub fn in_data_folder(data: &Path) -> BinaryCopy {
        BinaryCopy { folder: data.join("program") }
    }

    pub fn path(&self) -> PathBuf {
        self.folder.join(format!("{NAME}{EXE_SUFFIX}"))
    }

    fn version_file(&self) -> PathBuf {
        self.folder.join(format!("{NAME}.version"))
    }

    /// Whether there is a copy, of an older version than the running binary.
    pub fn is_outdated(&self) -> bool {
        let copied = files::read_text(&self.version_file());
        copied.is_ok_and(|copied| HostVersion::find_in(&copied) < HostVersion::find_in(VERSION))
    }

    /// Makes it a copy of the running binary. A hook never finds half of one.
    pub fn renew(&self) -> io::Result<()> {
        fs::create_dir_all(&self.folder)?;
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        io::copy(&mut fs::File::open(std::env::current_exe()?)?, &mut file)?;
        file.as_file().sync_all()?;
        // A program cannot be started while it is open for writing.
        let new = file.into_temp_path();
        files::set_executable(&new, true)?;
        if cfg!(windows) {
            self.set_aside()?;
        }
        new.persist(self.path())?;
        files::replace(&self.version_file(), VERSION.as_bytes())
    }

    pub fn remove(&self) -> io::Result<()> {
        if self.version_file().exists() {
            self.set_aside()?;
            fs::remove_file(self.version_file())?;
        }
        Ok(())
    }

    /// Windows lets a running program be renamed, but not replaced or deleted. So one that an agent is still
    /// running stays under another name, until the next time.
    fn set_aside(&self) -> io::Result<()> {
        let prefix = format!(".old-{NAME}-");
        if self.path().exists() {
            fs::rename(self.path(), self.folder.join(format!("{prefix}{}", digest::random_id(4))))?;
        }
        for path in files::entries(&self.folder) {
            if path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(&prefix)) {
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}
