//! The library as a person or an agent sees it: every scope together, with name clashes settled.

use std::path::PathBuf;

use serde::Serialize;

use super::{Content, External, Library, Owner, RevisionAction, Scope, Skill, State};
use crate::{Error, Result};

#[derive(Clone, Debug, Serialize, schemars::JsonSchema)]
pub struct Entry {
    /// Stays the same when the skill is renamed or moved. Null for a skill that is kept by someone else.
    pub id: Option<String>,
    pub name: String,
    pub description: String,
    pub scope: Scope,
    pub owner: Owner,
    pub state: State,
    pub path: Option<PathBuf>,
    /// A skill of the same name in an earlier scope is used in its place.
    pub is_shadowed: bool,
    /// Why it is dormant.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// Why a bundled skill does not apply to this project or system.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub misfit: Option<String>,
}

#[derive(Debug, Default)]
pub struct SkillList {
    pub entries: Vec<Entry>,
    /// Files that do not load, each with its path and cause.
    pub problems: Vec<String>,
    /// The stored skills that those problems keep out of `entries`.
    pub unloaded: Vec<Entry>,
}

/// A skill with its text.
#[derive(Clone, Debug)]
pub struct OpenSkill {
    pub entry: Entry,
    pub content: Content,
    /// `None` for an administrator's, a plugin's or another tool's skill.
    pub stored: Option<Skill>,
}

impl Library<'_> {
    /// The skills in use, by name. With `all`, also archived and shadowed ones.
    pub fn listing(&self, all: bool) -> Result<SkillList> {
        let mut listing = SkillList::default();
        // Few skills follow a file, and asking about each would be half of the work.
        let followers = self.followed_files(&self.shelf(Scope::Project)).map(|files| files.names());
        for skill in self.skills().visible()? {
            let may_follow = followers.as_ref().is_some_and(|names| names.contains(&skill.name));
            if skill.published_generation != skill.version.generation
                && let Some(path) = self.path(&skill)
            {
                listing.problems.push(format!(
                    "{} could not be written, so agents lack its last change; check that its folder is writable",
                    path.display()
                ));
            }
            if may_follow && self.is_out_of_step(&skill)? {
                listing.problems.push(format!(
                    "{} is not as you trusted it in this checkout, and is not sent; `wellworn trust` shows why",
                    skill.name
                ));
                listing.unloaded.push(self.entry(skill));
                continue;
            }
            let problem = skill.problem.clone().filter(|_| !skill.is_archived());
            let entry = if may_follow { self.entry(skill) } else { self.entry_at(self.path(&skill), skill) };
            listing.add(entry, problem);
        }
        for external in self.externals() {
            let problem = external.content.parse().err().map(|problem| problem.to_string());
            listing.add(external_entry(&external), problem);
        }
        listing.entries.sort_by(|a, b| a.precedence().cmp(&b.precedence()));
        for same_name in listing.entries.chunk_by_mut(|a, b| a.name == b.name) {
            for entry in &mut same_name[1..] {
                entry.is_shadowed = entry.state != State::Archived;
            }
        }
        if !all {
            listing.entries.retain(|entry| entry.state != State::Archived && !entry.is_shadowed);
        }
        Ok(listing)
    }

    pub fn entry(&self, skill: Skill) -> Entry {
        self.entry_at(self.followed_file(&skill).or_else(|| self.path(&skill)), skill)
    }

    fn entry_at(&self, path: Option<PathBuf>, skill: Skill) -> Entry {
        let reason = if skill.state == State::Dormant { self.why_dormant(&skill) } else { None };
        Entry {
            id: Some(skill.version.skill),
            name: skill.name,
            description: skill.description,
            scope: skill.shelf.scope,
            owner: skill.owner,
            state: skill.state,
            path,
            is_shadowed: false,
            reason,
            misfit: None,
        }
    }

    fn why_dormant(&self, skill: &Skill) -> Option<String> {
        match self.skills().history(skill) {
            Ok(history) => {
                Some(history.into_iter().rfind(|revision| revision.action == RevisionAction::Sleep)?.reason)
            }
            Err(error) => Some(error.to_string()),
        }
    }

    /// The skill that `name` means here, in any scope.
    pub fn open(&self, name: &str) -> Result<OpenSkill> {
        let stored = self.skills().find(name)?;
        let is_in_use = match &stored {
            Some(skill) => !skill.is_archived() && !self.is_out_of_step(skill)?,
            None => false,
        };
        if !is_in_use && let Some(external) = self.external(name) {
            return Ok(OpenSkill {
                entry: external_entry(&external),
                content: external.content,
                stored: None,
            });
        }
        self.open_stored(stored.ok_or_else(|| Error::NoSuchSkill(name.to_owned()))?)
    }

    pub fn open_stored(&self, skill: Skill) -> Result<OpenSkill> {
        Ok(OpenSkill {
            content: self.skills().content(&skill)?,
            entry: self.entry(skill.clone()),
            stored: Some(skill),
        })
    }
}

impl SkillList {
    fn add(&mut self, entry: Entry, problem: Option<String>) {
        match problem {
            Some(problem) => {
                let place = entry.path.clone().unwrap_or_else(|| PathBuf::from(&entry.name));
                self.problems.push(format!("{} is not loaded: {problem}", place.display()));
                if entry.id.is_some() {
                    self.unloaded.push(entry);
                }
            }
            None => self.entries.push(entry),
        }
    }
}

impl Entry {
    /// By name, and among those of one name the one that is used first.
    fn precedence(&self) -> (&str, bool, Scope) {
        (&self.name, self.state == State::Archived, self.scope)
    }
}

fn external_entry(external: &External) -> Entry {
    Entry {
        id: None,
        name: external.name.clone(),
        description: external.content.parse().map(|file| file.description).unwrap_or_default(),
        scope: external.scope,
        owner: Owner::User,
        state: State::Active,
        path: external.path.clone(),
        is_shadowed: false,
        reason: None,
        misfit: None,
    }
}
