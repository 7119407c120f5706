//! The one detached worker: it reads what is new, keeps the library up, and exits when idle.

use std::collections::BTreeMap;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::Result;
use wellworn_core::learn::review::{Mode, Reviews};
use wellworn_core::library::Library;
use wellworn_core::project::Project;
use wellworn_core::time::Millis;
use wellworn_hosts::intake::{Assigned, Keep, Selection};
use wellworn_hosts::keep_out::LEARNING_VARIABLE;
use wellworn_hosts::route::RouteLog;
use wellworn_hosts::{HOSTS, Listing, Transcript, Visit};

use crate::app::App;
use crate::automatic;

/// Hosts write the last lines of a turn after their hook has run.
const SETTLE: Duration = Duration::from_millis(1000);

/// File systems round times down.
const FILE_TIME_SLACK: Millis = 2000;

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
        .current_dir(&app.data);
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut worker, 0);
    // DETACHED_PROCESS and CREATE_NEW_PROCESS_GROUP.
    #[cfg(windows)]
    std::os::windows::process::CommandExt::creation_flags(&mut worker, 0x208);
    let mut worker = worker.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    // A caller that lives on would otherwise gather dead children.
    std::thread::Builder::new().spawn(move || worker.wait()).map(drop)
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
        if let Err(error) = work(app, &spool.take_visits()?) {
            spool.log_trouble("worker", &format!("{error:#}"));
        }
        lock.unlock()?;
    }
    Ok(())
}

/// Waits for a worker that is running, then does one round here.
pub fn run_now(app: &App) -> Result<()> {
    let here = Visit { folder: app.checkout()?.folder.clone(), ..Visit::default() };
    let lock = app.spool().worker_lock()?;
    lock.lock()?;
    work(app, &[app.spool().take_visits()?, vec![here]].concat())
}

fn work(app: &App, visits: &[Visit]) -> Result<()> {
    let visited: Vec<(&Visit, App)> = visits
        .iter()
        .filter(|visit| visit.folder.is_dir())
        .map(|visit| (visit, app.in_folder(&visit.folder)))
        .collect();
    let Some((_, first)) = visited.first() else { return Ok(()) };
    let mut untended = catch_up(first, visits)?;
    for (visit, app) in &visited {
        let library = app.library()?;
        untended.remove(&library.project.id);
        tend(app, &library, Some(visit))?;
    }
    untended.values().try_for_each(|project| tend(first, &first.library_of(project)?, None))?;
    app.spool().remove_old_conversations();
    RouteLog { data: &app.data }.remove_old()?;
    Ok(())
}

/// Reads what connected hosts have written since set-up, whether a hook told of it or not. Returns
/// the projects that had any.
fn catch_up(app: &App, visits: &[Visit]) -> Result<BTreeMap<String, Project>> {
    let (hosts, times): (Vec<_>, Vec<Millis>) =
        HOSTS.iter().filter_map(|host| Some((*host, app.spool().connected_since(host.name())?))).unzip();
    let since = times
        .into_iter()
        .chain(app.library()?.learning_since(&app.settings()?)?)
        .min()
        .unwrap_or(Millis::MAX);
    let mut transcripts = Listing::of_some_hosts(&app.env, &hosts).transcripts;
    transcripts.retain(|it| it.changed_at + FILE_TIME_SLACK >= since);
    for visit in visits.iter().filter(|visit| hosts.iter().any(|host| host.name() == visit.host)) {
        let path = visit.transcript.clone().filter(|path| path.is_file());
        let told = Listing::of_paths(path.as_slice()).unwrap_or_default().transcripts;
        transcripts.retain(|it| told.iter().all(|told| told.path != it.path));
        transcripts.extend(told.into_iter().map(|it| Transcript {
            is_named: false,
            account: visit.account.clone(),
            ..it
        }));
    }
    let (intake, mut changed) = (app.intake()?, BTreeMap::new());
    let mut assigned = intake.assign(transcripts, Selection::Everywhere)?;
    // There is no telling which project a folder that is gone was part of, nor what its settings were.
    assigned.retain(|it| it.project.root.is_dir());
    assigned.sort_by(|a, b| a.project.id.cmp(&b.project.id));
    for group in assigned.chunk_by(|a, b| a.project.id == b.project.id) {
        let Assigned { project, .. } = &group[0];
        let settings = app.settings_of(project)?;
        let tally = intake.read_new(
            group,
            if settings.learning && settings.max_changes > 0 { Keep::Exchanges } else { Keep::Uses },
            &|_| {},
        )??;
        changed.extend((tally.read > 0).then(|| (project.id.clone(), project.clone())));
    }
    Ok(changed)
}

fn tend(app: &App, library: &Library, visit: Option<&Visit>) -> Result<()> {
    library.tidy()?;
    let settings = || app.settings_of(&library.project);
    library
        .retire(&settings()?)?
        .iter()
        .try_for_each(|notice| app.spool().announce(&library.project.id, notice))?;
    automatic::review_if_due(app, Reviews::new(library, &settings, Mode::Automatic), None, visit).map(drop)
}
