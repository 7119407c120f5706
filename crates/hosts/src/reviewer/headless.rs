//! Runs a host as the reviewer: once, in an empty folder, with no tools and no hooks.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use serde_json::Value;
use wellworn_core::files;
use wellworn_core::learn::review::{CallError, Mode, Origin, Prompt, Reply, Reviewer, Usage};
use wellworn_providers::process::{self, Finished};

use super::{CallLimits, host_errors};
use crate::route::{self, HostRun, Route, RunStage};
use crate::{Environment, Host};

/// For a host that takes a limit on the answer, with its thinking.
pub(crate) const MAX_OUTPUT_TOKENS: u64 = 32_000;

pub(super) struct Headless {
    pub host: &'static dyn Host,
    pub program: PathBuf,
    pub env: Environment,
    /// Empty if the conversation was held in another host.
    pub origin: Origin,
    /// The project's settings that put it on the conversation's route, or null.
    pub carried: Value,
    /// The only route that it may take, unless the user named it.
    pub required_digest: Option<String>,
    /// As [`Call::plugins`].
    pub plugins: Vec<PathBuf>,
    pub mode: Mode,
    pub limits: CallLimits,
}

/// One run of a [`Headless`] reviewer.
pub struct Call<'a> {
    pub env: &'a Environment,
    /// An empty folder that is removed afterwards. The host starts in it.
    pub folder: &'a Path,
    pub system: &'a str,
    /// The conversation's provider and model, where it was held in this host.
    pub provider: Option<&'a str>,
    pub model: Option<&'a str>,
    /// What [`Host::settings_to_carry`] gave, if the run needs it. Otherwise null.
    pub carried: &'a Value,
    /// What [`Host::provider_plugins`] gave, unless the conversation is known to have done without them.
    pub plugins: &'a [PathBuf],
    pub limits: CallLimits,
    program: &'a Path,
}

impl Headless {
    /// The route that it would take if it started now.
    fn route(&self) -> Option<Route> {
        let run = HostRun {
            env: &self.env,
            folder: &route::empty_folder(),
            provider: &self.origin.provider,
            stage: RunStage::Planned { carried: &self.carried },
        };
        Route::of(self.host, &run)
    }

    pub fn digest(&self) -> Option<String> {
        self.route().map(|route| route.digest())
    }

    pub fn with_provider_plugins(self) -> Headless {
        Headless { plugins: self.host.provider_plugins(&self.env, &self.origin.provider), ..self }
    }

    /// The model to ask when the conversation's is no longer offered. Only a person's own command may
    /// change the model, and an ARN stays, since it decides the account.
    fn successor(&self) -> Option<String> {
        if self.mode != Mode::Typed || self.origin.model.starts_with("arn:") {
            return None;
        }
        self.host.present_model(&self.env, &self.origin.provider).filter(|model| *model != self.origin.model)
    }

    fn run(&self, model: &str, prompt: &Prompt, deadline: Duration) -> Result<Reply, CallError> {
        // A plan can be minutes old, and the user may have logged in again since.
        if self.required_digest.is_some() && self.required_digest != self.digest() {
            return Err(CallError::Failed("the agent's endpoint or account has just changed".into()));
        }
        let unprepared =
            |error: io::Error| CallError::Failed(format!("cannot prepare {}: {error}", self.host.name()));
        let scratch = tempfile::Builder::new().prefix("wellworn-review").tempdir().map_err(unprepared)?;
        // Carried settings can hold a key.
        files::create_private_folder(scratch.path()).map_err(unprepared)?;
        let call = Call {
            env: &self.env,
            folder: &dunce::canonicalize(&scratch).map_err(unprepared)?,
            system: &prompt.system,
            provider: as_argument("provider", &self.origin.provider)?,
            model: as_argument("model", model)?,
            carried: &self.carried,
            plugins: &self.plugins,
            limits: self.limits,
            program: &self.program,
        };
        let mut command = self.host.review_command(&call).map_err(unprepared)?;
        let mut finished = process::run(&mut command, &prompt.user, deadline);
        if let Ok(finished) = &mut finished {
            finished.out += &self.host.saved_review(&call);
        }
        self.host.clean_up_review(&call);
        self.host.review_reply(&finished?)
    }
}

impl Reviewer for Headless {
    fn profile(&self) -> String {
        format!("{} {}", self.host.name(), self.origin.model).trim_end().to_owned()
    }

    fn endpoint(&self) -> Option<String> {
        if !self.plugins.is_empty() {
            return Some("the address that your extension gives it".to_owned());
        }
        let endpoint = self.route()?.endpoint();
        if endpoint.is_empty() { None } else { Some(endpoint) }
    }

    fn ask(&self, prompt: &Prompt, deadline: Duration) -> Result<Reply, CallError> {
        let mut result = self.run(&self.origin.model, prompt, deadline);
        if let Err(CallError::Failed(message)) = &result
            && host_errors::is_unknown_model(message)
            && let Some(successor) = self.successor()
        {
            result = self.run(&successor, prompt, deadline);
        }
        let Err(CallError::Failed(message)) = result else { return result };
        if host_errors::is_busy(&message) {
            return Err(CallError::Busy { message, retry_after: None });
        }
        if host_errors::is_wrong_usage(&message)
            && let Some(too_old) = crate::why_too_old(self.host, &self.env)
        {
            return Err(CallError::Failed(too_old));
        }
        Err(CallError::Failed(message))
    }

    fn price(&self, usage: &Usage) -> Option<f64> {
        wellworn_providers::list_price(&self.origin.model, usage)
    }
}

/// A name from a transcript, if it can safely go on a command line. Leaving a bad one out would send
/// the review to the host's default instead.
fn as_argument<'n>(kind: &str, name: &'n str) -> Result<Option<&'n str>, CallError> {
    if name.is_empty() {
        return Ok(None);
    }
    let is_plain = name.starts_with(char::is_alphanumeric)
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:/@[]".contains(c));
    if !is_plain {
        return Err(CallError::Failed(format!(
            "the transcript's {kind} name is not one that can be asked for"
        )));
    }
    Ok(Some(name))
}

impl Call<'_> {
    /// The host's program with these space-separated arguments.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(self.program);
        command.args(arguments.split_whitespace()).current_dir(self.folder).env("PWD", self.folder);
        command
    }

    /// Writes a file into the run's folder.
    pub fn write(&self, name: &str, content: &str) -> io::Result<PathBuf> {
        let path = self.folder.join(name);
        files::replace(&path, content.as_bytes())?;
        Ok(path)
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
    match message.and_then(Value::as_str) {
        Some(message) => CallError::Failed(message.to_owned()),
        None => finished.failure(),
    }
}

/// A host says 0 of a model whose price it does not know.
pub(crate) fn known_cost(usd: &Value) -> Option<f64> {
    usd.as_f64().filter(|usd| *usd > 0.0)
}

/// The reply, unless the host's word for how it ended says that it is not whole.
pub(crate) fn unless_stopped(ending: &Value, reply: Reply) -> Result<Reply, CallError> {
    match wellworn_providers::stop_reason(ending) {
        Some(reason) => Err(CallError::Stopped { reason, usage: reply.usage }),
        None => Ok(reply),
    }
}
