//! What an account sees beside its own skills, and no proposal can change: the administrator's
//! skills, and the names that a host's plugins hold.

use super::{Account, Instance};
use crate::library::{Content, External, Scope, Skill};
use crate::skill::{self, SkillFile};
use crate::store::{Notes, Partition};
use crate::{Error, Result};

const MAX_PLUGIN_NAMES: usize = 2000;

impl Instance<'_> {
    pub(crate) fn provided(self, account: &str) -> Result<Vec<External>> {
        let mut provided = self.skills()?;
        for name in Notes(Partition::of_account(self.store, account)).plugin_names()? {
            let file = SkillFile { name, description: "A plugin's skill.".into(), ..SkillFile::default() };
            provided.push(External {
                content: Content::new(file.render()),
                name: file.name,
                scope: Scope::External,
                path: None,
            });
        }
        Ok(provided)
    }

    /// Replaces the names that `host`'s plugins contribute to this account.
    pub fn set_plugin_names(self, account: &Account, host: &str, names: &[String]) -> Result<()> {
        if !skill::is_valid_name(host) || names.len() > MAX_PLUGIN_NAMES {
            return Err(Error::Invalid("a host is named like a skill, and has at most 2,000 names".into()));
        }
        for name in names {
            skill::check_name(name)?;
        }
        Notes(Partition::of_account(self.store, &account.id)).set_plugin_names(host, names)
    }

    /// The administrator's skills, by name.
    pub fn skills(self) -> Result<Vec<External>> {
        let mut skills = Vec::new();
        for (skill, content) in self.library().skills().live_contents()? {
            skills.push(External { name: skill.name, scope: Scope::Instance, path: None, content });
        }
        Ok(skills)
    }

    /// Adds an instance skill, or replaces its file.
    pub fn put_skill(self, name: &str, file: &[u8]) -> Result<()> {
        let library = self.library();
        library.write(|| match library.skills().in_use(name)? {
            Some(skill) => library.edit(&skill, file),
            None => library.create(name, Scope::Personal, file),
        })?;
        Ok(())
    }

    pub fn delete_skill(self, name: &str) -> Result<()> {
        let library = self.library();
        let skill = library
            .skills()
            .find(name)?
            .filter(Skill::is_live)
            .ok_or_else(|| Error::NoSuchSkill(name.to_owned()))?;
        library.delete(&skill)?;
        Ok(())
    }
}
