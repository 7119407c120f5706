//! A changed skill file is taken for the user's edit, unless an agent may have made it.
//!
//! If a transcript shows the agent writing the file, the edit gets no more trust than any other text of a
//! model's. But there are endless ways to write a file, so the time counts too: a file that changed while
//! any agent was at work, and that adds a risky line or `always_on`, is put back and waits for approval.

use super::admit::{self, Candidate, Grounds, Verdict};
use crate::library::{
    Actor, Change, Draft, Library, Operation, Owner, Revision, RevisionAction, Skill, Source, State, Support,
};
use crate::shell::path;
use crate::skill::SkillFile;
use crate::store::LogKind;
use crate::time::{DAY, Millis};
use crate::upkeep::{FileWrite, WorkPeriods};
use crate::{Result, guard};

/// By then any transcript that could show who wrote a file has been read.
const UNSETTLED_FOR: Millis = 30 * DAY;

/// A skill's file as it is after one or more edits, and as it was before them.
struct FileEdit {
    skill: Skill,
    edited: Revision,
    /// `None` if the edits made the skill.
    before: Option<Revision>,
}

/// Deals with a write that a transcript shows. Returns what the user should hear.
pub(crate) fn check_write(library: &Library, write: &FileWrite) -> Result<Option<String>> {
    let name = path::skill_name(&write.path).unwrap_or_default();
    library.sync_skill(&name)?;
    let is_that_file = |skill: &Skill| {
        let file = library.path(skill).unwrap_or_default();
        !skill.is_archived()
            && path::join("", &file.to_string_lossy()).ends_with(write.path.trim_start_matches('~'))
    };
    let Some(skill) = library.skills().named(&name)?.into_iter().find(is_that_file) else { return Ok(None) };
    let is_that_write = |at: Millis| (write.between.0..=write.between.1).contains(&at);
    let last_written_at = library.skills().history(&skill)?.last().and_then(|revision| revision.written_at);
    if !last_written_at.is_some_and(is_that_write) {
        return Ok(None);
    }
    // Earlier edits are judged with it, or a harmless one would vouch for a risky one before it.
    let periods = WorkPeriods(library.partition());
    let Some(edit) = FileEdit::within(library, skill, |at| Ok(is_that_write(at) || periods.contain(at)?))?
    else {
        return Ok(None);
    };
    if edit.before.is_some()
        && edit.file().is_some_and(|file| admit::is_harmless_edit(&file, edit.old_file().as_ref()))
    {
        let reason = "a transcript shows that the agent made that edit";
        let owner = edit.owner_before();
        let same_text = Operation::on(&edit.skill, edit.edited.content, RevisionAction::Edit, reason);
        library.apply(Operation { owner, actor: Actor::Agent, ..same_text })?;
        return Ok(None);
    }
    edit.hold(library, Source::AgentEdit).map(Some)
}

/// Holds the risky edits to this project's and the shared skills that were made while an agent was at work.
/// Returns what the user should hear.
pub(crate) fn check_recent(library: &Library) -> Result<Vec<String>> {
    let periods = WorkPeriods(library.partition());
    let mut notices = Vec::new();
    for (skill, written_at) in
        library.skills().edited_on_disk(library.partition().store.now() - UNSETTLED_FOR)?
    {
        let is_visible = skill.shelf.project.is_empty() || skill.shelf.project == library.project.id;
        if !is_visible || !periods.contain(written_at)? {
            continue;
        }
        let Some(edit) = FileEdit::within(library, skill, |at| periods.contain(at))? else { continue };
        let is_dangerous =
            edit.file().is_some_and(|file| !admit::dangers_added(&file, edit.old_file().as_ref()).is_empty());
        if is_dangerous {
            notices.push(edit.hold(library, Source::FileEdit)?);
        }
    }
    Ok(notices)
}

impl FileEdit {
    /// The skill's latest edits, as far back as they were written at a time that `is_suspect`.
    fn within(
        library: &Library,
        skill: Skill,
        is_suspect: impl Fn(Millis) -> Result<bool>,
    ) -> Result<Option<FileEdit>> {
        let mut history = library.skills().history(&skill)?;
        let mut edits = Vec::new();
        while let Some(Revision { written_at: Some(at), .. }) = history.last()
            && is_suspect(*at)?
        {
            edits.extend(history.pop());
        }
        let before = history.pop().filter(|revision| revision.state != State::Archived);
        Ok(edits.into_iter().next().map(|edited| FileEdit { skill, edited, before }))
    }

    fn file(&self) -> Option<SkillFile> {
        self.edited.content.parse().ok()
    }

    fn old_file(&self) -> Option<SkillFile> {
        self.before.as_ref()?.content.parse().ok()
    }

    fn owner_before(&self) -> Owner {
        self.before.as_ref().map_or(Owner::Agent, |before| before.owner)
    }

    /// Puts the file back as it was, and proposes the edit. Returns what the user should hear.
    fn hold(self, library: &Library, source: Source) -> Result<String> {
        let name = &self.skill.name;
        let (content, state, change) = match &self.before {
            Some(before) => (before.content.clone(), before.state, Change::Patch),
            None => (self.edited.content.clone(), State::Archived, Change::Create),
        };
        let (undone_because, reason) = match source {
            Source::AgentEdit => {
                ("the agent's edit needs approval", "The agent wrote this into the skill's file.")
            }
            _ => (
                "its file changed while an agent was at work, and needs approval",
                "The skill's file changed while an agent was at work. If you wrote this, approve it.",
            ),
        };
        library.write(|| {
            let undo = Operation::on(&self.skill, content, RevisionAction::Revert, undone_because);
            let undone = library.apply(Operation {
                owner: self.owner_before(),
                state,
                actor: Actor::System,
                ..undo
            })?;
            let text = self.edited.content.text().into_owned();
            let draft = Draft {
                target: self.before.as_ref().map(|_| undone.version),
                scope: self.skill.shelf.scope,
                ..Draft::new(change, text, guard::clean(reason), Support::default(), source)
            };
            let admission = admit::admit(
                library,
                Candidate { before: self.old_file(), ..Candidate::new(name, draft) },
                Grounds::None,
            )?;
            if admission.verdict == Verdict::Waiting {
                return Ok(format!(
                    "an edit to {name} that an agent may have made is waiting: `wellworn pending`"
                ));
            }
            library.log().add(LogKind::Undone, name, &format!("the agent's edit: {}", admission.why))?;
            Ok(format!(
                "an edit to {name} was undone: {}. `wellworn history {name}` has its text.",
                admission.why
            ))
        })
    }
}
