//! What a person can do to a skill. Each of these makes the skill theirs, until they hand it back.

use super::write::Operation;
use super::{Action, Content, Library, Owner, Revision, Scope, Skill, State};
use crate::skill::{self, edit};
use crate::store::params;
use crate::{Error, Result};

/// A change that can be shown before it is made.
pub struct Planned {
    pub skill: Skill,
    pub before: Revision,
    /// The revision that comes back; `None` if the skill is to be archived.
    pub after: Option<Revision>,
    action: Action,
}

impl Library<'_> {
    /// The stored skill that `name` means, for changing it.
    pub fn own(&self, name: &str) -> Result<Skill> {
        match (self.find(name)?, self.external(name)) {
            (Some(skill), _) => Ok(skill),
            (None, Some(external)) if external.path.as_os_str().is_empty() => Err(Error::Invalid(format!(
                "{name} is an administrator's or a plugin's: it is not yours to change, and has no history or outcomes here"
            ))),
            (None, Some(external)) => Err(Error::Invalid(format!(
                "{name} is another tool's skill, which Wellworn never changes; `wellworn import {}` copies it",
                external.path.display()
            ))),
            (None, None) => Err(Error::NoSuchSkill(name.to_owned())),
        }
    }

    pub fn create(&self, name: &str, scope: Scope, file: &[u8]) -> Result<Skill> {
        if self.provided.iter().any(|it| it.name == name && it.scope == Scope::External) {
            return Err(Error::NameTaken(name.to_owned()));
        }
        let invalid = |problem| Error::Invalid(format!("{name} is not a valid skill: {problem}"));
        let text = skill::decode(file).map_err(invalid)?;
        let content = match skill::SkillFile::parse(&text).map_err(invalid)?.name == name {
            true => Content::new(file),
            false => Content::new(edit::with_field(&text, "name", Some(name)).map_err(invalid)?),
        };
        self.apply(Operation::create(name, self.shelf(scope), content, Action::Create, "written by hand"))
    }

    /// Replaces a skill's file, if the skill is still as it was when `skill` was read.
    pub fn edit(&self, skill: &Skill, file: &[u8]) -> Result<Skill> {
        let content = self.live_content(skill)?;
        if content.file == file {
            return Ok(skill.clone());
        }
        self.apply(Operation::on(skill, content.with_file(file), Action::Edit, "edited"))
    }

    pub fn delete(&self, skill: &Skill) -> Result<Skill> {
        self.apply(Operation {
            state: State::Archived,
            ..Operation::on(skill, self.live_content(skill)?, Action::Archive, "deleted")
        })
    }

    pub fn restore(&self, name: &str) -> Result<Skill> {
        let shelved = Scope::STORED
            .into_iter()
            .map(|scope| self.synced(&self.shelf(scope), name))
            .collect::<Result<Vec<_>>>()?;
        let Some(skill) = shelved.into_iter().flatten().find(|skill| skill.state == State::Archived) else {
            return self.own(name).and_then(|_| Err(Error::Invalid(format!("{name} is not archived"))));
        };
        let loadable = self.history(&skill)?.into_iter().rfind(|revision| revision.content.parse().is_ok());
        let content = loadable.map_or_else(|| self.content(&skill), |revision| Ok(revision.content))?;
        self.apply(Operation::on(&skill, content, Action::Restore, "restored"))
    }

    /// Makes a skill a curated one, in `scope`.
    pub fn promote(&self, skill: &Skill, scope: Scope) -> Result<Skill> {
        let shelf = self.shelf(scope);
        if skill.shelf.scope == Scope::Bundled {
            return self.apply(Operation::create(
                &skill.name,
                shelf,
                self.live_content(skill)?,
                Action::Promote,
                "copied from the bundled skill",
            ));
        }
        if skill.shelf == shelf && skill.owner == Owner::User && skill.state == State::Active {
            return Ok(skill.clone());
        }
        self.apply(Operation {
            shelf,
            ..Operation::on(
                skill,
                self.live_content(skill)?,
                Action::Promote,
                &format!("promoted to {scope} scope"),
            )
        })
    }

    /// Sets whether a skill is only started by name.
    pub fn set_manual(&self, skill: &Skill, is_manual: bool) -> Result<Skill> {
        let content = self.live_content(skill)?;
        let invalid = |problem| Error::Invalid(format!("{} is not a valid skill: {problem}", skill.name));
        if content.parse().map_err(invalid)?.traits.is_manual == is_manual {
            return Ok(skill.clone());
        }
        let set =
            |text: &str| edit::with_trait(text, "disable-model-invocation", is_manual.then_some("true"));
        // Twice, since the key can stand both at the top and under `metadata`.
        let text = set(&content.text()).and_then(|text| set(&text)).map_err(invalid)?;
        let reason =
            if is_manual { "now only started by name" } else { "now shown to the agent automatically" };
        self.apply(Operation::on(skill, content.with_file(text), Action::Set, reason))
    }

    /// Lets the learner patch and retire a skill again.
    pub fn hand_back(&self, skill: &Skill) -> Result<Skill> {
        match (skill.shelf.scope, skill.owner) {
            (_, Owner::Agent) => Ok(skill.clone()),
            (Scope::Project, _) => self.apply(Operation {
                owner: Owner::Agent,
                ..Operation::on(skill, self.live_content(skill)?, Action::Set, "handed back to the learner")
            }),
            (scope, _) => Err(Error::Invalid(format!(
                "the learner keeps only project skills, and {} is {scope}",
                skill.name
            ))),
        }
    }

    fn live_content(&self, skill: &Skill) -> Result<Content> {
        if skill.state == State::Archived {
            return Err(Error::Invalid(format!(
                "{0} is archived; `wellworn restore {0}` brings it back",
                skill.name
            )));
        }
        self.content(skill)
    }

    /// The skill that was changed last, of those that this project can see.
    pub fn last_changed(&self) -> Result<Option<Skill>> {
        self.skills()?;
        let condition = "project_id IN ('', $2) AND NOT (scope = 'bundled' AND generation = 1) ORDER BY updated_at DESC LIMIT 1";
        Ok(self.stored_skills(condition, params![&self.project.id])?.pop())
    }

    /// Plans to take back a skill's last change. Undoing again goes further back.
    pub fn plan_undo(&self, skill: Skill) -> Result<Planned> {
        let history = self.history(&skill)?;
        let at = |generation: i64| history.iter().find(|revision| revision.generation == generation);
        let standing = |mut generation: i64| {
            while let Some(undone_to) =
                at(generation).filter(|it| it.action == Action::Undo).and_then(|it| it.restores)
            {
                generation = undone_to;
            }
            generation
        };
        let mut target = standing(skill.version.generation);
        if target == 0 {
            return Err(Error::Invalid(format!("there is nothing left to undo for {}", skill.name)));
        }
        target = standing(target - 1);
        while at(target).is_some_and(|it| it.state != State::Archived && it.content.parse().is_err()) {
            target = standing(target - 1);
        }
        Ok(Planned {
            before: self.revision(&skill, skill.version.generation)?,
            after: at(target).cloned(),
            skill,
            action: Action::Undo,
        })
    }

    pub fn plan_revert(&self, skill: Skill, generation: i64) -> Result<Planned> {
        if !(1..=skill.version.generation).contains(&generation) {
            return Err(Error::Invalid(format!(
                "{} has revisions 1 to {}, and no revision {generation}",
                skill.name, skill.version.generation
            )));
        }
        // A revert is about the text: the skill stays where it is, and in use.
        let after = Revision {
            shelf: skill.shelf.clone(),
            state: State::Active,
            ..self.revision(&skill, generation)?
        };
        Ok(Planned {
            before: self.revision(&skill, skill.version.generation)?,
            after: Some(after),
            skill,
            action: Action::Revert,
        })
    }

    pub fn carry_out_plan(&self, Planned { skill, before, after, action }: Planned) -> Result<Skill> {
        let Some(after) = after else {
            let archive = Operation::on(&skill, before.content, action, "its creation was undone");
            return self.apply(Operation { state: State::Archived, restores: Some(0), ..archive });
        };
        let state = if after.state == State::Archived { State::Archived } else { State::Active };
        let operation =
            Operation::on(&skill, after.content, action, &format!("back to revision {}", after.generation));
        self.apply(Operation { shelf: after.shelf, state, restores: Some(after.generation), ..operation })
    }
}

impl Planned {
    /// What would happen, in a few words.
    pub fn summary(&self) -> String {
        let name = &self.skill.name;
        match &self.after {
            Some(after) if after.state != State::Archived && after.shelf != self.before.shelf => {
                format!("Move {name} back to {} scope", after.shelf.scope)
            }
            Some(after) if after.state != State::Archived => {
                format!("Put {name} back to revision {}", after.generation)
            }
            _ => format!("Archive {name}"),
        }
    }

    /// The text in use before and after. An archived skill has none.
    pub fn texts(&self) -> [String; 2] {
        [Some(&self.before), self.after.as_ref()].map(|revision| {
            revision
                .filter(|it| it.state != State::Archived)
                .map(|it| it.content.text().into_owned())
                .unwrap_or_default()
        })
    }
}
