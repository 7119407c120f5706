//! Reads a model's answer. One that is malformed or not grounded in the packet is invalid, which
//! is never the same as no change.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::summary::SummaryLine;
use super::{Fact, FactKind, Packet};
use crate::library::Change;
use crate::shell::Outcome;
use crate::{skill, text};

pub const MAX_DESCRIPTION_CHARS: usize = 500;
const MAX_ANSWER_BYTES: usize = 1 << 20;
/// A shorter piece of a message could be found almost anywhere.
const SHORTEST_QUOTE: usize = 8;

#[derive(Deserialize, JsonSchema)]
pub(super) struct ReviewAnswer {
    changes: Vec<Proposed>,
}

/// A change as a model wrote it. Untrusted until it has been through `admit`.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Proposed {
    pub action: Change,
    pub name: String,
    pub description: Option<String>,
    pub triggers: Option<Vec<String>>,
    pub before: Option<Vec<String>>,
    pub body: Option<String>,
    pub edits: Option<Vec<Edit>>,
    pub replaces: Option<Vec<String>>,
    pub reason: String,
    pub evidence: Vec<String>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Edit {
    pub old: String,
    pub new: String,
}

/// The changes in an answer, or what is wrong with it.
pub(super) fn read(answer: &str, packet: &Packet) -> Result<Vec<Proposed>, String> {
    if answer.len() > MAX_ANSWER_BYTES {
        return Err("the answer is longer than 1 MB".into());
    }
    let json = find_json(answer)?;
    let ReviewAnswer { mut changes } = serde_json::from_str(json)
        .map_err(|error| format!("the answer is not the JSON that was asked for: {error}"))?;
    // A history is not sent twice, so to cite one of its headings, which proves nothing, must not cost a skill.
    for change in changes.iter_mut().filter(|_| packet.is_history) {
        change.evidence.retain(|quote| !quote.starts_with('#') || packet.has_span(quote));
    }
    // One bad quote should not cost the nine good skills beside it. Admission drops that change alone.
    let may_drop_some = packet.max_changes > 1 && changes.iter().any(|change| change.check(packet).is_ok());
    for change in changes.iter().filter(|_| !may_drop_some) {
        let name = text::shorten(&change.name, 70);
        change.check(packet).map_err(|problem| format!("{} {name:?}: {problem}", change.action))?;
    }
    Ok(changes)
}

/// The object with `changes` in an answer, whatever words, fences or thinking stand around it. Of several
/// the last counts, since the others are drafts.
pub(super) fn find_json(answer: &str) -> Result<&str, String> {
    let mut found = None;
    let mut syntax_error = None;
    let mut position = 0;
    while let Some(character) = answer[position..].chars().next() {
        let rest = &answer[position..];
        position += character.len_utf8();
        // Some templates open the thinking themselves, so only its end shows.
        if rest.starts_with("</think>") {
            found = None;
            syntax_error = None;
        }
        let opens_object = character == '{' && rest[1..].trim_start().starts_with('"');
        if !opens_object {
            continue;
        }
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<serde_json::Value>();
        match values.next() {
            Some(Ok(value)) => {
                let object = &rest[..values.byte_offset()];
                position += object.len() - 1;
                if value.get("changes").is_some() {
                    found = Some(object);
                    syntax_error = None;
                }
            }
            // A draft or an example must not stand in for an answer that is broken.
            Some(Err(error)) if rest[1..].trim_start().starts_with("\"changes\"") => {
                found = None;
                syntax_error = Some(error);
            }
            _ => {}
        }
    }
    match (found, syntax_error) {
        (Some(object), _) => Ok(object),
        (None, Some(error)) => Err(format!("the answer is not the JSON that was asked for: {error}")),
        (None, None) => Err("the answer is not a JSON object with `changes`".into()),
    }
}

impl Proposed {
    pub fn edits(&self) -> &[Edit] {
        self.edits.as_deref().unwrap_or_default()
    }

    /// Whether it is well formed, and quotes only what the packet has.
    pub(crate) fn check(&self, packet: &Packet) -> Result<(), String> {
        self.check_form()?;
        self.check_grounding(packet)
    }

    pub(crate) fn check_form(&self) -> Result<(), String> {
        let is_blank = |text: &Option<String>| text.as_ref().is_none_or(|text| text.trim().is_empty());
        let problem = match self.action {
            Change::Create if !skill::is_valid_name(&self.name) => {
                "a name is lower-case words joined by hyphens, at most 64 characters"
            }
            Change::Create if is_blank(&self.description) || is_blank(&self.body) => {
                "a create needs a description and a body"
            }
            Change::Patch if self.body.is_some() && !self.edits().is_empty() => {
                "a patch has edits or a body, not both"
            }
            Change::Patch
                if is_blank(&self.body)
                    && is_blank(&self.description)
                    && self.edits().is_empty()
                    && self.triggers.is_none()
                    && self.before.is_none() =>
            {
                "the patch changes nothing"
            }
            _ if self
                .description
                .as_ref()
                .is_some_and(|text| text.chars().count() > MAX_DESCRIPTION_CHARS) =>
            {
                "the description is over 500 characters"
            }
            _ if self.evidence.is_empty() => "it has no evidence",
            _ => return Ok(()),
        };
        Err(problem.into())
    }

    fn check_grounding(&self, packet: &Packet) -> Result<(), String> {
        if let Some(quote) = self
            .evidence
            .iter()
            .chain([&self.reason])
            .find(|quote| !packet.has_span(quote) && packet.facts_cited(quote).is_empty())
        {
            return Err(format!(
                "{:?} is not an exact quote from a message or a whole fact line",
                text::shorten(quote, 80)
            ));
        }
        if self.action == Change::Patch
            && let Some(body) = packet.library.editable_body(&self.name)
        {
            self.patched(body)?;
        }
        Ok(())
    }

    /// `body` after this patch. Edits are literal, and each must fit in exactly one place.
    pub fn patched(&self, body: &str) -> Result<String, String> {
        let whole = self.body.clone().filter(|body| !body.trim().is_empty());
        self.edits().iter().try_fold(
            whole.unwrap_or_else(|| body.replace('\r', "")),
            |body, Edit { old, new }| match (body.find(old), body.rfind(old)) {
                (Some(first), Some(last)) if first == last && !old.is_empty() => {
                    Ok(body.replacen(old, new, 1))
                }
                _ => Err(format!("{:?} does not occur exactly once in the body", text::shorten(old, 80))),
            },
        )
    }

    /// Whether anything that it cites is more than a failure.
    pub fn rests_on_more_than_failure(&self, packet: &Packet) -> bool {
        let is_failure = |quote: &String| matches!(&packet.facts_cited(quote)[..], cited @ [_, ..] if cited.iter().all(|fact| fact.outcome == Outcome::Failed));
        !self.evidence.iter().all(is_failure)
    }
}

impl Packet {
    fn has_span(&self, quote: &str) -> bool {
        let quote = quote.trim();
        let is_long_enough = quote.len() >= SHORTEST_QUOTE;
        let is_in = |span: &str| span.trim() == quote || is_long_enough && span.contains(quote);
        let is_in_turns = self.turns.iter().flat_map(|turn| turn.spans()).any(|span| is_in(span));
        // A short message, such as "release", is quoted without the date in front of it.
        let is_in_line = |line: &SummaryLine| line.words().is_some_and(is_in) || is_in(&line.text());
        !quote.is_empty() && (is_in_turns || self.sheet.lines().any(is_in_line))
    }

    /// The facts that `quote` is: a whole fact, its first line, its command or its error.
    pub(crate) fn facts_cited(&self, quote: &str) -> Vec<&Fact> {
        let quote = quote.trim();
        let is_it = |fact: &&Fact| {
            let line = fact.line();
            *fact.subject == *quote
                || line == quote
                || line.lines().any(|part| part.trim() == quote)
                || fact.error.as_deref() == Some(quote)
        };
        self.facts()
            .filter(|fact| fact.kind != FactKind::Look || *fact.subject == *quote)
            .filter(is_it)
            .collect()
    }
}
