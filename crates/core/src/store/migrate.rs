//! Brings a database to this version's format. A released migration is never edited: add another.

use super::{Store, params};
use crate::{Error, Result};

const MIGRATIONS: &[&str] = &[include_str!("migrations/001.sql")];

pub(super) fn to_latest(store: &Store) -> Result<()> {
    if version(store)? == MIGRATIONS.len() {
        return Ok(());
    }
    store.write("migration", || {
        store.execute(
            "CREATE TABLE IF NOT EXISTS migrations (version BIGINT PRIMARY KEY, applied_at BIGINT NOT NULL)",
            &[],
        )?;
        // Asked again under the lock: another process may have got here first.
        for (index, migration) in MIGRATIONS.iter().enumerate().skip(version(store)?) {
            store.located(store.driver.batch(migration))?;
            store.execute(
                "INSERT INTO migrations VALUES ($1, $2)",
                params![index as i64 + 1, crate::time::now()],
            )?;
        }
        Ok(())
    })
}

fn version(store: &Store) -> Result<usize> {
    if !store.located(store.driver.has_table("migrations"))? {
        return Ok(0);
    }
    let found = store
        .first("SELECT max(version) FROM migrations", &[], |row| row.optional_int())?
        .flatten()
        .unwrap_or_default();
    let known = MIGRATIONS.len() as i64;
    if found > known {
        return Err(Error::NewerFormat { location: store.location.clone(), found, known });
    }
    Ok(found as usize)
}
