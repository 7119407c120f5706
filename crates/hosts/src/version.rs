//! Whether an installed host is new enough.

use std::process::Command;
use std::time::Duration;

use wellworn_providers::process;

use crate::reviewer::find_program;
use crate::{Environment, Host};

const DEADLINE: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct HostVersion(pub u32, pub u32, pub u32);

impl HostVersion {
    /// The first version in a text such as `codex-cli 0.129.0-alpha.2`.
    pub(crate) fn find_in(text: &str) -> Option<HostVersion> {
        text.split(|c: char| !c.is_ascii_digit() && c != '.').find_map(|word| {
            let mut numbers = word.split('.').map(|number| number.parse().ok());
            Some(HostVersion(numbers.next()??, numbers.next()??, numbers.next()??))
        })
    }
}

impl std::fmt::Display for HostVersion {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}.{}.{}", self.0, self.1, self.2)
    }
}

/// What to tell the user if the host on the PATH is too old. One that names no version passes.
pub fn why_too_old(host: &dyn Host, env: &Environment) -> Option<String> {
    let mut command = Command::new(find_program(host, env)?);
    let printed = process::run(command.arg("--version"), "", DEADLINE).ok()?;
    let installed = HostVersion::find_in(&printed.out).or_else(|| HostVersion::find_in(&printed.err))?;
    let oldest = host.oldest_version();
    // A build from source calls itself 0.0.0.
    if !printed.status.success() || installed >= oldest || installed == HostVersion(0, 0, 0) {
        return None;
    }
    Some(format!("{} {installed} is too old: upgrade it to {oldest} or later", host.name()))
}
