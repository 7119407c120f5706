//! Says what failed, and what to run next.

use std::io::ErrorKind;
use std::process::ExitCode;

use wellworn_core::Error;

use crate::output;

/// The command has already said what went wrong.
#[derive(Debug)]
pub struct Reported;

/// The command line asks for something that cannot be.
#[derive(Debug)]
pub struct WrongUsage(pub String);

impl std::fmt::Display for Reported {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("failed")
    }
}

impl std::fmt::Display for WrongUsage {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Reported {}
impl std::error::Error for WrongUsage {}

pub fn report(error: &anyhow::Error) -> ExitCode {
    if error.downcast_ref::<std::io::Error>().is_some_and(|cause| cause.kind() == ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    if !error.is::<Reported>() {
        output::tell("error", &format!("{error:#}"));
    }
    if let Some(hint) = error.downcast_ref().and_then(hint) {
        output::tell("hint", hint);
    }
    ExitCode::from(if error.is::<WrongUsage>() { 2 } else { 1 })
}

/// An error and its way out, in one line.
pub fn explained(error: &anyhow::Error) -> String {
    format!(
        "{error:#}{}",
        error.downcast_ref().and_then(hint).map(|hint| format!(". {hint}")).unwrap_or_default()
    )
}

fn hint(error: &Error) -> Option<&'static str> {
    Some(match error {
        Error::NoSuchSkill(_) => "`wellworn list` shows the skills, and `wellworn pending` the drafts.",
        Error::NoSuchProposal(_) => "`wellworn pending` shows what is waiting.",
        Error::NameTaken(_) => "`wellworn edit NAME` changes it.",
        Error::NewerFormat { .. } => "Upgrade Wellworn. Nothing was changed.",
        Error::Damaged { .. } => {
            "`wellworn doctor --repair` sets a damaged database aside, and rebuilds the library from its files."
        }
        Error::File { cause, .. } if cause.kind() == ErrorKind::StorageFull => {
            "Free some space on that disk, and run the command again."
        }
        Error::File { cause, .. }
            if matches!(cause.kind(), ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem) =>
        {
            "Check who may use it, or point WELLWORN_HOME at a folder that you can write to."
        }
        Error::Storage { is_disk_at_fault: true, .. } => {
            "Its disk may be full, or its folder read-only. Free some space, or point WELLWORN_HOME at a folder that you can write to."
        }
        _ => return None,
    })
}
