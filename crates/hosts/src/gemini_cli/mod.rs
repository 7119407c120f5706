//! Gemini CLI.

mod connect;
mod review;
mod route;
mod transcript;
mod typed;

use std::path::{Path, PathBuf};

use wellworn_core::library::Reach;
use wellworn_core::{digest, files};

use crate::reading::{File, Json, Probe, Reader};
use crate::reviewer::Call;
use crate::route::{HostRun, Route};
use crate::user_command::CommandEntry;
use crate::{Allowance, CallError, Delivery, Environment, Finished, Host, Reply, Setup, SetupEntry, Spool};

pub struct GeminiCli;

fn config_folder(env: &Environment) -> PathBuf {
    env.folder("GEMINI_CLI_HOME", "").join(".gemini")
}

impl Host for GeminiCli {
    fn name(&self) -> &'static str {
        "gemini-cli"
    }

    fn title(&self) -> &'static str {
        "Gemini CLI"
    }

    fn program(&self) -> &'static str {
        "gemini"
    }

    fn oldest_version(&self) -> crate::HostVersion {
        // It brought the variable that has the reviewer's settings trusted.
        crate::HostVersion(0, 39, 1)
    }

    fn delivery(&self) -> Delivery {
        Delivery {
            reports_failure: false,
            subagents: crate::hook::SubagentDelivery::InItsTask,
            escapes_context: true,
            compaction_mark: Some("\"text\":\"<state_snapshot>"),
            typed: typed::typed,
            ..Delivery::USUAL
        }
    }

    fn account_folder(&self, env: &Environment) -> PathBuf {
        config_folder(env)
    }

    fn route(&self, run: &HostRun) -> Option<Route> {
        Some(route::route(run))
    }

    fn settings_to_carry(&self, folder: &Path) -> serde_json::Value {
        route::settings_to_carry(folder)
    }

    fn command_entry(&self) -> CommandEntry {
        CommandEntry::Prompt("/wellworn")
    }

    fn entries(&self, setup: &Setup) -> Vec<SetupEntry> {
        connect::entries(setup)
    }

    fn obstacle(&self, env: &Environment) -> Option<String> {
        connect::obstacle(env)
    }

    fn allowance(&self, env: &Environment, _: Spool, _: &str) -> Allowance {
        connect::allowance(env)
    }

    fn replay_obstacle(&self) -> Option<&'static str> {
        Some("Gemini CLI cannot repeat a conversation exactly")
    }

    fn review_command(&self, call: &Call) -> std::io::Result<std::process::Command> {
        review::command(call)
    }

    fn review_reply(&self, finished: &Finished) -> Result<Reply, CallError> {
        review::reply(finished)
    }

    fn clean_up_review(&self, call: &Call) {
        review::clean_up(call);
    }

    fn history(&self, env: &Environment) -> Vec<PathBuf> {
        files::entries(&config_folder(env).join("tmp"))
            .into_iter()
            .map(|project| project.join("chats"))
            .collect()
    }

    fn skill_folders(&self, env: &Environment) -> Vec<(PathBuf, Reach)> {
        vec![
            (".agents/skills".into(), Reach::Children),
            (".gemini/skills".into(), Reach::Children),
            (config_folder(env).with_file_name(".agents").join("skills"), Reach::Children),
            (config_folder(env).join("skills"), Reach::Children),
        ]
    }

    fn reader(&self, record: &Probe, file: &File) -> Option<Box<dyn Reader>> {
        let is_header = record.session_id.is_present() && record.project_hash.is_present();
        let is_message = matches!(record.r#type.name(), "user" | "gemini")
            && record.id.is_present()
            && record.timestamp.is_present();
        (is_header || is_message).then(|| {
            let parent =
                file.path.parent().filter(|folder| !folder.ends_with("chats")).and_then(Path::file_name);
            let parent = parent.map(|name| name.to_string_lossy().into_owned());
            Box::new(transcript::GeminiReader::new(launch_folder(record.project_hash.name(), file), parent))
                as _
        })
    }
}

/// A transcript names its folder only by hash. The files beside it, or a folder we know, may tell.
fn launch_folder(hash: &str, file: &File) -> Option<String> {
    let project = file.path.ancestors().find(|folder| folder.ends_with("chats")).and_then(Path::parent);
    let read = |name: &str| files::read_text(&project?.join(name)).ok();
    read(".project_root").map(|root| root.trim().to_owned()).or_else(|| {
        let registered =
            Json::new(&read("../../projects.json").unwrap_or_default()).get("projects").field_names();
        let known = file.folders.iter().map(|folder| folder.to_string_lossy().into_owned());
        known.chain(registered).find(|folder| digest::sha256(folder) == hash)
    })
}
