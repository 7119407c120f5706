//! Dormancy for learned skills that fail, and archive proposals for those that nobody uses.

use super::health::{TrackRecord, idle_sessions, is_too_idle};
use crate::library::{
    Actor, Change, Closing, Draft, Library, Operation, Owner, ProposalStatus, RevisionAction, Skill, Source,
    State, Support,
};
use crate::settings::Settings;
use crate::store::LogKind;
use crate::{Result, guard, text};

/// Applies the rules of retirement, and returns what the user should hear.
pub fn retire(library: &Library, settings: &Settings) -> Result<Vec<String>> {
    if !may_have_work(library, settings)? {
        return Ok(Vec::new());
    }
    library.write(|| {
        // A skill that the user has just edited is theirs, and is not retired.
        for skill in library.skills().learned()? {
            library.sync_skill(&skill.name)?;
        }
        let mut notices = Vec::new();
        for skill in library.skills().learned()?.into_iter().filter(Skill::is_live) {
            let record = TrackRecord::of(library, &skill)?;
            if record.is_failing(settings) {
                notices.push(put_to_sleep(library, &skill, record)?);
            } else {
                notices.extend(propose_archive_if_idle(library, &skill, settings)?);
            }
        }
        Ok(notices)
    })
}

/// Most rounds change nothing, and so need not wait for the write lock.
fn may_have_work(library: &Library, settings: &Settings) -> Result<bool> {
    for skill in library.skills().learned()?.into_iter().filter(Skill::is_live) {
        if TrackRecord::of(library, &skill)?.is_failing(settings) {
            return Ok(true);
        }
        let is_idle = is_too_idle(idle_sessions(library, &skill)?, settings);
        let needs_change = match library.proposals().find(ProposalStatus::Open, &skill.name)? {
            Some(waiting) => waiting.draft.source == Source::Retention && !is_idle,
            None => is_idle,
        };
        if needs_change {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether one of these skills would be put to sleep. That is much quicker to find out than to [`retire`].
pub fn is_any_failing(library: &Library, names: &[String], settings: &Settings) -> Result<bool> {
    for name in names {
        if let Some(skill) = library.skills().find(name)?
            && (skill.owner, skill.state) == (Owner::Agent, State::Active)
            && TrackRecord::of(library, &skill)?.is_failing(settings)
        {
            return Ok(true);
        }
    }
    Ok(false)
}

fn put_to_sleep(library: &Library, skill: &Skill, record: TrackRecord) -> Result<String> {
    let name = &skill.name;
    let reason = format!(
        "only {} of its {} succeeded",
        record.successes,
        text::count(record.invocations as usize, "invocation")
    );
    let sleep = Operation::on(skill, library.skills().content(skill)?, RevisionAction::Sleep, &reason);
    library.apply(Operation { state: State::Dormant, owner: Owner::Agent, actor: Actor::System, ..sleep })?;
    library.log().add(LogKind::Dormant, name, &reason)?;
    Ok(format!("{name} is dormant: {reason}. `wellworn revive {name}` wakes it."))
}

/// Also withdraws such a proposal once the skill is used again.
fn propose_archive_if_idle(library: &Library, skill: &Skill, settings: &Settings) -> Result<Option<String>> {
    let idle = idle_sessions(library, skill)?;
    let is_idle = is_too_idle(idle, settings);
    if let Some(waiting) = library.proposals().find(ProposalStatus::Open, &skill.name)? {
        if waiting.draft.source == Source::Retention && !is_idle {
            library.proposals().close(&waiting, Closing::Withdrawn, "it was used again")?;
        }
        return Ok(None);
    }
    if !is_idle {
        return Ok(None);
    }
    let text = library.skills().content(skill)?.text().into_owned();
    let reason = guard::clean(&format!("It was on offer in {idle} sessions without being used."));
    let draft = Draft {
        target: Some(skill.version.clone()),
        ..Draft::new(Change::Archive, text, reason, Support::default(), Source::Retention)
    };
    library.proposals().open(&skill.name, &draft)?;
    library.log().add(LogKind::Waiting, &skill.name, &format!("archive: unused for {idle} sessions"))?;
    Ok(Some(format!(
        "{} has gone unused for {idle} sessions; a proposal to archive it is waiting.",
        skill.name
    )))
}
