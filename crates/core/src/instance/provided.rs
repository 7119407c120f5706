//! What an account sees beside its own skills, and no proposal can change: the administrator's
//! skills, and the names that a host's plugins hold.

use super::{Account, INSTANCE, Instance};
use crate::library::{Content, External, Library, Scope, Skill, State};
use crate::project::Project;
use crate::skill::{self, SkillFile};
use crate::store::params;
use crate::{Error, Result};

const PLUGIN_NAMES: &str = "plugin-names:";
const MAX_PLUGIN_NAMES: usize = 2000;

impl<'s> Instance<'s> {
    pub fn library<'a>(&self, account: &'a Account, project: Project) -> Result<Library<'a>>
    where
        's: 'a,
    {
        Library::new(self.store, &account.id, project, None).with_current_provided()
    }

    fn provided(&self, account: &str) -> Result<Vec<External>> {
        let mut provided = self.skills()?;
        let sql = "SELECT value FROM notes WHERE account_id = $1 AND project_id = '' AND name LIKE $2";
        let names = self
            .store
            .all(sql, params![account, format!("{PLUGIN_NAMES}%")], |row| row.json::<Vec<String>>())?;
        provided.extend(names.into_iter().flatten().map(|name| {
            let file = SkillFile { name, description: "A plugin's skill.".into(), ..SkillFile::default() };
            External {
                content: Content::new(file.render()),
                name: file.name,
                scope: Scope::External,
                path: Default::default(),
            }
        }));
        Ok(provided)
    }

    /// Replaces the names that `host`'s plugins contribute to this account.
    pub fn set_plugin_names(&self, account: &Account, host: &str, names: &[String]) -> Result<()> {
        if !skill::is_valid_name(host) || names.len() > MAX_PLUGIN_NAMES {
            return Err(Error::Invalid("a host is named like a skill, and has at most 2,000 names".into()));
        }
        names.iter().try_for_each(|name| skill::check_name(name))?;
        self.general(&account.id)
            .set_note(&format!("{PLUGIN_NAMES}{host}"), &serde_json::json!(names).to_string())
    }

    /// The administrator's skills, by name.
    pub fn skills(&self) -> Result<Vec<External>> {
        let shown = |(skill, content): (Skill, Content)| External {
            name: skill.name,
            scope: Scope::Instance,
            path: Default::default(),
            content,
        };
        Ok(self.general(INSTANCE).live_contents()?.into_iter().map(shown).collect())
    }

    /// Adds an instance skill, or replaces its file.
    pub fn put_skill(&self, name: &str, file: &[u8]) -> Result<()> {
        let library = self.general(INSTANCE);
        library.write(|| match library.find(name)?.filter(|skill| skill.state != State::Archived) {
            Some(skill) => library.edit(&skill, file).map(drop),
            None => library.create(name, Scope::Personal, file).map(drop),
        })
    }

    pub fn delete_skill(&self, name: &str) -> Result<()> {
        let library = self.general(INSTANCE);
        let skill =
            library.find(name)?.filter(Skill::is_live).ok_or_else(|| Error::NoSuchSkill(name.to_owned()))?;
        library.delete(&skill).map(drop)
    }
}

impl<'s> Library<'s> {
    /// A name can be taken while a model thinks. Only a server's library, which has no files, has any.
    pub(crate) fn with_current_provided(&self) -> Result<Library<'s>> {
        let mut library = self.clone();
        if !self.is_published() {
            library.provided = Instance { store: self.store }.provided(self.account)?;
        }
        Ok(library)
    }
}
