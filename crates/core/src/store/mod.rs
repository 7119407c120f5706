//! The database: embedded SQLite or PostgreSQL, behind one small blocking interface.
//!
//! SQL is written once, with `$1` placeholders, beside the rules that need it. It is checked only
//! when it runs, so the library's tests run on both databases.

mod check;
mod migrate;
mod postgres;
mod sqlite;
mod value;

use std::cell::Cell;
use std::path::Path;
use std::sync::Mutex;

pub(crate) use value::{Row, Value, params, stored_as_text};

use crate::{Error, Result};

/// One connection. A thread that needs the database opens its own.
pub struct Store {
    driver: Box<dyn Driver>,
    /// Safe to show: a file's path, or a server without its password.
    location: String,
    in_transaction: Cell<bool>,
}

trait Driver: Send {
    /// Runs one statement, hands each row to `each`, and returns how many rows it changed.
    fn run(
        &self,
        sql: &str,
        params: &[Value],
        each: &mut dyn FnMut(Row) -> Result<(), Failure>,
    ) -> Result<u64, Failure>;

    fn batch(&self, sql: &str) -> Result<(), Failure>;

    /// Where this process's writers queue, if the database would not queue them well.
    fn writers(&self) -> Option<&Mutex<()>> {
        None
    }

    /// Begins a transaction that excludes other writers of `lock`.
    fn begin_write(&self, lock: &str) -> Result<(), Failure>;

    /// Within a write, excludes the writers of another `lock` too.
    fn also_lock(&self, lock: &str) -> Result<(), Failure>;

    /// Begins a transaction in which all reads see one moment.
    fn begin_read(&self) -> Result<(), Failure>;

    fn has_table(&self, name: &str) -> Result<bool, Failure>;

    /// Empties the write-ahead log, if that is ours to do.
    fn empty_log(&self) -> Result<(), Failure> {
        Ok(())
    }
}

/// A driver's error, before the store adds its location.
#[derive(Debug)]
pub(crate) enum Failure {
    Unavailable(String),
    Damaged(String),
}

impl Store {
    /// Opens the SQLite database at `path`, creating or migrating it.
    pub fn open_file(path: &Path) -> Result<Store> {
        Store::open(sqlite::Sqlite::open(path), path.display().to_string())
    }

    /// Connects to PostgreSQL, creating or migrating the tables.
    pub fn open_url(url: &str) -> Result<Store> {
        Store::open(postgres::Postgres::connect(url), postgres::location(url))
    }

    fn open(driver: Result<impl Driver + 'static, Failure>, location: String) -> Result<Store> {
        let driver = Box::new(driver.map_err(|failure| failure.at(&location))?);
        let store = Store { driver, location, in_transaction: Cell::new(false) };
        migrate::to_latest(&store)?;
        Ok(store)
    }

    pub fn location(&self) -> &str {
        &self.location
    }

    /// Runs `work` in one transaction, alone among the writers of `account`. Calls may nest; the
    /// outermost commits.
    pub fn write<T>(&self, account: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let _turn = self.driver.writers().filter(|_| !self.is_in_transaction()).map(Mutex::lock);
        self.transaction(|| self.driver.begin_write(account), work)
    }

    /// Within a write, waits for the writers of a second account and keeps them out.
    pub(crate) fn also_lock(&self, account: &str) -> Result<()> {
        self.located(self.driver.also_lock(account))
    }

    /// Runs `work` against one snapshot.
    pub fn read<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.transaction(|| self.driver.begin_read(), work)
    }

    pub(crate) fn is_in_transaction(&self) -> bool {
        self.in_transaction.get()
    }

    fn transaction<T>(
        &self,
        begin: impl FnOnce() -> Result<(), Failure>,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        struct Open<'s>(&'s Store);
        impl Drop for Open<'_> {
            fn drop(&mut self) {
                if self.0.in_transaction.replace(false) {
                    // The error that led here is the one worth reporting.
                    let _ = self.0.driver.batch("ROLLBACK");
                }
            }
        }
        if self.in_transaction.replace(true) {
            return work();
        }
        let _open = Open(self);
        self.located(begin())?;
        let value = work()?;
        self.located(self.driver.batch("COMMIT"))?;
        self.in_transaction.set(false);
        Ok(value)
    }

    pub(crate) fn execute(&self, sql: &str, params: &[Value]) -> Result<u64> {
        self.located(self.driver.run(sql, params, &mut |_| Ok(())))
    }

    /// Streams rows to `each`, which must not use the store.
    pub(crate) fn each(
        &self,
        sql: &str,
        params: &[Value],
        mut each: impl FnMut(&mut Row) -> Result<(), Failure>,
    ) -> Result<()> {
        self.located(self.driver.run(sql, params, &mut |mut row| each(&mut row))).map(drop)
    }

    pub(crate) fn all<T>(
        &self,
        sql: &str,
        params: &[Value],
        read: impl Fn(&mut Row) -> Result<T, Failure>,
    ) -> Result<Vec<T>> {
        let mut rows = Vec::new();
        self.each(sql, params, |row| read(row).map(|value| rows.push(value)))?;
        Ok(rows)
    }

    pub(crate) fn first<T>(
        &self,
        sql: &str,
        params: &[Value],
        read: impl Fn(&mut Row) -> Result<T, Failure>,
    ) -> Result<Option<T>> {
        Ok(self.all(sql, params, read)?.into_iter().next())
    }

    /// The error for stored state that makes no sense.
    pub(crate) fn damaged(&self, cause: String) -> Error {
        Failure::Damaged(cause).at(&self.location)
    }

    pub fn ensure_account(&self, id: &str) -> Result<()> {
        if self.first("SELECT id FROM accounts WHERE id = $1", params![id], |_| Ok(()))?.is_none() {
            self.execute(
                "INSERT INTO accounts (id, created_at) VALUES ($1, $2) ON CONFLICT DO NOTHING",
                params![id, crate::time::now()],
            )?;
        }
        Ok(())
    }

    /// Tells every server that what it keeps in memory of this account is out of date.
    pub(crate) fn count_change(&self, account: &str) -> Result<()> {
        self.execute("UPDATE accounts SET changes = changes + 1 WHERE id = $1", params![account]).map(drop)
    }

    /// Removes the copies of erased rows that stay on disk while a connection is open.
    pub fn scrub(&self) -> Result<()> {
        let _turn = self.driver.writers().map(Mutex::lock);
        self.located(self.driver.empty_log())
    }

    /// Whether the database answers.
    pub fn ping(&self) -> Result<()> {
        self.first("SELECT max(version) FROM migrations", &[], |_| Ok(())).map(drop)
    }

    fn located<T>(&self, result: Result<T, Failure>) -> Result<T> {
        result.map_err(|failure| failure.at(&self.location))
    }
}

impl Failure {
    fn at(self, location: &str) -> Error {
        let location = location.to_owned();
        match self {
            Failure::Unavailable(cause) => Error::Storage { location, cause },
            Failure::Damaged(cause) => Error::Damaged { location, cause },
        }
    }
}
