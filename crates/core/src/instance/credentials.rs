//! Secrets that stand for an account. Each is 256 random bits, shown once and stored as its SHA-256.

use serde::Serialize;

use super::members::{read_account, select_accounts};
use super::{Account, Members};
use crate::store::{Accounts, DriverError, Row, Store, Submissions, params, stored_as_text};
use crate::time::{self, DAY, MINUTE, Millis};
use crate::{Error, Result, digest, guard, text};

const SESSION_LIFE: Millis = 14 * DAY;
const INVITATION_LIFE: Millis = DAY;
const LABEL_CHARS: usize = 100;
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
    /// Unless the account made it itself: an administrator's name, or `the server's shell`.
    pub made_by: Option<String>,
}

/// A token that has just been made.
#[derive(Debug, Serialize, schemars::JsonSchema)]
pub struct NewToken {
    pub id: String,
    /// Shown only now.
    pub token: String,
}

/// Who asks for a token.
#[derive(Clone, Copy)]
pub enum TokenMaker<'a> {
    Account(&'a Account),
    /// Someone who runs `wellworn admin`.
    Shell,
}

/// The `credentials`, `given_tokens` and `sign_ins` tables.
#[derive(Clone, Copy)]
pub struct Credentials<'a> {
    pub(super) store: &'a Store,
}

impl Credentials<'_> {
    /// If someone else makes it, it is among the owner's [`Credentials::unseen_tokens`].
    pub fn make_token(self, owner: &Account, label: &str, maker: TokenMaker) -> Result<NewToken> {
        let label = text::shorten(&guard::printable(label), LABEL_CHARS);
        self.store.write(&owner.id, || {
            let made = self.issue(owner, Credential::Token, &label)?;
            let made_by = match maker {
                TokenMaker::Account(account) if account.id == owner.id => return Ok(made),
                TokenMaker::Account(administrator) => &administrator.name,
                TokenMaker::Shell => "the server's shell",
            };
            let sql = "INSERT INTO given_tokens (account_id, token_id, label, made_by, created_at)
                       VALUES ($1, $2, $3, $4, $5)";
            self.store.execute(sql, params![&owner.id, &made.id, &label, made_by, self.store.now()])?;
            Ok(made)
        })
    }

    /// Returns the session's secret.
    pub fn start_session(self, account: &Account) -> Result<String> {
        Ok(self.issue(account, Credential::Session, "")?.token)
    }

    /// Returns the invitation's secret. An earlier one stops working.
    pub fn invite(self, account: &Account) -> Result<String> {
        if account.is_disabled {
            return Err(Error::Invalid(format!("{} is disabled; enable it first", account.name)));
        }
        self.store.write(&account.id, || {
            let sql = "DELETE FROM credentials WHERE account_id = $1 AND kind = 'invitation'";
            self.store.execute(sql, params![&account.id])?;
            Ok(self.issue(account, Credential::Invitation, "")?.token)
        })
    }

    fn issue(self, account: &Account, kind: Credential, label: &str) -> Result<NewToken> {
        let id = digest::random_id(6);
        let secret = format!("ww_{}", digest::random_id(32));
        let now = self.store.now();
        let expires_at = match kind {
            Credential::Token => Millis::MAX,
            Credential::Session => now + SESSION_LIFE,
            Credential::Invitation => now + INVITATION_LIFE,
        };
        let sql = "INSERT INTO credentials (digest, id, account_id, kind, label, created_at, expires_at)
                   VALUES ($1, $2, $3, $4, $5, $6, $7)";
        self.store
            .execute(sql, params![digest::sha256(&secret), &id, &account.id, kind, label, now, expires_at])?;
        Ok(NewToken { id, token: secret })
    }

    pub fn authenticate(self, kind: Credential, secret: &str) -> Result<Option<Account>> {
        let sql = select_accounts!(
            "WHERE is_disabled = 0 AND account_id = (
                 SELECT account_id FROM credentials WHERE digest = $1 AND kind = $2 AND expires_at > $3
             )"
        );
        self.store.first(sql, params![digest::sha256(secret), kind, self.store.now()], read_account)
    }

    pub fn tokens(self, account: &Account) -> Result<Vec<ApiToken>> {
        let sql = "SELECT id, credentials.label, credentials.created_at, made_by FROM credentials
                   LEFT JOIN given_tokens ON given_tokens.account_id = credentials.account_id AND token_id = id
                   WHERE credentials.account_id = $1 AND kind = 'token' ORDER BY credentials.created_at";
        self.store.all(sql, params![&account.id], read_token)
    }

    /// The tokens that others have made for the account and that its owner has yet to see, revoked ones too.
    pub fn unseen_tokens(self, account: &Account) -> Result<Vec<ApiToken>> {
        let sql = "SELECT token_id, label, created_at, made_by FROM given_tokens
                   WHERE account_id = $1 AND is_seen = 0 ORDER BY created_at";
        self.store.all(sql, params![&account.id], read_token)
    }

    /// Only for an owner who has signed in: whoever holds the token must not be able to hide it.
    pub fn mark_seen(self, account: &Account, token_id: &str) -> Result<()> {
        let sql = "UPDATE given_tokens SET is_seen = 1 WHERE account_id = $1 AND token_id = $2";
        self.store.execute(sql, params![&account.id, token_id])
    }

    /// Whether the account had such a token.
    pub fn revoke(self, account: &Account, id: &str) -> Result<bool> {
        let sql = "DELETE FROM credentials WHERE account_id = $1 AND id = $2 AND kind = 'token'";
        self.store.write(&account.id, || {
            let was_there = self.store.count_changed(sql, params![&account.id, id])? > 0;
            // So that no replica goes on knowing the token.
            Accounts::of(self.store).count_change(&account.id)?;
            Ok(was_there)
        })
    }

    /// Ends a session or uses up an invitation. Whether it was still there.
    pub fn spend(self, secret: &str) -> Result<bool> {
        let sql = "DELETE FROM credentials WHERE digest = $1";
        Ok(self.store.count_changed(sql, params![digest::sha256(secret)])? > 0)
    }

    /// Also ends the account's sessions and its invitation.
    pub fn set_password_hash(self, account: &Account, hash: &str) -> Result<()> {
        self.store.write(&account.id, || {
            Members { store: self.store }.set_password_hash(account, hash)?;
            self.end_sessions_and_invitation(account)?;
            self.forgive_sign_ins(&account.name)
        })
    }

    pub(super) fn end_sessions_and_invitation(self, account: &Account) -> Result<()> {
        self.store.execute(
            "DELETE FROM credentials WHERE account_id = $1 AND kind <> 'token'",
            params![&account.id],
        )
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
        Submissions::of(self.store).remove_expired()?;
        self.store.execute("DELETE FROM credentials WHERE expires_at < $1", params![self.store.now()])?;
        self.store
            .execute("DELETE FROM sign_ins WHERE since < $1", params![self.store.now() - SIGN_IN_WINDOW])
    }
}

fn read_token(row: &mut Row) -> Result<ApiToken, DriverError> {
    Ok(ApiToken {
        id: row.text()?,
        label: row.text()?,
        created_at: row.int()?,
        made_by: row.optional_text()?,
    })
}
