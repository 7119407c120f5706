//! Where a host sends a conversation: the endpoint, the provider and the account.
//!
//! Say that a repository's `.claude/settings.local.json` names a company gateway, and the user's own
//! settings name a personal key. At each prompt the hook works out the conversation's [`Route`] and
//! adds its digest to the [`RouteLog`]. When the transcript is read, each exchange is queued with
//! that digest. Before a review, the same function works out the route of the reviewer, which would
//! start in an empty folder and so use the personal key. The digests differ, and nothing is sent that
//! way.
//!
//! A route holds whatever could move a request or change who pays for it, and nobody interprets
//! those values. So two routes that lead to one place may differ, which costs a review. Storing the
//! route itself would save that review, but would also store keys.

pub(crate) mod env_file;
mod log;

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use serde::Deserialize;
use serde_json::Value;
use walkdir::WalkDir;
use wellworn_core::evidence::Session;
use wellworn_core::{digest, files, guard};

use crate::{Environment, Host};

pub use log::RouteLog;

/// A proxy can read what passes through it, and a company may require one.
const PROXY_VARIABLES: &[&str] =
    &["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"];

/// Not `Debug` or `Serialize`, because it holds keys.
pub struct Route {
    address: Option<String>,
    service: String,
    facts: BTreeMap<String, String>,
}

/// One run of a host, which is holding a conversation or would review one.
#[derive(Clone, Copy)]
pub struct HostRun<'a> {
    pub env: &'a Environment,
    /// Where the host starts, and so whose project settings it reads.
    pub folder: &'a Path,
    /// Empty in a host that does not name its providers.
    pub provider: &'a str,
    pub stage: RunStage<'a>,
}

#[derive(Clone, Copy)]
pub enum RunStage<'a> {
    /// It has called a hook. The variables that its settings define are in the environment by now.
    Running { transcript: Option<&'a Path>, report: &'a RouteReport },
    /// It has yet to start. `carried` is what [`Host::settings_to_carry`] gave, or null.
    Planned { carried: &'a Value },
}

/// What a shim sees from inside its host, and no file shows.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct RouteReport {
    pub provider: String,
    /// The address that the host's merged settings give the provider, if they give one.
    pub configured_endpoint: Option<String>,
    /// An extension or an option on the command line has taken the provider over.
    pub is_overridden: bool,
}

impl Route {
    /// `None` if the host is doing something that cannot be followed from outside.
    pub fn of(host: &dyn Host, run: &HostRun) -> Option<Route> {
        let mut route = host.route(run)?;
        route.add("login folder", &crate::account(host, run.env));
        Some(route)
    }

    /// A route through `address`, or else straight to `service`.
    pub(crate) fn through(address: Option<&str>, service: &str, env: &Environment) -> Route {
        let mut route = Route {
            address: address.map(str::to_owned),
            service: service.to_owned(),
            facts: BTreeMap::new(),
        };
        route.add("endpoint", address.unwrap_or(service));
        route.add_variables(env, PROXY_VARIABLES);
        route
    }

    /// The same route, with the address to show for it where that is no part of its digest.
    pub(crate) fn shown_at(self, address: Option<&str>) -> Route {
        Route { address: address.map(str::to_owned), ..self }
    }

    pub(crate) fn add(&mut self, name: &str, value: &str) {
        self.facts.insert(name.to_owned(), value.to_owned());
    }

    pub(crate) fn add_setting(&mut self, name: &str, value: &Value) {
        if !value.is_null() {
            self.add(name, &value.to_string());
        }
    }

    /// Adds each variable whose name starts with one of `prefixes`.
    pub(crate) fn add_variables(&mut self, env: &Environment, prefixes: &[&str]) {
        for (name, value) in env.starting_with(prefixes) {
            self.add(name, value);
        }
    }

    /// Adds each variable that a piece of settings mentions, as `$GATEWAY_KEY` or in any other way.
    pub(crate) fn add_variables_named_in(&mut self, env: &Environment, settings: &str) {
        let words = settings.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        for word in words.filter(|word| word.len() > 1) {
            if let Some(value) = env.get(word) {
                self.add(word, value);
            }
        }
    }

    /// Adds a provider's entry in a host's file of logins.
    pub(crate) fn add_login(&mut self, login: &Value) {
        let mut lasting = login.clone();
        if let Some(fields) = lasting.as_object_mut() {
            // These change at each refresh, while the account stays.
            fields.retain(|name, _| !matches!(name.as_str(), "access" | "refresh" | "expires"));
        }
        self.add_setting("login", &lasting);
    }

    /// Adds the variables from which, by custom, a provider takes its key and address.
    pub(crate) fn add_customary_variables(&mut self, env: &Environment, provider: &str) {
        let vendor = provider.split(['-', '_']).next().unwrap_or_default().to_uppercase();
        let others: &[&str] = match vendor.as_str() {
            "AMAZON" => &["AWS_"],
            "GOOGLE" => &["GEMINI_API_", "GCLOUD_", "VERTEX_"],
            "GITHUB" => &["COPILOT_", "GH_TOKEN"],
            "HUGGINGFACE" => &["HF_"],
            "MOONSHOTAI" => &["MOONSHOT_"],
            "TOGETHERAI" => &["TOGETHER_"],
            "VERCEL" => &["AI_GATEWAY_"],
            "ZAI" | "ZHIPUAI" => &["ZHIPU_"],
            _ => &[],
        };
        self.add_variables(env, others);
        // OpenCode is also a provider, and its other variables are about the program.
        let own = if vendor == "OPENCODE" { "OPENCODE_API_".to_owned() } else { format!("{vendor}_") };
        self.add_variables(env, &[&own]);
    }

    pub fn endpoint(&self) -> String {
        // Guarded only here: hooks never show it, and starting the guard would take a third of their time.
        match &self.address {
            Some(address) => without_credentials(address),
            None => guard::error_line(&self.service).to_string(),
        }
    }

    /// All that is ever stored of a route.
    pub fn digest(&self) -> String {
        let mut parts = Vec::new();
        for (name, value) in &self.facts {
            parts.extend([name.as_str(), value.as_str()]);
        }
        digest::marker(&parts)
    }
}

impl<'a> HostRun<'a> {
    /// A run that would start in `folder` with no settings but those it finds.
    pub fn planned(env: &'a Environment, folder: &'a Path, provider: &'a str) -> HostRun<'a> {
        HostRun { env, folder, provider, stage: RunStage::Planned { carried: &Value::Null } }
    }
}

/// Stands for a reviewer's folder, which will be empty. Hosts also read settings above it.
pub(crate) fn empty_folder() -> PathBuf {
    std::env::temp_dir().join("wellworn-review")
}

/// Remembers which folders choose a route of their own. Finding that out reads all of a host's settings twice,
/// and many sessions start in one folder. Settings change, so keep it for one reading only.
#[derive(Default)]
pub struct FolderRoutes {
    /// By host, folder and provider.
    known: Mutex<HashMap<(&'static str, PathBuf, String), bool>>,
}

impl FolderRoutes {
    /// The folder in which a session started, if its settings choose a route.
    pub fn folder_with_own_route(&self, session: &Session, env: &Environment) -> Option<PathBuf> {
        let host = crate::host(session.host)?;
        let folder = PathBuf::from(session.folder.as_ref()?);
        if !folder.is_absolute() {
            return None;
        }
        let provider = session.provider.as_deref().unwrap_or_default();
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        let entry = known.entry((session.host, folder.clone(), provider.to_owned()));
        if *entry.or_insert_with(|| has_own_route(host, env, &folder, provider)) {
            Some(folder)
        } else {
            None
        }
    }
}

/// Whether the settings in or above `folder` send the host another way than it goes without them.
pub(crate) fn has_own_route(host: &dyn Host, env: &Environment, folder: &Path, provider: &str) -> bool {
    let digest_in =
        |folder: &Path| host.route(&HostRun::planned(env, folder, provider)).map(|route| route.digest());
    digest_in(folder) != digest_in(&empty_folder())
}

/// Whether the source of a plugin in `folder` has `word`. For history that no shim saw, that is the
/// only sign that the plugin moves a provider.
pub(crate) fn plugins_mention(folder: &Path, word: &str) -> bool {
    let mut sources = WalkDir::new(folder).max_depth(2).into_iter().flatten();
    sources.any(|source| files::read_text(source.path()).is_ok_and(|text| text.contains(word)))
}

/// `https://ana:secret@gateway.example/v1?key=secret` becomes `https://gateway.example`.
fn without_credentials(address: &str) -> String {
    let (scheme, rest) = address.split_once("://").unwrap_or(("https", address));
    let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
    let server = authority.rsplit('@').next().unwrap_or_default();
    format!("{scheme}://{server}").replace(char::is_control, "")
}
