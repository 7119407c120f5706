//! Brings a database to this version's format. A released migration is never edited: add another.

use super::{Store, params};
use crate::{Error, Result};

const MIGRATIONS: &[&str] = &[
    include_str!("migrations/001.sql"),
    include_str!("migrations/002.sql"),
    include_str!("migrations/003.sql"),
];

pub(super) fn to_latest(store: &Store) -> Result<()> {
    through(store, MIGRATIONS)
}

fn through(store: &Store, migrations: &[&str]) -> Result<()> {
    let found = version(store, migrations)?;
    if found == migrations.len() {
        return Ok(());
    }
    if found > 0 {
        back_up(store, found)?;
    }
    store.write("migration", || {
        store.execute(
            "CREATE TABLE IF NOT EXISTS migrations (version BIGINT PRIMARY KEY, applied_at BIGINT NOT NULL)",
            &[],
        )?;
        // Asked again under the lock: another process may have got here first.
        for (index, migration) in migrations.iter().enumerate().skip(version(store, migrations)?) {
            store.located(store.driver.batch(migration))?;
            store
                .execute("INSERT INTO migrations VALUES ($1, $2)", params![index as i64 + 1, store.now()])?;
        }
        Ok(())
    })
}

/// Copies an embedded database beside itself. PostgreSQL's backups are its operator's.
fn back_up(store: &Store, format: usize) -> Result<()> {
    if store.is_copy() || !store.is_embedded()? {
        return Ok(());
    }
    let copy = format!("{}.format-{format}.{}.backup", store.location, crate::digest::random_id(4));
    store.execute("VACUUM INTO $1", params![copy])
}

impl Store {
    /// Whether the database answers.
    pub fn ping(&self) -> Result<()> {
        self.execute("SELECT max(version) FROM migrations", &[])
    }
}

fn version(store: &Store, migrations: &[&str]) -> Result<usize> {
    if !store.located(store.driver.has_table("migrations"))? {
        return Ok(0);
    }
    let latest = store.first("SELECT max(version) FROM migrations", &[], |row| row.optional_int())?;
    let found = latest.flatten().unwrap_or_default();
    let known = migrations.len() as i64;
    if found > known {
        return Err(Error::NewerFormat { location: store.location.clone(), found, known });
    }
    Ok(found as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_migration_is_backed_up_first_and_is_all_or_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open_file(&folder.path().join("a.db")).unwrap();
        crate::store::Accounts::of(&store).ensure("kept").unwrap();
        let next = |sql| [MIGRATIONS, &[sql]].concat();
        assert!(through(&store, &next("DELETE FROM accounts; NOT SQL")).is_err());
        through(&store, &next("DELETE FROM accounts")).unwrap();
        let accounts = |store: &Store| store.all("SELECT id FROM accounts", &[], |row| row.text()).unwrap();
        let mut backed_up = Vec::new();
        for file in crate::files::entries(folder.path()) {
            if file.extension().is_some_and(|extension| extension == "backup") {
                backed_up.push(accounts(&Store::open_file(&file).unwrap()));
            }
        }
        assert_eq!(backed_up, [["kept"], ["kept"]]);
        assert!(accounts(&store).is_empty());
    }
}
