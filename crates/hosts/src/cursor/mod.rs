//! Cursor's editor and its CLI. Neither runs without an account, so this has been tried only on published
//! transcripts and on payloads made up from its documentation.

mod connect;
mod hooks;
mod transcript;
mod typed;
mod workspace;

use std::path::PathBuf;

use serde_json::Value;
use wellworn_core::files;
use wellworn_core::library::Reach;

use crate::hook::HookDialect;
use crate::reading::{File, Probe, Reader};
use crate::reviewer::find_program;
use crate::route::{HostRun, Route};
use crate::{Allowance, Delivery, Environment, Host, Setup, SetupEntry, Spool};

const TRANSCRIPTS: &str = "agent-transcripts";

pub struct CursorAgent;

fn config_folder(env: &Environment) -> PathBuf {
    env.home.join(".cursor")
}

impl Host for CursorAgent {
    fn name(&self) -> &'static str {
        "cursor"
    }

    fn title(&self) -> &'static str {
        "Cursor"
    }

    fn program(&self) -> &'static str {
        "cursor-agent"
    }

    /// The editor puts nothing on the PATH.
    fn is_installed(&self, env: &Environment) -> bool {
        let traces = ["argv.json", "extensions", "projects"];
        find_program(self, env).is_some() || traces.iter().any(|name| config_folder(env).join(name).exists())
    }

    fn is_experimental(&self) -> bool {
        true
    }

    fn oldest_version(&self) -> crate::HostVersion {
        crate::HostVersion(0, 0, 0)
    }

    fn delivery(&self) -> Delivery {
        Delivery {
            asks_through_hook: true,
            transcript_lacks_results: true,
            typed: typed::typed,
            ..Delivery::USUAL
        }
    }

    fn has_sent(&self, payload: &Value) -> bool {
        !payload["cursor_version"].is_null()
    }

    fn hook_dialect(&self, _: &Value, _: &Environment) -> Option<&'static dyn HookDialect> {
        Some(&hooks::CursorHooks)
    }

    fn account_folder(&self, env: &Environment) -> PathBuf {
        config_folder(env)
    }

    fn route(&self, _: &HostRun) -> Option<Route> {
        None
    }

    fn entries(&self, setup: &Setup) -> Vec<SetupEntry> {
        connect::entries(setup)
    }

    /// It shows the user a hook's words only when the hook stops something. So notices wait for another agent.
    fn is_headless(&self, _: &Environment) -> bool {
        true
    }

    fn allowance(&self, _: &Environment, _: Spool, _: &str) -> Allowance {
        Allowance::Metered
    }

    fn replay_obstacle(&self) -> Option<&'static str> {
        Some("Cursor cannot repeat a conversation exactly")
    }

    /// Nothing takes its tools away or silences its hooks.
    fn can_review(&self) -> bool {
        false
    }

    fn history(&self, env: &Environment) -> Vec<PathBuf> {
        let projects = files::entries(&config_folder(env).join("projects"));
        projects.into_iter().map(|project| project.join(TRANSCRIPTS)).collect()
    }

    fn skill_folders(&self, env: &Environment) -> Vec<(PathBuf, Reach)> {
        let mut folders = Vec::new();
        for name in [".agents/skills", ".cursor/skills", ".claude/skills", ".codex/skills"] {
            folders.push((PathBuf::from(name), Reach::Children));
            folders.push((env.home.join(name), Reach::Children));
        }
        folders
    }

    fn reader(&self, record: &Probe, file: &File) -> Option<Box<dyn Reader>> {
        let is_message = !record.r#type.is_present() && matches!(record.role.name(), "user" | "assistant");
        if !is_message || !record.message.get("content").is_present() {
            return None;
        }
        Some(Box::new(transcript::CursorReader::new(file.path)))
    }
}
