use std::path::{Path, PathBuf};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot use the database at {location}: {cause}")]
    Storage {
        location: String,
        cause: String,
        /// The database is a file, and its disk is full or may not be written to.
        is_disk_at_fault: bool,
    },
    #[error("the database at {location} is damaged: {cause}")]
    Damaged { location: String, cause: String },
    #[error(
        "the database at {location} was written by a newer Wellworn (format {found}; this one reads up to {known})"
    )]
    NewerFormat { location: String, found: i64, known: i64 },
    #[error("cannot use {}: {cause}", path.display())]
    File { path: PathBuf, cause: std::io::Error },
    #[error("there is no skill named {0}")]
    NoSuchSkill(String),
    #[error("no proposal named {0} is waiting")]
    NoSuchProposal(String),
    #[error("a skill named {0} already exists")]
    NameTaken(String),
    /// The target is no longer what the operation was prepared against.
    #[error("{0} has changed in the meantime, so nothing was written")]
    Conflict(String),
    /// In bytes.
    #[error(
        "this does not fit: the account stores {:.1} MB, and may store {} MB. Nothing was changed. Delete a skill and erase it, or ask an administrator to raise `server.quota_mb`",
        *stored as f64 / 1e6,
        quota / 1_000_000
    )]
    OverQuota { stored: u64, quota: u64 },
    /// The request breaks a rule, which the message names.
    #[error("{0}")]
    Invalid(String),
}

impl Error {
    /// For `map_err` on an operation on `path`.
    pub fn file(path: &Path) -> impl FnOnce(std::io::Error) -> Error {
        move |cause| Error::File { path: path.to_owned(), cause }
    }
}
