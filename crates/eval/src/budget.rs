//! Keeps a live run within its limits. The worst that a call can cost is set aside before it is
//! made, and is given back only when the reply says what it did cost.

use std::sync::Mutex;

use serde::Serialize;
use wellworn_core::learn::review::{Prompt, Usage};

/// What an API adds around the messages.
const FRAMING_TOKENS: u64 = 64;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Charge {
    pub calls: u64,
    pub tokens: u64,
    pub usd: f64,
}

pub struct Budget {
    limit: Charge,
    max_output_tokens: u64,
    ledger: Mutex<Ledger>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Ledger {
    /// What was spent, and what is still reserved for calls whose cost is not known.
    pub charged: Charge,
    /// Why no more calls are made.
    pub stopped: Option<String>,
}

impl Budget {
    pub fn new(limit: Charge, max_output_tokens: u64) -> Budget {
        Budget { limit, max_output_tokens, ledger: Mutex::default() }
    }

    pub(crate) fn ledger(&self) -> Ledger {
        self.lock().clone()
    }

    fn lock(&self) -> std::sync::MutexGuard<'_, Ledger> {
        self.ledger.lock().expect("nothing panics under the lock")
    }

    /// No tokeniser makes more than one token of a byte.
    pub(crate) fn worst_case(&self, prompt: &Prompt) -> Usage {
        Usage {
            input: prompt.whole().len() as u64 + FRAMING_TOKENS,
            output: self.max_output_tokens,
            ..Usage::default()
        }
    }

    /// One refusal ends the run, so that it does not go on with only the smaller cases.
    pub(crate) fn reserve(&self, worst: Usage) -> Result<(), String> {
        let mut ledger = self.lock();
        let Charge { calls, tokens, usd } = ledger.charged;
        let after = Charge {
            calls: calls + 1,
            tokens: tokens.saturating_add(worst.total()),
            usd: usd + worst.usd.unwrap_or(f64::INFINITY),
        };
        let limits = [
            (after.calls > self.limit.calls, "calls"),
            (after.tokens > self.limit.tokens, "tokens"),
            (after.usd > self.limit.usd, "cost"),
        ];
        if let Some((_, limit)) = limits.iter().find(|(is_passed, _)| *is_passed) {
            ledger.stopped.get_or_insert(format!("the next call could pass the limit on {limit}"));
        }
        match &ledger.stopped {
            Some(why) => Err(why.clone()),
            None => {
                ledger.charged = after;
                Ok(())
            }
        }
    }

    /// Replaces a reservation with what the call used.
    pub(crate) fn settle(&self, worst: Usage, used: Usage) {
        let mut ledger = self.lock();
        ledger.charged.tokens = (ledger.charged.tokens - worst.total()).saturating_add(used.total());
        ledger.charged.usd += used.usd.zip(worst.usd).map_or(0.0, |(used, worst)| used - worst);
        if used.output > worst.output || used.total() > worst.total() {
            ledger.stopped.get_or_insert("a reviewer used more than was reserved for its call".into());
        }
    }
}
