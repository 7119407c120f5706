//! Pi.

mod review;
mod route;
mod transcript;
mod typed;

use std::path::PathBuf;

use wellworn_core::library::Reach;

use crate::reading::{File, Json, Probe, Reader};
use crate::reviewer::Call;
use crate::route::{HostRun, Route};
use crate::{
    Allowance, CallError, Delivery, Environment, Finished, Host, Reply, Setup, SetupEntry, SkillListing,
    Spool,
};

pub struct Pi;

fn agent_folder(env: &Environment) -> PathBuf {
    env.folder("PI_CODING_AGENT_DIR", ".pi/agent")
}

impl Host for Pi {
    fn name(&self) -> &'static str {
        "pi"
    }

    fn title(&self) -> &'static str {
        "Pi"
    }

    fn program(&self) -> &'static str {
        "pi"
    }

    fn oldest_version(&self) -> crate::HostVersion {
        // It brought the event for the end of a turn.
        crate::HostVersion(0, 80, 4)
    }

    fn delivery(&self) -> Delivery {
        Delivery {
            limit: 16_000,
            listing: SkillListing::Native { honours_manual: true },
            names_shell: true,
            typed: typed::typed,
            ..Delivery::USUAL
        }
    }

    fn account_folder(&self, env: &Environment) -> PathBuf {
        agent_folder(env)
    }

    fn route(&self, run: &HostRun) -> Option<Route> {
        route::route(run)
    }

    fn needs_route_report(&self) -> bool {
        true
    }

    fn provider_plugins(&self, env: &Environment, provider: &str) -> Vec<PathBuf> {
        review::provider_extensions(env, provider)
    }

    fn present_model(&self, env: &Environment, provider: &str) -> Option<String> {
        review::present_model(env, provider)
    }

    fn entries(&self, setup: &Setup) -> Vec<SetupEntry> {
        vec![SetupEntry::write(
            &agent_folder(setup.env).join("extensions/wellworn.ts"),
            setup.shim(include_str!("extension.ts")),
        )]
    }

    fn allowance(&self, env: &Environment, spool: Spool, provider: &str) -> Allowance {
        Allowance::of(
            crate::reviewer::has_login(&agent_folder(env).join("auth.json"), provider),
            spool.reported_usage(self.name(), provider),
        )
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
        let settings =
            wellworn_core::files::read_text(&agent_folder(env).join("settings.json")).unwrap_or_default();
        let configured = Json::new(&settings).get("sessionDir").string().map(|folder| env.expand(&folder));
        let places =
            [Some(agent_folder(env).join("sessions")), env.path("PI_CODING_AGENT_SESSION_DIR"), configured];
        places.into_iter().flatten().collect()
    }

    fn skill_folders(&self, env: &Environment) -> Vec<(PathBuf, Reach)> {
        vec![
            (".agents/skills".into(), Reach::AnyDepth),
            (".pi/skills".into(), Reach::AnyDepthAndFlatFiles),
            (env.home.join(".agents/skills"), Reach::AnyDepth),
            (agent_folder(env).join("skills"), Reach::AnyDepthAndFlatFiles),
        ]
    }

    fn reader(&self, record: &Probe, _: &File) -> Option<Box<dyn Reader>> {
        let is_header = record.r#type.name() == "session" && record.id.is_present();
        let is_message = record.r#type.name() == "message" && record.message.get("role").is_present();
        (is_header || is_message).then(|| Box::new(transcript::PiReader::default()) as _)
    }
}
