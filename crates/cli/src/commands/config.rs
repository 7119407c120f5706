use anyhow::Result;
use serde_json::{Value, json};
use wellworn_core::settings::{KEYS, Settings};
use wellworn_hosts::reviewer::{Choice, ChoiceError};

use crate::app::App;
use crate::output;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<ConfigAction>,
    /// Change the setting for this project only
    #[arg(long, global = true)]
    here: bool,
}

#[derive(clap::Subcommand)]
enum ConfigAction {
    /// Print a setting's value
    Get { key: String },
    /// Save a value
    Set {
        key: String,
        #[arg(allow_hyphen_values = true)]
        value: String,
    },
    /// Go back to the default
    Unset { key: String },
    /// Say what a setting does; with no KEY, all of them
    #[command(visible_alias = "list")]
    Explain { key: Option<String> },
    /// Print where config.toml is
    Path,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let print = |value: Value| {
        if app.options.json {
            output::json(&value)
        } else {
            output::line(value.as_str().map_or_else(|| value.to_string(), str::to_owned))
        }
    };
    match args.action.unwrap_or(ConfigAction::Explain { key: None }) {
        ConfigAction::Get { key } => print(app.workspace()?.settings()?.get(&key)?),
        ConfigAction::Set { key, value } if key == "reviewer" && !Choice::is_well_formed(&value) => {
            Err(ChoiceError::Unknown(value).into())
        }
        ConfigAction::Set { key, value } => change(app, &key, Some(&value), args.here),
        ConfigAction::Unset { key } if Settings::default().get(&key).is_ok() => {
            change(app, &key, None, args.here)
        }
        // A key that is no setting may still stand in the file, by mistake.
        ConfigAction::Unset { key } => {
            app.machine.change_setting(&app.workspace()?, &key, None, args.here)?;
            print(format!("Removed {key}.").into())
        }
        ConfigAction::Explain { key } => explain(app, key.as_deref()),
        ConfigAction::Path => print(json!(app.installation().config)),
    }
}

fn change(app: &App, key: &str, value: Option<&str>, only_here: bool) -> Result<()> {
    let workspace = app.workspace()?;
    app.machine.change_setting(&workspace, key, value, only_here)?;
    report_value(app, key, workspace.settings()?.get(key)?)
}

pub fn report_value(app: &App, key: &str, value: Value) -> Result<()> {
    if key == "review_mode" && value == "replay" {
        output::tell(
            "warning",
            "a replay sends the whole conversation to its model again, with nothing removed: any secret in it goes too",
        );
    }
    if app.options.json {
        output::json(&json!({"key": key, "value": value}))
    } else {
        output::line(format!("{key} = {value}"))
    }
}

fn explain(app: &App, only: Option<&str>) -> Result<()> {
    let settings = app.workspace()?.settings()?;
    only.map(|key| settings.get(key)).transpose()?;
    let rows = KEYS.iter().filter(|(key, _)| only.is_none_or(|only| only == *key));
    let rows = rows
        .map(|(key, meaning)| Ok((key, settings.get(key)?, Settings::default().get(key)?, meaning)))
        .collect::<Result<Vec<_>>>()?;
    if app.options.json {
        return output::json(&rows.iter().map(|(key, value, default, meaning)| json!({"key": key, "value": value, "default": default, "meaning": meaning})).collect::<Vec<_>>());
    }
    rows.iter().try_for_each(|(key, value, default, meaning)| {
        output::line(format!(
            "{key} = {value}{}\n    {meaning}",
            if value == default { String::new() } else { format!(" (default: {default})") }
        ))
    })
}
