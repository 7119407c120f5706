//! Runs the reviews that are due, each on a thread of its own, and the periodic chores.

use std::path::Path;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use wellworn_core::instance::{Account, Hold, RENEW_HOLDS_EVERY};
use wellworn_core::learn::review::{Mode, Origin, ReviewReport, Reviewer};
use wellworn_core::service::Workspace;
use wellworn_core::service::reviews::{self, Reviewers};
use wellworn_core::service::status::{self, LearningStatus};
use wellworn_core::settings::Settings;
use wellworn_core::time;
use wellworn_providers::{Api, Replaying};

use crate::server::{Server, lock};

/// How soon work that came in at another replica is noticed.
const POLL: Duration = Duration::from_secs(1);
const SWEEP_EVERY: Duration = Duration::from_secs(600);
/// How long reviews may go on once the server is told to stop. Another replica takes up the rest.
const LAST_REVIEWS: Duration = Duration::from_secs(20);

#[derive(Default)]
pub struct Dispatcher {
    signals: Mutex<Signals>,
    changed: Condvar,
}

#[derive(Default)]
struct Signals {
    has_news: bool,
    stopped: Option<Instant>,
}

struct RunningReview {
    /// The id of its hold, which is renewed while it runs.
    hold: String,
    thread: JoinHandle<()>,
}

impl Dispatcher {
    pub fn wake(&self) {
        lock(&self.signals).has_news = true;
        self.changed.notify_one();
    }

    pub fn stop(&self) {
        lock(&self.signals).stopped = Some(Instant::now());
        self.wake();
    }

    /// Waits for news or the next poll, and returns when the server was stopped, if it was.
    fn wait(&self) -> Option<Instant> {
        let waited = self.changed.wait_timeout_while(lock(&self.signals), POLL, |signals| !signals.has_news);
        let (mut signals, _) = waited.unwrap_or_else(PoisonError::into_inner);
        signals.has_news = false;
        signals.stopped
    }

    pub fn run(server: &Arc<Server>) {
        let mut running: Vec<RunningReview> = Vec::new();
        let mut renewal = Instant::now();
        let mut sweep = Instant::now();
        loop {
            let stopped = server.dispatcher.wait();
            running.retain(|review| !review.thread.is_finished());
            if stopped.is_some_and(|at| running.is_empty() || at.elapsed() > LAST_REVIEWS) {
                return;
            }
            // A failure has been logged, and the next round tries again.
            let _ = server.with_instance(|instance| {
                if has_come(&mut renewal, RENEW_HOLDS_EVERY) {
                    server.indexes.trim();
                    server.known_tokens.trim();
                    instance.store.scrub()?;
                    for review in &running {
                        instance.schedule().renew(&review.hold)?;
                    }
                }
                if has_come(&mut sweep, SWEEP_EVERY) {
                    instance.sweep()?;
                }
                while stopped.is_none()
                    && let Some(hold) = instance.schedule().hold_next()?
                {
                    let server = server.clone();
                    let id = hold.id.clone();
                    let thread = std::thread::spawn(move || work_on(&server, &hold));
                    running.push(RunningReview { hold: id, thread });
                }
                Ok(())
            });
        }
    }
}

fn has_come(next: &mut Instant, period: Duration) -> bool {
    let has_come = *next <= Instant::now();
    if has_come {
        *next = Instant::now() + period;
    }
    has_come
}

fn work_on(server: &Server, hold: &Hold) {
    let done = server.with_instance(|instance| {
        let settings = instance.settings()?;
        let workspace = Workspace::on_server(instance, &hold.account, hold.project.clone(), &settings)?;
        if let Some(report) = reviews::run_held(&workspace, hold, &Providers { server, settings })? {
            announce(server, &hold.account, &report);
        }
        Ok(())
    });
    if let Err(problem) = done {
        eprintln!(
            "{} review account={} outcome=abandoned cause={:?}",
            time::iso(server.clock.now()),
            hold.account.name,
            problem.message
        );
    }
    server.dispatcher.wake();
}

/// A project's status, as the server's own reviews see it.
pub fn status_of(server: &Server, workspace: &Workspace) -> wellworn_core::Result<LearningStatus> {
    status::of(workspace, &Providers { server, settings: workspace.settings()? })
}

/// The administrator's provider accounts.
struct Providers<'a> {
    server: &'a Server,
    settings: Settings,
}

impl Providers<'_> {
    fn api(&self, origin: &Origin) -> Result<Api, String> {
        provider(self.server, &self.settings, &origin.provider, &origin.model)
    }
}

impl Reviewers for Providers<'_> {
    fn reviewer(&self, origin: &Origin, _: Mode, _: &Path) -> Result<Box<dyn Reviewer>, String> {
        Ok(Box::new(self.api(origin)?))
    }

    fn replaying(&self, origin: &Origin, request: &str) -> Option<Box<dyn Reviewer>> {
        Some(Box::new(Replaying { api: self.api(origin).ok()?, replay: serde_json::from_str(request).ok()? }))
    }
}

/// A model on one of the administrator's provider accounts. No other can be named, built in or not.
pub fn provider(server: &Server, settings: &Settings, name: &str, model: &str) -> Result<Api, String> {
    let configured = settings
        .providers
        .get(name)
        .ok_or_else(|| format!("the administrator has set up no provider named {name:?}"))?;
    // Members read this, and what stands for a variable's name may be the key itself.
    let key_variable = configured.api_key_env.as_deref().filter(|variable| !variable.is_empty());
    let needs_key = configured.base_url.as_ref().is_none_or(|address| address.starts_with("https:"));
    if needs_key && key_variable.is_some_and(|variable| (server.config.variable)(variable).is_none()) {
        return Err(format!(
            "the server has no key for {name:?}; its administrator must check `api_key_env`"
        ));
    }
    Api::new(name, model, Some(configured), &server.config.variable)
}

/// The one line that a review leaves in the server's log.
pub fn announce(server: &Server, account: &Account, report: &ReviewReport) {
    if report.is_repeat {
        return;
    }
    server.site.metrics.review(report);
    let ReviewReport { outcome, usage, .. } = report;
    eprintln!(
        "{} review account={} outcome={outcome} input={} cached={} output={}",
        time::iso(server.clock.now()),
        account.name,
        usage.input,
        usage.cached,
        usage.output
    );
}
