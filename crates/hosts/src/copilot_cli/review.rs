//! Copilot CLI as the reviewer.

use std::path::{Path, PathBuf};
use std::process::Command;

use rusqlite::{Connection, OpenFlags};
use serde_json::{Value, json};
use wellworn_core::files;
use wellworn_core::learn::review::{CallError, Reply, StopReason, Usage};
use wellworn_providers::process::Finished;

use super::provider::CopilotProvider;
use super::{TRANSCRIPT, config_folder, route, sessions_folder, workspace_of};
use crate::Environment;
use crate::reviewer::{Call, count, failure, json_lines};
use crate::setup::read_json;

/// An empty list of tools would leave every tool on, and `none` is a name that no tool has.
const ARGUMENTS: &str = "--trust-folder --agent wellworn-reviewer --available-tools none --no-custom-instructions \
    --no-ask-user --disable-builtin-mcps --no-auto-update --no-remote --no-remote-export --output-format json";

pub(super) fn command(call: &Call) -> std::io::Result<Command> {
    // As a flag, a level that the model lacks would be an error.
    let settings = json!({"disableAllHooks": true, "effortLevel": call.limits.effort.to_string()});
    call.write(".github/copilot/settings.json", &settings.to_string())?;
    // No flag sets a system prompt. A custom agent's text is added to it.
    let agent = format!(
        "---\nname: wellworn-reviewer\ndescription: Reviews a packet.\ntools: []\n---\n{}\n",
        call.system
    );
    call.write(".github/agents/wellworn-reviewer.agent.md", &agent)?;

    let mut command = call.command(ARGUMENTS);
    let servers = read_json(&config_folder(call.env).join("mcp-config.json"));
    for (name, _) in servers["mcpServers"].as_object().into_iter().flatten() {
        command.arg(format!("--disable-mcp-server={name}"));
    }
    if let Some(model) = call.model {
        command.args(["--model", model]);
    }
    let provider = CopilotProvider::named(call.provider.unwrap_or_default());
    if matches!(provider, CopilotProvider::GitHub | CopilotProvider::Listed(_)) {
        // The shell's provider would take over from either.
        for (name, _) in call.env.starting_with(&[route::SHELL_PROVIDER_VARIABLES]) {
            command.env_remove(name);
        }
    }
    if matches!(provider, CopilotProvider::Listed(_)) {
        // The conversation may have been held so, and hooks are not told. Nothing then goes to GitHub.
        command.env("COPILOT_OFFLINE", "true");
    }
    if provider == CopilotProvider::GitHub {
        // A model that is gone gives way to the default in silence, and that may be a listed provider's.
        command.env(route::REGISTRY_VARIABLE, call.folder.join("no-providers.json"));
    }
    Ok(command)
}

pub(super) fn present_model(env: &Environment, provider: &str) -> Option<String> {
    match CopilotProvider::named(provider) {
        CopilotProvider::Listed(name) => {
            route::default_model(env).filter(|model| model.starts_with(&format!("{name}/")))
        }
        _ => Some(String::new()),
    }
}

/// Only its transcript has each request's tokens, and says why the request ended.
pub(super) fn saved_events(call: &Call) -> String {
    let mut events = String::new();
    for session in own_sessions(call) {
        events += &files::read_text(&session.join(TRANSCRIPT)).unwrap_or_default();
    }
    events
}

pub(super) fn reply(finished: &Finished) -> Result<Reply, CallError> {
    let lines = json_lines(finished);
    let last = |kind: &str| lines.iter().rfind(|line| line["type"] == kind).map(|line| &line["data"]);
    let Some(message) = last("assistant.message").filter(|_| finished.status.success()) else {
        return Err(failure(last("session.error").map(|error| &error["message"]), finished));
    };
    let mut usage: Option<Usage> = None;
    let mut ending = &Value::Null;
    for line in lines.iter().filter(|line| line["type"] == "session.usage_record") {
        let request = &line["data"]["usage"];
        let total = usage.get_or_insert_default();
        total.input += count(&request["inputTokens"]);
        total.cached += count(&request["cacheReadTokens"]);
        total.output += count(&request["outputTokens"]);
        ending = &request["finishReason"];
    }
    if ending == "length" {
        return Err(CallError::Stopped { reason: StopReason::OutputLimit, usage });
    }
    let text = message["content"].as_str().unwrap_or_default().to_owned();
    Ok(Reply { text, model: message["model"].as_str().map(str::to_owned), usage })
}

/// Copilot CLI always saves the session, and indexes it for its search of past sessions. What cannot be
/// removed is still known for a review by its first line.
pub(super) fn clean_up(call: &Call) {
    for session in own_sessions(call) {
        let id = session.file_name().unwrap_or_default().to_string_lossy();
        let _ = remove_from_index(&config_folder(call.env).join("session-store.db"), &id);
        let _ = std::fs::remove_dir_all(&session);
    }
}

fn own_sessions(call: &Call) -> Vec<PathBuf> {
    let mut sessions = files::entries(&sessions_folder(call.env));
    sessions.retain(|session| workspace_of(session).is_some_and(|folder| Path::new(&folder) == call.folder));
    sessions
}

fn remove_from_index(index: &Path, session: &str) -> rusqlite::Result<()> {
    let mut connection = Connection::open_with_flags(index, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    let transaction = connection.transaction()?;
    let with_sessions = "SELECT tables.name FROM sqlite_master tables, pragma_table_info(tables.name) columns \
        WHERE tables.type = 'table' AND columns.name = 'session_id'";
    let tables: Vec<String> =
        transaction.prepare(with_sessions)?.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?;
    for table in tables {
        transaction.execute(&format!("DELETE FROM \"{table}\" WHERE session_id = ?1"), [session])?;
    }
    transaction.execute("DELETE FROM sessions WHERE id = ?1", [session])?;
    transaction.commit()
}
