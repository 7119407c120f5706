use anyhow::{Result, bail};
use serde::Serialize;
use wellworn_core::library::State;
use wellworn_core::project::Projects;
use wellworn_core::recall::{Shelves, published_layers};
use wellworn_core::store::Store;
use wellworn_core::{Error, files, text, time};
use wellworn_hosts::reviewer::{Choice, find_program};
use wellworn_hosts::setup::Connection;
use wellworn_hosts::{HOSTS, Host};

use crate::app::{ACCOUNT, App, DATABASE_FILE};
use crate::failure::Reported;
use crate::output;

const SHOWN_TROUBLES: usize = 5;

#[derive(clap::Args)]
pub struct Args {
    /// Set a damaged database aside, and rebuild the library from the published files
    #[arg(long)]
    repair: bool,
}

#[derive(Serialize)]
struct Finding {
    subject: &'static str,
    ok: bool,
    detail: String,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    if args.repair {
        repair(app)?;
    }
    let hosts = HOSTS.iter().map(|it| (it.name(), host(app, *it)));
    let checks = [("store", store(app)), ("reviewer", reviewer(app))].into_iter().chain(hosts);
    let finding = |(subject, result): (_, Result<String>)| Finding {
        subject,
        ok: result.is_ok(),
        detail: result.unwrap_or_else(|error| crate::failure::explained(&error)),
    };
    let mut findings: Vec<Finding> = checks.map(finding).collect();
    let troubles = files::read_text(&app.spool().trouble_file()).unwrap_or_default();
    findings.extend(troubles.lines().rev().take(SHOWN_TROUBLES).map(|line| Finding {
        subject: "earlier",
        ok: true,
        detail: line.into(),
    }));
    if app.options.json {
        output::json(&findings)?;
    } else {
        let rows = findings.iter().map(|it| {
            [
                it.subject.into(),
                if !it.ok {
                    "FAULT"
                } else if it.subject == "earlier" {
                    "note"
                } else {
                    "ok"
                }
                .into(),
                it.detail.clone(),
            ]
        });
        output::table(["CHECK", "RESULT", "DETAIL"], rows, output::Last::Whole)?;
    }
    if findings.iter().all(|it| it.ok) { Ok(()) } else { Err(Reported.into()) }
}

fn store(app: &App) -> Result<String> {
    app.store()?.check()?;
    tempfile::tempfile_in(&app.data).map_err(Error::file(&app.data))?;
    let library = app.library()?;
    library.rebuild_indexes()?;
    let listing = library.listing(false)?;
    let broken = if listing.problems.is_empty() {
        String::new()
    } else {
        format!("; {} not loaded, see `wellworn check`", text::count(listing.problems.len(), "file"))
    };
    Ok(format!("{} in {}{broken}", text::count(listing.entries.len(), "skill"), app.data.display()))
}

fn reviewer(app: &App) -> Result<String> {
    let settings = app.settings().or_else(|_| app.settings_by_id(""))?;
    let choice = Choice::parse(&settings.reviewer, &settings, &app.env).map_err(|problem| {
        anyhow::anyhow!("{problem}; `wellworn config set reviewer auto` goes back to the default")
    })?;
    if !settings.learning {
        let switch = if settings.learning_everywhere { "config unset learning --here" } else { "setup" };
        return Ok(format!("{}; learning is off, and `wellworn {switch}` switches it on", settings.reviewer));
    }
    let last = app
        .library()
        .and_then(|library| library.log_entries())
        .unwrap_or_default()
        .into_iter()
        .rfind(|entry| entry.kind == "review");
    let last = last.map(|it| format!("; last review {}: {}", it.subject, it.detail)).unwrap_or_default();
    if !matches!(choice, Choice::None) && !choice.is_available(&app.env) {
        bail!(
            "no agent is on the PATH to review with: install one, or run `wellworn config set reviewer none`{last}"
        );
    }
    Ok(format!("{}; learning is on{last}", settings.reviewer))
}

fn host(app: &App, host: &dyn Host) -> Result<String> {
    let is_installed = find_program(host, &app.env).is_some();
    if Connection::open(&app.data, host, &app.env)?.entries().is_empty() {
        return Ok(if is_installed {
            "installed, not set up: run `wellworn setup`"
        } else {
            "not installed"
        }
        .into());
    }
    if let Some(entry) = Connection::missing(&host.entries(&super::setup::installation(app)?))?.first() {
        bail!("{} lacks Wellworn's entries, or has old ones: run `wellworn setup`", entry.file.display());
    }
    if !is_installed {
        return Ok(format!("set up, but `{}` is not on the PATH", host.program()));
    }
    if let Some(obstacle) = host.obstacle(&app.env) {
        bail!(obstacle);
    }
    Ok(app.spool().last_heard(host.name()).map_or("set up and trusted; no event yet".into(), |at| {
        format!("set up and trusted; last event {}", time::iso(at))
    }))
}

fn repair(app: &App) -> Result<()> {
    let trial = app.in_folder(&app.options.project.clone().unwrap_or(".".into()));
    match trial.store().and_then(|store| store.check()).and_then(|()| trial.library()?.skills()) {
        Err(Error::Damaged { .. }) if app.env.get("WELLWORN_DATABASE_URL").is_none() => drop(trial),
        other => {
            return Ok(other.map(|_| output::tell("note", "the database is sound, and was left as it is"))?);
        }
    }
    let aside = app.data.join(format!("damaged-{}", time::now()));
    std::fs::create_dir(&aside).map_err(Error::file(&aside))?;
    for name in ["wellworn.db-wal", "wellworn.db-shm", "wellworn.db"]
        .into_iter()
        .filter(|name| app.data.join(name).exists())
    {
        std::fs::rename(app.data.join(name), aside.join(name)).map_err(Error::file(&aside))?;
    }
    Store::open_file(&app.data.join(DATABASE_FILE))?;
    let projects = Projects { store: app.store()?, account: ACCOUNT }.recover(&app.data)?;
    for project in &projects {
        // The old index is all that still knows which skills were dormant.
        let (before, library) =
            (Shelves::new(published_layers(&app.data, Some(&project.id))), app.library_of(project)?);
        for skill in library
            .skills()?
            .iter()
            .filter(|it| before.named(&it.name).is_some_and(|card| card.state == State::Dormant))
        {
            library.set_manual(skill, true)?;
        }
        library.recover_archives()?;
        library.rebuild_indexes()?;
    }
    let kept = text::count(projects.len(), "project");
    output::tell(
        "note",
        &format!(
            "rebuilt {kept} from the published files. Their skills are now curated, and dormant ones start only by name. History, proposals and usage are only in {}",
            aside.display()
        ),
    );
    Ok(())
}
