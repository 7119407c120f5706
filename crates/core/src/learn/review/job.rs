//! One review's question, fixed before it is asked.

use serde::{Deserialize, Serialize};

use super::queue::Claim;
use super::{Packet, Prompt};
use crate::digest;
use crate::evidence::Session;

/// Raise it with any change to the doctrine or to how a packet is written.
pub(super) const PROMPT_VERSION: u32 = 3;
const DOCTRINE: &str = include_str!("doctrine.md");
/// Opens every packet, so that a host's transcript of a review is known for one.
pub(super) const MARKER: &str = "[wellworn review packet]";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    packet: Packet,
    prompt: Prompt,
    pub(super) claim: Claim,
}

impl Job {
    /// A job outside any queue, for showing or for evaluation.
    pub fn new(packet: Packet) -> Job {
        Job::claimed(packet, Claim::default())
    }

    pub(super) fn claimed(packet: Packet, claim: Claim) -> Job {
        let prompt = Prompt { system: DOCTRINE.to_owned(), user: format!("{MARKER}\n{}", packet.render()) };
        Job { packet, prompt, claim }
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

    pub(super) fn fixed_tokens() -> u64 {
        estimate_tokens(DOCTRINE)
    }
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
