//! What is kept of a session: its commands and edits in order, guarded, with no looking around.
//! Hosts delete old transcripts, so this is the only lasting record.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::review::Turns;
use crate::guard::{self, Clean};
use crate::library::Library;
use crate::session::path::{self, Place};
use crate::session::{Action, Outcome, Ran, Role, Sandbox, Session, Status, ToolCall};
use crate::store::{Store, Value, params};
use crate::time::Millis;
use crate::{Result, digest};

#[derive(Debug, Serialize, Deserialize)]
pub struct Evidence {
    pub(crate) host: String,
    /// Markers that a fork, resume or child agent shares with its parent.
    pub(crate) family: Vec<u64>,
    pub(crate) steps: Vec<Step>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Step {
    /// The call's key, the same in every copy of it.
    pub key: u64,
    pub at: Millis,
    /// The call's position among all the session's calls.
    pub call: u32,
    pub deed: Deed,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Deed {
    Ran {
        command: Clean,
        #[serde(default, skip_serializing_if = "str::is_empty")]
        folder: Clean,
        outcome: Outcome,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        error: Option<Clean>,
        #[serde(default, skip_serializing_if = "is_unsandboxed")]
        sandbox: Sandbox,
        /// As in `> schema.json`, where a file of the project is its input or its output.
        #[serde(default, skip_serializing_if = "str::is_empty")]
        redirection: Clean,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        seems_fine: bool,
    },
    /// The file's path in the project; empty if a script did it.
    Edited(Clean),
}

fn is_unsandboxed(sandbox: &Sandbox) -> bool {
    *sandbox == Sandbox::None
}

impl Evidence {
    /// `root` is the working tree that the session ran in, as the transcript spells it.
    pub fn of(session: &Session, root: &str) -> Evidence {
        let place = Place::new(root, session.folder.as_deref().unwrap_or(root));
        let mut steps: Vec<Step> = Vec::new();
        for (position, call) in session.calls().enumerate() {
            for deed in deeds(call, &place) {
                if !matches!((&deed, steps.last()), (Deed::Edited(file), Some(Step { deed: Deed::Edited(last), .. })) if file == last)
                {
                    steps.push(Step { key: call.key, at: call.at, call: position as u32, deed });
                }
            }
        }
        let ids =
            [Some(&session.id), session.parent.as_ref()].into_iter().flatten().filter(|id| !id.is_empty());
        Evidence {
            host: session.host.to_owned(),
            family: ids.map(|id| digest::key(&[session.host, id])).collect(),
            steps,
        }
    }
}

fn deeds(call: &ToolCall, place: &Place) -> Vec<Deed> {
    match (&call.action, call.status) {
        (Action::Edit(files), Status::Ok) => {
            files.iter().filter_map(|file| edit(&place.absolute(file), place)).collect()
        }
        (Action::Shell(shell), Status::Ok | Status::Failed | Status::TimedOut | Status::Detached) => call
            .commands(place)
            .into_iter()
            .filter_map(|ran| command(ran, call, shell.sandbox, place))
            .collect(),
        _ => Vec::new(),
    }
}

fn edit(absolute: &str, place: &Place) -> Option<Deed> {
    place.relative(absolute).map(|file| Deed::Edited(guard::clean(&file)))
}

fn command(ran: Ran, call: &ToolCall, sandbox: Sandbox, place: &Place) -> Option<Deed> {
    let folder = ran.folder?;
    match (ran.command.role, &ran.writes) {
        (Role::Plumbing | Role::Look, Some(file)) => {
            return edit(&path::join(&place.at(&folder), file), place);
        }
        (Role::Plumbing | Role::Look, None) => return None,
        (Role::Edit, _) => return Some(Deed::Edited(Clean::default())),
        (Role::Work | Role::Chore, _) if ran.has_input => {
            return Some(Deed::Edited(Clean::default()));
        }
        _ => {}
    }
    let text = ran.command.brief_text();
    let error = call.report.error.as_ref().filter(|_| ran.outcome == Outcome::Failed).cloned();
    Some(Deed::Ran {
        command: guard::clean(&text),
        folder: guard::clean(&folder),
        outcome: ran.outcome,
        error,
        sandbox,
        redirection: guard::clean(&ran.redirections),
        seems_fine: ran.seems_fine,
    })
}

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
