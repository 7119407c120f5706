//! All that Wellworn knows about each coding agent. An agent is one folder here and one entry in
//! [`HOSTS`]; no other crate names one.

mod claude_code;
mod codex;
mod copilot_cli;
mod cursor;
mod environment;
mod gemini_cli;
mod history;
pub mod hook;
pub mod keep_out;
pub mod local;
mod opencode;
mod pi;
mod reading;
pub mod reviewer;
pub mod route;
pub mod setup;
pub mod user_command;
mod version;

use std::path::{Path, PathBuf};

use wellworn_core::learn::review::{Allowance, CallError, Reply};
use wellworn_core::library::{Reach, SkillFolder};
use wellworn_providers::process::Finished;

pub use environment::Environment;
pub use history::{ListedTranscript, Listing};
pub use reading::{Cursor, Depth, ReadError, TranscriptPiece};
pub use version::{HostVersion, why_too_old};
pub use wellworn_core::service::{Spool, Visit};

use hook::{Delivery, HookDialect, SkillListing};
use setup::{Setup, SetupEntry};
use user_command::CommandEntry;

/// The agent's tool that loads a skill. Hosts put their own prefix before it.
pub const LOAD_TOOL: &str = "load_skill";

pub static HOSTS: &[&dyn Host] = &[
    &claude_code::ClaudeCode,
    &codex::Codex,
    &pi::Pi,
    &opencode::OpenCode,
    &gemini_cli::GeminiCli,
    &copilot_cli::CopilotCli,
    &cursor::CursorAgent,
];

pub fn host(name: &str) -> Option<&'static dyn Host> {
    HOSTS.iter().copied().find(|host| host.name() == name)
}

/// Every host by its title, for a message: "Claude Code, Codex or Pi".
pub fn titles(conjunction: &str) -> String {
    let titles: Vec<String> = HOSTS.iter().map(|host| host.title().to_owned()).collect();
    wellworn_core::text::list(&titles, conjunction)
}

/// A marker for the login that a host uses in this environment.
pub fn account(host: &dyn Host, env: &Environment) -> String {
    let folder = host.account_folder(env);
    // It may not be there yet, and must have the same marker once it is.
    let mut resolved = folder.clone();
    for ancestor in folder.ancestors() {
        if let (Ok(real), Ok(rest)) = (dunce::canonicalize(ancestor), folder.strip_prefix(ancestor)) {
            resolved = real.join(rest);
            break;
        }
    }
    let normalised: PathBuf = resolved.components().collect();
    wellworn_core::digest::marker(&[&normalised.to_string_lossy()])
}

/// Every folder in which some host looks for skills, for the project at `root`. The repository's come first.
pub fn skill_folders(env: &Environment, root: &Path) -> Vec<SkillFolder> {
    let mut in_repository = Vec::new();
    let mut of_user = Vec::new();
    for host in HOSTS {
        for (path, reach) in host.skill_folders(env) {
            // A relative path is in the repository. In the home folder itself, what is there is the user's own.
            let is_in_repository = path.is_relative() && root != env.home;
            let folder = SkillFolder { host: host.name(), path: root.join(path), is_in_repository, reach };
            if is_in_repository {
                in_repository.push(folder);
            } else {
                of_user.push(folder);
            }
        }
    }
    [in_repository, of_user].concat()
}

pub trait Host: Sync {
    fn name(&self) -> &'static str;

    /// Its name in a sentence.
    fn title(&self) -> &'static str;

    /// The name of its executable.
    fn program(&self) -> &'static str;

    fn is_installed(&self, env: &Environment) -> bool {
        reviewer::find_on_path(self.program(), env).is_some()
    }

    /// Whether it has never been tested by running it.
    fn is_experimental(&self) -> bool {
        false
    }

    /// The first version that has all that Wellworn needs.
    fn oldest_version(&self) -> HostVersion;

    fn delivery(&self) -> Delivery;

    /// Whether it sent this payload, which came to a hook that was written for another host.
    fn has_sent(&self, _payload: &serde_json::Value) -> bool {
        false
    }

    /// `None` if it speaks the common form.
    fn hook_dialect(
        &self,
        _payload: &serde_json::Value,
        _env: &Environment,
    ) -> Option<&'static dyn HookDialect> {
        None
    }

    /// Where it keeps its login. People with two accounts have two such folders.
    fn account_folder(&self, env: &Environment) -> PathBuf;

    /// Where a run sends its requests, and on whose account. Hooks call this, so it must be quick.
    /// `None` if that cannot be told.
    fn route(&self, run: &route::HostRun) -> Option<route::Route>;

    /// Whether its route cannot be worked out without a [`route::RouteReport`] from its shim.
    fn needs_route_report(&self) -> bool {
        false
    }

    /// The settings of the project in `folder` that choose a route, and that a reviewer can safely take.
    fn settings_to_carry(&self, _folder: &Path) -> serde_json::Value {
        serde_json::Value::Null
    }

    /// The user's own plugins that define `provider`, for a host whose reviewer otherwise loads none.
    fn provider_plugins(&self, _env: &Environment, _provider: &str) -> Vec<PathBuf> {
        Vec::new()
    }

    /// The model that the user now has with `provider`. Empty if the host can be left to choose, and
    /// `None` if it might then choose another provider.
    fn present_model(&self, _env: &Environment, _provider: &str) -> Option<String> {
        Some(String::new())
    }

    /// What to do about a login in this shell that the host keeps from its hooks, if there is one.
    fn hidden_login(&self, _env: &Environment) -> Option<&'static str> {
        None
    }

    /// What to tell the user if its hooks may have the environment of a process that started earlier.
    fn stale_environment_hint(&self) -> Option<&'static str> {
        None
    }

    fn command_entry(&self) -> CommandEntry {
        CommandEntry::Shim
    }

    /// Whether its MCP dialogs show too little of a message for anyone to approve what that describes.
    fn cuts_dialogs_short(&self) -> bool {
        false
    }

    /// What connects it to Wellworn.
    fn entries(&self, setup: &Setup) -> Vec<SetupEntry>;

    /// What makes it trust those entries, once they are in place.
    fn trust(&self, _setup: &Setup) -> Result<Vec<SetupEntry>, String> {
        Ok(Vec::new())
    }

    /// What keeps it from running them, and how to mend that.
    fn obstacle(&self, _env: &Environment) -> Option<String> {
        None
    }

    /// Whether the run that called a hook has nobody to read a notice.
    fn is_headless(&self, _env: &Environment) -> bool {
        false
    }

    /// What its account with `provider` has left. An empty `provider` asks about any.
    fn allowance(&self, env: &Environment, spool: Spool, provider: &str) -> Allowance;

    /// Why it cannot review on top of the conversation itself. Otherwise its shim does that.
    fn replay_obstacle(&self) -> Option<&'static str>;

    /// Whether it can be run with no tools and no hooks. If so, it has a command and a reply.
    fn can_review(&self) -> bool {
        true
    }

    /// The command that reviews a packet on its standard input: no tools, no hooks, no saved session.
    fn review_command(&self, _call: &reviewer::Call) -> std::io::Result<std::process::Command> {
        Err(std::io::ErrorKind::Unsupported.into())
    }

    /// What it has saved of a review rather than printed. It is added to the output.
    fn saved_review(&self, _call: &reviewer::Call) -> String {
        String::new()
    }

    fn review_reply(&self, finished: &Finished) -> Result<Reply, CallError> {
        Err(finished.failure())
    }

    /// Removes what a review left outside its own folder.
    fn clean_up_review(&self, _call: &reviewer::Call) {}

    /// The folders and files in which this host keeps its transcripts.
    fn history(&self, env: &Environment) -> Vec<PathBuf>;

    /// The folders in which this host looks for skills, and how deep. Relative ones are in the repository.
    fn skill_folders(&self, env: &Environment) -> Vec<(PathBuf, Reach)>;

    /// A reader for the transcript that holds this record, if the record is one of this host's.
    fn reader(&self, record: &reading::Probe, file: &reading::File) -> Option<Box<dyn reading::Reader>>;

    /// Whether this host gives its transcripts such a name. An empty file has no other clue.
    fn names_file(&self, _name: &str) -> bool {
        false
    }
}
