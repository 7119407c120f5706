//! The skills that come with Wellworn.

use super::write::Operation;
use super::{Action, Actor, Content, Library, Scope, State};
use crate::Result;

/// Each skill's name, `version` and file. The version stands here too so that every command can
/// tell that nothing is new without parsing anything; a test keeps the two alike.
const PACK: &[(&str, u32, &str)] = &[
    ("godot", 1, include_str!("pack/godot.md")),
    ("threejs", 1, include_str!("pack/threejs.md")),
    ("unity", 1, include_str!("pack/unity.md")),
    ("wellworn", 1, include_str!("pack/wellworn.md")),
    ("windows-environment", 1, include_str!("pack/windows-environment.md")),
];
const INSTALLED: &str = "bundled-versions";

impl Library<'_> {
    /// Installs each bundled skill that is new or whose version has risen. Returns what to tell the user.
    pub fn install_bundled(&self) -> Result<Vec<String>> {
        self.install_pack(PACK)
    }

    pub fn install_pack(&self, pack: &[(&str, u32, &str)]) -> Result<Vec<String>> {
        let general = self.everywhere();
        let installed = || {
            Result::Ok(
                general
                    .note(INSTALLED)?
                    .and_then(|note| serde_json::from_str(&note).ok())
                    .unwrap_or_default(),
            )
        };
        let is_newer = |installed: &std::collections::BTreeMap<String, u32>, name: &str, version: u32| {
            installed.get(name).is_none_or(|it| *it < version)
        };
        let versions = installed()?;
        if !pack.iter().any(|(name, version, _)| is_newer(&versions, name, *version)) {
            return Ok(Vec::new());
        }
        self.write(|| {
            let (mut versions, mut notices) = (installed()?, Vec::new());
            for (name, version, text) in pack {
                if is_newer(&versions, name, *version) {
                    notices.extend(self.install(name, *version, text)?);
                    versions.insert((*name).to_owned(), *version);
                }
            }
            general.set_note(INSTALLED, &serde_json::json!(versions).to_string()).map(|()| notices)
        })
    }

    fn install(&self, name: &str, version: u32, text: &str) -> Result<Option<String>> {
        let (shelf, reason) = (self.shelf(Scope::Bundled), format!("version {version} of the bundled skill"));
        let Some(skill) = self.take_in(&shelf, name)? else {
            return self
                .apply(Operation {
                    actor: Actor::System,
                    ..Operation::create(name, shelf, Content::new(text), Action::Install, &reason)
                })
                .map(|_| None);
        };
        let history = self.history(&skill)?;
        let (shipped, current) =
            (history.iter().rfind(|it| it.action == Action::Install), &history[history.len() - 1]);
        // A rebuilt database has only the file to say which version was edited.
        let declared = current.content.parse().ok().and_then(|file| file.traits.version?.parse::<u32>().ok());
        if current.content.file == text.as_bytes() || shipped.is_none() && declared >= Some(version) {
            return Ok(None);
        }
        // One that the user deleted stays deleted.
        let operation = Operation::on(&skill, current.content.with_file(text), Action::Install, &reason);
        self.apply(Operation { actor: Actor::System, state: skill.state, ..operation })?;
        let was_edited = skill.state != State::Archived
            && shipped.is_none_or(|shipped| shipped.content.file != current.content.file);
        Ok(was_edited.then(|| format!("a new version of the bundled skill {name} replaced your edit, which `wellworn history {name}` has as revision {}", current.generation)))
    }
}

#[cfg(test)]
mod tests {
    use super::PACK;
    use crate::skill::{SkillFile, lint};

    #[test]
    fn the_pack_is_valid_and_its_versions_agree() {
        for (name, version, text) in PACK {
            assert_eq!(SkillFile::parse(text).unwrap().traits.version, Some(version.to_string()));
            assert_eq!(lint(name, text.as_bytes()), []);
        }
    }
}
