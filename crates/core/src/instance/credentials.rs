//! Secrets that stand for an account. Each is 256 random bits, shown once and stored as its SHA-256.

use serde::Serialize;

use super::members::{read_account, select_accounts};
use super::{Account, Members};
use crate::store::{Store, params, stored_as_text};
use crate::time::{self, DAY, MINUTE, Millis};
use crate::{Result, digest, guard, text};

const SIGN_IN_TRIES: i64 = 5;
const SIGN_IN_WINDOW: Millis = 15 * MINUTE;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Credential {
    /// For the API, until it is revoked.
    Token,
    /// For the pages.
    Session,
    /// For choosing a password, once.
    Invitation,
}

stored_as_text!(Credential);

/// An API token without its secret.
#[derive(Debug, Serialize, schemars::JsonSchema)]
pub struct ApiToken {
    pub id: String,
    pub label: String,
    #[serde(serialize_with = "time::serialize")]
    #[schemars(with = "String")]
    pub created_at: Millis,
}

/// The `credentials` and `sign_ins` tables.
#[derive(Clone, Copy)]
pub struct Credentials<'a> {
    pub(super) store: &'a Store,
}

impl Credentials<'_> {
    /// Returns the new credential's id and its secret.
    pub fn issue(self, account: &Account, kind: Credential, label: &str) -> Result<(String, String)> {
        let (id, secret, now) =
            (digest::random_id(6), format!("ww_{}", digest::random_id(32)), self.store.now());
        let expires_at = match kind {
            Credential::Token => Millis::MAX,
            Credential::Session => now + 14 * DAY,
            Credential::Invitation => now + DAY,
        };
        let sql = "INSERT INTO credentials (digest, id, account_id, kind, label, created_at, expires_at) VALUES ($1, $2, $3, $4, $5, $6, $7)";
        let label = text::shorten(&guard::printable(label), 100);
        self.store
            .execute(sql, params![digest::sha256(&secret), &id, &account.id, kind, label, now, expires_at])?;
        Ok((id, secret))
    }

    pub fn authenticate(self, kind: Credential, secret: &str) -> Result<Option<Account>> {
        let sql = select_accounts!(
            "JOIN credentials ON credentials.account_id = accounts.id WHERE digest = $1 AND kind = $2 AND expires_at > $3"
        );
        self.store.first(sql, params![digest::sha256(secret), kind, self.store.now()], read_account)
    }

    pub fn tokens(self, account: &Account) -> Result<Vec<ApiToken>> {
        let sql = "SELECT id, label, created_at FROM credentials WHERE account_id = $1 AND kind = 'token' ORDER BY created_at";
        self.store.all(sql, params![&account.id], |row| {
            Ok(ApiToken { id: row.text()?, label: row.text()?, created_at: row.int()? })
        })
    }

    /// Whether the account had such a token.
    pub fn revoke(self, account: &Account, id: &str) -> Result<bool> {
        let sql = "DELETE FROM credentials WHERE account_id = $1 AND id = $2 AND kind = 'token'";
        Ok(self.store.count_changed(sql, params![&account.id, id])? > 0)
    }

    /// Ends a session or uses up an invitation. Whether it was still there.
    pub fn spend(self, secret: &str) -> Result<bool> {
        Ok(self
            .store
            .count_changed("DELETE FROM credentials WHERE digest = $1", params![digest::sha256(secret)])?
            > 0)
    }

    /// Also ends the account's sessions and invitations.
    pub fn set_password_hash(self, account: &Account, hash: &str) -> Result<()> {
        self.store.write(&account.id, || {
            Members { store: self.store }.set_password_hash(account, hash)?;
            self.store.execute(
                "DELETE FROM credentials WHERE account_id = $1 AND kind <> 'token'",
                params![&account.id],
            )?;
            self.forgive_sign_ins(&account.name)
        })
    }

    /// Counts a try at `name`'s password, and tells whether it may go ahead. Unknown names count alike.
    pub fn allow_sign_in(self, name: &str) -> Result<bool> {
        let sql = "INSERT INTO sign_ins (marker, attempts, since) VALUES ($1, 1, $2) ON CONFLICT (marker) DO UPDATE SET
                       attempts = CASE WHEN sign_ins.since < $3 THEN 1 ELSE sign_ins.attempts + 1 END,
                       since = CASE WHEN sign_ins.since < $3 THEN $2 ELSE sign_ins.since END
                   RETURNING attempts";
        let now = self.store.now();
        let attempts =
            self.store
                .first(sql, params![digest::marker(&[name]), now, now - SIGN_IN_WINDOW], |row| row.int())?;
        Ok(attempts.is_some_and(|attempts| attempts <= SIGN_IN_TRIES))
    }

    pub fn forgive_sign_ins(self, name: &str) -> Result<()> {
        self.store.execute("DELETE FROM sign_ins WHERE marker = $1", params![digest::marker(&[name])])
    }

    pub(super) fn remove_expired(self) -> Result<()> {
        self.store.execute("DELETE FROM credentials WHERE expires_at < $1", params![self.store.now()])?;
        self.store
            .execute("DELETE FROM sign_ins WHERE since < $1", params![self.store.now() - SIGN_IN_WINDOW])
    }
}
