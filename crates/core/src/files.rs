//! Reading and writing files the same way everywhere.

use std::collections::BTreeSet;
use std::fs::{self, Metadata};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use crate::time::Millis;

pub fn read_text(path: &Path) -> io::Result<String> {
    Ok(crate::text::decode(&fs::read(path)?).into_owned())
}

/// What is in `folder`, sorted. A folder that cannot be listed has nothing.
pub fn entries(folder: &Path) -> Vec<PathBuf> {
    let Ok(listing) = fs::read_dir(folder) else { return Vec::new() };
    let mut paths: Vec<PathBuf> = listing.flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// Whether `folder` has git's own folder in it, or a file that points to one.
pub fn is_working_tree(folder: &Path) -> bool {
    let git = folder.join(".git");
    git.metadata().is_ok_and(|metadata| metadata.is_file() || git.join("HEAD").is_file())
}

/// Changes whenever a file's content does.
pub fn stamp(metadata: &Metadata) -> String {
    format!("{:x}-{:x}", metadata.len(), modified_since_epoch(metadata).as_nanos())
}

pub fn modified(metadata: &Metadata) -> Millis {
    modified_since_epoch(metadata).as_millis() as Millis
}

fn modified_since_epoch(metadata: &Metadata) -> Duration {
    let Ok(time) = metadata.modified() else { return Duration::ZERO };
    time.duration_since(UNIX_EPOCH).unwrap_or_default()
}

/// When a file was last written or put in place. Copying can keep an older time of modification, so
/// on Unix the time of its last change of any kind counts too.
pub fn touched(metadata: &Metadata) -> Millis {
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        metadata.ctime() * 1000 + metadata.ctime_nsec() / 1_000_000
    }
    #[cfg(not(unix))]
    modified(metadata)
}

/// As [`replace`], and the new content is on the disk when this returns, so a power cut cannot undo it.
pub fn replace_durably(path: &Path, content: &[u8]) -> io::Result<()> {
    write_and_rename(path, content, true)
}

/// Replaces a file in one step, so that no reader sees half of it.
pub fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    write_and_rename(path, content, false)
}

fn write_and_rename(path: &Path, content: &[u8], is_durable: bool) -> io::Result<()> {
    // A link is the user's arrangement: the file behind it is the one to replace.
    let path = &if path.is_symlink() { fs::canonicalize(path)? } else { path.to_owned() };
    let folder = path.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let mut file = tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
    file.write_all(content)?;
    if let Ok(existing) = fs::metadata(path) {
        file.as_file().set_permissions(existing.permissions())?;
    }
    if is_durable {
        file.as_file().sync_all()?;
    }
    // `persist` fails on Windows while anyone reads the old file, and `rename` does not.
    let mut written = file.into_temp_path();
    fs::rename(&written, path)?;
    written.disable_cleanup(true);
    if is_durable {
        flush_folder(folder)?;
    }
    Ok(())
}

/// Puts a folder's list of entries on the disk. Windows does that by itself.
pub fn flush_folder(folder: &Path) -> io::Result<()> {
    if cfg!(unix) {
        fs::File::open(folder)?.sync_all()?;
    }
    Ok(())
}

/// Puts all that has been written below `folder` on the disk. For many files, one call for the whole
/// file system is far quicker than one for each.
pub fn flush_all(folder: &Path, written: &[PathBuf]) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    if written.len() > 16 {
        return Ok(rustix::fs::syncfs(fs::File::open(folder)?)?);
    }
    // There each `sync_all` empties the drive's whole cache, so one at the end does for all.
    #[cfg(target_os = "macos")]
    if written.len() > 16 {
        for path in written.iter().flat_map(|path| path.ancestors().take(3)) {
            rustix::fs::fsync(fs::File::open(path)?)?;
        }
        return flush_folder(folder);
    }
    let mut parents = BTreeSet::new();
    for path in written {
        fs::OpenOptions::new().read(true).write(cfg!(windows)).open(path)?.sync_all()?;
        parents.extend(path.ancestors().skip(1).take(2).filter(|parent| parent.starts_with(folder)));
    }
    // Inner folders first.
    for parent in parents.into_iter().rev() {
        flush_folder(parent)?;
    }
    Ok(())
}

/// Renames, and keeps a relative link pointing where it did.
pub fn move_entry(from: &Path, to: &Path) -> io::Result<()> {
    #[cfg(unix)]
    if fs::read_link(from).is_ok_and(|target| target.is_relative()) {
        let target = fs::canonicalize(from)?;
        let link = |path: &Path| std::os::unix::fs::symlink(&target, path);
        tempfile::Builder::new().make_in(to.parent().unwrap_or(to), link)?.persist(to)?;
        return fs::remove_file(from);
    }
    fs::rename(from, to)
}

/// Makes `link` a symbolic link to the folder `target`. Windows allows that only in developer mode.
pub fn link_to_folder(target: &Path, link: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(target, link);
    #[cfg(windows)]
    return std::os::windows::fs::symlink_dir(target, link);
}

/// Creates a folder that only its owner can enter. On Windows the user's profile already is one.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        if fs::metadata(path)?.permissions().mode() & 0o077 != 0 {
            fs::set_permissions(path, fs::Permissions::from_mode(0o700))?;
        }
    }
    Ok(())
}

pub fn is_executable(metadata: &Metadata) -> bool {
    #[cfg(unix)]
    return std::os::unix::fs::PermissionsExt::mode(&metadata.permissions()) & 0o100 != 0;
    #[cfg(not(unix))]
    {
        let _ = metadata;
        false
    }
}

/// Windows has no such bit, and does nothing.
pub fn set_executable(path: &Path, is_executable: bool) -> io::Result<()> {
    #[cfg(unix)]
    fs::set_permissions(
        path,
        std::os::unix::fs::PermissionsExt::from_mode(if is_executable { 0o755 } else { 0o644 }),
    )?;
    #[cfg(not(unix))]
    let _ = (path, is_executable);
    Ok(())
}

/// Whether `name`, joined to a folder, is an entry of that folder and is spelled that way on disk.
pub fn is_one_name(name: &str) -> bool {
    // Windows reads `C:x` as a drive and `a:b` as a stream of `a`. It drops a last dot or space.
    let is_changed_by_windows = cfg!(windows) && (name.contains(':') || name.ends_with(['.', ' ']));
    !matches!(name, "" | "." | "..") && !name.contains(['/', '\\', '\0']) && !is_changed_by_windows
}

/// Whether `path` is found only because the file system ignores case, as those of macOS and Windows do:
/// `skills/SHIP`, when the folder there is `ship`.
pub fn is_in_another_case(path: &Path) -> bool {
    if cfg!(target_os = "linux") || path.is_symlink() {
        return false;
    }
    let Ok(real) = fs::canonicalize(path) else { return false };
    let asked = path.file_name().unwrap_or_default().to_string_lossy();
    let found = real.file_name().unwrap_or_default().to_string_lossy();
    asked != found && asked.to_lowercase() == found.to_lowercase()
}

/// Opens a file for adding to it or locking it, creating it and its folder if need be.
pub fn open_to_append(path: &Path) -> io::Result<fs::File> {
    // Windows cannot lock a file that is open only for appending.
    let open = || fs::OpenOptions::new().create(true).read(true).append(true).open(path);
    open().or_else(|_| fs::create_dir_all(path.parent().unwrap_or(path)).and_then(|()| open()))
}
