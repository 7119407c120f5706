//! Where a skill applies, and whether it is in use. Neither is written in its file.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

/// On a name clash the earlier wins.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Display,
    EnumString,
    Serialize,
    Deserialize,
    JsonSchema,
)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum Scope {
    Project,
    Personal,
    Instance,
    Bundled,
    /// Another tool's: seen, never stored or written.
    External,
}

impl Scope {
    /// The scopes whose skills are in the account's own store.
    pub const STORED: [Scope; 3] = [Scope::Project, Scope::Personal, Scope::Bundled];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, Serialize, Deserialize, JsonSchema)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum State {
    Active,
    Dormant,
    Archived,
}
