//! OpenCode's SQLite database. It also holds the user's credentials, so it is opened read-only and
//! only `session`, `message` and `part` are ever queried.

use std::io::Read;
use std::path::Path;

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::{Connection, OpenFlags, Row};
use serde_json::{Value, json};
use wellworn_core::time::Millis;

use super::OpenCode;
use super::transcript::OpenCodeReader;
use crate::Host;
use crate::reading::{Cursor, Depth, ReadError, Reader, RecordPosition, Recorder, TranscriptPiece};

pub(crate) struct StoredSession {
    pub id: String,
    pub stamp: String,
    pub changed_at: Millis,
}

pub(crate) fn is_sqlite(path: &Path) -> Result<bool, ReadError> {
    let mut start = Vec::new();
    let read = std::fs::File::open(path).and_then(|file| file.take(16).read_to_end(&mut start));
    read.map_err(|error| ReadError::io(path, error))?;
    Ok(start == b"SQLite format 3\0")
}

/// All sessions, or only the one with the given id.
pub(crate) fn sessions(path: &Path, only: Option<&str>) -> Result<Vec<StoredSession>, ReadError> {
    let sessions = with_database(path, |database| {
        if !database.table_exists(None, "session")? || !database.table_exists(None, "part")? {
            return Ok(None);
        }
        let filter = if only.is_some() { "WHERE session.id = ?1" } else { "" };
        // Rows are updated in place, and a message is updated when its last part is.
        let mut query = database.prepare(&format!(
            "SELECT session.id, session.time_updated || '-' || count(message.id) || '-' || coalesce(max(message.time_updated), 0),
                    coalesce(max(message.time_updated), session.time_updated)
             FROM session LEFT JOIN message ON message.session_id = session.id {filter}
             GROUP BY session.id ORDER BY session.time_created",
        ))?;
        let rows = query.query_map(rusqlite::params_from_iter(only), |row| {
            Ok(StoredSession { id: row.get(0)?, stamp: row.get(1)?, changed_at: row.get(2)? })
        })?;
        Ok(Some(rows.collect::<Result<_, _>>()?))
    })?;
    sessions.ok_or_else(|| ReadError::NotATranscript(path.to_owned()))
}

pub(crate) fn read(path: &Path, id: &str, depth: Depth) -> Result<TranscriptPiece, ReadError> {
    let recorder = with_database(path, |database| record(database, id, None, depth))?;
    Ok(recorder.finish(path))
}

/// Reads from `cursor` on. `None` if that would not give what reading the whole session gives.
pub(crate) fn read_from(path: &Path, id: &str, cursor: &Cursor, depth: Depth) -> Option<TranscriptPiece> {
    let recorder = with_database(path, |database| record(database, id, Some(cursor), depth)).ok()?;
    if recorder.needs_earlier_exchanges() {
        return None;
    }
    Some(recorder.finish(path))
}

fn record(
    database: &Connection,
    id: &str,
    cursor: Option<&Cursor>,
    depth: Depth,
) -> rusqlite::Result<Recorder> {
    let mut out = Recorder::new(OpenCode.name(), depth);
    let mut reader = OpenCodeReader::default();
    let header = database.query_row("SELECT * FROM session WHERE id = ?1", [id], as_exported)?.to_string();
    reader.session(&serde_json::from_str(&header).unwrap_or_default(), &mut out);
    if depth == Depth::Header {
        return Ok(out);
    }
    let mut position = RecordPosition::default();
    if let Some(cursor) = cursor {
        out.go_on_from(cursor, depth);
        position = cursor.position();
    }
    let mut messages = database.prepare(
        "SELECT data, id FROM message WHERE session_id = ?1 ORDER BY time_created, id LIMIT -1 OFFSET ?2",
    )?;
    let mut parts = database.prepare("SELECT data FROM part WHERE message_id = ?1 ORDER BY id")?;
    let mut rows = messages.query((id, position.offset as i64))?;
    while let Some(message) = rows.next()? {
        let message_id: String = message.get(1)?;
        let parts: Vec<String> = parts.query_map([&message_id], data)?.collect::<Result<_, _>>()?;
        out.move_to(position);
        reader.stored_message(&message_id, &data(message)?, &parts, &mut out);
        position.offset += 1;
    }
    reader.finish(&mut out);
    Ok(out)
}

/// A row of `session` in the shape that an export gives it. Older versions lack some columns.
fn as_exported(row: &Row) -> rusqlite::Result<Value> {
    let text = |column: &str| row.get::<_, String>(column).ok();
    let parsed = |column: &str| serde_json::from_str::<Value>(&text(column)?).ok();
    Ok(json!({
        "id": text("id"),
        "directory": text("directory"),
        "parentID": text("parent_id"),
        "permission": parsed("permission"),
        "revert": parsed("revert"),
    }))
}

fn data(row: &Row) -> rusqlite::Result<String> {
    let bytes = row.get_ref(0)?.as_bytes().unwrap_or_default();
    Ok(wellworn_core::text::decode(bytes).into_owned())
}

fn with_database<T>(
    path: &Path,
    query: impl FnOnce(&Connection) -> rusqlite::Result<T>,
) -> Result<T, ReadError> {
    // Even a reader creates the log files of a closed database, unless it is declared immutable.
    let log = path.with_file_name(format!("{}-wal", path.file_name().unwrap_or_default().display()));
    let is_closed = !log.exists();
    let name = percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
    let flags =
        OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    Connection::open_with_flags(format!("file:{name}?immutable={}", u8::from(is_closed)), flags)
        .and_then(|database| query(&database))
        .map_err(|error| ReadError::Unreadable { path: path.to_owned(), cause: error.to_string() })
}
