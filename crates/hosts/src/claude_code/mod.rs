//! Claude Code.

mod connect;
mod review;
mod route;
mod row;
mod tools;
mod transcript;
mod trimming;
mod typed;

use std::path::{Path, PathBuf};

use wellworn_core::library::Reach;

use crate::reading::{File, Probe, Reader};
use crate::reviewer::Call;
use crate::route::{HostRun, Route};
use crate::{Allowance, CallError, Delivery, Environment, Finished, Host, Reply, Setup, SetupEntry, Spool};

pub struct ClaudeCode;

fn config_folder(env: &Environment) -> PathBuf {
    env.folder("CLAUDE_CONFIG_DIR", ".claude")
}

/// Where logins, trust and MCP servers are kept.
fn state_file(env: &Environment) -> PathBuf {
    env.folder("CLAUDE_CONFIG_DIR", "").join(".claude.json")
}

impl Host for ClaudeCode {
    fn name(&self) -> &'static str {
        "claude-code"
    }

    fn title(&self) -> &'static str {
        "Claude Code"
    }

    fn program(&self) -> &'static str {
        "claude"
    }

    fn oldest_version(&self) -> crate::HostVersion {
        // It brought `--safe-mode`.
        crate::HostVersion(2, 1, 169)
    }

    fn delivery(&self) -> Delivery {
        Delivery {
            folder_variable: Some("CLAUDE_PROJECT_DIR"),
            names_shell: true,
            lends_hooks: true,
            typed: typed::typed,
            ..Delivery::USUAL
        }
    }

    fn account_folder(&self, env: &Environment) -> PathBuf {
        config_folder(env)
    }

    fn route(&self, run: &HostRun) -> Option<Route> {
        route::route(run)
    }

    fn settings_to_carry(&self, folder: &Path) -> serde_json::Value {
        route::settings_to_carry(folder)
    }

    fn hidden_login(&self, env: &Environment) -> Option<&'static str> {
        route::has_hidden_token(env).then_some(route::TOKEN_REMEDY)
    }

    /// It shows three lines. The plugin prints the proposal and asks instead.
    fn cuts_dialogs_short(&self) -> bool {
        true
    }

    fn entries(&self, setup: &Setup) -> Vec<SetupEntry> {
        connect::entries(setup)
    }

    fn obstacle(&self, env: &Environment) -> Option<String> {
        connect::obstacle(env)
    }

    fn is_headless(&self, env: &Environment) -> bool {
        env.get("CLAUDE_CODE_ENTRYPOINT").is_some_and(|entry| entry.starts_with("sdk"))
    }

    fn allowance(&self, env: &Environment, spool: Spool, _: &str) -> Allowance {
        connect::allowance(env, spool)
    }

    fn replay_obstacle(&self) -> Option<&'static str> {
        None
    }

    fn review_command(&self, call: &Call) -> std::io::Result<std::process::Command> {
        review::command(call)
    }

    fn review_reply(&self, finished: &Finished) -> Result<Reply, CallError> {
        review::reply(finished)
    }

    fn history(&self, env: &Environment) -> Vec<PathBuf> {
        // Some 1.0 releases followed the XDG convention.
        vec![
            config_folder(env).join("projects"),
            env.folder("XDG_CONFIG_HOME", ".config").join("claude/projects"),
        ]
    }

    fn skill_folders(&self, env: &Environment) -> Vec<(PathBuf, Reach)> {
        vec![(".claude/skills".into(), Reach::Children), (config_folder(env).join("skills"), Reach::Children)]
    }

    fn reader(&self, record: &Probe, _: &File) -> Option<Box<dyn Reader>> {
        let kind = record.r#type.name();
        let is_turn = matches!(kind, "user" | "assistant") && record.message.is_present();
        let is_row = !kind.is_empty() && record.session_id.is_present();
        (is_turn || is_row || matches!(kind, "summary" | "file-history-snapshot"))
            .then(|| Box::new(transcript::ClaudeReader::default()) as _)
    }

    fn names_file(&self, name: &str) -> bool {
        let is_uuid = |stem: &str| {
            stem.len() == 36 && stem.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
        };
        name.strip_suffix(".jsonl").is_some_and(|stem| is_uuid(stem) || stem.starts_with("agent-"))
    }
}
