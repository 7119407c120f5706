//! Who served a Copilot CLI conversation, as far as its transcript shows.

const GITHUB: &str = "github";
const LISTED: &str = "providers.json:";
const FROM_SHELL: &str = "shell";
const SEVERAL: &str = "several";

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) enum CopilotProvider {
    /// Old transcripts do not say.
    #[default]
    Unknown,
    GitHub,
    /// The one of this name in `providers.json`.
    Listed(String),
    /// The one that `COPILOT_PROVIDER_BASE_URL` named.
    FromShell,
    Several,
}

impl CopilotProvider {
    /// The provider of a request that was made with the user's own key.
    ///
    /// A listed model is selected as `PROVIDER/MODEL`, and asked for without the prefix. The shell's provider
    /// is asked for whatever was selected.
    pub fn with_own_key(selected_model: &str, served_model: &str) -> CopilotProvider {
        match selected_model.split_once('/') {
            Some((name, _)) if selected_model != served_model => CopilotProvider::Listed(name.to_owned()),
            _ => CopilotProvider::FromShell,
        }
    }

    /// As a session's origin stores it.
    pub fn name(&self) -> Option<String> {
        match self {
            CopilotProvider::Unknown => None,
            CopilotProvider::GitHub => Some(GITHUB.to_owned()),
            CopilotProvider::Listed(name) => Some(format!("{LISTED}{name}")),
            CopilotProvider::FromShell => Some(FROM_SHELL.to_owned()),
            CopilotProvider::Several => Some(SEVERAL.to_owned()),
        }
    }

    pub fn named(name: &str) -> CopilotProvider {
        if let Some(listed) = name.strip_prefix(LISTED) {
            return CopilotProvider::Listed(listed.to_owned());
        }
        match name {
            GITHUB => CopilotProvider::GitHub,
            FROM_SHELL => CopilotProvider::FromShell,
            SEVERAL => CopilotProvider::Several,
            _ => CopilotProvider::Unknown,
        }
    }
}
