use std::collections::HashMap;
use std::ffi::OsString;
use std::path::PathBuf;

use wellworn_core::time::Clock;

/// The home folder and variables that decide where hosts keep things. The front end passes them in.
#[derive(Clone, Debug, Default)]
pub struct Environment {
    pub home: PathBuf,
    pub variables: HashMap<OsString, OsString>,
    pub clock: Clock,
}

impl Environment {
    /// A variable's value, unless it is unset or empty.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.variables.get(&OsString::from(name))?.to_str().filter(|value| !value.is_empty())
    }

    /// The variables that are set, and whose names start with one of `prefixes`.
    pub fn starting_with(&self, prefixes: &[&str]) -> impl Iterator<Item = (&str, &str)> {
        let all = self.variables.iter().filter_map(|(name, value)| Some((name.to_str()?, value.to_str()?)));
        all.filter(|(name, value)| {
            !value.is_empty() && prefixes.iter().any(|prefix| name.starts_with(prefix))
        })
    }

    pub fn set(&mut self, name: &str, value: &str) {
        self.variables.insert(name.into(), value.into());
    }

    pub fn path(&self, name: &str) -> Option<PathBuf> {
        self.get(name).map(|value| self.expand(value))
    }

    /// The folder that a variable names, or else `default` below the home folder.
    pub fn folder(&self, name: &str, default: &str) -> PathBuf {
        self.path(name).unwrap_or_else(|| self.home.join(default))
    }

    pub fn expand(&self, path: &str) -> PathBuf {
        path.strip_prefix("~/").map_or_else(|| PathBuf::from(path), |rest| self.home.join(rest))
    }
}
