//! Runs the reviews that are due, each on a thread of its own, and the periodic chores.

use std::sync::{Arc, Condvar, Mutex};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use wellworn_core::instance::{Account, Hold, Instance, RENEW_HOLDS_EVERY};
use wellworn_core::learn::review::{Batch, Due, Lane, Mode, Report, Reviews};
use wellworn_core::settings::Settings;
use wellworn_core::{Result, time};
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
        drop(self.changed.wait_timeout_while(lock(&self.signals), POLL, |signals| !signals.has_news));
        let mut signals = lock(&self.signals);
        signals.has_news = false;
        signals.stopped
    }

    pub fn run(server: &Arc<Server>) {
        let mut running: Vec<(String, JoinHandle<()>)> = Vec::new();
        let (mut renewal, mut sweep) = (Instant::now(), Instant::now());
        loop {
            let stopped = server.dispatcher.wait();
            running.retain(|(_, thread)| !thread.is_finished());
            if stopped.is_some_and(|at| running.is_empty() || at.elapsed() > LAST_REVIEWS) {
                return;
            }
            // A failure has been logged, and the next round tries again.
            let _ = server.with_instance(|instance| {
                if has_come(&mut renewal, RENEW_HOLDS_EVERY) {
                    server.indexes.trim();
                    instance.store.scrub()?;
                    running.iter().try_for_each(|(hold, _)| instance.renew_hold(hold))?;
                }
                if has_come(&mut sweep, SWEEP_EVERY) {
                    instance.sweep()?;
                }
                while stopped.is_none()
                    && let Some(hold) = instance.hold_next()?
                {
                    let server = server.clone();
                    running.push((hold.id.clone(), std::thread::spawn(move || work_on(&server, &hold))));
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
        let report = review(server, instance, hold)?;
        report.iter().for_each(|report| announce(server, &hold.account, report));
        Ok(instance.release(hold, report.map(|report| report.outcome))?)
    });
    if let Err(problem) = done {
        eprintln!(
            "{} review account={} outcome=abandoned cause={:?}",
            time::iso(time::now()),
            hold.account.name,
            problem.message
        );
    }
    server.dispatcher.wake();
}

fn review(
    server: &Server,
    instance: Instance,
    Hold { account, project, .. }: &Hold,
) -> Result<Option<Report>> {
    let library = instance.library(account, project.clone())?;
    let current = || instance.current_settings(&account.id);
    let settings = current()?;
    let api_of = |batch: &Batch| provider(server, &settings, &batch.origin.provider, &batch.origin.model);
    let Some(Due { batch, replay }) = library.due(Lane::Server, &settings, |it| api_of(it).is_ok())? else {
        return Ok(None);
    };
    let mut reviews = Reviews::new(&library, &current, Mode::Automatic);
    let api = match api_of(&batch) {
        Ok(api) => api,
        Err(why) => return reviews.skip(&why).map(Some),
    };
    let replay = replay.and_then(|stored| serde_json::from_str(&stored).ok());
    reviews.is_replay = replay.is_some();
    let report = match replay {
        Some(replay) => reviews.run(&batch, &Replaying { api, replay })?,
        None => reviews.run(&batch, &api)?,
    };
    library.retire(&settings).map(|_| report)
}

/// A model on one of the administrator's provider accounts. No other can be named, built in or not.
pub fn provider(
    server: &Server,
    settings: &Settings,
    name: &str,
    model: &str,
) -> std::result::Result<Api, String> {
    let configured = settings
        .providers
        .get(name)
        .ok_or_else(|| format!("the administrator has set up no provider named {name:?}"))?;
    Api::new(name, model, Some(configured), &server.config.variable)
}

/// The one line that a review leaves in the server's log.
pub fn announce(server: &Server, account: &Account, report: &Report) {
    server.site.metrics.review(report);
    let Report { outcome, usage, .. } = report;
    eprintln!(
        "{} review account={} outcome={outcome} input={} cached={} output={}",
        time::iso(time::now()),
        account.name,
        usage.input,
        usage.cached,
        usage.output
    );
}
