//! The one detached worker: it reads what is new, keeps the library up, and exits when idle.

use std::fs::{File, TryLockError};
use std::time::Duration;

use anyhow::Result;
use wellworn_core::service::{Visit, sync, worker};
use wellworn_hosts::keep_out::LEARNING_VARIABLE;
use wellworn_providers::process;

use crate::app::App;
use crate::commands::sync::run_git_unattended;

/// Hosts write the last lines of a turn after their hook has run.
const SETTLE: Duration = Duration::from_millis(1000);

/// Queues a visit, and starts the worker unless it is running.
pub fn wake(app: &App, visit: &Visit) -> std::io::Result<()> {
    app.spool().queue(visit)?;
    if !try_lock(&app.spool().worker_lock()?)? {
        return Ok(());
    }
    let mut arguments = vec!["worker".to_owned(), "--detached".to_owned()];
    arguments.extend(app.home_option());
    process::start_detached(&arguments, app.data(), &[LEARNING_VARIABLE, "WELLWORN_HOME"])
}

/// `false` means that a worker has the lock. A file that cannot be locked at all is an error.
fn try_lock(lock: &File) -> std::io::Result<bool> {
    match lock.try_lock() {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

/// Lets hooks and the agent go first when the processors are busy. On Windows the worker starts that way.
pub fn yield_to_others() {
    #[cfg(unix)]
    let _ = rustix::process::nice(15);
}

pub fn run_detached(app: &App) -> Result<()> {
    yield_to_others();
    let (spool, lock) = (app.spool(), app.spool().worker_lock()?);
    // A hook that finds the lock taken counts on the queue being looked at once more after it is given up.
    while spool.has_visits() && try_lock(&lock)? {
        std::thread::sleep(SETTLE);
        let visits = spool.take_visits()?;
        if let Err(error) = work(app, &visits).and_then(|()| sync_skills(app, &visits, false)) {
            spool.log_trouble("worker", &format!("{error:#}"));
        }
        lock.unlock()?;
    }
    Ok(())
}

/// Waits for a worker that is running, then does one round here.
pub fn run_now(app: &App) -> Result<()> {
    let here = Visit { folder: app.installation().checkout(app.folder())?.folder, ..Visit::default() };
    let lock = app.spool().worker_lock()?;
    lock.lock()?;
    let visits = [app.spool().take_visits()?, vec![here]].concat();
    work(app, &visits)?;
    sync_skills(app, &visits, true)
}

/// It comes last, so that a slow remote holds up no learning. Being offline is only noted, for `doctor`.
fn sync_skills(app: &App, visits: &[Visit], is_asked_for: bool) -> Result<()> {
    let Some(visit) = visits.iter().rfind(|visit| visit.folder.is_dir()) else { return Ok(()) };
    let here = app.machine.open(&visit.folder)?;
    if let Err(error) = sync::run_unattended(&here, &run_git_unattended, is_asked_for) {
        app.spool().log_trouble("sync", &error.to_string());
    }
    Ok(())
}

fn work(app: &App, visits: &[Visit]) -> Result<()> {
    Ok(worker::run_round(&app.machine, &app.agents(), visits)?)
}
