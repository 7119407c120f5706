//! The `transcripts` and `transcript_folders` tables: which transcripts have been read, and the evidence
//! that was kept of each. A transcript is known by a marker of its path.

use std::collections::HashMap;

use super::Evidence;
use crate::Result;
use crate::store::{Note, Notes, Partition, Value, params};
use crate::time::Millis;

/// Where a session started, as its transcript's first lines say. It never changes, so it is read once.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct SessionStart {
    pub folder: String,
    /// Normalised. Only some hosts record a remote and a branch.
    pub remote: Option<String>,
    pub branch: Option<String>,
}

/// How much of a transcript was kept at its last reading.
#[derive(Clone, Debug, Default)]
pub struct ReadingRecord {
    /// The file's stamp at the time.
    pub stamp: String,
    /// False for a file that turned out to be something else.
    pub is_transcript: bool,
    /// From which time on its evidence was kept, if any was.
    pub evidence_from: Option<Millis>,
    /// From which time on its turns were queued for review, if any were.
    pub turns_from: Option<Millis>,
}

#[derive(Clone, Copy)]
pub struct Transcripts<'a>(pub Partition<'a>);

impl Transcripts<'_> {
    /// By marker, the starts of all of the account's transcripts that have been seen.
    pub fn starts(self) -> Result<HashMap<String, SessionStart>> {
        let sql = "SELECT marker, folder, remote, branch FROM transcript_folders WHERE account_id = $1";
        let rows = self.0.store.all(sql, params![self.0.account], |row| {
            let marker = row.text()?;
            Ok((
                marker,
                SessionStart {
                    folder: row.text()?,
                    remote: row.optional_text()?,
                    branch: row.optional_text()?,
                },
            ))
        })?;
        Ok(rows.into_iter().collect())
    }

    pub fn remember_start(self, marker: &str, start: &SessionStart) -> Result<()> {
        let sql = "INSERT INTO transcript_folders (account_id, marker, folder, remote, branch) VALUES ($1, $2, $3, $4, $5)
                   ON CONFLICT DO NOTHING";
        self.0.store.execute(
            sql,
            params![self.0.account, marker, &start.folder, start.remote.as_ref(), start.branch.as_ref()],
        )
    }

    /// The project's readings, by marker.
    pub fn readings(self) -> Result<HashMap<String, ReadingRecord>> {
        let sql = "SELECT marker, stamp, is_transcript, evidence_from, turns_from
                   FROM transcripts WHERE account_id = $1 AND project_id = $2";
        let rows = self.0.store.all(sql, params![self.0.account, self.0.project], |row| {
            let marker = row.text()?;
            let record = ReadingRecord {
                stamp: row.text()?,
                is_transcript: row.flag()?,
                evidence_from: row.optional_int()?,
                turns_from: row.optional_int()?,
            };
            Ok((marker, record))
        })?;
        Ok(rows.into_iter().collect())
    }

    /// Notes a reading. With no `evidence`, what was kept earlier stays.
    pub fn record(self, marker: &str, record: &ReadingRecord, evidence: Option<&Evidence>) -> Result<()> {
        let sql = "INSERT INTO transcripts (account_id, project_id, marker, stamp, is_transcript, evidence_from, turns_from, evidence)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
                   ON CONFLICT (account_id, project_id, marker) DO UPDATE
                   SET stamp = $4, is_transcript = $5, evidence_from = $6, turns_from = $7,
                       evidence = coalesce($8, transcripts.evidence)";
        let values = params![
            self.0.account,
            self.0.project,
            marker,
            &record.stamp,
            record.is_transcript,
            record.evidence_from,
            record.turns_from,
            evidence.map(Value::json),
        ];
        self.0.store.execute(sql, values)?;
        if evidence.is_some() {
            Notes(self.0).remove(Note::Mined)?;
        }
        Ok(())
    }

    pub fn count(self) -> Result<i64> {
        let sql = "SELECT count(*) FROM transcripts WHERE account_id = $1 AND project_id = $2";
        Ok(self
            .0
            .store
            .first(sql, params![self.0.account, self.0.project], |row| row.int())?
            .unwrap_or_default())
    }

    pub fn evidence_of(self, marker: &str) -> Result<Option<Evidence>> {
        let sql = "SELECT evidence FROM transcripts
                   WHERE account_id = $1 AND project_id = $2 AND marker = $3 AND evidence IS NOT NULL";
        self.0.store.first(sql, params![self.0.account, self.0.project, marker], |row| row.json())
    }

    /// Streams the project's evidence, a transcript at a time.
    pub fn each_evidence(self, mut each: impl FnMut(Evidence)) -> Result<()> {
        let sql = "SELECT evidence FROM transcripts WHERE account_id = $1 AND project_id = $2 AND evidence IS NOT NULL";
        self.0.store.each(sql, params![self.0.account, self.0.project], |row| row.json().map(&mut each))
    }

    /// Erases one transcript's evidence in every project.
    pub fn erase_evidence_of(self, marker: &str) -> Result<()> {
        let sql = "UPDATE transcripts SET evidence = NULL WHERE account_id = $1 AND marker = $2 AND evidence IS NOT NULL";
        self.0.store.execute(sql, params![self.0.account, marker])
    }

    /// Makes a typed command queue the project's turns again, after waiting ones were discarded.
    pub fn mark_turns_unqueued(self) -> Result<()> {
        let sql = "UPDATE transcripts SET turns_from = NULL WHERE account_id = $1 AND project_id = $2 AND turns_from IS NOT NULL";
        self.0.store.execute(sql, params![self.0.account, self.0.project])
    }

    /// Gives the project's evidence to another, which keeps its own of any transcript that both have.
    pub fn move_to(self, project: &str) -> Result<()> {
        let sql = "UPDATE transcripts SET project_id = $3, turns_from = NULL WHERE account_id = $1 AND project_id = $2
                   AND marker NOT IN (SELECT marker FROM transcripts WHERE account_id = $1 AND project_id = $3)";
        self.0.store.execute(sql, params![self.0.account, self.0.project, project])?;
        Notes(Partition { project, ..self.0 }).remove(Note::Mined)
    }

    /// Erases the project's evidence, and returns from how many transcripts it came. The stamps stay,
    /// so that the worker does not take those files for new.
    pub fn forget(self) -> Result<u64> {
        let Partition { store, account, project } = self.0;
        let starts = "DELETE FROM transcript_folders
                      WHERE account_id = $1 AND marker IN (SELECT marker FROM transcripts WHERE account_id = $1 AND project_id = $2)";
        store.execute(starts, params![account, project])?;
        let evidence = "UPDATE transcripts SET evidence = NULL, evidence_from = NULL
                        WHERE account_id = $1 AND project_id = $2 AND evidence IS NOT NULL";
        let erased = store.count_changed(evidence, params![account, project])?;
        self.mark_turns_unqueued()?;
        Ok(erased)
    }

    /// Erases where every transcript of the account started, also those that belong to no project.
    pub fn forget_all_starts(self) -> Result<()> {
        self.0.store.execute("DELETE FROM transcript_folders WHERE account_id = $1", params![self.0.account])
    }
}
