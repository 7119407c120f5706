use std::collections::HashMap;
use std::ffi::OsString;
use std::path::PathBuf;

use wellworn_core::time::Clock;

/// The home folder and variables that decide where hosts keep things. The front end passes them in.
#[derive(Clone, Debug, Default)]
pub struct Environment {
    pub home: PathBuf,
    variables: HashMap<OsString, OsString>,
    pub clock: Clock,
}

impl Environment {
    pub fn new(home: PathBuf, variables: impl Iterator<Item = (OsString, OsString)>) -> Environment {
        let variables = variables.map(|(name, value)| (key(name), value)).collect();
        Environment { home, variables, clock: Clock::default() }
    }

    /// Whether a variable is set, even if to nothing.
    pub fn has(&self, name: &str) -> bool {
        self.variables.contains_key(&key(name))
    }

    /// A variable's value, unless it is unset or empty.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.variables.get(&key(name))?.to_str().filter(|value| !value.is_empty())
    }

    /// The variables that are set, and whose names start with one of `prefixes`.
    pub fn starting_with(&self, prefixes: &[&str]) -> impl Iterator<Item = (&str, &str)> {
        let all = self.variables.iter().filter_map(|(name, value)| Some((name.to_str()?, value.to_str()?)));
        all.filter(|(name, value)| {
            !value.is_empty() && prefixes.iter().any(|prefix| name.starts_with(prefix))
        })
    }

    pub fn set(&mut self, name: &str, value: &str) {
        self.variables.insert(key(name), value.into());
    }

    pub fn path(&self, name: &str) -> Option<PathBuf> {
        self.get(name).map(|value| self.expand(value))
    }

    /// The folder that a variable names, or else `default` below the home folder.
    pub fn folder(&self, name: &str, default: &str) -> PathBuf {
        self.path(name).unwrap_or_else(|| self.home.join(default))
    }

    pub fn expand(&self, path: &str) -> PathBuf {
        match path.strip_prefix('~').and_then(|rest| rest.strip_prefix(std::path::is_separator)) {
            Some(rest) => self.home.join(rest),
            None => PathBuf::from(path),
        }
    }
}

/// Windows ignores case in the names of variables, and spells `PATH` as `Path`.
fn key(name: impl Into<OsString>) -> OsString {
    let mut name = name.into();
    if cfg!(windows) {
        name.make_ascii_uppercase();
    }
    name
}
