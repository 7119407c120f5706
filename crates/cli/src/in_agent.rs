//! `/wellworn` inside an agent: the user manages skills without leaving the conversation.
//!
//! A host hands the typed line to the hook, and shows the reply to the user in place of a turn. The model is
//! neither asked nor told. The line is run as the command of the same name, so it behaves as in a terminal.

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::Result;
use serde_json::{Value, json};
use wellworn_core::library::Scope;
use wellworn_core::service::{proposals, skills};
use wellworn_core::{guard, text};
use wellworn_hosts::hook::HookAnswer;
use wellworn_hosts::user_command::{InAgentCommand, VERBS};

use crate::app::App;

/// More would crowd a host's own commands out of its menu. Any skill can still be named in a prompt.
const MOST_SKILL_COMMANDS: usize = 100;
const MOST_NAMES_SHOWN: usize = 20;

pub fn answer(app: &App, folder: &Path, command: &InAgentCommand) -> HookAnswer {
    let outcome = match command.words[..] {
        [] => overview(app, folder, command),
        [verb, ..] if VERBS.contains(&verb) => run(app, folder, &command.words),
        _ => Err(anyhow::anyhow!("{}", usage(command))),
    };
    match outcome {
        Ok(text) => HookAnswer::Reply { text, has_succeeded: true },
        Err(error) => HookAnswer::Reply { text: format!("{error:#}"), has_succeeded: false },
    }
}

/// The user's skills, for a host that makes each a command of its own.
pub fn skill_commands(app: &App, folder: &Path) -> Result<Value> {
    let mut entries = skills::list(&app.machine.open(folder)?, false)?.entries;
    entries.retain(|entry| matches!(entry.scope, Scope::Project | Scope::Personal));
    entries.sort_by_key(|entry| entry.scope);
    let mut commands = Vec::new();
    for entry in entries.iter().take(MOST_SKILL_COMMANDS) {
        let description = guard::printable(&text::shorten(&entry.description, 200)).replace('\n', " ");
        commands.push(json!({"name": entry.name, "description": description}));
    }
    Ok(json!({"skills": commands}))
}

fn overview(app: &App, folder: &Path, command: &InAgentCommand) -> Result<String> {
    let workspace = app.machine.open(folder)?;
    let mut own_skills = Vec::new();
    for entry in skills::list(&workspace, false)?.entries {
        if matches!(entry.scope, Scope::Project | Scope::Personal) {
            own_skills.push(entry.name);
        }
    }
    let waiting: Vec<String> = proposals::pending(&workspace)?.into_iter().map(|card| card.name).collect();
    let overview =
        format!("Skills: {}\nWaiting for you: {}\n{}", names(&own_skills), names(&waiting), usage(command));
    Ok(guard::printable(&overview).into_owned())
}

fn names(names: &[String]) -> String {
    match names.len() {
        0 => "none".to_owned(),
        1..=MOST_NAMES_SHOWN => names.join(", "),
        count => format!("{}, and {} more", names[..MOST_NAMES_SHOWN].join(", "), count - MOST_NAMES_SHOWN),
    }
}

fn usage(command: &InAgentCommand) -> String {
    let verbs = VERBS.map(str::to_owned);
    format!("Follow {0} with {1}, as in `{0} show NAME`.", command.prefix, text::list(&verbs, "or"))
}

/// There is no terminal to ask on. The user has just typed it, and each of these can be undone.
fn run(app: &App, folder: &Path, words: &[&str]) -> Result<String> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args(app.home_option()).arg("--yes").args(words).current_dir(folder).stdin(Stdio::null());
    let ran = command.output()?;
    let printed = format!("{}{}", text::decode(&ran.stdout), text::decode(&ran.stderr)).trim().to_owned();
    if !ran.status.success() {
        anyhow::bail!(printed);
    }
    Ok(printed)
}
