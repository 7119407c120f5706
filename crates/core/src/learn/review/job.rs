//! One review's question, fixed before it is asked.

use serde::{Deserialize, Serialize};

use super::queue::Claim;
use super::{Batch, Packet, Prompt, Usage};
use crate::digest;
use crate::evidence::Session;

/// Raise it with any change to the doctrine or to how a packet is written.
pub(super) const PROMPT_VERSION: u32 = 5;
const DOCTRINE: &str = include_str!("doctrine.md");
/// What an estimate allows for a model's reasoning, and for each change that it may write.
const REASONING_TOKENS: u64 = 2500;
const TOKENS_PER_CHANGE: u64 = 600;
/// For the library, the conventions and the topics beside a batch.
const CONTEXT_TOKENS: u64 = 1200;
/// Opens every packet, so that a host's transcript of a review is known for one.
pub(super) const MARKER: &str = "[wellworn review packet]";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    packet: Packet,
    prompt: Prompt,
    pub(super) claim: Claim,
}

impl Job {
    pub fn new(packet: Packet) -> Job {
        let prompt = Prompt { system: DOCTRINE.to_owned(), user: format!("{MARKER}\n{}", packet.render()) };
        Job { packet, prompt, claim: Claim::default() }
    }

    pub(super) fn under(self, claim: Claim) -> Job {
        Job { claim, ..self }
    }

    pub fn packet(&self) -> &Packet {
        &self.packet
    }

    pub fn prompt(&self) -> &Prompt {
        &self.prompt
    }

    /// The markers of the sessions that it is about.
    pub fn sessions(&self) -> Vec<String> {
        self.packet
            .turns
            .chunk_by(|a, b| a.session == b.session)
            .map(|turns| turns[0].session.clone())
            .collect()
    }

    /// Binds the packet, the prompt version, both prompts, the claim's generation and the sessions.
    pub fn digest(&self) -> String {
        digest::sha256(format!("{PROMPT_VERSION}{}", serde_json::to_string(self).expect("a job serialises")))
    }

    /// The characters that are sent.
    pub fn size(&self) -> usize {
        self.prompt.whole().chars().count()
    }

    pub fn estimate(&self) -> Usage {
        usage_for(estimate_tokens(&self.prompt.whole()), self.packet.max_changes)
    }

    /// For the daily caps, which are checked too often to build the packet each time.
    pub(crate) fn rough_estimate(batch: &Batch) -> Usage {
        usage_for(estimate_tokens(DOCTRINE) + CONTEXT_TOKENS + batch.chars as u64 / 4, 1)
    }
}

/// A longer packet takes more thought, and has more to write about.
fn usage_for(input: u64, max_changes: u64) -> Usage {
    let changes = max_changes.min(1 + input / 2000);
    Usage { input, output: REASONING_TOKENS + input / 8 + TOKENS_PER_CHANGE * changes, ..Usage::default() }
}

/// A rough count for estimates and caps. Text outside ASCII costs about a token a character.
pub fn estimate_tokens(text: &str) -> u64 {
    text.chars().map(|c| if c.is_ascii() { 1 } else { 4 }).sum::<u64>().div_ceil(4)
}

/// Whether a session is a review that Wellworn asked for.
pub fn is_own_run(session: &Session) -> bool {
    session.exchanges.iter().any(|exchange| {
        exchange
            .prompt
            .as_ref()
            .is_some_and(|prompt| prompt.lines().any(|line| line.trim_matches(['"', ' ']) == MARKER))
    })
}
