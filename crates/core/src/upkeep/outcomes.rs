//! Records how each use of a skill went: from what a transcript shows, or from what someone says of it.

use std::collections::HashMap;

use super::activity::{Activity, ExchangeWithSkills, SkillLoad};
use super::health::RecordScope;
use super::shared::session_of_account;
use super::{Arrival, Judgement, Rubric, Use, Uses};
use crate::library::{Library, Revision, Skill, State};
use crate::search::Symptom;
use crate::skill::SkillFile;
use crate::time::Millis;
use crate::{Result, digest, guard};

/// What someone says of a skill's use.
pub enum Testimony<'a> {
    /// The user's verdict overrules the last use's outcome, as often as they like.
    User { succeeded: bool },
    /// A server's client has one word on each use. A second one counts as a new use.
    Client { succeeded: bool, why: Option<&'a str> },
    /// The same for a skill that many accounts share. It is about that account's last use, and gives no reason,
    /// since a reason may quote a conversation.
    Member { account: &'a str, succeeded: bool },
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
    let mut by_name = HashMap::<&str, Vec<(&ExchangeWithSkills, &SkillLoad)>>::new();
    for exchange in &activity.exchanges {
        for load in &exchange.loads {
            by_name.entry(&load.name).or_default().push((exchange, load));
        }
    }
    library.write(|| {
        for (name, loads) in &by_name {
            library.sync_skill(name)?;
            if let Some(skill) = library.skills().find(name)? {
                record_loads(library, activity, &skill, loads)?;
            }
        }
        if activity.counts_as_idle {
            Uses(library.partition()).count_session(&activity.session, &activity.host, activity.started)?;
        }
        Ok(())
    })
}

fn record_loads(
    library: &Library,
    activity: &Activity,
    skill: &Skill,
    loads: &[(&ExchangeWithSkills, &SkillLoad)],
) -> Result<()> {
    let uses = Uses(library.partition());
    let history = library.skills().history(skill)?;
    for (exchange, load) in loads {
        let key = format!("{:016x}", exchange.key);
        // One sending is judged once, in the first turn that follows it.
        if load.is_from_earlier && uses.was_followed_in_another_turn(skill, &activity.session, &key)? {
            continue;
        }
        let Some((revision, file)) = in_force_at(&history, exchange.at) else { continue };
        if load.arrival == Arrival::Sent && file.traits.always_on {
            continue;
        }
        let rubric = Rubric::new(&file.body, symptoms_of(library, skill, &file)?);
        let judgement = rubric.judge(&exchange.turn, load.arrival, load.since);
        if load.is_from_earlier && !judgement.was_followed() {
            continue;
        }
        let used = Use {
            session: activity.session.clone(),
            host: activity.host.clone(),
            at: exchange.at,
            revision: revision.generation,
            succeeded: judgement.succeeded(),
            why: judgement.to_string(),
            was_ignored: load.arrival == Arrival::Sent && judgement == Judgement::NotFollowed,
            is_overruled: false,
        };
        uses.save(skill, &key, &used)?;
    }
    Ok(())
}

fn in_force_at(history: &[Revision], time: Millis) -> Option<(&Revision, SkillFile)> {
    let revision = history.iter().rfind(|revision| revision.at <= time)?;
    if revision.state == State::Archived {
        return None;
    }
    Some((revision, revision.content.parse().ok()?))
}

/// The failures that a skill answers. One that 0.1.0 learned has them only in its proposals.
pub(crate) fn symptoms_of(library: &Library, skill: &Skill, file: &SkillFile) -> Result<Vec<Symptom>> {
    let mut symptoms = Symptom::all_of(file);
    if file.traits.on_failure.is_empty() {
        for proposal in library.proposals().behind(skill)? {
            symptoms.extend(proposal.draft.support.failures.iter().filter_map(Symptom::of));
        }
    }
    Ok(symptoms)
}

pub fn record_testimony(library: &Library, skill: &Skill, testimony: Testimony) -> Result<()> {
    library.write(|| match testimony {
        Testimony::User { succeeded } => {
            let why = if succeeded { "the user said good" } else { "the user said bad" };
            overrule(library, skill, None, succeeded, why, true)
        }
        Testimony::Client { succeeded, why } => {
            let why = guard::error_line(why.unwrap_or("the host said so"));
            overrule(library, skill, None, succeeded, &why, false)
        }
        Testimony::Member { account, succeeded } => {
            overrule(library, skill, Some(&session_of_account(account)), succeeded, "the host said so", false)
        }
        Testimony::Agent { connection, succeeded, has_transcript } => {
            let why = match succeeded {
                None => "loaded over MCP",
                Some(true) => "the agent reported success",
                Some(false) => "the agent reported failure",
            };
            let mut used = Use { succeeded, why: why.into(), ..unseen_use(library, skill) };
            if !has_transcript {
                used.session = connection.to_owned();
                used.host = Use::OVER_MCP.into();
            }
            Uses(library.partition()).save(skill, connection, &used)
        }
    })
}

/// Sets the outcome of the last use, or else adds a use that has it. With a `session`, only its uses count.
fn overrule(
    library: &Library,
    skill: &Skill,
    session: Option<&str>,
    succeeded: bool,
    why: &str,
    may_repeat: bool,
) -> Result<()> {
    let uses = Uses(library.partition());
    let scope = RecordScope::of(&library.skills().history(skill)?);
    let key = match uses.last(skill, session)?.filter(|last| scope.counts(last.revision)) {
        Some(last) if may_repeat || !last.is_overruled => last.key,
        _ => {
            let key = digest::random_id(8);
            let session = session.unwrap_or_default().to_owned();
            uses.save(skill, &key, &Use { session, ..unseen_use(library, skill) })?;
            key
        }
    };
    uses.overrule(skill, &key, succeeded, why)
}

/// A use, at this moment, that no transcript showed.
fn unseen_use(library: &Library, skill: &Skill) -> Use {
    Use {
        session: String::new(),
        host: String::new(),
        at: library.partition().store.now(),
        revision: skill.version.generation,
        succeeded: None,
        why: String::new(),
        was_ignored: false,
        is_overruled: false,
    }
}
