//! Showing the repository's skills to the user, who alone can let Wellworn use them.

use std::path::PathBuf;

use serde::Serialize;

use super::transfer::risky_lines;
use super::{Workspace, skills};
use crate::library::{Mark, OpenSkill, Repository, RepositorySkill, TrustStatus};
use crate::store::{Note, Notes};
use crate::{Error, Result, digest, text};

/// A skill of the repository, with all that the user should see before they trust it.
#[derive(Serialize)]
pub struct TrustCard {
    pub name: String,
    pub path: PathBuf,
    pub status: TrustStatus,
    /// Why it is refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// The whole file.
    pub text: String,
    /// The text that it would replace: what was last trusted, or for a new one the user's own skill of its name.
    pub text_before: Option<String>,
    pub other_files: Vec<String>,
    pub marks: Vec<Mark>,
    #[serde(skip)]
    shown: RepositorySkill,
}

impl TrustCard {
    pub fn is_waiting(&self) -> bool {
        is_waiting(self.status)
    }
}

fn is_waiting(status: TrustStatus) -> bool {
    matches!(status, TrustStatus::New | TrustStatus::Changed)
}

fn repository<'w>(workspace: &'w Workspace) -> Result<Repository<'w>> {
    workspace.library.repository().ok_or_else(|| Error::Invalid("the project has no folder here".into()))
}

/// The repository's skills with these names, or with none all of them.
pub fn cards(workspace: &Workspace, names: &[String]) -> Result<Vec<TrustCard>> {
    let mut found = repository(workspace)?.skills()?;
    if let Some(unknown) = names.iter().find(|name| found.iter().all(|skill| skill.name != **name)) {
        return Err(Error::Invalid(format!("the repository has no skill named {unknown}")));
    }
    found.retain(|skill| names.is_empty() || names.contains(&skill.name));
    found.into_iter().map(|skill| card(workspace, skill)).collect()
}

fn card(workspace: &Workspace, shown: RepositorySkill) -> Result<TrustCard> {
    let text = shown.content().map(|content| content.text().into_owned()).unwrap_or_default();
    let text_before = match &shown.stored {
        Some(stored) => Some(workspace.library.skills().content(stored)?.text().into_owned()),
        None => None,
    };
    let other_files = shown.other_files();
    Ok(TrustCard {
        name: shown.name.clone(),
        path: shown.file.clone(),
        status: shown.status,
        cause: shown.refusal.clone(),
        marks: risky_lines(&text, other_files),
        other_files: other_files.iter().map(|file| file.name.clone()).collect(),
        text,
        text_before,
        shown,
    })
}

/// Trusts the text that the card shows.
pub fn trust(workspace: &Workspace, card: TrustCard) -> Result<OpenSkill> {
    workspace.library.open_stored(repository(workspace)?.trust(card.shown)?)
}

/// Keeps the trusted text as a private skill, which no longer follows the repository.
pub fn detach(workspace: &Workspace, name: &str) -> Result<OpenSkill> {
    workspace.library.open_stored(repository(workspace)?.detach(&skills::own(workspace, name)?)?)
}

/// How many of the repository's skills wait to be trusted.
pub fn count_waiting(workspace: &Workspace) -> Result<usize> {
    match workspace.library.repository().filter(|repository| repository.may_have_skills()) {
        Some(repository) => Ok(repository.skills()?.iter().filter(|skill| is_waiting(skill.status)).count()),
        None => Ok(0),
    }
}

/// Says that skills wait to be trusted, once for each text.
pub(super) fn hint(workspace: &Workspace) -> Result<Option<String>> {
    let Some(repository) = workspace.library.repository() else { return Ok(None) };
    if !repository.may_have_skills() {
        return Ok(None);
    }
    let notes = Notes(workspace.library.partition());
    let mut announced = notes.get(Note::AnnouncedRepositorySkills)?.unwrap_or_default();
    let mut news = 0;
    for skill in repository.skills()?.iter().filter(|skill| is_waiting(skill.status)) {
        let Some(content) = skill.content() else { continue };
        let marker = format!("{:x} ", digest::key(&[&content.text()]));
        if !announced.contains(&marker) {
            announced += &marker;
            news += 1;
        }
    }
    if news == 0 {
        return Ok(None);
    }
    notes.set(Note::AnnouncedRepositorySkills, announced)?;
    Ok(Some(format!(
        "this repository has {} to look at: `wellworn trust`",
        text::count(news, "new or changed skill")
    )))
}
