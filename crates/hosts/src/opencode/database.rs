//! OpenCode's SQLite database. It also holds the user's credentials, so it is opened read-only and
//! only `session`, `message` and `part` are ever queried.

use std::io::Read;
use std::path::Path;

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::{Connection, OpenFlags};
use wellworn_core::evidence::StartedBy;

use super::{OpenCode, transcript};
use crate::Host;
use crate::reading::{Depth, ReadError, Reading, Recorder};

pub(crate) fn is_sqlite(path: &Path) -> Result<bool, ReadError> {
    let mut start = Vec::new();
    let read = std::fs::File::open(path).and_then(|file| file.take(16).read_to_end(&mut start));
    read.map(|_| start == b"SQLite format 3\0").map_err(|error| ReadError::io(path, error))
}

/// Each session's id, stamp and time of its last change.
pub(crate) fn sessions(path: &Path) -> Result<Vec<(String, String, i64)>, ReadError> {
    let sessions = with_database(path, |database| {
        if !database.table_exists(None, "session")? || !database.table_exists(None, "part")? {
            return Ok(None);
        }
        // Rows are updated in place, and a message is updated when its last part is.
        let mut query = database.prepare(
            "SELECT session.id, session.time_updated || '-' || count(message.id) || '-' || coalesce(max(message.time_updated), 0),
                    coalesce(max(message.time_updated), session.time_updated)
             FROM session LEFT JOIN message ON message.session_id = session.id
             GROUP BY session.id ORDER BY session.time_created",
        )?;
        query
            .query_map([], |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?)))?
            .collect::<Result<_, _>>()
            .map(Some)
    });
    sessions?.ok_or_else(|| ReadError::NotATranscript(path.to_owned()))
}

pub(crate) fn read(path: &Path, id: &str, depth: Depth) -> Result<Reading, ReadError> {
    with_database(path, |database| {
        let mut out = Recorder::new(OpenCode.name(), depth);
        let header = "SELECT directory, parent_id FROM session WHERE id = ?1";
        (out.session.folder, out.session.parent) =
            database.query_row(header, [id], |row| Ok((row.get(0)?, row.get(1)?)))?;
        if out.session.parent.is_some() {
            out.session.started_by = StartedBy::Agent;
        }
        out.session.id = id.to_owned();
        let text = |row: &rusqlite::Row| {
            Ok(wellworn_core::text::decode(row.get_ref(0)?.as_bytes().unwrap_or_default()).into_owned())
        };
        let mut messages = database
            .prepare("SELECT data, id FROM message WHERE session_id = ?1 ORDER BY time_created, id")?;
        let mut parts = database.prepare("SELECT data FROM part WHERE message_id = ?1 ORDER BY id")?;
        let mut rows = messages.query([id])?;
        while depth != Depth::Header
            && let Some(message) = rows.next()?
        {
            let parts: Vec<String> =
                parts.query_map([message.get::<_, String>(1)?], text)?.collect::<Result<_, _>>()?;
            transcript::stored_message(&text(message)?, &parts, &mut out);
        }
        Ok(out.finish(path))
    })
}

fn with_database<T>(
    path: &Path,
    query: impl FnOnce(&Connection) -> rusqlite::Result<T>,
) -> Result<T, ReadError> {
    // Even a reader creates the log files of a closed database, unless it is declared immutable.
    let is_closed =
        !path.with_file_name(format!("{}-wal", path.file_name().unwrap_or_default().display())).exists();
    let name = percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
    let flags =
        OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    Connection::open_with_flags(format!("file:{name}?immutable={}", u8::from(is_closed)), flags)
        .and_then(|database| query(&database))
        .map_err(|error| ReadError::Unreadable { path: path.to_owned(), cause: error.to_string() })
}
