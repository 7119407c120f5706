//! Who held a conversation, and so where its review may go.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// Who held a conversation. Its evidence goes to the same host and model unless the user says otherwise.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Origin {
    pub host: String,
    pub provider: String,
    pub model: String,
    /// Tells one login to the host from another. Empty for a transcript that the user brought.
    #[serde(default)]
    pub account: String,
    #[serde(default, skip_serializing_if = "RecordedRoute::is_unrecorded")]
    pub route: RecordedRoute,
    /// Where it was held, if the settings there give the host a route of their own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub folder: Option<PathBuf>,
}

/// What hooks noted of a conversation's endpoint, provider and account.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RecordedRoute {
    /// No hook ran, as in history from before set-up.
    #[default]
    Unrecorded,
    Digest(String),
    /// The conversation took more than one route.
    Changed,
    /// A hook ran, but could not work the route out.
    Untraceable,
}

impl RecordedRoute {
    fn is_unrecorded(&self) -> bool {
        *self == RecordedRoute::Unrecorded
    }
}
