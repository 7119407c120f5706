//! Embedded SQLite.
//!
//! Erased text must leave the file. With `secure_delete`, SQLite zeroes a deleted cell, a freed page, and the
//! place that a cell leaves when pages are balanced. Older versions missed the last, so a test holds it. All that
//! remains is the write-ahead log. A database without one is rewritten whole instead: a rollback journal does not
//! restore free pages, so they keep what a transaction wrote before it was taken back.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::backup::Backup;
use rusqlite::types::{Assign, ValueRef};
use rusqlite::{Connection, ErrorCode, OpenFlags, ToSql};

use super::{Driver, DriverError, Row, Value};

const LOCK_WAIT: Duration = Duration::from_secs(60);

pub(super) struct Sqlite {
    connection: Connection,
    writers: Arc<Mutex<()>>,
}

/// SQLite has a waiting writer sleep and try again, which leaves the lock idle on a busy server.
/// So the connections of one process take turns at a mutex first.
fn writers_of(path: &Path) -> Arc<Mutex<()>> {
    static ALL: Mutex<BTreeMap<PathBuf, Arc<Mutex<()>>>> = Mutex::new(BTreeMap::new());
    ALL.lock().unwrap_or_else(PoisonError::into_inner).entry(path.to_owned()).or_default().clone()
}

impl Sqlite {
    pub fn open(path: &Path) -> Result<Sqlite, DriverError> {
        let connection = Connection::open(path)?;
        connection.busy_timeout(LOCK_WAIT)?;
        let sqlite = Sqlite::using(connection, path)?;
        // A write-ahead log needs shared memory, which two machines do not have.
        let is_shared = path.parent().is_some_and(is_on_network);
        set_journal_mode(&sqlite.connection, path, if is_shared { "delete" } else { "wal" })?;
        Ok(sqlite)
    }

    pub fn copy_of(path: &Path) -> Result<Sqlite, DriverError> {
        // Even a reader makes files beside the database, unless it is told that nobody else is there.
        let has_log = Path::new(&format!("{}-wal", path.display())).exists();
        let no_locks = if cfg!(windows) { "vfs=win32-none" } else { "vfs=unix-none" };
        let name = percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
        let uri = format!("file:{name}?{}", if has_log { no_locks } else { "immutable=1" });
        let file =
            Connection::open_with_flags(uri, OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI)?;
        file.execute_batch("PRAGMA locking_mode = EXCLUSIVE")?;

        let mut copy = Connection::open_in_memory()?;
        Backup::new(&file, &mut copy)?.run_to_completion(i32::MAX, Duration::ZERO, None)?;
        copy.execute_batch("PRAGMA temp_store = MEMORY")?;
        Sqlite::using(copy, path)
    }

    fn using(connection: Connection, path: &Path) -> Result<Sqlite, DriverError> {
        connection.set_prepared_statement_cache_capacity(64);
        // With less than FULL, a power cut can undo the last commits. macOS also needs `fullfsync`.
        connection.execute_batch(
            "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON",
        )?;
        Ok(Sqlite { connection, writers: writers_of(path) })
    }
}

fn journal_mode(connection: &Connection) -> rusqlite::Result<String> {
    connection.pragma_query_value(None, "journal_mode", |row| row.get(0))
}

fn number(connection: &Connection, pragma: &str) -> rusqlite::Result<i64> {
    connection.pragma_query_value(None, pragma, |row| row.get(0))
}

fn set_journal_mode(connection: &Connection, path: &Path, mode: &str) -> Result<(), DriverError> {
    if journal_mode(connection)? == mode {
        return Ok(());
    }
    // Switching does not wait for other connections, so first runs take turns.
    let disk_error = |error: std::io::Error| DriverError::Disk(error.to_string());
    let turn = File::create(path.with_extension("lock")).map_err(disk_error)?;
    turn.lock().map_err(disk_error)?;
    // It has come from a network folder, or another program has restored it, so it may hold scraps.
    if journal_mode(connection)? != "wal" && number(connection, "page_count")? > 1 {
        connection.execute_batch("VACUUM")?;
    }
    let start = Instant::now();
    while let Err(error) = connection.pragma_update(None, "journal_mode", mode) {
        if error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy) || start.elapsed() > LOCK_WAIT {
            return Err(error.into());
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    Ok(())
}

#[cfg(target_os = "linux")]
fn is_on_network(folder: &Path) -> bool {
    // NFS, SMB, CIFS, SMB2, 9P, two kinds of AFS, Ceph, Lustre, GPFS and VirtualBox's shared folders.
    const NETWORK_KINDS: [u32; 11] = [
        0x6969,
        0x517B,
        0xFF53_4D42,
        0xFE53_4D42,
        0x0102_1997,
        0x5346_414F,
        0x6B41_4653,
        0x00C3_6400,
        0x0BD0_0BD0,
        0x4750_4653,
        0x786F_4256,
    ];
    // It carries sshfs and a virtual machine's shares, and does not say when it is local.
    const FUSE: u32 = 0x6573_5546;
    let Ok(file_system) = rustix::fs::statfs(folder) else { return false };
    let kind = file_system.f_type as u32;
    kind == FUSE || NETWORK_KINDS.contains(&kind)
}

#[cfg(target_os = "macos")]
fn is_on_network(folder: &Path) -> bool {
    const MNT_LOCAL: u32 = 0x1000;
    rustix::fs::statfs(folder).is_ok_and(|file_system| file_system.f_flags & MNT_LOCAL == 0)
}

/// On Windows, a mapped drive resolves to its share.
#[cfg(not(any(target_os = "linux", target_os = "macos")))]
fn is_on_network(folder: &Path) -> bool {
    folder.canonicalize().is_ok_and(|path| path.to_string_lossy().starts_with(r"\\?\UNC\"))
}

impl Driver for Sqlite {
    fn run(
        &self,
        sql: &str,
        params: &[Value],
        each: &mut dyn FnMut(Row) -> Result<(), DriverError>,
    ) -> Result<u64, DriverError> {
        // To SQLite `$2` is a name, numbered in order of appearance; `?2` is a position.
        let mut statement = self.connection.prepare_cached(&sql.replace('$', "?"))?;
        let columns = statement.column_count();
        let mut rows = statement.query(rusqlite::params_from_iter(params))?;
        while let Some(row) = rows.next()? {
            let mut values = Vec::with_capacity(columns);
            for column in 0..columns {
                values.push(match row.get_ref_unwrap(column) {
                    ValueRef::Integer(number) => Value::Int(number),
                    ValueRef::Text(text) => crate::text::decode(text).into_owned().into(),
                    ValueRef::Blob(bytes) => Value::Bytes(bytes.to_vec().into()),
                    ValueRef::Null | ValueRef::Real(_) => Value::Null,
                });
            }
            each(Row(values.into_iter()))?;
        }
        Ok(self.connection.changes())
    }

    fn batch(&self, sql: &str) -> Result<(), DriverError> {
        Ok(self.connection.execute_batch(sql)?)
    }

    fn writers(&self) -> Option<&Mutex<()>> {
        Some(&self.writers)
    }

    fn begin_write(&self, _lock: &str) -> Result<(), DriverError> {
        self.batch("BEGIN IMMEDIATE")
    }

    fn also_lock(&self, _lock: &str) -> Result<(), DriverError> {
        Ok(())
    }

    fn begin_read(&self) -> Result<(), DriverError> {
        self.batch("BEGIN")
    }

    fn empty_log(&self) -> Result<(), DriverError> {
        // Writers wait meanwhile, so a long reader makes it give up until next time.
        self.connection.busy_timeout(Duration::from_millis(100))?;
        let emptied = self.batch("PRAGMA wal_checkpoint(TRUNCATE)");
        self.connection.busy_timeout(LOCK_WAIT)?;
        emptied
    }

    fn purge(&self) -> Result<(), DriverError> {
        // Giving the space back then costs less than erasing it did.
        let is_mostly_free =
            2 * number(&self.connection, "freelist_count")? > number(&self.connection, "page_count")?;
        if is_mostly_free || journal_mode(&self.connection)? != "wal" {
            self.batch("VACUUM")?;
        }
        let is_busy: bool =
            self.connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))?;
        if is_busy {
            return Err(DriverError::Unavailable("another program is reading it; try again".into()));
        }
        Ok(())
    }

    fn has_table(&self, name: &str) -> Result<bool, DriverError> {
        Ok(self.connection.table_exists(None, name)?)
    }
}

impl ToSql for Value<'_> {
    fn to_sql(&self, assign: Assign) -> rusqlite::Result<()> {
        let value = match self {
            Value::Null => ValueRef::Null,
            Value::Int(number) => ValueRef::Integer(*number),
            Value::Text(text) => ValueRef::Text(text.as_bytes()),
            Value::Bytes(bytes) => ValueRef::Blob(bytes),
        };
        value.to_sql(assign)
    }
}

impl From<rusqlite::Error> for DriverError {
    fn from(error: rusqlite::Error) -> DriverError {
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
                DriverError::Damaged(error.to_string())
            }
            Some(
                ErrorCode::DiskFull
                | ErrorCode::CannotOpen
                | ErrorCode::ReadOnly
                | ErrorCode::SystemIoFailure
                | ErrorCode::PermissionDenied,
            ) => DriverError::Disk(error.to_string()),
            _ => DriverError::Unavailable(error.to_string()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ERASED: &str = "zebrafish";

    fn has_scraps(folder: &Path) -> bool {
        let has_word = |file: &PathBuf| crate::files::read_text(file).unwrap().contains(ERASED);
        crate::files::entries(folder).iter().any(has_word)
    }

    #[test]
    fn every_commit_is_flushed_to_the_disk() {
        const FULL: i64 = 2;
        let folder = tempfile::tempdir().unwrap();
        let sqlite = Sqlite::open(&folder.path().join("a.db")).unwrap();
        assert_eq!(number(&sqlite.connection, "synchronous").unwrap(), FULL);
        assert_eq!(number(&sqlite.connection, "fullfsync").unwrap(), 1);
    }

    /// SQLite 3.40 fails this.
    #[test]
    fn rows_that_grew_shrank_and_moved_between_pages_leave_no_scrap() {
        let folder = tempfile::tempdir().unwrap();
        let sqlite = Sqlite::open(&folder.path().join("a.db")).unwrap();
        sqlite
            .batch("CREATE TABLE t (id INTEGER PRIMARY KEY, text TEXT); CREATE INDEX i ON t (text)")
            .unwrap();
        sqlite.batch("BEGIN").unwrap();
        for step in 0..20_000_i64 {
            let id = step * step % 1999;
            let word = if id % 4 == 0 { ERASED } else { "marigold" };
            let text = word.repeat((step * 7919 % if step % 50 == 0 { 900 } else { 40 }) as usize);
            sqlite.connection.execute("REPLACE INTO t VALUES (?1, ?2)", (id, text)).unwrap();
        }
        sqlite.batch("COMMIT").unwrap();
        assert!(has_scraps(folder.path()));

        sqlite.batch("UPDATE t SET text = NULL WHERE id % 8 = 0; DELETE FROM t WHERE id % 8 = 4").unwrap();
        let pages = number(&sqlite.connection, "page_count").unwrap();
        sqlite.purge().unwrap();
        assert!(!has_scraps(folder.path()));
        assert_eq!(number(&sqlite.connection, "page_count").unwrap(), pages, "it was rewritten");

        sqlite.batch("DELETE FROM t").unwrap();
        sqlite.purge().unwrap();
        assert!(number(&sqlite.connection, "page_count").unwrap() < 10);
    }

    /// Takes back a write that is larger than the cache, in a database that has free pages.
    fn roll_back_large_write(path: &Path, mode: &str) -> Sqlite {
        let sqlite = Sqlite::open(path).unwrap();
        set_journal_mode(&sqlite.connection, path, mode).unwrap();
        let steps = format!(
            "CREATE TABLE t (text); INSERT INTO t VALUES (zeroblob(900000)), (zeroblob(300000));
             DELETE FROM t WHERE rowid = 2; PRAGMA cache_size = 5;
             BEGIN; INSERT INTO t VALUES ('{}'); ROLLBACK",
            ERASED.repeat(30_000)
        );
        sqlite.batch(&steps).unwrap();
        sqlite
    }

    #[test]
    fn a_write_that_was_taken_back_leaves_no_scrap() {
        for mode in ["wal", "delete"] {
            let folder = tempfile::tempdir().unwrap();
            let sqlite = roll_back_large_write(&folder.path().join("a.db"), mode);
            assert!(has_scraps(folder.path()), "{mode}");
            sqlite.purge().unwrap();
            assert!(!has_scraps(folder.path()), "{mode}");
        }
    }

    #[test]
    fn nor_does_it_after_a_move_from_a_network_folder() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.db");
        drop(roll_back_large_write(&path, "delete"));
        Sqlite::open(&path).unwrap().purge().unwrap();
        assert!(!has_scraps(folder.path()));
    }
}
