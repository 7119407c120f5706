use anyhow::{Result, bail};
use serde::Serialize;
use wellworn_core::service::{repair, status};
use wellworn_core::store::LogKind;
use wellworn_core::{files, text, time};
use wellworn_hosts::reviewer::{Choice, find_program};
use wellworn_hosts::setup::Connection;
use wellworn_hosts::{HOSTS, Host};

use crate::app::App;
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
    let listing = repair::check(&app.workspace()?)?;
    let broken = if listing.problems.is_empty() {
        String::new()
    } else {
        format!("; {} not loaded, see `wellworn check`", text::count(listing.problems.len(), "file"))
    };
    Ok(format!("{} in {}{broken}", text::count(listing.entries.len(), "skill"), app.data().display()))
}

fn reviewer(app: &App) -> Result<String> {
    let workspace = app.workspace();
    let settings = match &workspace {
        Ok(workspace) => workspace.settings()?,
        Err(_) => app.installation().saved_settings("")?,
    };
    let choice = Choice::parse(&settings.reviewer, &settings, &app.env).map_err(|problem| {
        anyhow::anyhow!("{problem}; `wellworn config set reviewer auto` goes back to the default")
    })?;
    if !settings.learning {
        let switch = if settings.learning_everywhere { "config unset learning --here" } else { "setup" };
        return Ok(format!("{}; learning is off, and `wellworn {switch}` switches it on", settings.reviewer));
    }
    let log = workspace.and_then(|workspace| status::log(&workspace)).unwrap_or_default();
    let last = log.into_iter().rfind(|entry| entry.kind == LogKind::Review);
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
    if Connection::open(app.data(), host, &app.env)?.entries().is_empty() {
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
    let note = match repair::repair(app.installation(), app.folder())? {
        None => "the database is sound, and was left as it is".to_owned(),
        Some(rebuilt) => format!(
            "rebuilt {} from the published files. Their skills are now curated, and dormant ones start only by name. \
             History, proposals and usage are only in {}",
            text::count(rebuilt.projects, "project"),
            rebuilt.set_aside.display()
        ),
    };
    output::tell("note", &note);
    Ok(())
}
