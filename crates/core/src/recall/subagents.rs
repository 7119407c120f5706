//! What a subagent is sent.
//!
//! Hosts tell a hook of the task when the parent launches a subagent, and take text for it when it starts.
//! Nothing links those two events. So the launch notes in the parent's conversation which skills fit the
//! task, and the start sends them. Subagents that are launched together each get the skills of all.

use serde::{Deserialize, Serialize};

use super::select::{CATALOGUE_BYTES, POINTER_BYTES, Wanted};
use super::{Catalogue, Conversation, Message, PromptSelection, Recall, Sent};
use crate::time::{MINUTE, Millis};

/// A launch that has led to no start by then was refused.
const LAUNCH_WAIT: Millis = 10 * MINUTE;
const FITS_TASK: &str = "it fits the subagent's task";

/// The skills that fit a subagent's task. The task itself is not kept.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Launch {
    at: Millis,
    bodies: Vec<String>,
    pointers: Vec<String>,
    /// The subagent starts with a copy of its parent's history.
    inherits_history: bool,
}

impl Recall<'_, '_> {
    pub fn note_launch(&self, task: &str, inherits_history: bool, limit: usize, parent: &mut Conversation) {
        let selection = self.for_prompt(task, None, &mut Conversation::default(), &mut Message::new(limit));
        parent.entries.push(Sent::Launch(Launch {
            at: self.now,
            bodies: selection.triggered,
            pointers: selection.suggested,
            inherits_history,
        }));
    }

    /// Sends the always-on skills, those that fit the task, and the catalogue, less what it has inherited.
    pub fn for_subagent(
        &self,
        parent: &mut Conversation,
        subagent: &mut Conversation,
        message: &mut Message,
    ) -> PromptSelection {
        let launches = waiting_launches(parent, self.now);
        parent.entries.push(Sent::SubagentStarted);
        if !launches.is_empty() && launches.iter().all(|launch| launch.inherits_history) {
            subagent.inherit(parent);
        }
        let mut bodies = self.always_on();
        let mut pointers = Vec::new();
        for launch in &launches {
            bodies.extend(self.for_task(&launch.bodies));
            pointers.extend(self.for_task(&launch.pointers));
        }
        let mut selection = self.send(bodies, CATALOGUE_BYTES + POINTER_BYTES, subagent, message);
        self.send_pointers(pointers, subagent, message, &mut selection);
        self.start(Catalogue::AtStart, subagent, message);
        selection
    }

    fn for_task(&self, names: &[String]) -> Vec<Wanted> {
        let cards = names.iter().filter_map(|name| self.index.named(name));
        cards.map(|card| Wanted::new(card, FITS_TASK.to_owned())).collect()
    }
}

/// The latest launches, back to the last time at which every subagent had started.
fn waiting_launches(parent: &Conversation, now: Millis) -> Vec<Launch> {
    let mut launches = Vec::new();
    let mut started = 0;
    for entry in &parent.entries {
        match entry {
            Sent::Launch(launch) if now - launch.at < LAUNCH_WAIT => launches.push(launch.clone()),
            Sent::SubagentStarted => started += 1,
            _ => {}
        }
        if started >= launches.len() {
            launches.clear();
            started = 0;
        }
    }
    launches
}
