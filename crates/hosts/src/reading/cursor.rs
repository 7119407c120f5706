//! Where to go on reading a transcript that has grown.
//!
//! A reader can start afresh at a *fresh start*: a prompt before which no call still waits for its
//! result. The cursor points at the last fresh start but one. Say that a read ends like this:
//!
//! ```text
//! line 1     the session's folder and id       <- a leading line
//! ...
//! line 9000  prompt 41                         <- the cursor
//! line 9100  prompt 42, whose answer may still grow
//! ```
//!
//! The next read takes the leading lines, which describe the session, and then all from line 9000.
//! Exchange 41 is final. It is read again only because exchange 42 is understood in its light.
//!
//! Storing the reader's state would save that little, but the state is made of raw ids and text, and
//! the store may hold neither. A cursor is only numbers.
//!
//! Two things make a read start at the top instead: a file that was rewritten, and a record that
//! concerns an exchange before the cursor, such as a long rewind.

use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use serde::{Deserialize, Serialize};
use wellworn_core::digest;
use wellworn_core::evidence::StartedBy;

/// So much of the file's start, and of what comes just before the cursor, is checked for a rewrite.
const CHECKED_BYTES: u64 = 4096;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cursor {
    pub(super) position: RecordPosition,
    /// In the order of the file.
    pub(super) leading_lines: Vec<RecordPosition>,
    /// The key of the exchange that starts here.
    pub(super) key: u64,
    pub(super) exchanges_before: usize,
    pub(super) prompts_before: usize,
    pub(super) started_by: StartedBy,
    pub(super) script_key: Option<u64>,
    pub(super) file_digest: String,
}

/// Where a record starts. In a database, `offset` counts messages.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RecordPosition {
    pub offset: u64,
    pub line: usize,
}

/// Why a line is needed to understand those after it. The latest line of each kind is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LeadingLine {
    /// It shows which host wrote the file.
    First,
    Header,
    /// The header of a session that this one copied.
    CopiedHeader,
    /// The model, folder or sandbox of the turns to come.
    Settings,
    Provider,
    Shell,
    /// It shows which kinds of record this version of the host writes.
    Format,
}

impl Cursor {
    pub fn position(&self) -> RecordPosition {
        self.position
    }

    pub fn exchanges_before(&self) -> usize {
        self.exchanges_before
    }

    pub(super) fn leading_lines(&self) -> &[RecordPosition] {
        &self.leading_lines
    }

    pub(super) fn bound_to_file(self, path: &Path) -> Option<Cursor> {
        let file_digest = self.digest_of(path).ok()?;
        Some(Cursor { file_digest, ..self })
    }

    pub(super) fn fits_file(&self, path: &Path) -> bool {
        self.digest_of(path).is_ok_and(|digest| digest == self.file_digest)
    }

    fn digest_of(&self, path: &Path) -> std::io::Result<String> {
        let mut file = std::fs::File::open(path)?;
        let length = CHECKED_BYTES.min(self.position.offset);
        let mut bytes = Vec::new();
        for start in [0, self.position.offset - length] {
            file.seek(SeekFrom::Start(start))?;
            (&mut file).take(length).read_to_end(&mut bytes)?;
        }
        Ok(digest::sha256(bytes))
    }
}
