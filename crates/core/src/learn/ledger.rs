//! An account's record of which transcripts it has read.

use std::collections::HashMap;

use super::review::Turns;
use crate::Result;
use crate::evidence::Evidence;
use crate::library::Library;
use crate::store::{Store, Value, params};

/// One transcript as it was read.
pub struct Reading {
    pub project: String,
    pub marker: String,
    pub stamp: String,
    /// `None` for a file that turned out to be no transcript.
    pub evidence: Option<Evidence>,
    /// Set if it was read for a reviewer too.
    pub turns: Option<Turns>,
}

/// An account's record of which transcripts it has read.
pub struct Ledger<'s> {
    pub store: &'s Store,
    pub account: &'s str,
}

impl Ledger<'_> {
    /// The folder in which each transcript's session started, by marker.
    pub fn folders(&self) -> Result<HashMap<String, String>> {
        let sql = "SELECT marker, folder FROM transcript_folders WHERE account_id = $1";
        Ok(self
            .store
            .all(sql, params![self.account], |row| Ok((row.text()?, row.text()?)))?
            .into_iter()
            .collect())
    }

    pub fn remember_folders(&self, folders: &[(String, String)]) -> Result<()> {
        let sql = "INSERT INTO transcript_folders (account_id, marker, folder) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
        let insert = || {
            folders.iter().try_for_each(|(marker, folder)| {
                self.store.execute(sql, params![self.account, marker, folder]).map(drop)
            })
        };
        if folders.is_empty() { Ok(()) } else { self.store.write(self.account, insert) }
    }

    /// By marker, the stamp that each of a project's files had when it was read, and whether it was
    /// a transcript.
    pub fn stamps(&self, project: &str) -> Result<HashMap<String, (String, bool)>> {
        let sql = "SELECT marker, stamp, CAST(CASE WHEN evidence IS NULL THEN 0 ELSE 1 END AS BIGINT)
                   FROM transcripts WHERE account_id = $1 AND project_id = $2";
        Ok(self
            .store
            .all(sql, params![self.account, project], |row| Ok((row.text()?, (row.text()?, row.flag()?))))?
            .into_iter()
            .collect())
    }

    pub fn record(&self, readings: &[Reading]) -> Result<()> {
        self.store.write(self.account, || {
            for Reading { project, marker, stamp, evidence, turns } in readings {
 turns.iter().try_for_each(|turns| turns.enqueue(self.store, self.account, project))?;
                let sql = "INSERT INTO transcripts (account_id, project_id, marker, stamp, evidence) VALUES ($1, $2, $3, $4, $5)
                           ON CONFLICT (account_id, project_id, marker) DO UPDATE SET stamp = $4, evidence = coalesce($5, transcripts.evidence)";
                self.store.execute(sql, params![self.account, project, marker, stamp, evidence.as_ref().map(Value::json)])?;
                let sql = "DELETE FROM notes WHERE account_id = $1 AND project_id = $2 AND name = $3";
                self.store.execute(sql, params![self.account, project, super::drafts::MINED])?;
            }
            Ok(())
        })
    }
}

impl Library<'_> {
    /// Streams the project's evidence, a transcript at a time.
    pub(crate) fn each_evidence(&self, mut each: impl FnMut(Evidence)) -> Result<()> {
        let sql = "SELECT evidence FROM transcripts WHERE account_id = $1 AND project_id = $2 AND evidence IS NOT NULL";
        self.store.each(sql, params![self.account, &self.project.id], |row| row.json().map(&mut each))
    }
}
