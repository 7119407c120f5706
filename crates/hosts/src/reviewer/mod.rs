//! Chooses who reviews a conversation.

mod checkup;
mod headless;
mod host_errors;

use std::path::{Path, PathBuf};

use serde_json::Value;
use wellworn_core::learn::review::{Allowance, Mode, Origin, RecordedRoute, Reviewer};
use wellworn_core::settings::{Effort, Settings};
use wellworn_providers::{Api, UserCommand};

use crate::{Environment, HOSTS, Host, Spool, route};

pub use checkup::Checkup;
pub use headless::Call;
use headless::Headless;
pub(crate) use headless::{MAX_OUTPUT_TOKENS, count, failure, json_lines, known_cost, unless_stopped};

/// What `--reviewer` or the `reviewer` setting says.
pub enum Choice {
    /// Each conversation's own host, on the route that the conversation took.
    Auto(CallLimits),
    /// The miner alone.
    None,
    Host(&'static dyn Host, CallLimits),
    Api(Box<Api>),
    Command(String),
}

/// How much one call to a host may think and cost.
#[derive(Clone, Copy)]
pub struct CallLimits {
    pub effort: Effort,
    pub usd: f64,
}

#[derive(Debug, thiserror::Error)]
pub enum ChoiceError {
    #[error("{0:?} is not a reviewer: use auto, none, {hosts}, PROVIDER/MODEL or command:CMD", hosts = host_names())]
    Unknown(String),
    #[error("`{0}` is not on the PATH")]
    NotInstalled(&'static str),
    #[error("{0} cannot be the reviewer: it cannot be run without its tools")]
    CannotReview(&'static str),
    /// The provider, its settings or the model's name will not do.
    #[error("{0}")]
    Provider(String),
}

/// Why a conversation cannot be reviewed here and now.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum NoReviewer {
    #[error("there is no reviewer")]
    NoneChosen,
    #[error("its agent is not known")]
    UnknownHost,
    #[error("{0} is not on the PATH to review its session")]
    NotInstalled(&'static str),
    #[error("{0} cannot review its own sessions: name a `reviewer` for them")]
    CannotReview(&'static str),
    #[error("the session was held under another login to {0}, and waits for a run under that")]
    OtherLogin(&'static str),
    #[error(
        "{host} would send the review to {endpoint}, and the session may have used another endpoint or account"
    )]
    OtherRoute { host: &'static str, endpoint: String },
    #[error(
        "{host} would send the review to {endpoint}, and the project's settings name another endpoint or account"
    )]
    ProjectRoute { host: &'static str, endpoint: String },
    #[error("the session changed its endpoint, provider or account midway")]
    RouteChanged,
    #[error(
        "a plugin, an option or a hidden token chose where {0} sent the session, and a review cannot follow it; `wellworn doctor` says what to do"
    )]
    RouteUntraceable(&'static str),
    #[error("no hook recorded where the session was sent, so only a typed `wellworn learn` reviews it")]
    RouteUnrecorded,
}

impl Choice {
    pub fn parse(text: &str, settings: &Settings, env: &Environment) -> Result<Choice, ChoiceError> {
        let limits = CallLimits { effort: settings.effort, usd: settings.call_usd };
        if text == "auto" {
            return Ok(Choice::Auto(limits));
        }
        if text == "none" {
            return Ok(Choice::None);
        }
        if let Some(command) = text.strip_prefix("command:")
            && !command.trim().is_empty()
        {
            return Ok(Choice::Command(command.to_owned()));
        }
        if let Some(host) = crate::host(text) {
            if !host.can_review() {
                return Err(ChoiceError::CannotReview(host.name()));
            }
            find_program(host, env).ok_or(ChoiceError::NotInstalled(host.program()))?;
            return Ok(Choice::Host(host, limits));
        }
        let Some((provider, model)) = text.split_once('/') else {
            return Err(ChoiceError::Unknown(text.to_owned()));
        };
        let variable = |name: &str| env.get(name).map(str::to_owned);
        let api = Api::new(provider, model, settings.providers.get(provider), &variable);
        Ok(Choice::Api(Box::new(api.map_err(ChoiceError::Provider)?)))
    }

    /// Whether `text` could name a reviewer, on this machine or another.
    pub fn is_well_formed(text: &str) -> bool {
        matches!(text, "auto" | "none")
            || crate::host(text).is_some_and(|host| host.can_review())
            || text.contains('/')
            || text.starts_with("command:")
    }

    /// Whether there is any reviewer to hand.
    pub fn is_available(&self, env: &Environment) -> bool {
        match self {
            Choice::Auto(_) => {
                HOSTS.iter().any(|host| host.can_review() && find_program(*host, env).is_some())
            }
            Choice::None => false,
            Choice::Host(..) | Choice::Api(_) | Choice::Command(_) => true,
        }
    }

    /// What is left on the account that would pay for a conversation's review.
    pub fn allowance(&self, origin: &Origin, env: &Environment, spool: Spool) -> Allowance {
        let host = match self {
            Choice::Auto(_) => crate::host(&origin.host),
            Choice::Host(host, _) => Some(*host),
            Choice::None | Choice::Api(_) | Choice::Command(_) => None,
        };
        let Some(host) = host else { return Allowance::Metered };
        let provider = if origin.host == host.name() { &origin.provider } else { "" };
        host.allowance(env, spool, provider)
    }

    /// The reviewer for a conversation of the project at `root`, or why there is none.
    pub fn reviewer(
        &self,
        origin: &Origin,
        env: &Environment,
        mode: Mode,
        root: &Path,
    ) -> Result<Box<dyn Reviewer>, NoReviewer> {
        match self {
            Choice::None => Err(NoReviewer::NoneChosen),
            Choice::Api(api) => Ok(api.clone()),
            Choice::Command(command) => Ok(Box::new(UserCommand(command.clone()))),
            Choice::Host(host, limits) => {
                Ok(Box::new(headless(*host, origin, env, mode, *limits)?.with_provider_plugins()))
            }
            Choice::Auto(limits) => {
                let host = crate::host(&origin.host).ok_or(NoReviewer::UnknownHost)?;
                let folder = origin.folder.as_deref().unwrap_or(root);
                Ok(Box::new(on_same_route(headless(host, origin, env, mode, *limits)?, folder)?))
            }
        }
    }
}

fn headless(
    host: &'static dyn Host,
    origin: &Origin,
    env: &Environment,
    mode: Mode,
    limits: CallLimits,
) -> Result<Headless, NoReviewer> {
    if !host.can_review() {
        return Err(NoReviewer::CannotReview(host.name()));
    }
    let is_own = origin.host == host.name();
    if is_own && !origin.account.is_empty() && origin.account != crate::account(host, env) {
        return Err(NoReviewer::OtherLogin(host.name()));
    }
    Ok(Headless {
        host,
        program: find_program(host, env).ok_or(NoReviewer::NotInstalled(host.name()))?,
        env: env.clone(),
        origin: if is_own { origin.clone() } else { Origin::default() },
        carried: Value::Null,
        required_digest: None,
        plugins: Vec::new(),
        mode,
        limits,
    })
}

/// The reviewer, if it goes where its conversation went or can be made to. `folder` is where that was held.
fn on_same_route(mut reviewer: Headless, folder: &Path) -> Result<Headless, NoReviewer> {
    let host = reviewer.host.name();
    if reviewer.digest().is_none() {
        return Err(NoReviewer::RouteUntraceable(host));
    }
    let endpoint = reviewer.endpoint().unwrap_or_default();
    match reviewer.origin.route.clone() {
        RecordedRoute::Changed => Err(NoReviewer::RouteChanged),
        RecordedRoute::Untraceable => Err(NoReviewer::RouteUntraceable(host)),
        RecordedRoute::Unrecorded if reviewer.mode == Mode::Automatic => Err(NoReviewer::RouteUnrecorded),
        RecordedRoute::Unrecorded => {
            let had_own_route = reviewer.origin.folder.as_ref().is_some_and(|folder| !folder.exists());
            if had_own_route
                || route::has_own_route(reviewer.host, &reviewer.env, folder, &reviewer.origin.provider)
            {
                return Err(NoReviewer::ProjectRoute { host, endpoint });
            }
            reviewer.required_digest = reviewer.digest();
            Ok(reviewer.with_provider_plugins())
        }
        RecordedRoute::Digest(recorded) => {
            reviewer.required_digest = Some(recorded);
            for carried in [Value::Null, reviewer.host.settings_to_carry(folder)] {
                reviewer.carried = carried;
                if reviewer.digest() == reviewer.required_digest {
                    return Ok(reviewer);
                }
            }
            Err(NoReviewer::OtherRoute { host, endpoint })
        }
    }
}

pub fn find_program(host: &dyn Host, env: &Environment) -> Option<PathBuf> {
    find_on_path(host.program(), env)
}

pub(crate) fn find_on_path(program: &str, env: &Environment) -> Option<PathBuf> {
    let mut found = which::which_in_global(program, Some(env.get("PATH")?)).ok()?;
    found.find(|path| path.is_absolute())
}

fn host_names() -> String {
    let names: Vec<&str> = HOSTS.iter().filter(|host| host.can_review()).map(|host| host.name()).collect();
    names.join(", ")
}

/// Whether a file of accounts by provider has a subscription's login for this one, or for any.
pub(crate) fn has_login(file: &Path, provider: &str) -> bool {
    let accounts = crate::setup::read_json(file);
    let mut accounts = accounts.as_object().into_iter().flatten();
    accounts.any(|(name, account)| (provider.is_empty() || name == provider) && account["type"] == "oauth")
}
