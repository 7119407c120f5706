//! The `transcripts`, `settled_evidence` and `transcript_folders` tables: which transcripts have been read,
//! and the evidence that was kept of each. A transcript is known by a marker of its path.
//!
//! A transcript's own row holds its newest exchanges, which the next reading replaces. Those that will not
//! be read again move to rows of `settled_evidence`, which are only ever added to. Loading joins them.

use std::collections::{HashMap, HashSet};

use super::{Evidence, ExchangeRecord};
use crate::Result;
use crate::store::{DriverError, Note, Notes, Partition, Row, Value, params};
use crate::time::Millis;

/// Up to this many transcripts are looked up one by one. For more, one query for all is quicker.
const FEW_MARKERS: usize = 20;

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
    /// Where the next reading can start.
    pub bookmark: Option<String>,
}

#[derive(Clone, Copy)]
pub struct Transcripts<'a>(pub Partition<'a>);

impl Transcripts<'_> {
    /// By marker, the starts that have been seen, of at least these transcripts.
    pub fn starts(self, markers: &[&str]) -> Result<HashMap<String, SessionStart>> {
        let sql = "SELECT marker, folder, remote, branch FROM transcript_folders WHERE account_id = $1";
        self.by_marker(sql, params![self.0.account], markers, |row| {
            Ok(SessionStart {
                folder: row.text()?,
                remote: row.optional_text()?,
                branch: row.optional_text()?,
            })
        })
    }

    /// Runs a query whose first column is the marker. With few `markers`, it is narrowed to them.
    fn by_marker<T>(
        self,
        sql: &str,
        values: &[Value],
        markers: &[&str],
        read: impl Fn(&mut Row) -> Result<T, DriverError>,
    ) -> Result<HashMap<String, T>> {
        let mut sql = sql.to_owned();
        let mut values = values.to_vec();
        if (1..=FEW_MARKERS).contains(&markers.len()) {
            let mut places = Vec::new();
            for marker in markers {
                values.push((*marker).into());
                places.push(format!("${}", values.len()));
            }
            sql = format!("{sql} AND marker IN ({})", places.join(", "));
        }
        let rows = self.0.store.all(&sql, &values, |row| Ok((row.text()?, read(row)?)))?;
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

    /// By marker, the project's last readings of at least these transcripts.
    pub fn readings(self, markers: &[&str]) -> Result<HashMap<String, ReadingRecord>> {
        let sql = "SELECT marker, stamp, is_transcript, evidence_from, turns_from, bookmark
                   FROM transcripts WHERE account_id = $1 AND project_id = $2";
        self.by_marker(sql, params![self.0.account, self.0.project], markers, |row| {
            Ok(ReadingRecord {
                stamp: row.text()?,
                is_transcript: row.flag()?,
                evidence_from: row.optional_int()?,
                turns_from: row.optional_int()?,
                bookmark: row.optional_text()?,
            })
        })
    }

    /// Notes a reading, with the evidence of its newest exchanges. With none, what was kept earlier stays.
    pub fn record(self, marker: &str, record: &ReadingRecord, evidence: Option<&Evidence>) -> Result<()> {
        let sql = "INSERT INTO transcripts (account_id, project_id, marker, stamp, is_transcript, evidence_from, turns_from, bookmark, evidence)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
                   ON CONFLICT (account_id, project_id, marker) DO UPDATE
                   SET stamp = $4, is_transcript = $5, evidence_from = $6, turns_from = $7, bookmark = $8,
                       evidence = coalesce($9, transcripts.evidence)";
        let values = params![
            self.0.account,
            self.0.project,
            marker,
            &record.stamp,
            record.is_transcript,
            record.evidence_from,
            record.turns_from,
            record.bookmark.as_ref(),
            evidence.map(Value::json),
        ];
        self.0.store.execute(sql, values)?;
        if evidence.is_some() {
            Notes(self.0).remove(Note::Mined)?;
        }
        Ok(())
    }

    /// Keeps exchanges that come after those already settled, and before the newest.
    pub fn settle(self, marker: &str, evidence: &Evidence) -> Result<()> {
        let sql = "INSERT INTO settled_evidence (account_id, project_id, marker, position, evidence)
                   SELECT $1, $2, $3, coalesce(max(position), 0) + 1, $4 FROM settled_evidence
                   WHERE account_id = $1 AND project_id = $2 AND marker = $3";
        self.0.store.execute(sql, params![self.0.account, self.0.project, marker, Value::json(evidence)])
    }

    pub fn erase_settled(self, marker: &str) -> Result<()> {
        let sql = "DELETE FROM settled_evidence WHERE account_id = $1 AND project_id = $2 AND marker = $3";
        self.0.store.execute(sql, params![self.0.account, self.0.project, marker])
    }

    /// Whether this transcript is the run of a scripted prompt that is reviewed. The first to ask is.
    pub fn claim_script(self, marker: &str, script_key: u64) -> Result<bool> {
        let values = params![self.0.account, self.0.project, marker, format!("{script_key:016x}")];
        let sql = "UPDATE transcripts SET script_key = $4 WHERE account_id = $1 AND project_id = $2 AND marker = $3
                   AND NOT EXISTS (SELECT marker FROM transcripts
                                   WHERE account_id = $1 AND project_id = $2 AND script_key = $4 AND marker <> $3)";
        Ok(self.0.store.count_changed(sql, values)? > 0)
    }

    pub fn count(self) -> Result<i64> {
        let sql = "SELECT count(*) FROM transcripts WHERE account_id = $1 AND project_id = $2";
        Ok(self
            .0
            .store
            .first(sql, params![self.0.account, self.0.project], |row| row.int())?
            .unwrap_or_default())
    }

    /// The evidence of a transcript's newest exchanges.
    pub fn newest_evidence_of(self, marker: &str) -> Result<Option<Evidence>> {
        let sql = "SELECT evidence FROM transcripts
                   WHERE account_id = $1 AND project_id = $2 AND marker = $3 AND evidence IS NOT NULL";
        self.0.store.first(sql, params![self.0.account, self.0.project, marker], |row| row.json())
    }

    /// All of a transcript's evidence.
    pub fn evidence_of(self, marker: &str) -> Result<Option<Evidence>> {
        let Some(newest) = self.newest_evidence_of(marker)? else { return Ok(None) };
        let sql = "SELECT evidence FROM settled_evidence
                   WHERE account_id = $1 AND project_id = $2 AND marker = $3 ORDER BY position";
        let settled =
            self.0.store.all(sql, params![self.0.account, self.0.project, marker], |row| row.json())?;
        Ok(Some(join(settled, newest)))
    }

    /// Streams the project's evidence, a transcript at a time. Under `strict` it has no words.
    pub fn each_evidence(self, mut each: impl FnMut(Evidence)) -> Result<()> {
        let Partition { store, account, project } = self.0;
        let is_strict = Notes(self.0).get(Note::Strict)?.is_some();
        let mut give = |evidence: Evidence| each(if is_strict { evidence.without_words() } else { evidence });
        let in_pieces =
            "SELECT DISTINCT marker FROM settled_evidence WHERE account_id = $1 AND project_id = $2";
        let in_one_row = format!(
            "SELECT evidence FROM transcripts
             WHERE account_id = $1 AND project_id = $2 AND evidence IS NOT NULL AND marker NOT IN ({in_pieces})"
        );
        store.each(&in_one_row, params![account, project], |row| row.json().map(&mut give))?;
        for marker in store.all(in_pieces, params![account, project], |row| row.text())? {
            if let Some(evidence) = self.evidence_of(&marker)? {
                give(evidence);
            }
        }
        Ok(())
    }

    /// Erases one transcript's evidence in every project.
    pub fn erase_evidence_of(self, marker: &str) -> Result<()> {
        for project in self.projects_with_evidence_of(marker)? {
            let partition = Partition { project: &project, ..self.0 };
            Transcripts(partition).erase_settled(marker)?;
            Notes(partition).mark_unmined()?;
        }
        let sql = "UPDATE transcripts SET evidence = NULL WHERE account_id = $1 AND marker = $2 AND evidence IS NOT NULL";
        self.0.store.execute(sql, params![self.0.account, marker])
    }

    /// Erases these exchanges of a transcript from the other projects in which it did work.
    pub fn erase_elsewhere(self, marker: &str, keys: &[u64]) -> Result<()> {
        for project in
            self.projects_with_evidence_of(marker)?.iter().filter(|project| *project != self.0.project)
        {
            let other = Transcripts(Partition { project, ..self.0 });
            let Some(mut evidence) = other.evidence_of(marker)? else { continue };
            evidence.exchanges.retain(|exchange| !keys.contains(&exchange.key));
            other.erase_settled(marker)?;
            let sql = "UPDATE transcripts SET evidence = $4 WHERE account_id = $1 AND project_id = $2 AND marker = $3";
            self.0.store.execute(sql, params![self.0.account, project, marker, Value::json(&evidence)])?;
            Notes(other.0).mark_unmined()?;
        }
        Ok(())
    }

    fn projects_with_evidence_of(self, marker: &str) -> Result<Vec<String>> {
        let sql = "SELECT project_id FROM transcripts WHERE account_id = $1 AND marker = $2 AND evidence IS NOT NULL";
        self.0.store.all(sql, params![self.0.account, marker], |row| row.text())
    }

    /// Has every transcript of the account read again from its start.
    pub fn mark_all_unread(self) -> Result<()> {
        let sql =
            "UPDATE transcripts SET stamp = '', turns_from = NULL, bookmark = NULL WHERE account_id = $1";
        self.0.store.execute(sql, params![self.0.account])?;
        Notes(self.0.all_projects()).remove(Note::SweptAt)
    }

    /// For each of the project's conversations that also worked in another, that one's id and the marker.
    pub fn shared_with_others(self) -> Result<Vec<(String, String)>> {
        let sql = "SELECT project_id, marker FROM transcripts
                   WHERE account_id = $1 AND project_id <> $2 AND evidence IS NOT NULL AND marker IN (
                       SELECT marker FROM transcripts WHERE account_id = $1 AND project_id = $2 AND evidence IS NOT NULL)";
        self.0.store.all(sql, params![self.0.account, self.0.project], |row| Ok((row.text()?, row.text()?)))
    }

    /// As [`Transcripts::forget`] for one transcript.
    pub fn forget_one(self, marker: &str) -> Result<()> {
        self.erase_settled(marker)?;
        let sql = "UPDATE transcripts SET evidence = NULL, evidence_from = NULL, turns_from = NULL
                   WHERE account_id = $1 AND project_id = $2 AND marker = $3";
        self.0.store.execute(sql, params![self.0.account, self.0.project, marker])?;
        Notes(self.0).mark_unmined()
    }

    /// Makes a typed command queue the project's turns again, after waiting ones were discarded.
    pub fn mark_turns_unqueued(self) -> Result<()> {
        let sql = "UPDATE transcripts SET turns_from = NULL WHERE account_id = $1 AND project_id = $2 AND turns_from IS NOT NULL";
        self.0.store.execute(sql, params![self.0.account, self.0.project])
    }

    /// Gives the project's evidence to another, which keeps its own of any transcript that both have.
    pub fn move_to(self, project: &str) -> Result<()> {
        let settled = "UPDATE settled_evidence SET project_id = $3 WHERE account_id = $1 AND project_id = $2
                       AND marker NOT IN (SELECT marker FROM transcripts WHERE account_id = $1 AND project_id = $3)";
        self.0.store.execute(settled, params![self.0.account, self.0.project, project])?;
        let sql = "UPDATE transcripts SET project_id = $3, turns_from = NULL, bookmark = NULL WHERE account_id = $1 AND project_id = $2
                   AND marker NOT IN (SELECT marker FROM transcripts WHERE account_id = $1 AND project_id = $3)";
        self.0.store.execute(sql, params![self.0.account, self.0.project, project])?;
        Notes(Partition { project, ..self.0 }).mark_unmined()
    }

    /// Erases the project's evidence, and returns from how many transcripts it came. The stamps stay,
    /// so that the worker does not take those files for new.
    pub fn forget(self) -> Result<u64> {
        let Partition { store, account, project } = self.0;
        let starts = "DELETE FROM transcript_folders
                      WHERE account_id = $1 AND marker IN (SELECT marker FROM transcripts WHERE account_id = $1 AND project_id = $2)";
        store.execute(starts, params![account, project])?;
        store.execute(
            "DELETE FROM settled_evidence WHERE account_id = $1 AND project_id = $2",
            params![account, project],
        )?;
        let evidence = "UPDATE transcripts SET evidence = NULL, evidence_from = NULL, script_key = NULL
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

fn join(settled: Vec<Evidence>, mut newest: Evidence) -> Evidence {
    if settled.is_empty() {
        return newest;
    }
    let mut exchanges: Vec<ExchangeRecord> = settled.into_iter().flat_map(|piece| piece.exchanges).collect();
    exchanges.append(&mut newest.exchanges);
    // Two processes that read from one bookmark both store what they read. The later copy counts.
    let mut seen = HashSet::new();
    newest.exchanges = exchanges.into_iter().rev().filter(|exchange| seen.insert(exchange.key)).collect();
    newest.exchanges.reverse();
    newest.note_setbacks();
    newest
}
