//! Which project a folder belongs to, and what its checkout holds.

mod checkout;
pub(crate) mod manifests;
mod marks;
mod projects;
mod references;
mod remote;
mod roots;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use checkout::Checkout;
pub use projects::{KnownProject, Projects};
pub use references::Reference;
pub(crate) use references::relied_on;
pub use remote::{is_same_repository_path, normalised_remote};
pub use roots::Roots;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Project {
    /// Unique within its account, and safe as a folder's name.
    pub id: String,
    pub name: String,
    /// Empty once another project has taken its folder.
    pub root: PathBuf,
}
