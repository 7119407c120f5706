//! Works on the server's database directly, so it needs no running server and no token.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use wellworn_core::instance::{Account, AccountChange, Charged, Instance, TokenMaker};
use wellworn_core::time;
use wellworn_server::PublicUrl;

use crate::app::App;
use crate::output::{self, Last};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: AdminAction,
}

#[derive(clap::Subcommand)]
enum AdminAction {
    /// Show the runtime limits and provider accounts
    Limits,
    /// Set a limit, or providers.NAME.FIELD
    Set {
        key: String,
        #[arg(allow_hyphen_values = true)]
        value: String,
    },
    /// Go back to a default
    Unset { key: String },
    /// List accounts, with their storage, and their usage in the last 30 days
    Accounts,
    /// Add an account
    AddAccount {
        name: String,
        /// Make it an administrator
        #[arg(long)]
        admin: bool,
    },
    /// Disable or enable an account, or change whether it is an administrator
    #[command(group = clap::ArgGroup::new("change").required(true).multiple(true))]
    ChangeAccount {
        name: String,
        /// Whether it is an administrator
        #[arg(long, value_name = "BOOL", group = "change")]
        admin: Option<bool>,
        /// Whether its sign-in and its tokens are refused
        #[arg(long, value_name = "BOOL", group = "change")]
        disabled: Option<bool>,
    },
    /// Delete an account and all that it has
    DeleteAccount { name: String },
    /// Print a link at which an account's owner chooses a password
    Invite {
        name: String,
        /// Where people reach the server [default: where `serve` listens by default]
        #[arg(long, value_name = "URL")]
        public_url: Option<PublicUrl>,
    },
    /// Print a new API token for an account
    Token {
        name: String,
        /// What it is for
        #[arg(long, default_value = "made from the shell")]
        label: String,
    },
    /// List an account's API tokens
    Tokens { name: String },
    /// Revoke an API token
    Revoke { name: String, id: String },
    /// List the skills that every account sees
    Skills,
    /// Add or replace an instance skill
    PutSkill {
        name: String,
        /// The whole skill file
        #[arg(long, short)]
        file: PathBuf,
    },
    /// Delete an instance skill
    DeleteSkill { name: String },
    /// Show the latest reviews of all accounts
    Log,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let store = app.installation().connect()?;
    let instance = Instance::prepare(&store)?;
    let account = |name: &str| -> Result<Account> {
        instance.members().named(name)?.with_context(|| format!("there is no account named {name}"))
    };
    let report =
        |json: Value, line: &str| if app.options.json { output::json(&json) } else { output::line(line) };
    let done = |line: String| report(json!({"done": true}), &line);
    match args.action {
        AdminAction::Limits => {
            let settings = instance.shown_settings()?;
            let lines: Vec<_> = settings.iter().map(|(key, value)| format!("{key} = {value}")).collect();
            report(settings.into_iter().collect(), &lines.join("\n"))
        }
        AdminAction::Set { key, value } => set(app, instance, key, Some(value)),
        AdminAction::Unset { key } => set(app, instance, key, None),
        AdminAction::Accounts => {
            let header = ["NAME", "ROLE", "LEARNING", "TOKENS USED", "STORAGE"];
            list(app, header, instance.accounts_with_usage()?, |Charged { account, usage, storage }| {
                let role = role(&account);
                let learning = if account.learning { "on" } else { "off" };
                [account.name, role, learning.into(), usage.total().to_string(), storage.to_string()]
            })
        }
        AdminAction::ChangeAccount { name, admin, disabled } => {
            let change = AccountChange { is_admin: admin, is_disabled: disabled };
            let changed = instance.members().change(&account(&name)?, change)?;
            report(json!(changed), &format!("{name} is now: {}.", role(&changed)))
        }
        AdminAction::AddAccount { name, admin } => report(
            json!(instance.members().add(&name, admin)?),
            &format!(
                "Added {name}. `wellworn admin invite {name}` lets them sign in, and `wellworn admin token {name}` makes an API token."
            ),
        ),
        AdminAction::DeleteAccount { name } => {
            let account = account(&name)?;
            app.confirm(&format!("Delete {name} with all its skills, for good?"))?;
            instance.members().delete(&account)?;
            done(format!("Deleted {name}."))
        }
        AdminAction::Invite { name, public_url } => {
            let url =
                public_url.map_or(format!("http://{}", super::serve::DEFAULT_ADDRESS), |url| url.to_string());
            let secret = instance.credentials().invite(&account(&name)?)?;
            let link = wellworn_server::invitation_link(&url, &secret);
            report(json!({"link": link}), &link)
        }
        AdminAction::Token { name, label } => {
            let made = instance.credentials().make_token(&account(&name)?, &label, TokenMaker::Shell)?;
            report(json!(made), &made.token)
        }
        AdminAction::Tokens { name } => {
            list(app, ["ID", "MADE", "LABEL"], instance.credentials().tokens(&account(&name)?)?, |token| {
                [token.id, time::date(token.created_at), token.label]
            })
        }
        AdminAction::Revoke { name, id } => {
            ensure!(
                instance.credentials().revoke(&account(&name)?, &id)?,
                "{name} has no such token; `wellworn admin tokens {name}` lists them"
            );
            done(format!("Revoked {id}."))
        }
        AdminAction::Skills => {
            let skills = instance.skills()?.into_iter().map(|skill| json!({"name": skill.name, "description": skill.content.parse().unwrap_or_default().description}));
            list(app, ["NAME", "DESCRIPTION"], skills.collect(), |skill| {
                ["name", "description"].map(|key| skill[key].as_str().unwrap_or_default().to_owned())
            })
        }
        AdminAction::PutSkill { name, file } => {
            instance.put_skill(&name, &std::fs::read(&file).map_err(wellworn_core::Error::file(&file))?)?;
            done(format!("Saved {name} for every account."))
        }
        AdminAction::DeleteSkill { name } => {
            instance.delete_skill(&name)?;
            done(format!("Deleted {name}."))
        }
        AdminAction::Log => {
            list(app, ["WHEN", "ACCOUNT", "OUTCOME", "CAUSE"], instance.review_log()?, |review| {
                [time::iso(review.at), review.account, review.outcome, review.cause]
            })
        }
    }
}

fn role(account: &Account) -> String {
    let role = if account.is_admin { "admin" } else { "member" };
    if account.is_disabled { format!("{role}, disabled") } else { role.to_owned() }
}

fn set(app: &App, instance: Instance, key: String, value: Option<String>) -> Result<()> {
    if let Some(warning) = instance.change_setting(&key, value)? {
        output::tell("warning", &warning);
    }
    super::config::report_value(app, &key, instance.settings()?.get(&key)?)
}

fn list<T: serde::Serialize, const N: usize>(
    app: &App,
    header: [&str; N],
    rows: Vec<T>,
    cells: impl Fn(T) -> [String; N],
) -> Result<()> {
    if app.options.json {
        output::json(&rows)
    } else {
        output::table(header, rows.into_iter().map(cells), Last::Whole)
    }
}
