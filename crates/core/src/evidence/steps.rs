//! What is kept of a session: its commands and edits in order, guarded, with no looking around.
//! Hosts delete old transcripts, so this is the only lasting record.

use serde::{Deserialize, Serialize};

use crate::digest;
use crate::evidence::{Action, Sandbox, Session, Status, ToolCall};
use crate::guard::{self, Clean};
use crate::shell::path::{self, Place};
use crate::shell::{Outcome, Ran, Role};
use crate::time::Millis;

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
            files.iter().filter_map(|file| edit(&place.absolute(&file.path), place)).collect()
        }
        (
            Action::Shell(shell),
            Status::Ok | Status::Failed | Status::TimedOut | Status::Detached | Status::Unreported,
        ) => call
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
