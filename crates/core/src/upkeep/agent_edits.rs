//! A changed file is taken for the user's edit. When a transcript shows that the agent wrote it, it
//! gets no more trust than any other text of a model's.

use super::activity::Write;
use crate::learn::admit::check_unreviewed;
use crate::library::{Action, Actor, Change, Draft, Library, Operation, Owner, Source, State, Support};
use crate::shell::path;
use crate::{Result, guard};

impl Library<'_> {
    pub(super) fn attribute(&self, write: &Write) -> Result<()> {
        let name = path::skill_name(&write.path).unwrap_or_default();
        let Some(skill) = self.find(&name)?.filter(|skill| skill.state != State::Archived) else {
            return Ok(());
        };
        let Some(file) = self.path(&skill).filter(|file| {
            path::join("", &file.to_string_lossy()).ends_with(write.path.trim_start_matches('~'))
        }) else {
            return Ok(());
        };
        let modified = file
            .metadata()
            .and_then(|it| it.modified())
            .ok()
            .and_then(|it| jiff::Timestamp::try_from(it).ok())
            .map(|it| it.as_millisecond());
        let mut history = self.history(&skill)?;
        let is_by_hand =
            |it: &crate::library::Revision| it.actor == Actor::User && it.reason.starts_with("its file was");
        let is_theirs = modified.is_some_and(|at| (write.between.0..=write.between.1).contains(&at));
        let Some(edit) = history.pop().filter(|last| is_theirs && is_by_hand(last)) else { return Ok(()) };
        // Several writes of one turn may each have been noticed.
        history.retain(|it| !(is_by_hand(it) && it.at >= write.between.0));
        let before = history.pop().filter(|it| it.state != State::Archived);
        let owner = before.as_ref().map_or(Owner::Agent, |it| it.owner);
        let verdict = edit.content.parse().map_err(|problem| problem.to_string()).and_then(|file| {
            check_unreviewed(&file, before.as_ref().and_then(|it| it.content.parse().ok()).as_ref())
        });
        if matches!((&verdict, &before), (Ok(marks), Some(_)) if marks.is_empty()) {
            return self
                .apply(Operation {
                    owner,
                    actor: Actor::Agent,
                    ..Operation::on(
                        &skill,
                        edit.content,
                        Action::Edit,
                        "a transcript shows that the agent made that edit",
                    )
                })
                .map(drop);
        }
        let (content, state) = before
            .as_ref()
            .map_or((edit.content.clone(), State::Archived), |it| (it.content.clone(), it.state));
        let undone = self.apply(Operation {
            owner,
            state,
            actor: Actor::System,
            ..Operation::on(&skill, content, Action::Revert, "the agent's edit needs approval")
        })?;
        let marks = match verdict {
            Ok(marks) if self.pending_named(&name).is_err() => marks,
            verdict => {
                return self.log(
                    "undone",
                    &guard::clean(&name),
                    &guard::clean(&format!(
                        "the agent's edit: {}",
                        verdict.err().unwrap_or("another proposal is waiting".into())
                    )),
                );
            }
        };
        let change = if before.is_some() { Change::Patch } else { Change::Create };
        let draft = Draft::new(
            change,
            edit.content.text().into_owned(),
            guard::clean("The agent wrote this into the skill's file."),
            Support::default(),
            Source::AgentEdit,
        );
        self.propose(&name, &Draft { target: before.map(|_| undone.version), marks, ..draft }).map(drop)
    }
}
