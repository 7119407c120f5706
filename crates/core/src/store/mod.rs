//! The database: embedded SQLite or PostgreSQL, behind one small blocking interface.
//!
//! Each table has one type that owns all its SQL, such as [`Notes`] for `notes`. SQL is written once,
//! with `$1` placeholders. It is checked only when it runs, so the tests run on both databases.

mod accounts;
mod check;
mod log;
mod migrate;
mod notes;
mod postgres;
mod sqlite;
mod submissions;
mod value;
mod versioned;

use std::cell::Cell;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

pub use accounts::Accounts;
pub use log::{Log, LogEntry, LogKind};
pub(crate) use notes::{Note, Notes};
pub use postgres::{POSTGRES_VARIABLES, with_postgres_defaults};
pub use submissions::{Submission, SubmissionState, Submissions};
pub(crate) use value::{Row, Value, params, stored_as_text};
pub(crate) use versioned::Versioned;

use crate::time::{Clock, Millis};
use crate::{Error, Result};

/// The rows of one project of one account. Most tables are read and written through one of these.
#[derive(Clone, Copy)]
pub struct Partition<'a> {
    pub store: &'a Store,
    pub account: &'a str,
    /// Empty for what holds in all of the account's projects.
    pub project: &'a str,
}

impl<'a> Partition<'a> {
    pub fn of_account(store: &'a Store, account: &'a str) -> Partition<'a> {
        Partition { store, account, project: "" }
    }

    pub fn all_projects(self) -> Partition<'a> {
        Partition { project: "", ..self }
    }

    /// As [`Store::write`], for this account.
    pub fn write<T>(self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.store.write(self.account, work)
    }
}

/// One connection. A thread that needs the database opens its own.
pub struct Store {
    driver: Box<dyn Driver>,
    /// Safe to show: a file's path, or a server without its password.
    location: String,
    in_transaction: Cell<bool>,
    is_copy: bool,
    clock: Clock,
}

trait Driver: Send {
    /// Runs one statement, hands each row to `each`, and returns how many rows it changed.
    fn run(
        &self,
        sql: &str,
        params: &[Value],
        each: &mut dyn FnMut(Row) -> Result<(), DriverError>,
    ) -> Result<u64, DriverError>;

    fn batch(&self, sql: &str) -> Result<(), DriverError>;

    /// Where this process's writers queue, if the database would not queue them well.
    fn writers(&self) -> Option<&Mutex<()>> {
        None
    }

    /// Leaves no trace of erased rows on the disk. On a database server, that is its operator's job.
    fn purge(&self) -> Result<(), DriverError> {
        Ok(())
    }

    /// Begins a transaction that excludes other writers of `lock`.
    fn begin_write(&self, lock: &str) -> Result<(), DriverError>;

    /// Within a write, excludes the writers of another `lock` too.
    fn also_lock(&self, lock: &str) -> Result<(), DriverError>;

    /// Begins a transaction in which all reads see one moment.
    fn begin_read(&self) -> Result<(), DriverError>;

    fn has_table(&self, name: &str) -> Result<bool, DriverError>;

    /// Empties the write-ahead log, if that is ours to do.
    fn empty_log(&self) -> Result<(), DriverError> {
        Ok(())
    }
}

/// A driver's error, before the store adds its location.
#[derive(Debug)]
pub(crate) enum DriverError {
    Unavailable(String),
    /// The file cannot be opened or written.
    Disk(String),
    Damaged(String),
}

impl Store {
    /// Opens the SQLite database at `path`, creating or migrating it.
    pub fn open_file(path: &Path) -> Result<Store> {
        Store::open(sqlite::Sqlite::open(path), path.display().to_string(), false)
    }

    /// Reads the SQLite database at `path` into memory. Nothing is ever written to disk.
    pub(crate) fn copy_of_file(path: &Path) -> Result<Store> {
        Store::open(sqlite::Sqlite::copy_of(path), path.display().to_string(), true)
    }

    /// Whether what is written to it is lost when it is closed.
    pub(crate) fn is_copy(&self) -> bool {
        self.is_copy
    }

    /// Connects to PostgreSQL, creating or migrating the tables.
    pub fn open_url(url: &str) -> Result<Store> {
        Store::open(postgres::Postgres::connect(url), postgres::location(url), false)
    }

    fn open(
        driver: Result<impl Driver + 'static, DriverError>,
        location: String,
        is_copy: bool,
    ) -> Result<Store> {
        let driver = Box::new(driver.map_err(|failure| failure.at(&location))?);
        let store =
            Store { driver, location, in_transaction: Cell::new(false), is_copy, clock: Clock::default() };
        migrate::to_latest(&store)?;
        Ok(store)
    }

    pub fn with_clock(self, clock: Clock) -> Store {
        Store { clock, ..self }
    }

    pub fn clock(&self) -> Clock {
        self.clock
    }

    pub fn now(&self) -> Millis {
        self.clock.now()
    }

    pub fn location(&self) -> &str {
        &self.location
    }

    /// Runs `work` in one transaction, alone among the writers of `account`. Calls may nest; the
    /// outermost commits.
    pub fn write<T>(&self, account: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
        if self.is_in_transaction() {
            return work();
        }
        let _turn = self.wait_for_turn();
        self.transaction(|| self.driver.begin_write(account), work, "COMMIT")
    }

    /// Whether all accounts' writers take turns. Then each commit's wait for the disk holds up all of them.
    pub fn has_one_writer(&self) -> bool {
        self.driver.writers().is_some()
    }

    /// Runs `write` for each item, with one commit for all. One that fails takes back only what it wrote itself.
    /// Only for a store that [has one writer](Store::has_one_writer), since no account's own lock is taken.
    pub fn write_together<I, T>(
        &self,
        items: Vec<I>,
        write: impl Fn(I) -> Result<T>,
    ) -> Result<Vec<Result<T>>> {
        assert!(self.has_one_writer(), "other writers of these accounts would not be kept out");
        self.write("", || {
            let mut outcomes = Vec::new();
            for item in items {
                self.execute("SAVEPOINT item", &[])?;
                let outcome = write(item);
                if outcome.is_err() {
                    // If a full disk has ended the whole transaction, this fails too, and so do all.
                    self.execute("ROLLBACK TO item", &[])?;
                }
                self.execute("RELEASE item", &[])?;
                outcomes.push(outcome);
            }
            Ok(outcomes)
        })
    }

    /// Runs `work` as [`Store::write`] does, and then takes back all that it wrote.
    pub fn rehearse<T>(&self, account: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
        assert!(!self.is_in_transaction(), "an outer transaction would keep what a rehearsal wrote");
        let turn = self.wait_for_turn();
        let outcome = self.transaction(|| self.driver.begin_write(account), work, "ROLLBACK");
        drop(turn);
        self.scrub()?;
        outcome
    }

    /// Keeps this process's other writers waiting until the result is dropped, if the driver asks for that.
    fn wait_for_turn(&self) -> Option<MutexGuard<'_, ()>> {
        let writers = self.driver.writers()?;
        Some(writers.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Within a write, waits for the writers of a second account and keeps them out.
    pub(crate) fn also_lock(&self, account: &str) -> Result<()> {
        self.located(self.driver.also_lock(account))
    }

    /// Runs `work` against one snapshot.
    pub fn read<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.transaction(|| self.driver.begin_read(), work, "COMMIT")
    }

    pub(crate) fn is_in_transaction(&self) -> bool {
        self.in_transaction.get()
    }

    fn transaction<T>(
        &self,
        begin: impl FnOnce() -> Result<(), DriverError>,
        work: impl FnOnce() -> Result<T>,
        ending: &str,
    ) -> Result<T> {
        if self.is_in_transaction() {
            return work();
        }
        self.in_transaction.set(true);
        let _rollback = RollbackIfOpen(self);
        self.located(begin())?;
        let value = work()?;
        self.located(self.driver.batch(ending))?;
        self.in_transaction.set(false);
        Ok(value)
    }

    pub(crate) fn execute(&self, sql: &str, params: &[Value]) -> Result<()> {
        self.count_changed(sql, params)?;
        Ok(())
    }

    /// Runs a statement, and returns how many rows it changed.
    pub(crate) fn count_changed(&self, sql: &str, params: &[Value]) -> Result<u64> {
        self.located(self.driver.run(sql, params, &mut |_| Ok(())))
    }

    /// Streams rows to `each`, which must not use the store.
    pub(crate) fn each(
        &self,
        sql: &str,
        params: &[Value],
        mut each: impl FnMut(&mut Row) -> Result<(), DriverError>,
    ) -> Result<()> {
        self.located(self.driver.run(sql, params, &mut |mut row| each(&mut row)))?;
        Ok(())
    }

    pub(crate) fn all<T>(
        &self,
        sql: &str,
        params: &[Value],
        read: impl Fn(&mut Row) -> Result<T, DriverError>,
    ) -> Result<Vec<T>> {
        let mut rows = Vec::new();
        self.each(sql, params, |row| {
            rows.push(read(row)?);
            Ok(())
        })?;
        Ok(rows)
    }

    pub(crate) fn first<T>(
        &self,
        sql: &str,
        params: &[Value],
        read: impl Fn(&mut Row) -> Result<T, DriverError>,
    ) -> Result<Option<T>> {
        Ok(self.all(sql, params, read)?.into_iter().next())
    }

    pub(crate) fn exists(&self, sql: &str, params: &[Value]) -> Result<bool> {
        Ok(self.first(sql, params, |_| Ok(()))?.is_some())
    }

    /// The error for stored state that makes no sense.
    pub(crate) fn damaged(&self, cause: String) -> Error {
        DriverError::Damaged(cause).at(&self.location)
    }

    /// Removes the copies of erased rows that stay on disk while a connection is open.
    pub fn scrub(&self) -> Result<()> {
        let _turn = self.wait_for_turn();
        self.located(self.driver.empty_log())
    }

    /// As [`Store::scrub`], but sure: it waits for readers, and no file of an embedded database keeps a scrap of
    /// what was erased.
    pub fn purge(&self) -> Result<()> {
        let _turn = self.wait_for_turn();
        self.located(self.driver.purge())
    }

    fn located<T>(&self, result: Result<T, DriverError>) -> Result<T> {
        result.map_err(|failure| failure.at(&self.location))
    }
}

/// Takes a transaction back if its work fails or panics.
struct RollbackIfOpen<'s>(&'s Store);

impl Drop for RollbackIfOpen<'_> {
    fn drop(&mut self) {
        let store = self.0;
        if store.is_in_transaction() {
            store.in_transaction.set(false);
            // The error that led here is the one worth reporting.
            let _ = store.driver.batch("ROLLBACK");
        }
    }
}

impl DriverError {
    fn at(self, location: &str) -> Error {
        let location = location.to_owned();
        match self {
            DriverError::Unavailable(cause) => Error::Storage { location, cause, is_disk_at_fault: false },
            DriverError::Disk(cause) => Error::Storage { location, cause, is_disk_at_fault: true },
            DriverError::Damaged(cause) => Error::Damaged { location, cause },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_write_that_fails_among_others_leaves_nothing_and_spares_them() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.db");
        let store = Store::open_file(&path).unwrap();
        let add = |name: &str| {
            store.write(name, || {
                Accounts::of(&store).ensure(name)?;
                if name == "ben" { Err(Error::Invalid("refused".into())) } else { Ok(()) }
            })
        };
        let outcomes = store.write_together(vec!["ana", "ben", "cat"], add).unwrap();
        assert_eq!(outcomes.iter().map(Result::is_ok).collect::<Vec<_>>(), [true, false, true]);

        let other = Store::open_file(&path).unwrap();
        let stored = other.all("SELECT id FROM accounts ORDER BY id", &[], |row| row.text()).unwrap();
        assert_eq!(stored, ["ana", "cat"]);
    }
}
