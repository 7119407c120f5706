//! Chooses who reviews, and runs a host headless when it is the one.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use serde_json::Value;
use wellworn_core::learn::review::{Allowance, CallError, Origin, Prompt, Reply, Reviewer, Usage};
use wellworn_core::settings::Settings;
use wellworn_providers::process::{self, Finished};
use wellworn_providers::{Api, UserCommand};

use crate::{Environment, HOSTS, Host, Spool};

/// What `--reviewer` or the `reviewer` setting says.
pub enum Choice {
    /// Each session's own host.
    Auto,
    /// The miner alone.
    None,
    Host(&'static dyn Host),
    Api(Api),
    Command(String),
}

/// One headless, tool-less run of a host.
pub struct Call<'a> {
    pub env: &'a Environment,
    /// An empty folder that is removed afterwards. The host starts in it.
    pub folder: &'a Path,
    pub system: &'a str,
    /// The conversation's provider and model, where it was held in this host.
    pub provider: Option<&'a str>,
    pub model: Option<&'a str>,
    program: &'a Path,
}

struct Headless {
    host: &'static dyn Host,
    program: PathBuf,
    env: Environment,
    origin: Origin,
}

impl Choice {
    pub fn parse(text: &str, settings: &Settings, env: &Environment) -> Result<Choice, String> {
        if let Some(command) = text.strip_prefix("command:").filter(|command| !command.trim().is_empty()) {
            return Ok(Choice::Command(command.to_owned()));
        }
        match (text, crate::host(text), text.split_once('/')) {
            ("auto", ..) => Ok(Choice::Auto),
            ("none", ..) => Ok(Choice::None),
            (_, Some(host), _) => find_program(host, env)
                .map(|_| Choice::Host(host))
                .ok_or(format!("`{}` is not on the PATH", host.program())),
            (_, _, Some((provider, model))) => {
                Api::new(provider, model, settings.providers.get(provider), &|name| {
                    env.get(name).map(str::to_owned)
                })
                .map(Choice::Api)
            }
            _ => Err(Choice::unknown(text)),
        }
    }

    /// Whether `text` could name a reviewer, on this machine or another.
    pub fn is_well_formed(text: &str) -> bool {
        matches!(text, "auto" | "none")
            || crate::host(text).is_some()
            || text.contains('/')
            || text.starts_with("command:")
    }

    pub fn unknown(text: &str) -> String {
        let hosts: Vec<&str> = HOSTS.iter().map(|host| host.name()).collect();
        format!(
            "{text:?} is not a reviewer: use auto, none, {}, PROVIDER/MODEL or command:CMD",
            hosts.join(", ")
        )
    }

    /// Whether there is any reviewer to hand.
    pub fn is_available(&self, env: &Environment) -> bool {
        match self {
            Choice::Auto => HOSTS.iter().any(|host| find_program(*host, env).is_some()),
            choice => !matches!(choice, Choice::None),
        }
    }

    /// What is left on the account that would pay for a conversation's review.
    pub fn allowance(&self, origin: &Origin, env: &Environment, spool: Spool) -> Allowance {
        let host = match self {
            Choice::Auto => crate::host(&origin.host),
            Choice::Host(host) => Some(*host),
            _ => None,
        };
        host.map_or(Allowance::Metered, |host| {
            host.allowance(env, spool, if origin.host == host.name() { &origin.provider } else { "" })
        })
    }

    /// The reviewer for a conversation, or why none is to hand.
    pub fn reviewer(&self, origin: &Origin, env: &Environment) -> Result<Box<dyn Reviewer>, String> {
        let host = match self {
            Choice::None => return Err("there is no reviewer".into()),
            Choice::Api(api) => return Ok(Box::new(api.clone())),
            Choice::Command(command) => return Ok(Box::new(UserCommand(command.clone()))),
            Choice::Auto => crate::host(&origin.host).ok_or("its agent is not known")?,
            Choice::Host(host) => *host,
        };
        let (name, is_own) = (host.name(), origin.host == host.name());
        if is_own && !origin.account.is_empty() && origin.account != crate::account(host, env) {
            return Err(format!(
                "the session was held under another login to {name}, and waits for a run under that"
            ));
        }
        let program =
            find_program(host, env).ok_or(format!("{name} is not on the PATH to review its session"))?;
        let origin = if is_own { origin.clone() } else { Origin::default() };
        Ok(Box::new(Headless { host, program, env: env.clone(), origin }))
    }
}

pub fn find_program(host: &dyn Host, env: &Environment) -> Option<PathBuf> {
    which::which_in_global(host.program(), Some(env.get("PATH")?)).ok()?.find(|path| path.is_absolute())
}

impl Call<'_> {
    /// The host's program with these space-separated arguments.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(self.program);
        command.args(arguments.split_whitespace()).current_dir(self.folder).env("PWD", self.folder);
        command
    }

    /// Writes a file into the run's folder.
    pub fn write(&self, name: &str, content: &str) -> std::io::Result<PathBuf> {
        let path = self.folder.join(name);
        wellworn_core::files::replace(&path, content.as_bytes()).map(|()| path)
    }
}

impl Reviewer for Headless {
    fn profile(&self) -> String {
        format!("{} {}", self.host.name(), self.origin.model).trim_end().to_owned()
    }

    fn ask(&self, prompt: &Prompt, deadline: Duration) -> Result<Reply, CallError> {
        let unprepared = |error: std::io::Error| {
            CallError::Failed(format!("cannot prepare {}: {error}", self.host.name()))
        };
        let scratch = tempfile::Builder::new().prefix("wellworn-review").tempdir().map_err(unprepared)?;
        // These names come from a transcript and go on a command line.
        let [provider, model] = [&self.origin.provider, &self.origin.model].map(|name| {
            Some(name.as_str()).filter(|it| {
                it.starts_with(char::is_alphanumeric)
                    && it.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:/@[]".contains(c))
            })
        });
        if model.is_none() && !self.origin.model.is_empty() {
            return Err(CallError::Failed(
                "the transcript's model name is not one that can be asked for".into(),
            ));
        }
        let folder = &dunce::canonicalize(&scratch).map_err(unprepared)?;
        let call =
            Call { env: &self.env, folder, system: &prompt.system, provider, model, program: &self.program };
        let finished =
            process::run(&mut self.host.review_command(&call).map_err(unprepared)?, &prompt.user, deadline);
        self.host.clean_up_review(&call);
        self.host.review_reply(&finished?)
    }

    fn price(&self, usage: &Usage) -> Option<f64> {
        wellworn_providers::list_price(&self.origin.model, usage)
    }
}

/// The JSON values among the lines that a host printed.
pub(crate) fn json_lines(finished: &Finished) -> Vec<Value> {
    finished.out.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}

pub(crate) fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or_default()
}

/// The error that a host reported in `message`, or else its exit status.
pub(crate) fn failure(message: Option<&Value>, finished: &Finished) -> CallError {
    message
        .and_then(Value::as_str)
        .map_or_else(|| finished.failure(), |message| CallError::Failed(message.to_owned()))
}

/// Whether a file of accounts by provider has a subscription's login for this one, or for any.
pub(crate) fn has_login(file: &Path, provider: &str) -> bool {
    let accounts = crate::setup::read_json(file);
    accounts
        .as_object()
        .into_iter()
        .flatten()
        .any(|(name, account)| (provider.is_empty() || name == provider) && account["type"] == "oauth")
}
