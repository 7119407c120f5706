//! A server's accounts.

use std::path::Path;

use serde::Serialize;

use super::{INSTANCE, Instance};
use crate::library::Library;
use crate::project::{Project, Projects};
use crate::settings::Settings;
use crate::store::{Value, params};
use crate::time::Millis;
use crate::{Error, Result, digest, guard};

const MAX_NAME_CHARS: usize = 100;
const MAX_PROJECT_CHARS: usize = 200;
const FIRST_ADMINISTRATOR: &str = "admin";

#[derive(Clone, Debug, Serialize)]
pub struct Account {
    /// Random, so that nothing meant for a deleted account reaches a new one of its name.
    #[serde(skip)]
    pub id: String,
    pub name: String,
    pub is_admin: bool,
    pub learning: bool,
    #[serde(skip)]
    pub password_hash: Option<String>,
    /// How often its skills had changed when it was read.
    #[serde(skip)]
    pub changes: i64,
    /// The same for the instance's skills and limits.
    #[serde(skip)]
    pub instance_changes: i64,
}

impl Account {
    /// The administrator's limits with this account's own switch.
    pub fn settings(&self, limits: &Settings) -> Settings {
        Settings { learning: self.learning, learning_everywhere: self.learning, ..limits.clone() }
    }
}

impl Instance<'_> {
    pub fn add_account(&self, name: &str, is_admin: bool) -> Result<Account> {
        let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "._-@+".contains(c);
        if !name.starts_with(char::is_alphanumeric)
            || name.len() > MAX_NAME_CHARS
            || !name.chars().all(is_allowed)
        {
            let rule =
                "start with a lower-case letter or a digit, go on with those or . _ - @ +, and stop at 100";
            return Err(Error::Invalid(format!("{name:?} cannot be an account's name: {rule}")));
        }
        self.store.write(INSTANCE, || {
            if self.account_named(name)?.is_some() {
                return Err(Error::Invalid(format!("an account named {name} already exists")));
            }
            let id = digest::random_id(12);
            self.store.ensure_account(&id)?;
            let sql = "INSERT INTO members (account_id, name, is_admin) VALUES ($1, $2, $3)";
            self.store.execute(sql, params![&id, name, is_admin])?;
            self.account(&id)
        })
    }

    /// While no administrator can sign in, the one to invite. The first call creates them.
    pub fn administrator_to_invite(&self) -> Result<Option<Account>> {
        self.store.write(INSTANCE, || {
            let administrators = self.administrators()?;
            if administrators.iter().any(|it| it.password_hash.is_some()) {
                return Ok(None);
            }
            administrators
                .into_iter()
                .next()
                .map_or_else(|| self.add_account(FIRST_ADMINISTRATOR, true), Ok)
                .map(Some)
        })
    }

    /// Deletes all that the account has. A review that is under way finds it gone, and writes nothing.
    pub fn delete_account(&self, account: &Account) -> Result<()> {
        self.store.write(INSTANCE, || {
            if account.is_admin && self.administrators()?.len() == 1 {
                return Err(Error::Invalid(format!(
                    "{} is the only administrator; add another first",
                    account.name
                )));
            }
            self.store.also_lock(&account.id)?;
            self.store.execute("DELETE FROM accounts WHERE id = $1", params![&account.id]).map(drop)
        })
    }

    /// Switching off also erases the conversations that wait for review.
    pub fn set_learning(&self, account: &Account, is_on: bool) -> Result<()> {
        self.store.write(&account.id, || {
            self.store.execute(
                "UPDATE members SET learning = $2 WHERE account_id = $1",
                params![&account.id, is_on],
            )?;
            let settings = self.current_settings(&account.id)?;
            self.general(&account.id).learning_since(&settings)?;
            for project in self.projects(account).all()? {
                let library = Library::new(self.store, &account.id, project, None);
                library.learning_since(&settings)?;
                if !is_on {
                    library.erase_waiting(Millis::MAX, "learning was switched off")?;
                }
            }
            Ok(())
        })
    }

    /// The settings that hold for an account at this moment.
    pub fn current_settings(&self, account: &str) -> Result<Settings> {
        Ok(self.account(account)?.settings(&self.settings()?))
    }

    pub(super) fn accounts(&self) -> Result<Vec<Account>> {
        self.accounts_where("ORDER BY name", &[])
    }

    pub fn account_named(&self, name: &str) -> Result<Option<Account>> {
        Ok(self.accounts_where("WHERE name = $1", params![name])?.pop())
    }

    pub fn account(&self, id: &str) -> Result<Account> {
        let found = self.accounts_where("WHERE members.account_id = $1", params![id])?.pop();
        found.ok_or_else(|| Error::Invalid("the account has been deleted".into()))
    }

    fn administrators(&self) -> Result<Vec<Account>> {
        self.accounts_where("WHERE is_admin = 1 ORDER BY name", &[])
    }

    pub(super) fn accounts_where(&self, clauses: &str, values: &[Value]) -> Result<Vec<Account>> {
        let sql = format!(
            "SELECT accounts.id, name, is_admin, learning, password, changes, (SELECT changes FROM accounts WHERE id = '{INSTANCE}')
             FROM members JOIN accounts ON accounts.id = members.account_id {clauses}"
        );
        self.store.all(&sql, values, |row| {
            Ok(Account {
                id: row.text()?,
                name: row.text()?,
                is_admin: row.flag()?,
                learning: row.flag()?,
                password_hash: row.optional_text()?,
                changes: row.int()?,
                instance_changes: row.int()?,
            })
        })
    }

    pub fn projects<'a>(&'a self, account: &'a Account) -> Projects<'a> {
        Projects { store: self.store, account: &account.id }
    }

    /// The project that a host calls `name`. Unless `create` is set, an unknown one is seen as empty.
    pub fn project(&self, account: &Account, name: &str, create: bool) -> Result<Project> {
        if name.is_empty()
            || name.chars().count() > MAX_PROJECT_CHARS
            || name.chars().any(|c| c.is_control() || guard::is_hidden(c))
        {
            return Err(Error::Invalid("a project's name has 1 to 200 printable characters".into()));
        }
        let unknown = || Project { id: "none".into(), name: name.into(), root: name.into() };
        match create {
            true => self.projects(account).by_root(Path::new(name)),
            false => Ok(self.projects(account).find(Path::new(name))?.unwrap_or_else(unknown)),
        }
    }
}
