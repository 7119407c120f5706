//! Signing in, and choosing a password.

use std::sync::LazyLock;

use argon2::Argon2;
use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use axum::http::StatusCode;
use tokio::sync::{Semaphore, SemaphorePermit};
use wellworn_core::digest;
use wellworn_core::instance::{Account, Instance};

use crate::http::{Problem, Result};

pub const MIN_CHARS: usize = 12;

/// Hashing is slow on purpose. A flood of sign-ins must leave threads for the API.
fn turn() -> Result<SemaphorePermit<'static>> {
    static TURNS: Semaphore = Semaphore::const_new(3);
    TURNS.try_acquire().map_err(|_| {
        Problem::new(StatusCode::TOO_MANY_REQUESTS, "Too many people are signing in. Try again in a moment.")
    })
}

pub fn hash(password: &str) -> Result<String> {
    if password.chars().count() < MIN_CHARS {
        return Err(Problem::invalid(format!("A password needs at least {MIN_CHARS} characters.")));
    }
    let _turn = turn()?;
    salted(password).map_err(|error| Problem::internal(&error))
}

fn salted(password: &str) -> argon2::password_hash::Result<String> {
    Argon2::default().hash_password(password.as_bytes()).map(|hash| hash.to_string())
}

/// The account whose name and password these are.
pub fn check(instance: Instance, name: &str, password: &str) -> Result<Account> {
    // Checked in place of a missing hash, so that the time taken does not tell which names exist.
    static DECOY: LazyLock<String> = LazyLock::new(|| salted(&digest::random_id(16)).unwrap_or_default());
    let _turn = turn()?;
    if !instance.credentials().allow_sign_in(name)? {
        return Err(Problem::new(
            StatusCode::TOO_MANY_REQUESTS,
            "Too many tries. Wait 15 minutes, or ask an administrator for a new invitation.",
        ));
    }
    let account = instance.members().named(name)?;
    let stored = account.as_ref().and_then(|account| account.password_hash.as_ref()).unwrap_or(&DECOY);
    let is_right = PasswordHash::new(stored)
        .is_ok_and(|hash| Argon2::default().verify_password(password.as_bytes(), &hash).is_ok());
    let Some(account) = account.filter(|_| is_right) else {
        return Err(Problem::new(StatusCode::UNAUTHORIZED, "The name or the password is wrong."));
    };
    instance.credentials().forgive_sign_ins(name)?;
    if account.is_disabled {
        return Err(Problem::forbidden("This account is disabled. Ask an administrator."));
    }
    Ok(account)
}
