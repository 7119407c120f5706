//! Connects Wellworn to a host, and takes it out again.
//!
//! A host lists the [`SetupEntry`]s that it wants, and a [`Connection`] makes its files hold them. All else
//! in those files is the user's, and keeps its place, its comments and its meaning.

mod binary;
mod codex_trust;
mod connection;
mod entry;
mod hook_command;
mod json;
mod json_hooks;
mod layout;
mod toml;

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use wellworn_core::{Error, Result, files};

pub use binary::{BinaryCopy, lasting_path};
pub use connection::{Connection, ManualChange, is_read_only};
pub use entry::SetupEntry;

use crate::{Environment, Host};

/// The name under which hosts know the MCP server and the shims.
pub const NAME: &str = "wellworn";

/// What a host needs to know in order to call Wellworn.
pub struct Setup<'a> {
    pub env: &'a Environment,
    pub binary: PathBuf,
    pub data: &'a Path,
    /// Arguments that every call needs, after its own.
    pub options: Vec<String>,
    /// The commands that approve or change something.
    pub guarded: Vec<String>,
}

impl Setup<'_> {
    /// The program and arguments of one of Wellworn's commands.
    fn call(&self, arguments: &[&str]) -> Vec<String> {
        let mut words = vec![self.binary.to_string_lossy().into_owned()];
        words.extend(arguments.iter().map(|word| word.to_string()));
        words.extend(self.options.iter().cloned());
        words
    }

    /// The line that a host's shell runs for each event.
    pub(crate) fn hook_command(&self, host: &dyn Host) -> String {
        hook_command::that_never_fails(&self.call(&["hook", host.name()]))
    }

    /// Entries in the `hooks` object of a JSON file, for each event with its tool matcher.
    pub(crate) fn hooks(
        &self,
        host: &dyn Host,
        file: &Path,
        timeout: u32,
        events: &[(&str, &str)],
    ) -> Vec<SetupEntry> {
        let command = self.hook_command(host);
        let mut entries = Vec::new();
        for (event, matcher) in events {
            let mut group = json!({"hooks": [{"type": "command", "command": command, "timeout": timeout}]});
            if !matcher.is_empty() {
                group["matcher"] = json!(matcher);
            }
            entries.push(SetupEntry::append(file, &["hooks", event], group));
        }
        entries
    }

    pub(crate) fn mcp_server(&self, host: &dyn Host) -> Value {
        let call = self.call(&["mcp", "--host", host.name()]);
        json!({"command": call[0], "args": call[1..]})
    }

    /// A shim's source, with what it is told about this installation.
    pub(crate) fn shim(&self, source: &str) -> String {
        let installation = json!({"binary": self.binary, "options": self.options, "guarded": self.guarded});
        source.replace(
            "declare const WELLWORN: Installation;",
            &format!("const WELLWORN: Installation = {installation};"),
        )
    }
}

/// Whether a host's entry for our MCP server is the user's own work, which `setup` leaves alone.
pub(crate) fn is_users_server(entry: Option<impl ToString>) -> bool {
    entry.is_some_and(|entry| !entry.to_string().contains("--host"))
}

/// A host's settings, which may have comments. `Null` if there are none to read.
pub(crate) fn read_json(path: &Path) -> Value {
    json::value(&files::read_text(path).unwrap_or_default())
}

/// Reads strictly, since the text is written back. `None` if there is no such file.
fn read(path: &Path) -> Result<Option<String>> {
    if !path.exists() {
        return Ok(None);
    }
    Ok(Some(std::fs::read_to_string(path).map_err(Error::file(path))?))
}

fn invalid(file: &Path, problem: String) -> Error {
    Error::Invalid(format!("{} was left as it is: {problem}", file.display()))
}

fn is_toml(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension == "toml")
}

/// The byte order mark that `text` starts with, if any. The parsers drop it.
fn byte_order_mark(text: &str) -> &'static str {
    if text.starts_with('\u{feff}') { "\u{feff}" } else { "" }
}
