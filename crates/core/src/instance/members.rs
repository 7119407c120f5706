//! The `members` table: a server's accounts.

use schemars::JsonSchema;
use serde::Serialize;

use super::INSTANCE;
use crate::settings::Settings;
use crate::store::{Accounts, DriverError, Row, Store, params};
use crate::{Error, Result, digest};

const MAX_NAME_CHARS: usize = 100;
const FIRST_ADMINISTRATOR: &str = "admin";

/// A whole statement that selects accounts as [`read_account`] takes them.
macro_rules! select_accounts {
    ($rest:literal) => {
        concat!(
            "SELECT accounts.id, name, is_admin, learning, password, changes, (SELECT changes FROM accounts WHERE id = 'instance')
             FROM members JOIN accounts ON accounts.id = members.account_id ",
            $rest
        )
    };
}
pub(super) use select_accounts;

#[derive(Clone, Debug, Serialize, JsonSchema)]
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

#[derive(Clone, Copy)]
pub struct Members<'a> {
    pub(super) store: &'a Store,
}

impl Members<'_> {
    pub fn add(self, name: &str, is_admin: bool) -> Result<Account> {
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
            if self.named(name)?.is_some() {
                return Err(Error::Invalid(format!("an account named {name} already exists")));
            }
            let id = digest::random_id(12);
            Accounts::of(self.store).ensure(&id)?;
            self.store.execute(
                "INSERT INTO members (account_id, name, is_admin) VALUES ($1, $2, $3)",
                params![&id, name, is_admin],
            )?;
            self.with_id(&id)
        })
    }

    /// While no administrator can sign in, the one to invite. The first call creates them.
    pub fn administrator_to_invite(self) -> Result<Option<Account>> {
        self.store.write(INSTANCE, || {
            let administrators = self.administrators()?;
            if administrators.iter().any(|account| account.password_hash.is_some()) {
                return Ok(None);
            }
            match administrators.into_iter().next() {
                Some(first) => Ok(Some(first)),
                None => self.add(FIRST_ADMINISTRATOR, true).map(Some),
            }
        })
    }

    /// Deletes all that the account has. A review that is under way finds it gone, and writes nothing.
    pub fn delete(self, account: &Account) -> Result<()> {
        self.store.write(INSTANCE, || {
            if account.is_admin && self.administrators()?.len() == 1 {
                return Err(Error::Invalid(format!(
                    "{} is the only administrator; add another first",
                    account.name
                )));
            }
            self.store.also_lock(&account.id)?;
            Accounts::of(self.store).delete(&account.id)
        })
    }

    pub fn named(self, name: &str) -> Result<Option<Account>> {
        self.store.first(select_accounts!("WHERE name = $1"), params![name], read_account)
    }

    pub fn with_id(self, id: &str) -> Result<Account> {
        let found =
            self.store.first(select_accounts!("WHERE members.account_id = $1"), params![id], read_account)?;
        found.ok_or_else(|| Error::Invalid("the account has been deleted".into()))
    }

    pub(super) fn all(self) -> Result<Vec<Account>> {
        self.store.all(select_accounts!("ORDER BY name"), &[], read_account)
    }

    fn administrators(self) -> Result<Vec<Account>> {
        self.store.all(select_accounts!("WHERE is_admin = 1 ORDER BY name"), &[], read_account)
    }

    pub(crate) fn is_learning(self, id: &str) -> Result<bool> {
        self.store.exists("SELECT name FROM members WHERE account_id = $1 AND learning = 1", params![id])
    }

    pub(super) fn set_learning(self, account: &Account, is_on: bool) -> Result<()> {
        self.store
            .execute("UPDATE members SET learning = $2 WHERE account_id = $1", params![&account.id, is_on])
    }

    pub(super) fn set_password_hash(self, account: &Account, hash: &str) -> Result<()> {
        self.store
            .execute("UPDATE members SET password = $2 WHERE account_id = $1", params![&account.id, hash])
    }
}

pub(super) fn read_account(row: &mut Row) -> Result<Account, DriverError> {
    Ok(Account {
        id: row.text()?,
        name: row.text()?,
        is_admin: row.flag()?,
        learning: row.flag()?,
        password_hash: row.optional_text()?,
        changes: row.int()?,
        instance_changes: row.int()?,
    })
}
