//! One call with a deadline, and at most one attempt at repair. Never another model.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Job, Proposed, answer, estimate_tokens};
use crate::guard::{self, Clean};
use crate::text;

const ECHOED_ANSWER_CHARS: usize = 12_000;

#[derive(Clone, Debug, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Prompt {
    pub system: String,
    pub user: String,
}

/// Something that answers a prompt: an agent run headless, a model API or the user's own command.
pub trait Reviewer: Sync {
    /// What was asked for, such as `anthropic/claude-sonnet-4-5`.
    fn profile(&self) -> String;

    /// The address or service that it would send to, where its profile does not say.
    fn endpoint(&self) -> Option<String> {
        None
    }

    fn ask(&self, prompt: &Prompt, deadline: Duration) -> Result<Reply, CallError>;

    /// What `usage` would cost in US dollars, if the price is known.
    fn price(&self, _usage: &Usage) -> Option<f64> {
        None
    }
}

#[derive(Clone, Debug, Default)]
pub struct Reply {
    pub text: String,
    pub model: Option<String>,
    /// `None` if the reviewer does not say; it is then estimated.
    pub usage: Option<Usage>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Usage {
    /// Cached tokens included.
    pub input: u64,
    pub cached: u64,
    pub output: u64,
    pub usd: Option<f64>,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum CallError {
    #[error("no answer within the deadline")]
    TimedOut,
    #[error("{0}")]
    Failed(String),
    /// An API answered with an error. Its message may quote the request.
    #[error("{message}")]
    Refused { status: u16, message: String },
    /// The reviewer answered, but not validly.
    #[error("invalid answer: {0}")]
    Invalid(String),
}

#[derive(Debug)]
pub struct Consultation {
    pub calls: u32,
    pub usage: Usage,
    pub model: Option<Clean>,
    pub answer: Result<Vec<Proposed>, CallError>,
}

impl CallError {
    /// What went wrong, in our own words alone.
    pub(super) fn summary(&self) -> String {
        match self {
            CallError::TimedOut => self.to_string(),
            CallError::Failed(_) => "the reviewer could not be reached, or reported an error".into(),
            CallError::Refused { status, .. } => format!("the provider answered with status {status}"),
            CallError::Invalid(_) => "the answer was not valid".into(),
        }
    }
}

impl Prompt {
    /// For a reviewer that takes one text. The fixed part comes first.
    pub fn whole(&self) -> String {
        format!("{}\n{}", self.system, self.user)
    }
}

impl Usage {
    /// For a reviewer that does not count its own tokens.
    pub fn estimate(prompt: &str, answer: &str) -> Usage {
        Usage { input: estimate_tokens(prompt), output: estimate_tokens(answer), ..Usage::default() }
    }

    pub fn total(&self) -> u64 {
        self.input + self.output
    }
}

impl std::ops::Add for Usage {
    type Output = Usage;

    fn add(self, other: Usage) -> Usage {
        let usd = [self.usd, other.usd].into_iter().flatten().reduce(|a, b| a + b);
        Usage {
            input: self.input + other.input,
            cached: self.cached + other.cached,
            output: self.output + other.output,
            usd,
        }
    }
}

impl Consultation {
    /// For an answer that was fetched by someone else, and so cannot be repaired.
    pub fn of_reply(job: &Job, reply: Reply) -> Consultation {
        let answer = answer::read(&reply.text, job.packet()).map_err(CallError::Invalid);
        let estimate = || Usage::estimate(&job.prompt().whole(), &reply.text);
        Consultation {
            calls: 1,
            usage: reply.usage.unwrap_or_else(estimate),
            model: reply.model.as_deref().map(guard::error_line),
            answer,
        }
    }
}

pub fn consult(job: &Job, reviewer: &dyn Reviewer, deadline: Duration) -> Consultation {
    let ask = |prompt: &Prompt| match reviewer.ask(prompt, deadline) {
        Ok(reply) => (reply.text.clone(), Consultation::of_reply(job, reply)),
        Err(error) => {
            // A call that timed out may well have been paid for.
            let input =
                if matches!(error, CallError::TimedOut) { estimate_tokens(&prompt.whole()) } else { 0 };
            (
                String::new(),
                Consultation {
                    calls: 1,
                    usage: Usage { input, ..Usage::default() },
                    model: None,
                    answer: Err(error),
                },
            )
        }
    };
    let priced = |usage: Usage| Usage { usd: usage.usd.or_else(|| reviewer.price(&usage)), ..usage };
    let (text, first) = ask(job.prompt());
    let Err(CallError::Invalid(problem)) = &first.answer else {
        return Consultation { usage: priced(first.usage), ..first };
    };
    let echo = text::shorten(&guard::clean(&text), ECHOED_ANSWER_CHARS);
    let repair = format!(
        "Your answer was:\n{echo}\nIt is invalid: {}\nReply again with corrected JSON only.\n",
        guard::clean(problem)
    );
    let (_, second) =
        ask(&Prompt { system: job.prompt().system.clone(), user: format!("{}{repair}", job.prompt().user) });
    Consultation {
        calls: 2,
        usage: priced(first.usage) + priced(second.usage),
        model: second.model.or(first.model),
        answer: second.answer,
    }
}
