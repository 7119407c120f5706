//! The `members` table: a server's accounts.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Credentials, INSTANCE};
use crate::settings::Settings;
use crate::store::{Accounts, DriverError, Row, Store, params};
use crate::{Error, Result, digest};

const MAX_NAME_CHARS: usize = 100;
const FIRST_ADMINISTRATOR: &str = "admin";

/// A whole statement that selects accounts as [`read_account`] takes them. Each request runs one, and PostgreSQL
/// takes longer to plan a join than to run all of this.
macro_rules! select_accounts {
    ($rest:literal) => {
        concat!(
            "SELECT account_id, name, is_admin, is_disabled, learning, password,
                    (SELECT changes FROM accounts WHERE id = members.account_id),
                    (SELECT changes FROM accounts WHERE id = 'instance')
             FROM members ",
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
    /// It keeps all that it has, but cannot sign in, and its tokens are refused.
    pub is_disabled: bool,
    pub learning: bool,
    #[serde(skip)]
    pub password_hash: Option<String>,
    /// How often its skills had changed, or a token had stopped working, when it was read.
    #[serde(skip)]
    pub changes: i64,
    /// The same for the instance's skills and limits.
    #[serde(skip)]
    pub instance_changes: i64,
}

/// What is left out stays as it is.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AccountChange {
    pub is_admin: Option<bool>,
    pub is_disabled: Option<bool>,
}

impl Account {
    pub fn can_sign_in(&self) -> bool {
        self.password_hash.is_some() && !self.is_disabled
    }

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

    /// While no administrator can sign in, the one to invite. If there is none, it creates one.
    pub fn administrator_to_invite(self) -> Result<Option<Account>> {
        self.store.write(INSTANCE, || {
            let administrators = self.enabled_administrators()?;
            if administrators.iter().any(Account::can_sign_in) {
                return Ok(None);
            }
            if let Some(first) = administrators.into_iter().next() {
                return Ok(Some(first));
            }
            // A member may have the usual name. Promoting it would give its tokens the run of the server.
            let mut name = FIRST_ADMINISTRATOR.to_owned();
            let mut number = 1;
            while self.named(&name)?.is_some() {
                number += 1;
                name = format!("{FIRST_ADMINISTRATOR}-{number}");
            }
            Ok(Some(self.add(&name, true)?))
        })
    }

    /// Disabling an account also ends its sessions and its invitation.
    pub fn change(self, account: &Account, change: AccountChange) -> Result<Account> {
        self.store.write(INSTANCE, || {
            self.store.also_lock(&account.id)?;
            let current = self.with_id(&account.id)?;
            let is_admin = change.is_admin.unwrap_or(current.is_admin);
            let is_disabled = change.is_disabled.unwrap_or(current.is_disabled);
            if !is_admin || is_disabled {
                self.check_can_be_spared(&current)?;
            }
            let sql = "UPDATE members SET is_admin = $2, is_disabled = $3 WHERE account_id = $1";
            self.store.execute(sql, params![&current.id, is_admin, is_disabled])?;
            Accounts::of(self.store).count_change(&current.id)?;
            if is_disabled {
                Credentials { store: self.store }.end_sessions_and_invitation(&current)?;
            }
            self.with_id(&current.id)
        })
    }

    /// Deletes all that the account has. A review that is under way finds it gone, and writes nothing.
    pub fn delete(self, account: &Account) -> Result<()> {
        self.store.write(INSTANCE, || {
            self.store.also_lock(&account.id)?;
            self.check_can_be_spared(&self.with_id(&account.id)?)?;
            Accounts::of(self.store).delete(&account.id)
        })
    }

    /// Refuses if nobody could run the server without this account. Needs the instance's lock.
    fn check_can_be_spared(self, account: &Account) -> Result<()> {
        if !account.is_admin || account.is_disabled {
            return Ok(());
        }
        let mut others = self.enabled_administrators()?;
        others.retain(|other| other.id != account.id);
        let name = &account.name;
        if others.is_empty() {
            return Err(Error::Invalid(format!("{name} is the only administrator; add another first")));
        }
        if account.can_sign_in() && !others.iter().any(Account::can_sign_in) {
            return Err(Error::Invalid(format!(
                "{name} is the only administrator who can sign in; another must choose a password first"
            )));
        }
        Ok(())
    }

    /// For each account, whether its skills and tokens, and the instance's skills and limits, are still as they
    /// were when it was read.
    pub fn are_unchanged(self, accounts: &[&Account]) -> Result<Vec<bool>> {
        let mut ids: Vec<&str> = accounts.iter().map(|account| account.id.as_str()).collect();
        ids.push(INSTANCE);
        let mut counts = Accounts::of(self.store).changes_of(&ids)?;
        let instance_changes = counts.pop().flatten();
        let mut verdicts = Vec::new();
        for (account, changes) in accounts.iter().zip(counts) {
            verdicts
                .push(changes == Some(account.changes) && instance_changes == Some(account.instance_changes));
        }
        Ok(verdicts)
    }

    pub fn named(self, name: &str) -> Result<Option<Account>> {
        self.store.first(select_accounts!("WHERE name = $1"), params![name], read_account)
    }

    pub fn find(self, id: &str) -> Result<Option<Account>> {
        self.store.first(select_accounts!("WHERE members.account_id = $1"), params![id], read_account)
    }

    pub fn with_id(self, id: &str) -> Result<Account> {
        self.find(id)?.ok_or_else(|| Error::Invalid("the account has been deleted".into()))
    }

    pub(super) fn all(self) -> Result<Vec<Account>> {
        self.store.all(select_accounts!("ORDER BY name"), &[], read_account)
    }

    fn enabled_administrators(self) -> Result<Vec<Account>> {
        let sql = select_accounts!("WHERE is_admin = 1 AND is_disabled = 0 ORDER BY name");
        self.store.all(sql, &[], read_account)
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
        is_disabled: row.flag()?,
        learning: row.flag()?,
        password_hash: row.optional_text()?,
        changes: row.int()?,
        instance_changes: row.int()?,
    })
}
