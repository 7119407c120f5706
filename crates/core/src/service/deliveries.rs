//! Tells the user what a hook has sent: in one line in the agent, and in the log.
//!
//! A hook does not wait for the database, so it leaves the log's lines in the spool.

use std::io;

use serde::{Deserialize, Serialize};

use super::{Spool, Workspace};
use crate::Result;
use crate::recall::{Delivered, PromptSelection};
use crate::search::Card;
use crate::skill::State;
use crate::store::LogKind;
use crate::text;
use crate::time::Millis;

#[derive(Serialize, Deserialize)]
struct SpooledEntry {
    at: Millis,
    kind: LogKind,
    skill: String,
    detail: String,
}

/// The skills that one hook has sent, or has held a command for.
pub struct Deliveries {
    kind: LogKind,
    /// Each skill's name, and why it was sent.
    skills: Vec<(String, String)>,
}

impl Deliveries {
    /// The bodies among `selection`. An always-on skill comes in every conversation, which is no news.
    pub fn sent(selection: &PromptSelection) -> Deliveries {
        Deliveries::of(LogKind::Sent, selection, &[Delivered::Body])
    }

    pub fn held(selection: &PromptSelection) -> Deliveries {
        Deliveries::of(LogKind::Held, selection, &[Delivered::Body, Delivered::Pointer])
    }

    fn of(kind: LogKind, selection: &PromptSelection, counted: &[Delivered]) -> Deliveries {
        let mut skills = Vec::new();
        for explained in &selection.explanation {
            if counted.contains(&explained.sent) && (kind == LogKind::Held || !explained.is_always_on) {
                skills.push((explained.name.clone(), explained.why.clone()));
            }
        }
        Deliveries { kind, skills }
    }

    pub fn is_empty(&self) -> bool {
        self.skills.is_empty()
    }

    /// The line for the user, such as "sent cut-release: its trigger "release" matches the prompt".
    pub fn line(&self) -> Option<String> {
        let verb = if self.kind == LogKind::Held { "held the command for" } else { "sent" };
        match &self.skills[..] {
            [] => None,
            [(name, why)] => Some(format!("{verb} {name}: {why}")),
            several => {
                let names: Vec<String> = several.iter().map(|(name, _)| name.clone()).collect();
                Some(format!("{verb} {}", text::list(&names, "and")))
            }
        }
    }

    pub fn log(&self, spool: Spool, project: &str, host: &str) -> io::Result<()> {
        for (name, why) in &self.skills {
            spool_entry(spool, project, self.kind, name, format!("{why} ({host})"))?;
        }
        Ok(())
    }
}

/// Tells the user that a dormant or archived skill answers a failure that has come back. They hear it once
/// for each time that the skill is retired.
pub fn offer_back(spool: Spool, project: &str, card: &Card) -> io::Result<()> {
    let name = &card.name;
    if !spool.is_first_offer(&[project, name, &card.generation.to_string()])? {
        return Ok(());
    }
    let (state, verb) =
        if card.state == State::Archived { ("archived", "restore") } else { ("dormant", "revive") };
    let detail = format!("is {state}, and its failure has come back: `wellworn {verb} {name}`");
    spool.announce(project, &format!("{name} {detail}"))?;
    spool_entry(spool, project, LogKind::Offered, name, format!("it {detail}"))
}

fn spool_entry(spool: Spool, project: &str, kind: LogKind, skill: &str, detail: String) -> io::Result<()> {
    let entry = SpooledEntry { at: spool.clock.now(), kind, skill: skill.to_owned(), detail };
    spool.note_delivery(project, &serde_json::to_string(&entry)?)
}

/// Moves what hooks have left in the spool into the project's log. A server has no spool.
pub(super) fn move_to_log(workspace: &Workspace) -> Result<()> {
    let Ok(machine) = workspace.machine() else { return Ok(()) };
    let lines = machine.installation.spool().take_deliveries(&workspace.project().id);
    if lines.is_empty() {
        return Ok(());
    }
    workspace.library.partition().write(|| {
        for line in lines.lines() {
            if let Ok(entry) = serde_json::from_str::<SpooledEntry>(line) {
                workspace.library.log().add_at(entry.at, entry.kind, &entry.skill, &entry.detail, "")?;
            }
        }
        Ok(())
    })
}
