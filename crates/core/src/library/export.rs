//! Writes skills out as Agent Skills packages.

use std::path::Path;

use super::import::{Transfer, Transferred};
use super::package::Location;
use super::{Library, Skill};
use crate::{Error, Result, skill, text};

impl Library<'_> {
    /// Writes each skill to `folder/<name>/`. What is there and differs is kept, unless `replace` is set.
    pub fn export(&self, skills: &[Skill], folder: &Path, replace: bool) -> Result<Vec<Transfer>> {
        let export = |skill: &Skill| {
            let name = text::slug(&skill.name);
            let target = Location::within(folder, &name, false);
            let (result, cause) = match self.export_one(skill, &name, &target, replace) {
                Ok(result) => (result, None),
                Err(refusal @ (Error::Invalid(_) | Error::File { .. })) => {
                    (Transferred::Refused, Some(refusal.to_string()))
                }
                Err(error) => return Err(error),
            };
            Ok(Transfer { name, path: target.file, result, cause })
        };
        skills.iter().map(export).collect()
    }

    fn export_one(&self, skill: &Skill, name: &str, target: &Location, replace: bool) -> Result<Transferred> {
        let refuse = |why: &str| Err(Error::Invalid(why.to_owned()));
        let stored =
            self.content(&self.synced(&skill.shelf, &skill.name)?.unwrap_or_else(|| skill.clone()))?;
        let content = stored.with_file(
            skill::standardised(&stored.text(), name)
                .map_err(|problem| Error::Invalid(problem.to_string()))?,
        );
        let written =
            content.attachments.keys().map(|file| target.entry().join(file)).chain([target.file.clone()]);
        let has_link = written.into_iter().any(|file| {
            file.ancestors().take_while(|it| it.starts_with(target.entry())).any(Path::is_symlink)
        });
        if name.is_empty() || has_link {
            return refuse(if has_link {
                "a link is in its place, and would lead out of the folder"
            } else {
                "its name has no letter or digit"
            });
        }
        let mut existing = target.stamp().map(|_| target.read()).transpose()?.map(|package| package.content);
        // Files that only the folder has are somebody's, and stay.
        existing.iter_mut().for_each(|existing| {
            existing.attachments.retain(|file, _| content.attachments.contains_key(file))
        });
        match &existing {
            Some(existing) if existing.is_same_package(&content) => Ok(Transferred::Unchanged),
            _ if !replace && target.entry().exists() => {
                refuse("something different is there already; --force replaces it")
            }
            _ => self.write_files(target, existing.as_ref(), &content).map(|()| Transferred::Exported),
        }
    }
}
