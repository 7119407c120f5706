//! Going back to an earlier revision. That is one more revision, so it can be undone in turn.

use super::operations::named;
use super::write::Operation;
use super::{Library, OtherFileChange, Owner, Revision, RevisionAction, Skill, State};
use crate::{Error, Result};

/// An undo or a revert, which can be shown before it is made.
pub struct Rollback {
    pub skill: Skill,
    before: Revision,
    /// The revision that comes back; `None` if the skill's creation is undone.
    pub after: Option<Revision>,
    /// What the skill will be called.
    name: String,
    action: RevisionAction,
}

impl Rollback {
    /// Takes back a skill's last change. Undoing again goes further back. The owner is the one from before.
    pub fn undo(library: &Library, skill: Skill) -> Result<Rollback> {
        let history = library.skills().history(&skill)?;
        let at = |generation: i64| history.iter().find(|revision| revision.generation == generation);
        // After revisions 1, 2 and an undo as 3, what stands is revision 1.
        let standing = |mut generation: i64| {
            while let Some(Revision { action: RevisionAction::Undo, restores: Some(restored), .. }) =
                at(generation)
            {
                generation = *restored;
            }
            generation
        };
        let current = standing(skill.version.generation);
        if current == 0 {
            return Err(Error::Invalid(format!("there is nothing left to undo for {}", skill.name)));
        }
        let is_broken =
            |revision: &Revision| revision.state != State::Archived && revision.content.parse().is_err();
        let mut target = standing(current - 1);
        while at(target).is_some_and(is_broken) {
            target = standing(target - 1);
        }
        let before = library.skills().revision(&skill, skill.version.generation)?;
        let mut after = at(target).cloned();
        // The learner would otherwise be free to make the same patch again.
        if let Some(after) = &mut after
            && at(current).is_some_and(|undone| undone.action == RevisionAction::Patch)
        {
            after.owner = Owner::User;
        }
        let name = name_at(&history, target).unwrap_or(&skill.name).to_owned();
        Ok(Rollback { skill, before, after, name, action: RevisionAction::Undo })
    }

    /// Goes back to a revision's text and other files. The skill keeps its name and place, is in use, and is the user's.
    pub fn revert(library: &Library, skill: Skill, generation: i64) -> Result<Rollback> {
        let last = skill.version.generation;
        if !(1..=last).contains(&generation) {
            return Err(Error::Invalid(format!(
                "{} has revisions 1 to {last}, and no revision {generation}",
                skill.name
            )));
        }
        let before = library.skills().revision(&skill, last)?;
        let mut after = Revision {
            shelf: skill.shelf.clone(),
            owner: Owner::User,
            state: State::Active,
            ..library.skills().revision(&skill, generation)?
        };
        if name_at(&library.skills().history(&skill)?, generation).is_some() {
            after.content = named(&skill.name, after.content)?;
        }
        Ok(Rollback {
            name: skill.name.clone(),
            skill,
            before,
            after: Some(after),
            action: RevisionAction::Revert,
        })
    }

    pub fn apply(self, library: &Library) -> Result<Skill> {
        let Rollback { skill, before, after, name, action } = self;
        let Some(after) = after else {
            let archive = Operation::on(&skill, before.content, action, "its creation was undone");
            return library.apply(Operation {
                state: State::Archived,
                owner: skill.owner,
                restores: Some(0),
                ..archive
            });
        };
        let state = if after.state == State::Archived { State::Archived } else { State::Active };
        let operation =
            Operation::on(&skill, after.content, action, &format!("back to revision {}", after.generation));
        library.apply(Operation {
            name,
            shelf: after.shelf,
            owner: after.owner,
            state,
            restores: Some(after.generation),
            ..operation
        })
    }

    /// What would happen, in a few words.
    pub fn summary(&self) -> String {
        let name = &self.skill.name;
        match self.after.as_ref().filter(|after| after.state != State::Archived) {
            None => format!("Archive {name}"),
            Some(_) if self.name != *name => format!("Rename {name} back to {}", self.name),
            Some(after) if after.shelf != self.before.shelf => {
                format!("Move {name} back to {} scope", after.shelf.scope)
            }
            Some(after) => format!("Put {name} back to revision {}", after.generation),
        }
    }

    /// What would happen to the package's other files.
    pub fn file_changes(&self) -> Vec<OtherFileChange> {
        match &self.after {
            Some(after) => after.content.file_changes_since(&self.before.content),
            None => Vec::new(),
        }
    }

    /// The text in use before and after. An archived skill has none.
    pub fn texts(&self) -> [String; 2] {
        [Some(&self.before), self.after.as_ref()].map(|revision| match revision {
            Some(revision) if revision.state != State::Archived => revision.content.text().into_owned(),
            _ => String::new(),
        })
    }
}

/// What a skill was called at a revision, if it has been renamed since.
fn name_at(history: &[Revision], generation: i64) -> Option<&str> {
    let mut later = history.iter().filter(|revision| revision.generation > generation);
    later.find_map(|revision| revision.renamed_from.as_deref())
}
