//! [`Evidence`] as JSON, and the migration of what version 0.1.0 stored.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::record::{Evidence, ExchangeRecord, Step, StepKind, is_default};
use super::{CommandRun, Origin, Sandbox, StartedBy};
use crate::guard::{self, Clean};
use crate::shell::Outcome;
use crate::time::Millis;

impl Evidence {
    /// Raise it when the stored form changes, or when transcripts are read better, so that those that
    /// still exist are read again. Evidence with no version is version 1.
    pub const VERSION: u32 = 4;
}

#[derive(Serialize)]
struct Written<'e> {
    version: u32,
    host: &'e str,
    origin: StartedBy,
    #[serde(skip_serializing_if = "Option::is_none")]
    held_by: &'e Option<Origin>,
    family: &'e [u64],
    #[serde(skip_serializing_if = "is_default")]
    is_migrated: bool,
    exchanges: &'e [ExchangeRecord],
}

/// The fields of all versions, so that any is read in one pass.
#[derive(Deserialize)]
struct AnyVersion {
    version: Option<u32>,
    host: String,
    #[serde(default)]
    origin: StartedBy,
    held_by: Option<Origin>,
    family: Vec<u64>,
    #[serde(default)]
    is_migrated: bool,
    #[serde(default)]
    exchanges: Vec<ExchangeRecord>,
    #[serde(default)]
    steps: Vec<FirstStep>,
}

impl Serialize for Evidence {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Evidence { host, origin, held_by, family, is_migrated, exchanges } = self;
        let version = Evidence::VERSION;
        Written { version, host, origin: *origin, held_by, family, is_migrated: *is_migrated, exchanges }
            .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Evidence {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Evidence, D::Error> {
        let AnyVersion { version, host, origin, held_by, family, is_migrated, exchanges, steps } =
            AnyVersion::deserialize(deserializer)?;
        let mut evidence = Evidence { host, origin, held_by, family, is_migrated, exchanges };
        match version {
            Some(version) if version > Evidence::VERSION => {
                return Err(D::Error::custom(format!(
                    "a newer Wellworn stored this evidence (version {version})"
                )));
            }
            Some(_) => {}
            None => {
                evidence.is_migrated = true;
                evidence.exchanges.extend(migrate(steps));
            }
        }
        evidence.note_setbacks();
        Ok(evidence)
    }
}

// Steps are most of what is stored, so they are written as arrays, without the names of their fields.
impl Serialize for Step {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (self.key, self.at, self.call, &self.kind).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Step {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Step, D::Error> {
        let (key, at, call, kind) = Deserialize::deserialize(deserializer)?;
        Ok(Step { key, at, call, kind })
    }
}

/// A step of version 1.
#[derive(Deserialize)]
struct FirstStep {
    key: u64,
    at: Millis,
    call: u32,
    deed: FirstStepKind,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum FirstStepKind {
    Ran {
        command: Clean,
        #[serde(default)]
        folder: Clean,
        outcome: Outcome,
        #[serde(default)]
        error: Option<Clean>,
        #[serde(default)]
        sandbox: Sandbox,
        #[serde(default)]
        redirection: Clean,
        #[serde(default)]
        seems_fine: bool,
    },
    Edited(Clean),
}

/// Version 1 did not know where exchanges begin, so its steps become one.
fn migrate(old_steps: Vec<FirstStep>) -> Option<ExchangeRecord> {
    let first = old_steps.first()?;
    let mut exchange = ExchangeRecord { key: first.key, at: first.at, ..ExchangeRecord::default() };
    for FirstStep { key, at, call, deed } in old_steps {
        let kind = match deed {
            FirstStepKind::Edited(file) => StepKind::Edited(file),
            FirstStepKind::Ran { command, folder, outcome, error, sandbox, redirection, seems_fine } => {
                StepKind::Ran(CommandRun {
                    // It wrote slots such as `'<message>'` in place of long words.
                    is_cut: command.contains(" '<"),
                    text: command,
                    redirections: if redirection.is_empty() {
                        redirection
                    } else {
                        guard::clean(redirection.trim())
                    },
                    errors: error.into_iter().collect(),
                    folder,
                    outcome,
                    seems_fine,
                    sandbox,
                    ..CommandRun::default()
                })
            }
        };
        if kind.is_failure() {
            exchange.failed_calls += 1;
        }
        exchange.steps.push(Step { key, at, call, kind });
    }
    Some(exchange)
}
