//! The library as a person or an agent sees it: every scope together, with name clashes settled.

use std::path::PathBuf;

use serde::Serialize;

use super::{Content, External, Library, Owner, Scope, Skill, State};
use crate::{Error, Result};

#[derive(Clone, Debug, Serialize)]
pub struct Entry {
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
}

#[derive(Debug, Default)]
pub struct Listing {
    pub entries: Vec<Entry>,
    /// Files that do not load, each with its path and cause.
    pub problems: Vec<String>,
}

impl Library<'_> {
    /// The skills in use, by name. With `all`, also archived and shadowed ones.
    pub fn listing(&self, all: bool) -> Result<Listing> {
        let mut listing = Listing::default();
        let skills = self.skills()?;
        let behind = skills.iter().filter(|it| it.published_generation != it.version.generation);
        listing.problems.extend(behind.filter_map(|it| self.path(it)).map(|path| {
            format!(
                "{} could not be written, so agents lack its last change; check that its folder is writable",
                path.display()
            )
        }));
        let stored = skills.into_iter().map(|skill| (skill.problem.clone(), self.entry(skill)));
        for (problem, entry) in stored.chain(self.externals().iter().map(external_entry)) {
            match problem.filter(|_| entry.state != State::Archived) {
                Some(problem) => listing.problems.push(format!(
                    "{} is not loaded: {problem}",
                    entry.path.unwrap_or(entry.name.into()).display()
                )),
                None => listing.entries.push(entry),
            }
        }
        listing.entries.sort_by(|a, b| {
            (&a.name, a.state == State::Archived, a.scope).cmp(&(
                &b.name,
                b.state == State::Archived,
                b.scope,
            ))
        });
        for same_name in listing.entries.chunk_by_mut(|a, b| a.name == b.name) {
            same_name[1..].iter_mut().for_each(|entry| entry.is_shadowed = entry.state != State::Archived);
        }
        listing.entries.retain(|entry| all || entry.state != State::Archived && !entry.is_shadowed);
        Ok(listing)
    }

    /// The skill that `name` means here, in any scope, and its content.
    pub fn open(&self, name: &str) -> Result<(Entry, Content)> {
        let stored = self.find(name)?;
        let external = self
            .external(name)
            .filter(|_| stored.as_ref().is_none_or(|skill| skill.state == State::Archived));
        match (external, stored) {
            (Some(external), _) => Ok((external_entry(&external).1, external.content)),
            (None, Some(skill)) => self.content(&skill).map(|content| (self.entry(skill), content)),
            (None, None) => Err(Error::NoSuchSkill(name.to_owned())),
        }
    }

    pub fn entry(&self, skill: Skill) -> Entry {
        let path = self.path(&skill);
        let reason = (skill.state == State::Dormant).then(|| {
            self.revision(&skill, skill.version.generation)
                .map(|it| it.reason)
                .unwrap_or_else(|error| error.to_string())
        });
        Entry {
            name: skill.name,
            description: skill.description,
            scope: skill.shelf.scope,
            owner: skill.owner,
            state: skill.state,
            path,
            is_shadowed: false,
            reason,
        }
    }
}

fn external_entry(external: &External) -> (Option<String>, Entry) {
    let file = external.content.parse();
    let problem = file.as_ref().err().map(ToString::to_string);
    let (name, description) = (external.name.clone(), file.map(|file| file.description).unwrap_or_default());
    let path = Some(external.path.clone()).filter(|path| !path.as_os_str().is_empty());
    (
        problem,
        Entry {
            name,
            description,
            scope: external.scope,
            owner: Owner::User,
            state: State::Active,
            path,
            is_shadowed: false,
            reason: None,
        },
    )
}
