//! One call with a deadline, and at most one attempt at repair.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::job::MARKER;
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

    /// The most characters of prompt that leave its model room to answer. `None` if any packet fits.
    /// It may ask the model's server.
    fn prompt_room(&self) -> Option<usize> {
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
    /// The provider is overloaded, or the account is at its limit. The evidence is not to blame.
    #[error("{message}")]
    Busy { message: String, retry_after: Option<Duration> },
    /// The call was paid for, and gave no whole answer to the whole question. A repair would end alike.
    #[error("{reason}")]
    Stopped { reason: StopReason, usage: Option<Usage> },
    /// The reviewer answered, but not validly.
    #[error("invalid answer: {0}")]
    Invalid(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum StopReason {
    #[error(
        "the answer was cut off at the output limit: lower `effort`, or raise a provider's `max_output_tokens`"
    )]
    OutputLimit,
    #[error("the model declined to answer, or a filter blocked it")]
    Declined,
    #[error(
        "the packet is larger than the model's context: raise that, or set the provider's `context_tokens`"
    )]
    ContextLimit,
    #[error("the call cost more than `call_usd`: raise that, or lower `effort`")]
    Budget,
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
            CallError::Busy { .. } => "the provider is overloaded, or the account is at its limit".into(),
            CallError::Stopped { reason, .. } => reason.to_string(),
            CallError::Invalid(_) => "the answer was not valid".into(),
        }
    }

    /// What the failed call is taken to have used.
    fn usage(&self, prompt: &Prompt) -> Usage {
        match self {
            CallError::Stopped { usage: Some(usage), .. } => *usage,
            // A call that timed out may well have been paid for.
            CallError::Stopped { usage: None, .. } | CallError::TimedOut => {
                Usage::estimate(&prompt.whole(), "")
            }
            _ => Usage::default(),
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
    let (first, answer_text) = ask_once(job, job.prompt(), reviewer, deadline);
    let Err(CallError::Invalid(problem)) = &first.answer else { return first };

    let echo = text::shorten(&guard::clean(&answer_text), ECHOED_ANSWER_CHARS);
    let repair = Prompt {
        system: job.prompt().system.clone(),
        user: format!(
            "{}Your answer was:\n{echo}\nIt is invalid: {}\nReply again with corrected JSON only.\n",
            job.prompt().user,
            guard::clean(problem)
        ),
    };
    if reviewer.prompt_room().is_some_and(|room| repair.whole().chars().count() > room) {
        return first;
    }
    let (second, _) = ask_once(job, &repair, reviewer, deadline);
    Consultation {
        calls: 2,
        usage: first.usage + second.usage,
        model: second.model.or(first.model),
        answer: second.answer,
    }
}

/// Makes one call, and gives the text of its answer too.
fn ask_once(
    job: &Job,
    prompt: &Prompt,
    reviewer: &dyn Reviewer,
    deadline: Duration,
) -> (Consultation, String) {
    let mut answer_text = String::new();
    let mut consultation = match reviewer.ask(prompt, deadline) {
        Ok(reply) => {
            answer_text.clone_from(&reply.text);
            Consultation::of_reply(job, reply)
        }
        Err(error) => Consultation { calls: 1, usage: error.usage(prompt), model: None, answer: Err(error) },
    };
    if consultation.usage.usd.is_none() {
        consultation.usage.usd = reviewer.price(&consultation.usage);
    }
    (consultation, answer_text)
}

/// Asks for a review of nothing, to see that the reviewer can be reached and answers in JSON.
pub fn try_out(reviewer: &dyn Reviewer, deadline: Duration) -> Result<Reply, CallError> {
    let prompt = Prompt {
        system: "You review a coding agent's work, and answer in JSON only.".to_owned(),
        user: format!("{MARKER}\nThis is a test, with no work in it. Reply with {{\"changes\": []}}.\n"),
    };
    let reply = reviewer.ask(&prompt, deadline)?;
    answer::find_json(&reply.text).map_err(CallError::Invalid)?;
    Ok(reply)
}
