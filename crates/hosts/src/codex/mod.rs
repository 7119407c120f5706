//! Codex.

mod app_server;
mod calls;
mod command_line;
mod connect;
mod javascript;
mod output;
mod processes;
mod review;
mod rollout;
mod route;
mod script;
mod tools;
mod typed;

use std::path::PathBuf;

use wellworn_core::library::Reach;
use wellworn_core::text::among;

use crate::reading::{File, Probe, Reader};
use crate::reviewer::Call;
use crate::route::{HostRun, Route};
use crate::user_command::CommandEntry;
use crate::{Allowance, CallError, Delivery, Environment, Finished, Host, Reply, Setup, SetupEntry, Spool};

pub struct Codex;

fn config_folder(env: &Environment) -> PathBuf {
    env.folder("CODEX_HOME", ".codex")
}

fn config(env: &Environment) -> toml_edit::DocumentMut {
    wellworn_core::files::read_text(&config_folder(env).join("config.toml"))
        .unwrap_or_default()
        .parse()
        .unwrap_or_default()
}

impl Host for Codex {
    fn name(&self) -> &'static str {
        "codex"
    }

    fn title(&self) -> &'static str {
        "Codex"
    }

    fn program(&self) -> &'static str {
        "codex"
    }

    fn oldest_version(&self) -> crate::HostVersion {
        // It brought trust in hooks.
        crate::HostVersion(0, 129, 0)
    }

    fn delivery(&self) -> Delivery {
        // Its limit is about 2,500 tokens.
        Delivery { limit: 9000, reports_failure: false, typed: typed::typed, ..Delivery::USUAL }
    }

    fn account_folder(&self, env: &Environment) -> PathBuf {
        config_folder(env)
    }

    fn route(&self, run: &HostRun) -> Option<Route> {
        route::route(run)
    }

    fn stale_environment_hint(&self) -> Option<&'static str> {
        Some(
            "If you did not set it just now, Codex's daemon still has it: run `codex app-server daemon restart`.",
        )
    }

    /// Nothing can add a slash command to Codex. This is how its users start a skill.
    fn command_entry(&self) -> CommandEntry {
        CommandEntry::Prompt("$wellworn")
    }

    fn entries(&self, setup: &Setup) -> Vec<SetupEntry> {
        connect::entries(setup)
    }

    fn obstacle(&self, env: &Environment) -> Option<String> {
        connect::obstacle(env)
    }

    fn trust(&self, setup: &Setup) -> Result<Vec<SetupEntry>, String> {
        connect::trust(setup)
    }

    fn allowance(&self, env: &Environment, _: Spool, provider: &str) -> Allowance {
        connect::allowance(env, provider)
    }

    fn replay_obstacle(&self) -> Option<&'static str> {
        Some("Codex locks an open session, and a fork of it can run tools")
    }

    fn review_command(&self, call: &Call) -> std::io::Result<std::process::Command> {
        review::command(call)
    }

    fn review_reply(&self, finished: &Finished) -> Result<Reply, CallError> {
        review::reply(finished)
    }

    fn history(&self, env: &Environment) -> Vec<PathBuf> {
        vec![config_folder(env).join("sessions"), config_folder(env).join("archived_sessions")]
    }

    fn skill_folders(&self, env: &Environment) -> Vec<(PathBuf, Reach)> {
        vec![
            (".agents/skills".into(), Reach::AnyDepth),
            (env.home.join(".agents/skills"), Reach::AnyDepth),
            (config_folder(env).join("skills"), Reach::AnyDepth),
        ]
    }

    fn reader(&self, record: &Probe, _: &File) -> Option<Box<dyn Reader>> {
        let is_wrapped = record.payload.is_present()
            && among(record.r#type.name(), "session_meta response_item event_msg turn_context");
        let is_first_layout =
            !record.r#type.is_present() && record.id.is_present() && !record.instructions.raw().is_empty();
        (is_wrapped || is_first_layout).then(|| Box::new(rollout::Rollout::new(is_first_layout)) as _)
    }

    fn names_file(&self, name: &str) -> bool {
        name.starts_with("rollout-")
    }
}
