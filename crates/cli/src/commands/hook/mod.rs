//! Answers a host's event. It must never hurt the agent: whatever fails is logged for `doctor`.

mod converse;

use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use wellworn_core::files;
use wellworn_core::project::Checkout;
use wellworn_core::recall::{Conversation, refresh_view};
use wellworn_core::service::Machine;
use wellworn_core::service::hook_notes::{self, HookNotes, Noted};
use wellworn_core::service::recalling::Recalling;
use wellworn_core::settings::{ReviewMode, Settings};
use wellworn_hosts::hook::{HookAnswer, HookCall, HookEvent, Payload, SkillListing};
use wellworn_hosts::keep_out;
use wellworn_hosts::route::RouteLog;
use wellworn_hosts::{Host, Visit};
use wellworn_providers::process::REVIEWER_VARIABLE;

use crate::app::App;
use crate::{background, in_agent, input, output};

/// How long a project that has never been seen may wait for the database.
const LOOKUP: Duration = Duration::from_millis(120);

#[derive(clap::Args)]
pub struct Args {
    /// The agent whose event is on standard input
    #[arg(value_parser = super::host)]
    pub host: &'static dyn Host,
    /// Answer each line of the input with a line, so that a shim need start only one process
    #[arg(long)]
    pub stream: bool,
}

struct Hook<'a> {
    app: &'a App,
    host: &'static dyn Host,
    payload: &'a Payload,
    /// As [`HookCall::is_from_guest`].
    is_guest: bool,
    checkout: Checkout,
    project: Option<String>,
}

pub fn run(app: &App, Args { host, stream }: Args) -> Result<()> {
    if app.env.get(REVIEWER_VARIABLE).is_some() {
        return Ok(());
    }
    panic::set_hook(Box::new(|_| {}));
    if !stream {
        for line in safely(app, host, || respond(app, host, &input::standard()?)) {
            output::json(&line)?;
        }
        return Ok(());
    }
    let program = std::env::current_exe()?;
    let version = || program.metadata().ok().map(|metadata| files::stamp(&metadata));
    let started_as = version();
    // After an upgrade it leaves the event unanswered, and the shim starts the new program.
    while let Some(payload) = safely(app, host, || Ok(input::line()?)).filter(|_| version() == started_as) {
        let answer = safely(app, host, || respond(app, host, &payload)).pop();
        output::json(&answer.unwrap_or(json!({})))?;
    }
    Ok(())
}

fn safely<T: Default>(app: &App, host: &dyn Host, work: impl FnOnce() -> Result<T>) -> T {
    let _ = files::create_private_folder(app.data());
    panic::catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(anyhow::anyhow!("the hook crashed")))
        .inspect_err(|error| app.spool().log_trouble(host.name(), &format!("{error:#}")))
        .unwrap_or_default()
}

/// The lines to print. `named` is the host on the command line.
fn respond(app: &App, named: &'static dyn Host, input: &[u8]) -> Result<Vec<Value>> {
    let call = HookCall::read(named, &wellworn_core::text::decode(input), &app.env)
        .context("standard input was not a hook's payload")?;
    if call.is_for_another_hook(app.spool()) {
        return Ok(Vec::new());
    }
    Ok(answer(app, &call)?.map(|answer| call.write(answer)).unwrap_or_default())
}

fn answer(app: &App, call: &HookCall) -> Result<Option<HookAnswer>> {
    let host = call.host;
    let payload = &call.payload;
    let is_guest = call.is_from_guest();
    if let Some(command) = call.user_command() {
        return Ok(Some(in_agent::answer(app, payload.cwd.as_deref().unwrap_or(app.folder()), &command)));
    }
    let delivery = host.delivery();
    let event = payload.event(&delivery);
    if event == HookEvent::Other || (is_guest && event == HookEvent::Finished) {
        return Ok(None);
    }
    let folder = delivery
        .folder_variable
        .and_then(|name| app.env.path(name))
        .or(payload.cwd.clone())
        .or(app.options.project.clone());
    let checkout = app.installation().checkout(&folder.unwrap_or(".".into()))?;
    let hook = Hook { app, host, payload, is_guest, project: project(app, &checkout), checkout };
    if !is_guest {
        hook.tolerate(app.spool().hear(host.name()));
        hook.tolerate(RouteLog { data: app.data() }.note(host, payload, &app.env, &hook.checkout.folder));
    }
    let kept_out = hook.tolerate(keep_out::honour(host, payload, &app.env, app.spool())).flatten();
    match event {
        HookEvent::Finished => Ok(hook.finished(true).map(HookAnswer::ToShim)),
        HookEvent::Usage => Ok(hook.finished(false).map(HookAnswer::ToShim)),
        HookEvent::SkillCommands => {
            Ok(Some(HookAnswer::ToShim(in_agent::skill_commands(app, &hook.checkout.folder)?)))
        }
        HookEvent::Discover => Ok(hook.discover()?.map(HookAnswer::ToShim)),
        event => Ok(converse::answer(&hook, event, kept_out)),
    }
}

fn project(app: &App, checkout: &Checkout) -> Option<String> {
    if let Some(id) = app.installation().roots().project_id(checkout) {
        return Some(id);
    }
    let (sender, found) = mpsc::channel();
    let (installation, folder) = (app.installation().clone(), checkout.folder.clone());
    std::thread::spawn(move || {
        let machine = Machine::new(installation);
        sender.send(
            machine
                .open(&folder)
                .map(|workspace| workspace.project().id.clone())
                .map_err(|error| error.to_string()),
        )
    });
    let found = found
        .recv_timeout(LOOKUP)
        .unwrap_or(Err("the database was too busy to say which project this is".into()));
    found.inspect_err(|problem| app.spool().log_trouble("hook", problem)).ok()
}

impl Hook<'_> {
    /// Broken bookkeeping must not hide a skill.
    fn tolerate<T, E: std::fmt::Display>(&self, result: Result<T, E>) -> Option<T> {
        result.inspect_err(|error| self.app.spool().log_trouble(self.host.name(), &error.to_string())).ok()
    }

    fn settings(&self) -> Settings {
        let project = self.project.as_deref().unwrap_or_default();
        self.tolerate(self.app.installation().saved_settings(project)).unwrap_or_else(|| {
            Settings::salvage(&self.app.installation().config_text().unwrap_or_default(), project)
        })
    }

    fn recalling(&self) -> Recalling<'_> {
        let project = self.project.as_deref();
        let recalling = Recalling::quick(
            self.app.installation(),
            &self.checkout,
            project,
            self.settings(),
            self.host.name(),
        );
        if recalling.is_stale() || project.is_none() {
            self.tolerate(background::wake(
                self.app,
                &Visit { folder: self.checkout.folder.clone(), ..Visit::default() },
            ));
        }
        recalling
    }

    fn finished(&self, wakes: bool) -> Option<Value> {
        let Payload { session_id, transcript_path, provider, .. } = self.payload;
        let used = wellworn_core::learn::review::SubscriptionUse {
            week: self.payload.weekly_percent,
            five_hours: self.payload.five_hour_percent,
        };
        if !wakes || used.is_known() {
            self.tolerate(self.app.spool().report_usage(self.host.name(), provider, used));
        }
        let visit = Visit {
            folder: self.checkout.folder.clone(),
            host: self.host.name().into(),
            session: session_id.clone(),
            account: wellworn_hosts::account(self.host, &self.app.env),
            transcript: transcript_path.clone(),
        };
        self.tolerate(if wakes { background::wake(self.app, &visit) } else { Ok(()) });
        let (settings, is_shim) = (self.settings(), !wakes || !provider.is_empty());
        (is_shim
            && settings.learning
            && settings.review_mode == ReviewMode::Replay
            && self.host.replay_obstacle().is_none())
        .then(|| json!({"replay": true}))
    }

    fn discover(&self) -> Result<Option<Value>> {
        let SkillListing::Native { honours_manual } = self.host.delivery().listing else { return Ok(None) };
        // Two working trees of one project may use different engines.
        let tree = wellworn_core::digest::marker(&[
            self.project.as_deref().unwrap_or_default(),
            &self.checkout.folder.to_string_lossy(),
        ]);
        let folder: PathBuf = self.app.data().join("views").join(self.host.name()).join(&tree[..12]);
        let (at, left_out) = (
            self.app.env.clock.now(),
            self.recalling()
                .with(|recall| refresh_view(&folder, recall.index, recall.audience, honours_manual)),
        );
        Ok(Some(json!({"folder": folder, "listed": (at, self.tolerate(left_out).unwrap_or_default())})))
    }

    /// Keeps what the host's transcript will lack, if it will.
    fn note(&self, noted: Noted) {
        if !self.host.delivery().transcript_lacks_results || self.is_guest {
            return;
        }
        let spool = self.app.spool();
        if let Some(project) = &self.project
            && spool.connected_since(self.host.name()).is_some()
            && hook_notes::may_note(self.app.installation(), &self.settings(), &self.checkout.folder)
        {
            let notes = HookNotes { spool, host: self.host.name(), session: &self.payload.session_id };
            self.tolerate(notes.add(project, noted));
        }
    }

    /// A conversation with no id is remembered by nothing.
    fn conversation(&self, id: &str) -> Conversation {
        if id.is_empty() {
            Conversation::default()
        } else {
            Conversation::open(self.app.data(), self.host.name(), id)
        }
    }

    /// Whether a person is there to read a notice.
    fn is_watched(&self) -> bool {
        !self.payload.is_headless && !self.host.is_headless(&self.app.env)
    }
}
