//! OpenCode.

pub(crate) mod database;
mod review;
mod route;
mod storage;
mod transcript;
mod typed;

use std::path::{Path, PathBuf};

use wellworn_core::files;
use wellworn_core::library::Reach;

use crate::reading::{File, Probe, Reader};
use crate::reviewer::Call;
use crate::route::{HostRun, Route};
use crate::{
    Allowance, CallError, Delivery, Environment, Finished, Host, Reply, Setup, SetupEntry, SkillListing,
    Spool,
};

pub struct OpenCode;

impl Host for OpenCode {
    fn name(&self) -> &'static str {
        "opencode"
    }

    fn title(&self) -> &'static str {
        "OpenCode"
    }

    fn program(&self) -> &'static str {
        "opencode"
    }

    fn oldest_version(&self) -> crate::HostVersion {
        // It brought `OPENCODE_DB`, without which a review is saved as a session.
        crate::HostVersion(1, 3, 0)
    }

    fn delivery(&self) -> Delivery {
        Delivery {
            limit: 16_000,
            listing: SkillListing::Native { honours_manual: false },
            typed: typed::typed,
            ..Delivery::USUAL
        }
    }

    fn account_folder(&self, env: &Environment) -> PathBuf {
        env.folder("XDG_DATA_HOME", ".local/share").join("opencode")
    }

    fn route(&self, run: &HostRun) -> Option<Route> {
        route::route(run)
    }

    fn needs_route_report(&self) -> bool {
        true
    }

    fn settings_to_carry(&self, folder: &Path) -> serde_json::Value {
        route::settings_to_carry(folder)
    }

    fn present_model(&self, env: &Environment, provider: &str) -> Option<String> {
        route::present_model(env, provider)
    }

    fn entries(&self, setup: &Setup) -> Vec<SetupEntry> {
        vec![SetupEntry::write(
            &setup.env.folder("XDG_CONFIG_HOME", ".config").join("opencode/plugins/wellworn.ts"),
            setup.shim(include_str!("plugin.ts")),
        )]
    }

    fn allowance(&self, env: &Environment, _: Spool, provider: &str) -> Allowance {
        Allowance::of(
            crate::reviewer::has_login(&self.account_folder(env).join("auth.json"), provider),
            Allowance::Unreported,
        )
    }

    fn replay_obstacle(&self) -> Option<&'static str> {
        Some("OpenCode cannot repeat a conversation exactly with its tools held back")
    }

    fn review_command(&self, call: &Call) -> std::io::Result<std::process::Command> {
        review::command(call)
    }

    fn review_reply(&self, finished: &Finished) -> Result<Reply, CallError> {
        review::reply(finished)
    }

    fn history(&self, env: &Environment) -> Vec<PathBuf> {
        let data = self.account_folder(env);
        // Each release channel has a database of its own.
        let is_database = |name: &str| name.starts_with("opencode") && name.ends_with(".db");
        let mut places = files::entries(&data);
        places.retain(|path| path.file_name().and_then(|name| name.to_str()).is_some_and(is_database));
        places.extend(env.path("OPENCODE_DB").map(|path| data.join(path)));
        places.push(data.join("storage/session"));
        places
    }

    fn skill_folders(&self, env: &Environment) -> Vec<(PathBuf, Reach)> {
        let mut folders = Vec::new();
        for own in [".opencode".into(), env.folder("XDG_CONFIG_HOME", ".config").join("opencode")] {
            folders.extend([own.join("skills"), own.join("skill")]);
        }
        for shared in [".agents/skills", ".claude/skills"] {
            folders.extend([shared.into(), env.home.join(shared)]);
        }
        folders.into_iter().map(|folder| (folder, Reach::AnyDepth)).collect()
    }

    fn reader(&self, record: &Probe, file: &File) -> Option<Box<dyn Reader>> {
        if record.info.get("id").is_present()
            && record.info.get("directory").or(record.info.get("time")).is_present()
        {
            return Some(Box::new(transcript::OpenCodeReader::default()));
        }
        let is_stored_session = record.id.name().starts_with("ses") && record.project_id.is_present();
        is_stored_session.then(|| Box::new(storage::SessionFile::new(file.path)) as _)
    }
}
