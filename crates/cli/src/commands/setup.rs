use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::json;
use wellworn_core::learn::review::Allowance;
use wellworn_core::settings::{self, Settings};
use wellworn_core::{Error, text};
use wellworn_hosts::setup::{
    BinaryCopy, Connection, ManualChange, Setup, SetupEntry, is_read_only, lasting_path,
};
use wellworn_hosts::{HOSTS, Host, why_too_old};

use crate::app::App;
use crate::output;

/// How the commands that approve or change something begin. An option in front could hide any of them.
const GUARDED: &str = "approve approve-all reject new edit delete restore undo revert promote set rename setup import forget config revive feedback link \
    learn review replay admin ui doctor export trust sync eval serve worker -y --yes --json --project --home";

/// Whether a script has one of the [`GUARDED`] commands in it, as in `npx wellworn approve` or `wellworn.exe -y`.
pub fn is_guarded(script: &str) -> bool {
    let mut words = script.split_whitespace().map(|word| word.trim_matches(['"', '\''])).peekable();
    while let Some(word) = words.next() {
        let word = word.to_lowercase();
        let is_program =
            ["", ".exe", ".cmd", ".ps1"].iter().any(|ending| word.ends_with(&format!("wellworn{ending}")));
        if is_program
            && let Some(next) = words.peek()
            && GUARDED.split_whitespace().any(|command| next.starts_with(command))
        {
            return true;
        }
    }
    false
}

#[derive(clap::Args)]
pub struct Args {
    /// Only these agents [default: every one that is installed]
    #[arg(value_name = "AGENT", value_parser = super::host)]
    hosts: Vec<&'static dyn Host>,
    /// Take Wellworn out of the agents again. Your skills stay
    #[arg(long)]
    remove: bool,
    /// Show what would change, and stop
    #[arg(long)]
    dry_run: bool,
}

pub fn installation(app: &App) -> Result<Setup<'_>> {
    let guarded = GUARDED.split_whitespace().map(str::to_owned).collect();
    let started_as = std::env::args_os().next().unwrap_or_default();
    Ok(Setup {
        env: &app.env,
        binary: lasting_path(&std::env::current_exe()?, Path::new(&started_as), &app.env, app.data())?,
        data: app.data(),
        options: app.home_option(),
        guarded,
    })
}

/// An older copy may not be able to open the database once this version has, so any command renews it.
pub fn upgrade_copy(app: &App) {
    let copy = BinaryCopy::in_data_folder(app.data());
    if !copy.is_outdated() {
        return;
    }
    match copy.renew() {
        Ok(()) => output::tell("note", "the copy of Wellworn that your agents call is now this version"),
        Err(error) => output::tell("warning", &format!("cannot upgrade {}: {error}", copy.path().display())),
    }
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let candidates = if args.hosts.is_empty() { HOSTS } else { &args.hosts };
    if args.remove {
        return remove(app, candidates, args.dry_run);
    }
    let hosts: Vec<&dyn Host> = candidates
        .iter()
        .copied()
        .filter(|host| !args.hosts.is_empty() || is_installed(app, *host))
        .collect();
    ensure!(
        !hosts.is_empty(),
        "found none of {} on the PATH; name one to set it up anyway",
        wellworn_hosts::titles("and")
    );
    let setup = installation(app)?;
    let settings = app.workspace()?.settings()?;
    let plans: Vec<(&dyn Host, Vec<SetupEntry>)> =
        hosts.iter().map(|host| (*host, host.entries(&setup))).collect();
    for (host, entries) in &plans {
        show(app, *host, Connection::missing(entries)?.into_iter())?;
    }
    let copy = BinaryCopy::in_data_folder(app.data());
    let needs_copy = setup.binary == copy.path();
    if needs_copy {
        say(app, &format!("Agents will call a copy of Wellworn, {}.", copy.path().display()))?;
    }
    say(app, &cost(&settings))?;
    if args.dry_run {
        return Ok(());
    }
    app.confirm("Make these changes, and switch learning on?")?;
    if needs_copy {
        copy.renew().map_err(Error::file(&copy.path()))?;
    }
    for (host, entries) in plans {
        connect(app, &setup, host, entries)?;
    }
    save_setting(app, "learning", "true")?;
    offer_daily_caps(app, &hosts)?;
    offer_trust(app)?;
    done(
        app,
        "Set up",
        &hosts,
        "Restart any agent that is open.\n`wellworn doctor` checks the result, and `wellworn learn` learns from your earlier sessions.",
    )
}

fn connect(app: &App, setup: &Setup, host: &dyn Host, entries: Vec<SetupEntry>) -> Result<()> {
    if host.is_experimental() {
        output::tell("note", &format!("support for {} is experimental", host.title()));
    }
    if let Some(too_old) = why_too_old(host, &app.env) {
        output::tell("warning", &too_old);
    }
    let mut connection = Connection::open(app.data(), host, &app.env)?;
    // Trust that was recorded stays until the host has said what it needs now.
    let mut manual_changes = connection.make(&[entries.clone(), connection.trust()?].concat())?;
    match host.trust(setup) {
        Ok(trust) => manual_changes = connection.make(&[entries, trust].concat())?,
        Err(problem) => output::tell(
            "warning",
            &format!("{problem}; start it once, and trust Wellworn's hooks when it asks"),
        ),
    }
    for change in manual_changes {
        leave_to_user(app, &change, "Add this to it, and run `wellworn setup` again")?;
    }
    Ok(app.spool().connect(host.name())?)
}

fn leave_to_user(app: &App, change: &ManualChange, instruction: &str) -> Result<()> {
    output::tell("warning", &format!("{} is read-only. {instruction}:", change.file.display()));
    say(app, change.entries.trim_end())
}

fn save_setting(app: &App, key: &str, value: &str) -> Result<()> {
    match app.machine.change_setting(&app.workspace()?, key, Some(value), false) {
        Err(Error::File { path, cause }) if path == app.installation().config && is_read_only(&cause) => {
            if is_decided(app, key)? && app.installation().saved_settings("")?.get(key)? == true {
                return Ok(());
            }
            let change = ManualChange { file: path, entries: settings::changed("", None, key, Some(value))? };
            leave_to_user(app, &change, "Add this to it")
        }
        result => Ok(result?),
    }
}

fn offer_daily_caps(app: &App, hosts: &[&dyn Host]) -> Result<()> {
    let mut unreported = Vec::new();
    for host in hosts {
        if host.allowance(&app.env, app.spool(), "") == Allowance::Unreported {
            unreported.push(host.name().to_owned());
        }
    }
    if unreported.is_empty() || is_decided(app, "daily.alone")? {
        return Ok(());
    }
    let question = format!(
        "Wellworn stops reviewing when a subscription is nearly used up, but {} may not say how much is left.\n\
         Review there anyway, within the daily caps?",
        text::list(&unreported, "or")
    );
    if app.confirm(&question).is_ok() {
        say(app, "Reviews will run even where a subscription's usage is unknown: `daily.alone` is true.")?;
        save_setting(app, "daily.alone", "true")?;
    }
    Ok(())
}

/// Whether the user has given a setting a value of their own.
fn is_decided(app: &App, key: &str) -> Result<bool> {
    Ok(settings::is_saved(&app.installation().config_text()?, key))
}

/// Only a person may choose this, so `--yes` is no answer to it.
fn offer_trust(app: &App) -> Result<()> {
    if app.options.yes || !app.is_interactive() || is_decided(app, "approval.create")? {
        return Ok(());
    }
    say(
        app,
        "\nA new skill goes live by itself only if it is plain: commands that ran, and your own words. Others wait for you.\n\
         With `approval.create = \"trust\"`, every new skill that passes the other checks goes live.\n\
         The risk: a line planted in a file or an error can become a live skill, which your agents then follow.",
    )?;
    if output::choose("Trust new skills without seeing them? [y/n]", "yn")? == Some('y') {
        save_setting(app, "approval.create", "trust")?;
    }
    Ok(())
}

pub fn is_installed(app: &App, host: &dyn Host) -> bool {
    host.is_installed(&app.env) || host.history(&app.env).iter().any(|place| place.exists())
}

fn remove(app: &App, hosts: &[&'static dyn Host], is_dry_run: bool) -> Result<()> {
    let mut connected = Vec::new();
    for host in hosts {
        let mut connections = Connection::all(app.data(), *host)?;
        let mut here = Connection::open(app.data(), *host, &app.env)?;
        if here.entries().is_empty() {
            here.adopt(&host.entries(&installation(app)?))?;
            connections.push(here);
        }
        let entries: Vec<SetupEntry> = connections.iter().flat_map(Connection::entries).collect();
        if !entries.is_empty() {
            show(app, *host, entries.iter())?;
            connected.push((*host, connections));
        }
    }
    if is_dry_run {
        return Ok(());
    }
    if !connected.is_empty() {
        app.confirm("Take these out?")?;
    }
    for (host, connections) in &mut connected {
        for connection in connections {
            for change in connection.make(&[])? {
                leave_to_user(app, &change, "Take this out of it")?;
            }
        }
        app.spool().disconnect(host.name())?;
    }
    if HOSTS.iter().all(|host| app.spool().connected_since(host.name()).is_none()) {
        app.machine.change_setting(&app.workspace()?, "learning", None, false)?;
        let copy = BinaryCopy::in_data_folder(app.data());
        copy.remove().map_err(Error::file(&copy.path()))?;
    }
    done(
        app,
        "Removed from",
        &connected.iter().map(|(host, _)| *host).collect::<Vec<_>>(),
        &format!("Your skills are still in {}.", app.data().display()),
    )
}

fn cost(settings: &Settings) -> String {
    if !settings.has_reviewer() {
        return "\nNothing is sent to a model, since `reviewer` is none. Wellworn drafts skills by counting what recurs.\n"
            .to_owned();
    }
    format!(
        "\nA model reviews your agent's work after every {} tool calls, and after a fixed failure, a correction or \"remember this\".\n\
         It reads an extract of that work, with secrets masked: about 4,000 tokens, sent to {}.\n\
         In any 24 hours, reviews stop at {} calls, {} tokens or ${:.2}, whichever comes first.\n\
         An agent reviews at `effort` {}, and Claude Code stops a call at ${:.2}.\n",
        settings.every_tool_calls,
        if settings.reviewer == "auto" {
            "the agent, model and account that did it"
        } else {
            &settings.reviewer
        },
        settings.daily_reviews,
        settings.daily_tokens,
        settings.daily_usd,
        settings.effort,
        settings.call_usd
    )
}

fn show<'e>(app: &App, host: &dyn Host, entries: impl Iterator<Item = &'e SetupEntry>) -> Result<()> {
    let mut files = BTreeMap::<_, BTreeSet<&str>>::new();
    for entry in entries {
        files.entry(&entry.file).or_default().insert(entry.place());
    }
    let lines = files.iter().map(|(file, places)| {
        format!("\n  {}: {}", file.display(), Vec::from_iter(places.iter().copied()).join(", "))
    });
    say(
        app,
        &format!(
            "{}{}",
            host.name(),
            if files.is_empty() { ": nothing to change".into() } else { lines.collect::<String>() }
        ),
    )
}

fn say(app: &App, text: &str) -> Result<()> {
    if !app.options.json {
        return output::line(text);
    }
    output::tell("plan", text.trim());
    Ok(())
}

fn done(app: &App, verb: &str, hosts: &[&dyn Host], next: &str) -> Result<()> {
    let names: Vec<String> = hosts.iter().map(|host| host.name().into()).collect();
    match (app.options.json, names.is_empty()) {
        (true, _) => output::json(&json!({"hosts": names})),
        (false, true) => output::line("No agent was set up."),
        (false, false) => output::line(format!("{verb} {}. {next}", text::list(&names, "and"))),
    }
}
