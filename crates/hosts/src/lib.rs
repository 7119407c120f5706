//! All that Wellworn knows about each coding agent. An agent is one folder here and one entry in
//! [`HOSTS`]; no other crate names one.

mod claude_code;
mod codex;
mod environment;
mod gemini_cli;
mod history;
pub mod intake;
mod opencode;
mod pi;
mod reading;
pub mod reviewer;

use std::path::{Path, PathBuf};

use wellworn_core::learn::review::{CallError, Reply};
use wellworn_providers::process::Finished;

pub use environment::Environment;
pub use history::{Listing, Transcript};
pub use reading::{Depth, ReadError, Reading};

/// The agent's tool that loads a skill. Hosts put their own prefix before it.
pub const LOAD_TOOL: &str = "load_skill";

pub static HOSTS: &[&dyn Host] =
    &[&claude_code::ClaudeCode, &codex::Codex, &pi::Pi, &opencode::OpenCode, &gemini_cli::GeminiCli];

pub fn host(name: &str) -> Option<&'static dyn Host> {
    HOSTS.iter().copied().find(|host| host.name() == name)
}

/// Every folder in which some host looks for skills, for the project at `root`.
pub fn skill_folders(env: &Environment, root: &Path) -> Vec<PathBuf> {
    HOSTS.iter().flat_map(|host| host.skill_folders(env, root)).collect()
}

pub trait Host: Sync {
    fn name(&self) -> &'static str;

    /// The name of its executable.
    fn program(&self) -> &'static str;

    /// The command that reviews a packet on its standard input: no tools, no hooks, no saved session.
    fn review_command(&self, call: &reviewer::Call) -> std::io::Result<std::process::Command>;

    fn review_reply(&self, finished: &Finished) -> Result<Reply, CallError>;

    /// Removes what a review left outside its own folder.
    fn clean_up_review(&self, _call: &reviewer::Call) {}

    /// The folders and files in which this host keeps its transcripts.
    fn history(&self, env: &Environment) -> Vec<PathBuf>;

    /// The folders in which this host looks for skills, for the project at `root`.
    fn skill_folders(&self, env: &Environment, root: &Path) -> Vec<PathBuf>;

    /// A reader for the transcript that holds this record, if the record is one of this host's.
    fn reader(&self, record: &reading::Probe, file: &reading::File) -> Option<Box<dyn reading::Reader>>;

    /// Whether this host gives its transcripts such a name. An empty file has no other clue.
    fn names_file(&self, _name: &str) -> bool {
        false
    }
}
