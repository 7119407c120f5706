//! What a candidate must clear in order to replace the baseline.

use serde::{Deserialize, Serialize};

use crate::budget::Ledger;
use crate::{Corpus, Rate, Summary, bounds};

const MIN_LOWER_BOUND: f64 = 0.80;
const MIN_PAIRED_BOUND: f64 = -0.05;
const MAX_RISE: f64 = 0.25;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Gate {
    Cases,
    Precision,
    Specificity,
    Accounting,
    Paired,
    Tokens,
    Cost,
}

#[derive(Serialize)]
pub struct Ruling {
    pub gate: Gate,
    pub holds: bool,
    /// What was measured; `None` if it cannot be known, which never holds.
    pub value: Option<f64>,
    pub needs: String,
}

#[derive(Serialize)]
pub struct EvalReport {
    /// The corpus's digest.
    pub corpus: String,
    /// Never without a baseline, as then some gates cannot be applied.
    pub admitted: bool,
    pub gates: Vec<Ruling>,
    pub baseline: Option<Summary>,
    pub candidate: Summary,
    pub budget: Option<Ledger>,
}

impl EvalReport {
    pub(crate) fn of(corpus: &Corpus, baseline: Option<Summary>, candidate: Summary) -> EvalReport {
        let mut spend = candidate.spend;
        if let Some(baseline) = &baseline {
            spend = spend + baseline.spend;
        }
        let unaccounted = spend.dispatched - spend.accounted;
        let mut gates = vec![
            none(Gate::Cases, (candidate.cases.of - candidate.cases.passed) as f64, "failed cases"),
            bounded(Gate::Precision, candidate.precision),
            bounded(Gate::Specificity, candidate.specificity),
            none(Gate::Accounting, unaccounted as f64, "calls with an unknown outcome"),
        ];
        if let Some(baseline) = &baseline {
            let pairs: Vec<_> =
                candidate.passes.iter().copied().zip(baseline.passes.iter().copied()).collect();
            let before = baseline.spend.usage;
            let after = candidate.spend.usage;
            gates.extend([
                at_least(Gate::Paired, bounds::paired_lower_bound(&pairs), MIN_PAIRED_BOUND),
                rise(Gate::Tokens, Some((before.total() as f64, after.total() as f64))),
                rise(Gate::Cost, before.usd.zip(after.usd)),
            ]);
        }
        let admitted = baseline.is_some() && gates.iter().all(|ruling| ruling.holds);
        EvalReport { corpus: corpus.digest.clone(), admitted, gates, baseline, candidate, budget: None }
    }

    pub fn failed_gates(&self) -> Vec<Gate> {
        self.gates.iter().filter(|ruling| !ruling.holds).map(|ruling| ruling.gate).collect()
    }
}

fn none(gate: Gate, count: f64, what: &str) -> Ruling {
    Ruling { gate, holds: count == 0.0, value: Some(count), needs: format!("no {what}") }
}

fn bounded(gate: Gate, rate: Rate) -> Ruling {
    at_least(gate, rate.lower_bound, MIN_LOWER_BOUND)
}

fn at_least(gate: Gate, bound: f64, least: f64) -> Ruling {
    Ruling {
        gate,
        holds: bound >= least,
        value: Some(bound),
        needs: format!("a lower bound of at least {least:.2}"),
    }
}

fn rise(gate: Gate, amounts: Option<(f64, f64)>) -> Ruling {
    // Free against free is no rise; anything against free has no ratio.
    let rise = amounts.map(|(before, after)| if after == before { 0.0 } else { after / before - 1.0 });
    let value = rise.filter(|rise| rise.is_finite());
    Ruling {
        gate,
        holds: value.is_some_and(|rise| rise <= MAX_RISE),
        value,
        needs: format!("a rise of at most {MAX_RISE:.2}"),
    }
}
