//! The two ways in which a user keeps one conversation out of learning, as a hook sees them.

use std::io;

use wellworn_core::evidence::is_off_the_record;

use crate::hook::{HookEvent, Payload};
use crate::{Environment, Host, Spool};

/// Set to `off`, it keeps one run of an agent out of learning.
pub const LEARNING_VARIABLE: &str = "WELLWORN_LEARNING";

const KEPT_OUT: &str = "this conversation is off the record, and nothing will be learned from it";

/// Excludes the conversation that called a hook, if the user has asked for that. Returns the line
/// that confirms it: whenever they type the phrase, and at the first prompt under the variable.
pub fn honour(
    host: &dyn Host,
    payload: &Payload,
    env: &Environment,
    spool: Spool,
) -> io::Result<Option<String>> {
    let session = &payload.session_id;
    let event = payload.event(&host.delivery());
    if let HookEvent::Prompt(words, _) = event
        && is_off_the_record(words)
    {
        spool.exclude(host.name(), session)?;
        return Ok(Some(format!("{KEPT_OUT}.")));
    }
    // Merely opening an old conversation, with no turn in it, does not exclude it.
    if !is_switched_off(env) || !matches!(event, HookEvent::Prompt(..) | HookEvent::Finished) {
        return Ok(None);
    }
    if spool.is_excluded(host.name(), session) {
        return Ok(None);
    }
    spool.exclude(host.name(), session)?;
    let mut notice = format!("{KEPT_OUT}, because {LEARNING_VARIABLE} is off.");
    if let Some(hint) = host.stale_environment_hint() {
        notice = format!("{notice} {hint}");
    }
    Ok(Some(notice))
}

fn is_switched_off(env: &Environment) -> bool {
    let value = env.get(LEARNING_VARIABLE).unwrap_or_default().to_lowercase();
    matches!(value.as_str(), "off" | "0" | "false" | "no")
}
