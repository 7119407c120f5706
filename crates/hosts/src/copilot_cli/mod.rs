//! GitHub Copilot CLI, and VS Code where it runs the same hooks.

mod connect;
mod hooks;
mod provider;
mod review;
mod route;
mod timeline;
mod tools;
mod transcript;
mod typed;
mod vs_code;

use std::path::{Path, PathBuf};

use serde_json::Value;
use wellworn_core::files;
use wellworn_core::library::Reach;

use crate::hook::HookDialect;
use crate::reading::{File, Probe, Reader};
use crate::reviewer::Call;
use crate::route::{HostRun, Route};
use crate::user_command::CommandEntry;
use crate::{Allowance, CallError, Delivery, Environment, Finished, Host, Reply, Setup, SetupEntry, Spool};

const TRANSCRIPT: &str = "events.jsonl";

pub struct CopilotCli;

fn config_folder(env: &Environment) -> PathBuf {
    env.folder("COPILOT_HOME", ".copilot")
}

/// It holds a folder for each session, named by the session's id.
fn sessions_folder(env: &Environment) -> PathBuf {
    config_folder(env).join("session-state")
}

/// Where a session started, by the file beside its transcript.
fn workspace_of(session_folder: &Path) -> Option<String> {
    let workspace = files::read_text(&session_folder.join("workspace.yaml")).ok()?;
    let folder = workspace.lines().find_map(|line| line.strip_prefix("cwd: "))?.trim();
    Some(serde_json::from_str(folder).unwrap_or_else(|_| folder.trim_matches('\'').to_owned()))
}

impl Host for CopilotCli {
    fn name(&self) -> &'static str {
        "copilot-cli"
    }

    fn title(&self) -> &'static str {
        "Copilot CLI"
    }

    fn program(&self) -> &'static str {
        "copilot"
    }

    fn oldest_version(&self) -> crate::HostVersion {
        // It brought `--trust-folder`, without which the reviewer's settings are ignored.
        crate::HostVersion(1, 0, 100)
    }

    fn delivery(&self) -> Delivery {
        Delivery { asks_through_hook: true, typed: typed::typed, ..Delivery::USUAL }
    }

    fn has_sent(&self, payload: &Value) -> bool {
        let transcript = payload["transcript_path"].as_str().map(Path::new);
        let is_own = transcript.is_none_or(|path| path.ends_with(TRANSCRIPT) || vs_code::is_transcript(path));
        // It names its events as Claude Code does, whose own payloads have no time.
        let has_other_names =
            payload["hook_event_name"].as_str().is_some_and(|event| event.starts_with(char::is_lowercase));
        is_own && !has_other_names && !payload["timestamp"].is_null()
    }

    fn hook_dialect(&self, payload: &Value, env: &Environment) -> Option<&'static dyn HookDialect> {
        if vs_code::has_sent(payload, env) { Some(&vs_code::VsCodeHooks) } else { Some(&hooks::CopilotHooks) }
    }

    fn account_folder(&self, env: &Environment) -> PathBuf {
        config_folder(env)
    }

    fn route(&self, run: &HostRun) -> Option<Route> {
        route::route(run)
    }

    fn present_model(&self, env: &Environment, provider: &str) -> Option<String> {
        review::present_model(env, provider)
    }

    fn hidden_login(&self, env: &Environment) -> Option<&'static str> {
        route::hidden_login(env)
    }

    /// Only a skill or an experimental extension can add a slash command.
    fn command_entry(&self) -> CommandEntry {
        CommandEntry::Prompt("$wellworn")
    }

    fn entries(&self, setup: &Setup) -> Vec<SetupEntry> {
        connect::entries(setup)
    }

    fn obstacle(&self, env: &Environment) -> Option<String> {
        connect::obstacle(env)
    }

    fn allowance(&self, env: &Environment, _: Spool, provider: &str) -> Allowance {
        Allowance::of(route::is_subscription(env, provider), Allowance::Unreported)
    }

    fn replay_obstacle(&self) -> Option<&'static str> {
        Some("Copilot CLI cannot repeat a conversation exactly")
    }

    fn review_command(&self, call: &Call) -> std::io::Result<std::process::Command> {
        review::command(call)
    }

    fn saved_review(&self, call: &Call) -> String {
        review::saved_events(call)
    }

    fn review_reply(&self, finished: &Finished) -> Result<Reply, CallError> {
        review::reply(finished)
    }

    fn clean_up_review(&self, call: &Call) {
        review::clean_up(call);
    }

    /// A session's folder also holds copies of the user's files. Early versions had no folder. What the
    /// very first kept in `history-session-state` shows no project, so it is read only when the user names it.
    fn history(&self, env: &Environment) -> Vec<PathBuf> {
        let mut transcripts = Vec::new();
        for entry in files::entries(&sessions_folder(env)) {
            let is_transcript = entry.extension().is_some_and(|extension| extension == "jsonl");
            transcripts.push(if is_transcript { entry } else { entry.join(TRANSCRIPT) });
        }
        transcripts
    }

    fn skill_folders(&self, env: &Environment) -> Vec<(PathBuf, Reach)> {
        vec![
            (".agents/skills".into(), Reach::Children),
            (".github/skills".into(), Reach::Children),
            (".claude/skills".into(), Reach::Children),
            (env.home.join(".agents/skills"), Reach::Children),
            (config_folder(env).join("skills"), Reach::AnyDepth),
        ]
    }

    fn reader(&self, record: &Probe, file: &File) -> Option<Box<dyn Reader>> {
        if record.session_id.is_present() && record.chat_messages.is_present() {
            return Some(Box::new(timeline::TimelineReader::default()));
        }
        let (subject, _) = record.r#type.name().split_once('.')?;
        if !matches!(subject, "session" | "user" | "assistant" | "tool") || !record.data.is_present() {
            return None;
        }
        // Old transcripts do not name their folder.
        let is_named = record.data.get("context").get("cwd").is_present();
        let folder = if is_named { None } else { file.path.parent().and_then(workspace_of) };
        Some(Box::new(transcript::CopilotReader::new(folder)))
    }
}
