//! A reviewer under evaluation, and the meter on its calls.

use std::sync::Mutex;
use std::time::Duration;

use serde::Serialize;
use wellworn_core::learn::review::{CallError, Prompt, Reply, Reviewer, Usage};

use crate::{Budget, EvalCase};

pub struct Contender {
    pub respondent: Box<dyn Respondent>,
    /// In place of the built-in one.
    pub doctrine: Option<String>,
    /// In place of the list price.
    pub price: Option<Price>,
}

/// Whatever gives a case its answer: a live reviewer, a folder of files, or a recording.
pub trait Respondent: Sync {
    fn name(&self) -> String;

    fn answer(&self, question: &Question) -> Result<Reply, CallError>;

    fn list_price(&self, _usage: &Usage) -> Option<f64> {
        None
    }
}

pub struct Question<'a> {
    pub case: &'a EvalCase,
    pub is_repair: bool,
    pub prompt: &'a Prompt,
    pub deadline: Duration,
}

impl<R: Reviewer> Respondent for R {
    fn name(&self) -> String {
        self.profile()
    }

    fn answer(&self, question: &Question) -> Result<Reply, CallError> {
        self.ask(question.prompt, question.deadline)
    }

    fn list_price(&self, usage: &Usage) -> Option<f64> {
        self.price(usage)
    }
}

/// US dollars for a million tokens.
#[derive(Clone, Copy, Debug)]
pub struct Price {
    pub input: f64,
    pub output: f64,
}

impl std::str::FromStr for Price {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Price, &'static str> {
        let dollars =
            |text: &str| text.trim().parse::<f64>().ok().filter(|usd| usd.is_finite() && *usd >= 0.0);
        let price = text
            .split_once(',')
            .and_then(|(input, output)| Some(Price { input: dollars(input)?, output: dollars(output)? }));
        price.ok_or("give US dollars for a million tokens in and out, such as 3,15")
    }
}

impl Contender {
    pub fn priced(&self, usage: Usage) -> Usage {
        let given = self
            .price
            .map(|price| (usage.input as f64 * price.input + usage.output as f64 * price.output) / 1e6);
        Usage { usd: usage.usd.or(given).or_else(|| self.respondent.list_price(&usage)), ..usage }
    }
}

/// `prompt` with another doctrine, if there is one.
pub(crate) fn with_doctrine(prompt: &Prompt, doctrine: Option<&str>) -> Prompt {
    Prompt { system: doctrine.unwrap_or(&prompt.system).to_owned(), user: prompt.user.clone() }
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Spend {
    pub dispatched: u64,
    /// The calls that came back with a reply. Nobody knows what the others cost.
    pub accounted: u64,
    #[serde(flatten)]
    pub usage: Usage,
}

impl std::ops::Add for Spend {
    type Output = Spend;

    fn add(self, other: Spend) -> Spend {
        Spend {
            dispatched: self.dispatched + other.dispatched,
            accounted: self.accounted + other.accounted,
            usage: self.usage + other.usage,
        }
    }
}

/// A contender as the engine sees it, for one case.
pub(crate) struct Metered<'a> {
    pub contender: &'a Contender,
    pub case: &'a EvalCase,
    pub budget: Option<&'a Budget>,
    pub spend: Mutex<Spend>,
}

impl Reviewer for Metered<'_> {
    fn profile(&self) -> String {
        self.contender.respondent.name()
    }

    fn ask(&self, prompt: &Prompt, deadline: Duration) -> Result<Reply, CallError> {
        let Metered { contender, case, .. } = self;
        let prompt = &with_doctrine(prompt, contender.doctrine.as_deref());
        let mut reservation = None;
        if let Some(budget) = self.budget {
            let worst = contender.priced(budget.worst_case(prompt));
            budget.reserve(worst).map_err(|why| CallError::Failed(format!("not asked: {why}")))?;
            reservation = Some((budget, worst));
        }

        let mut spend = self.spend.lock().expect("a case has one caller");
        spend.dispatched += 1;
        let question = Question { case, is_repair: spend.dispatched > 1, prompt, deadline };
        let reply = contender.respondent.answer(&question)?;
        let usage = reply.usage.unwrap_or_else(|| Usage::estimate(&prompt.whole(), &reply.text));
        let used = contender.priced(usage);
        spend.accounted += 1;
        spend.usage = spend.usage + used;

        // An estimate misses hidden reasoning, so it can add to a reservation but never frees one.
        if let Some((budget, worst)) = reservation
            && (reply.usage.is_some() || used.output > worst.output)
        {
            budget.settle(worst, used);
        }
        Ok(reply)
    }
}
