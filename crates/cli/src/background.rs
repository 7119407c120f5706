//! The one detached worker: it reads what is new, keeps the library up, and exits when idle.

use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::Result;
use wellworn_core::service::{Visit, sync, worker};
use wellworn_hosts::keep_out::LEARNING_VARIABLE;

use crate::app::App;
use crate::commands::sync::run_git_unattended;

/// Hosts write the last lines of a turn after their hook has run.
const SETTLE: Duration = Duration::from_millis(1000);

/// Queues a visit, and starts the worker unless it is running.
pub fn wake(app: &App, visit: &Visit) -> std::io::Result<()> {
    app.spool().queue(visit)?;
    if app.spool().worker_lock()?.try_lock().is_err() {
        return Ok(());
    }
    let mut worker = Command::new(std::env::current_exe()?);
    worker
        .args(["worker", "--detached"])
        .args(app.home_option())
        .env_remove(LEARNING_VARIABLE)
        .env_remove("WELLWORN_HOME")
        .current_dir(app.data());
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut worker, 0);
    // DETACHED_PROCESS and CREATE_NEW_PROCESS_GROUP.
    #[cfg(windows)]
    std::os::windows::process::CommandExt::creation_flags(&mut worker, 0x208);
    let mut worker = worker.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    // A caller that lives on would otherwise gather dead children.
    std::thread::Builder::new().spawn(move || worker.wait())?;
    Ok(())
}

/// Lets hooks and the agent go first when the processors are busy.
pub fn yield_to_others() {
    #[cfg(unix)]
    let _ = rustix::process::nice(15);
}

pub fn run_detached(app: &App) -> Result<()> {
    yield_to_others();
    let (spool, lock) = (app.spool(), app.spool().worker_lock()?);
    // A hook that finds the lock taken counts on the queue being looked at once more after it is given up.
    while spool.has_visits() && lock.try_lock().is_ok() {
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
