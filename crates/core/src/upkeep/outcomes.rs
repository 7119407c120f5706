//! Decides how a use of a skill went: from what a transcript shows, or from what someone says of it.

use std::collections::HashMap;

use super::activity::{Activity, Run};
use super::{Use, Uses};
use crate::evidence::Ending;
use crate::library::{Action, Library, Revision, Skill, State};
use crate::shell::Outcome;
use crate::skill::mentions::advised_commands;
use crate::{Result, digest, guard};

/// What someone says of a skill's use.
pub enum Testimony<'a> {
    /// The user's verdict overrules the last use's outcome, as often as they like.
    User { succeeded: bool },
    /// A server's client has one word on each use. A second one counts as a new use.
    Client { succeeded: bool, why: Option<&'a str> },
    /// An agent loaded the skill over MCP, or reports how it went. A connection makes only one use, so that
    /// no agent can retire a skill by repeating itself.
    Agent {
        connection: &'a str,
        succeeded: Option<bool>,
        /// Its host's transcript tells of the use too.
        has_transcript: bool,
    },
}

pub fn record_activity(library: &Library, activity: &Activity) -> Result<()> {
    let uses = Uses(library.partition());
    library.write(|| {
        for run in &activity.runs {
            for (name, is_injected) in &run.loads {
                library.sync_skill(name)?;
                let Some(skill) = library.skills().find(name)? else { continue };
                let history = library.skills().history(&skill)?;
                let in_force = history.iter().rfind(|revision| revision.at <= run.at);
                let Some(revision) = in_force.filter(|revision| revision.state != State::Archived) else {
                    continue;
                };
                let Some((succeeded, why)) = outcome(run, revision, *is_injected) else { continue };
                let used = Use {
                    session: activity.session.clone(),
                    host: activity.host.clone(),
                    at: run.at,
                    revision: revision.generation,
                    succeeded,
                    why: why.into(),
                };
                uses.save(&skill, &format!("{:016x}", run.key), &used)?;
            }
        }
        if activity.counts_as_idle {
            uses.count_session(&activity.session, &activity.host, activity.started)?;
        }
        Ok(())
    })
}

pub fn record_testimony(library: &Library, skill: &Skill, testimony: Testimony) -> Result<()> {
    let uses = Uses(library.partition());
    let unseen = Use {
        session: String::new(),
        host: String::new(),
        at: library.partition().store.now(),
        revision: skill.version.generation,
        succeeded: None,
        why: String::new(),
    };
    let overrule = |succeeded: bool, why: &str, may_repeat: bool| {
        let last = uses.last(skill, record_start(&library.skills().history(skill)?))?;
        let key = match last {
            Some(last) if may_repeat || !last.is_overruled => last.key,
            _ => {
                let key = digest::random_id(8);
                uses.save(skill, &key, &unseen)?;
                key
            }
        };
        uses.overrule(skill, &key, succeeded, why)
    };
    library.write(|| match testimony {
        Testimony::User { succeeded: true } => overrule(true, "the user said good", true),
        Testimony::User { succeeded: false } => overrule(false, "the user said bad", true),
        Testimony::Client { succeeded, why } => {
            overrule(succeeded, &guard::error_line(why.unwrap_or("the host said so")), false)
        }
        Testimony::Agent { connection, succeeded, has_transcript } => {
            let why = match succeeded {
                None => "loaded over MCP",
                Some(true) => "the agent reported success",
                Some(false) => "the agent reported failure",
            };
            let mut used = Use { succeeded, why: why.into(), ..unseen.clone() };
            if !has_transcript {
                used.session = connection.to_owned();
                used.host = "mcp".into();
            }
            uses.save(skill, connection, &used)
        }
    })
}

/// The revision from which a skill's present record counts: its last new text, or fresh start.
pub(super) fn record_start(history: &[Revision]) -> i64 {
    let starts_afresh = |earlier: &Revision, later: &Revision| {
        let has_woken = earlier.state != State::Active && later.state == State::Active;
        earlier.content.file != later.content.file || later.action == Action::Revive || has_woken
    };
    history.windows(2).rfind(|pair| starts_afresh(&pair[0], &pair[1])).map_or(1, |pair| pair[1].generation)
}

/// Whether the invocation succeeded, and why. `None` if it is no use at all.
fn outcome(run: &Run, revision: &Revision, is_injected: bool) -> Option<(Option<bool>, &'static str)> {
    let file = revision.content.parse().ok().filter(|file| !(is_injected && file.traits.always_on))?;
    let tasks: Vec<String> =
        advised_commands(&file.body).iter().map(|command| command.task().to_owned()).collect();
    let own: Vec<_> = run.commands.iter().filter(|(task, _)| tasks.contains(task)).collect();
    let known = own.iter().filter(|(_, outcome)| *outcome != Outcome::Unknown);
    let last_of_each: HashMap<_, _> = known.map(|(task, outcome)| (task, *outcome)).collect();
    Some(match (run.ending, run.rejection) {
        (Ending::ProviderError, _) => (None, "a provider error"),
        (_, Some(_)) if is_injected && own.is_empty() => {
            (None, "rejected, but the agent had not followed it")
        }
        (_, Some(rejection)) => (Some(false), rejection),
        (Ending::Open, _) => (None, "the turn did not end"),
        _ if last_of_each.values().any(|outcome| *outcome == Outcome::Failed) => {
            (Some(false), "its commands ended in failure")
        }
        _ => (Some(true), "the turn ended well"),
    })
}
