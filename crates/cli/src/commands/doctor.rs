use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use serde::Serialize;
use wellworn_core::learn::review::{Mode, Origin, Reviewer, try_out};
use wellworn_core::library::Scope;
use wellworn_core::service::{health, repair};
use wellworn_core::settings::Settings;
use wellworn_core::{files, guard, text, time};
use wellworn_hosts::reviewer::{Checkup, Choice, find_program};
use wellworn_hosts::setup::Connection;
use wellworn_hosts::{HOSTS, Host, why_too_old};

use crate::app::App;
use crate::failure::{self, Reported};
use crate::output;

const SHOWN_TROUBLES: usize = 5;
const EARLIER: &str = "earlier";

#[derive(clap::Args)]
pub struct Args {
    /// Set a damaged database aside, and rebuild the library from the published files
    #[arg(long)]
    repair: bool,
    /// Also make one tiny real review with each reviewer that the worker would use. It sends none of your work
    #[arg(long)]
    review: bool,
}

#[derive(Serialize)]
struct Diagnosis {
    subject: &'static str,
    ok: bool,
    detail: String,
}

impl Diagnosis {
    fn of(subject: &'static str, result: Result<String>) -> Diagnosis {
        Diagnosis {
            subject,
            ok: result.is_ok(),
            detail: result.unwrap_or_else(|error| failure::explained(&error)),
        }
    }

    fn row(&self) -> [String; 3] {
        let result = match (self.ok, self.subject) {
            (false, _) => "FAULT",
            (true, EARLIER) => "note",
            (true, _) => "ok",
        };
        [self.subject.into(), result.into(), self.detail.clone()]
    }
}

pub fn run(app: &App, args: Args) -> Result<()> {
    if args.repair {
        repair(app)?;
    }
    let mut findings =
        vec![Diagnosis::of("store", store(app)), Diagnosis::of("reviewer", reviewer(app, args.review))];
    for agent in HOSTS {
        findings.push(Diagnosis::of(agent.name(), host(app, *agent)));
    }
    if args.review {
        let trials = trial_reviews(app).unwrap_or_else(|error| vec![Err(error)]);
        findings.extend(trials.into_iter().map(|trial| Diagnosis::of("review", trial)));
    }
    let troubles = files::read_text(&app.spool().trouble_file()).unwrap_or_default();
    for trouble in troubles.lines().rev().take(SHOWN_TROUBLES) {
        findings.push(Diagnosis::of(EARLIER, Ok(trouble.into())));
    }

    if app.options.json {
        output::json(&findings)?;
    } else {
        output::table(
            ["CHECK", "RESULT", "DETAIL"],
            findings.iter().map(Diagnosis::row),
            output::Last::Whole,
        )?;
    }
    if findings.iter().all(|finding| finding.ok) { Ok(()) } else { Err(Reported.into()) }
}

fn store(app: &App) -> Result<String> {
    let listing = repair::check(&app.workspace()?)?;
    let broken = if listing.problems.is_empty() {
        String::new()
    } else {
        format!("; {} not loaded, see `wellworn check`", text::count(listing.problems.len(), "file"))
    };
    let own = listing.entries.iter().filter(|entry| entry.scope != Scope::Bundled).count();
    Ok(format!("{} besides the bundled ones, in {}{broken}", text::count(own, "skill"), app.data().display()))
}

/// This project's settings, or the general ones if the database cannot say which project this is.
fn settings(app: &App) -> Result<Settings> {
    match app.workspace() {
        Ok(workspace) => Ok(workspace.settings()?),
        Err(_) => Ok(app.installation().saved_settings("")?),
    }
}

fn choice(app: &App, settings: &Settings) -> Result<Choice> {
    Choice::parse(&settings.reviewer, settings, &app.env)
        .map_err(|problem| anyhow!("{problem}; `wellworn config set reviewer auto` goes back to the default"))
}

fn connected_hosts(app: &App) -> Vec<&'static dyn Host> {
    HOSTS.iter().copied().filter(|host| app.spool().connected_since(host.name()).is_some()).collect()
}

/// With `is_tried_out`, a trial review says more than the last failure does.
fn reviewer(app: &App, is_tried_out: bool) -> Result<String> {
    let settings = settings(app)?;
    let choice = choice(app, &settings)?;
    if !settings.learning {
        let switch = if settings.learning_everywhere { "config unset learning --here" } else { "setup" };
        return Ok(format!("{}; learning is off, and `wellworn {switch}` switches it on", settings.reviewer));
    }
    let hosts = connected_hosts(app);
    if matches!(choice, Choice::Auto(_)) && !hosts.is_empty() && hosts.iter().all(|host| !host.can_review()) {
        return Ok("auto; learning is on, with drafts only: name a `reviewer` to have reviews too".to_owned());
    }
    if settings.has_reviewer() && !choice.is_available(&app.env) {
        bail!(
            "no agent is on the PATH to review with: install one, or run `wellworn config set reviewer none`"
        );
    }
    if hosts.is_empty() {
        bail!("learning is on, but no agent is set up to learn from: run `wellworn setup`");
    }
    let workspace = app.workspace()?;
    if let Some(obstacle) = health::obstacle(&workspace, &app.agents())? {
        bail!(obstacle);
    }
    if let Some(failure) = health::last_failure(&workspace)?
        && settings.has_reviewer()
        && !is_tried_out
    {
        bail!(
            "the last review failed: {failure}. `wellworn doctor --review` tests the reviewer, and `wellworn review --retry` tries again"
        );
    }
    let last = match health::last_review(&workspace)? {
        Some(entry) => format!("; last review {}: {}", entry.subject, entry.detail),
        None => String::new(),
    };
    Ok(format!("{}; learning is on{last}", settings.reviewer))
}

fn host(app: &App, host: &'static dyn Host) -> Result<String> {
    let is_installed = host.is_installed(&app.env);
    let wanted = host.entries(&super::setup::installation(app)?);
    let is_recorded = !Connection::open(app.data(), host, &app.env)?.entries().is_empty();
    if let Some(shim) = Connection::outdated_file(&wanted)
        && (is_recorded || app.spool().connected_since(host.name()).is_some())
    {
        bail!("{} was written by another version or copy of Wellworn: run `wellworn setup`", shim.display());
    }
    if !is_recorded {
        return Ok(if is_installed {
            "installed, not set up: run `wellworn setup`"
        } else {
            "not installed"
        }
        .into());
    }
    if let Some(entry) = Connection::missing(&wanted)?.first() {
        bail!("{} lacks Wellworn's entries, or has old ones: run `wellworn setup`", entry.file.display());
    }
    if !is_installed {
        return Ok(format!("set up, but `{}` is not on the PATH", host.program()));
    }
    if let Some(obstacle) = why_too_old(host, &app.env).or_else(|| host.obstacle(&app.env)) {
        bail!(obstacle);
    }
    if let Some(obstacle) = review_obstacle(app, host)? {
        bail!("its sessions cannot be reviewed: {obstacle}");
    }
    let state = if host.is_experimental() { "set up (experimental)" } else { "set up and trusted" };
    Ok(match app.spool().last_heard(host.name()) {
        Some(at) => format!("{state}; last event {}", time::iso(at)),
        None => format!("{state}; it has not called Wellworn yet"),
    })
}

fn review_obstacle(app: &App, host: &'static dyn Host) -> Result<Option<String>> {
    // A store or a reviewer that is at fault has its own line.
    let Ok(workspace) = app.workspace() else { return Ok(None) };
    let settings = workspace.settings()?;
    let Ok(choice) = choice(app, &settings) else { return Ok(None) };
    if !settings.is_learning() || !settings.has_reviewer() {
        return Ok(None);
    }
    let checkout = app.installation().checkout(app.folder())?;
    let checkup = Checkup::new(host, &choice, app.agents(), &checkout);
    Ok(checkup.obstacle(&settings, health::was_last_review_skipped(&workspace)?))
}

/// Under `auto` each connected agent is a reviewer. Otherwise there is one.
fn trial_reviews(app: &App) -> Result<Vec<Result<String>>> {
    let settings = settings(app)?;
    let choice = choice(app, &settings)?;
    let checkout = app.installation().checkout(app.folder())?;
    let mut hosts = match &choice {
        Choice::Auto(_) => connected_hosts(app),
        Choice::Host(host, _) => vec![*host],
        Choice::None | Choice::Api(_) | Choice::Command(_) => {
            let reviewer = choice.reviewer(&Origin::default(), &app.env, Mode::Automatic, &checkout.root)?;
            return Ok(vec![trial_review(&*reviewer, &settings)]);
        }
    };
    hosts.retain(|host| host.can_review() && find_program(*host, &app.env).is_some());
    if hosts.is_empty() {
        bail!("no agent is both set up and on the PATH: run `wellworn setup`");
    }
    let mut trials = Vec::new();
    for host in hosts {
        trials.push(match Checkup::new(host, &choice, app.agents(), &checkout).reviewer() {
            Ok(reviewer) => trial_review(&*reviewer, &settings),
            Err(why) => Err(why.into()),
        });
    }
    Ok(trials)
}

fn trial_review(reviewer: &dyn Reviewer, settings: &Settings) -> Result<String> {
    let mut name = guard::clean(&reviewer.profile()).to_string();
    if let Some(endpoint) = reviewer.endpoint() {
        name += &format!(" at {endpoint}");
    }
    match try_out(reviewer, Duration::from_secs(settings.deadline_seconds)) {
        Ok(_) => Ok(format!("{name} answered")),
        Err(error) => bail!("{name}: {}", guard::error_line(&error.to_string())),
    }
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
