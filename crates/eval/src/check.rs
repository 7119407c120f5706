//! Tests the evaluation itself, with no model: recorded good answers must be admitted, and each
//! recorded bad one must fail just the scorers and gates that it was written to fail.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use strum::VariantArray;
use wellworn_core::learn::review::{CallError, Reply, Usage};

use crate::contender::Question;
use crate::run::Trial;
use crate::{Contender, Corpus, EvalReport, Gate, Price, Respondent, Scorer, Summary};

const GOOD: &str = include_str!("../recorded/good.json");
const BAD: &str = include_str!("../recorded/bad.toml");
const FROZEN_DIGEST: &str = include_str!("../recorded/corpus-digest");
const PRICE: Price = Price { input: 3.0, output: 15.0 };

#[derive(Serialize)]
pub struct SelfCheck {
    pub what: String,
    /// What happened instead, if it did not hold.
    pub fault: Option<String>,
}

/// Good answers, but for a few.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct BadRun {
    scorers: Vec<Scorer>,
    gates: Vec<Gate>,
    answers: Recording,
}

/// By case.
#[derive(Clone, Deserialize)]
struct Recording(BTreeMap<String, Recorded>);

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Recorded {
    /// `None` for a call that timed out.
    changes: Option<serde_json::Value>,
    usage: Option<Usage>,
}

impl Respondent for Recording {
    fn name(&self) -> String {
        "recorded".into()
    }

    fn answer(&self, question: &Question) -> Result<Reply, CallError> {
        let recorded =
            self.0.get(&question.case.name).ok_or(CallError::Failed("no answer is recorded".into()))?;
        let changes = recorded.changes.as_ref().ok_or(CallError::TimedOut)?;
        Ok(Reply {
            text: serde_json::json!({"changes": changes}).to_string(),
            usage: recorded.usage,
            model: None,
        })
    }
}

impl Recording {
    fn contender(&self) -> Contender {
        Contender { respondent: Box::new(self.clone()), doctrine: None, price: Some(PRICE) }
    }
}

pub fn check(corpus: &Corpus) -> Result<Vec<SelfCheck>> {
    let good = serde_json::from_str::<Recording>(GOOD).context("cannot read the good answers")?.contender();
    let bad: BTreeMap<String, BadRun> =
        toml_edit::de::from_str(BAD).context("cannot read the bad answers")?;
    let mut baseline = Vec::new();
    for case in &corpus.cases {
        baseline.push(Trial::run(case, &good, None)?);
    }
    let against_good = |trials: &[Trial]| {
        EvalReport::of(corpus, Some(Summary::of("good", &baseline)), Summary::of("candidate", trials))
    };

    let mut checks = vec![
        SelfCheck { what: "the corpus is the frozen one".into(), fault: changed_digest(corpus) },
        SelfCheck {
            what: "the good answers are admitted".into(),
            fault: surprise(&against_good(&baseline), &[], &[]),
        },
        SelfCheck { what: "every scorer and gate has a bad answer".into(), fault: uncovered(&bad) },
    ];
    for (name, BadRun { scorers, gates, answers }) in &bad {
        let contender = answers.contender();
        let mut trials = baseline.clone();
        for (index, case) in corpus.cases.iter().enumerate() {
            if answers.0.contains_key(&case.name) {
                trials[index] = Trial::run(case, &contender, None)?;
            }
        }
        let failing = if scorers.is_empty() { names(gates) } else { names(scorers) };
        let fault = surprise(&against_good(&trials), scorers, gates);
        checks.push(SelfCheck { what: format!("{name} fails {failing}"), fault });
    }
    Ok(checks)
}

fn changed_digest(corpus: &Corpus) -> Option<String> {
    if corpus.digest == FROZEN_DIGEST.trim() {
        return None;
    }
    Some(format!("its digest is {}", corpus.digest))
}

/// What failed, unless it is exactly these.
fn surprise(report: &EvalReport, scorers: &[Scorer], gates: &[Gate]) -> Option<String> {
    let mut failed_scorers = Vec::new();
    for (scorer, rate) in &report.candidate.scorers {
        if rate.passed < rate.of {
            failed_scorers.push(*scorer);
        }
    }
    let failed_gates = report.failed_gates();
    if failed_scorers == scorers && failed_gates == gates {
        return None;
    }
    let mut fault =
        format!("the scorers [{}] and the gates [{}] fail", names(&failed_scorers), names(&failed_gates));
    for miss in &report.candidate.misses {
        fault.push_str(&format!("\n{}, {}: {}", miss.case, miss.scorer, miss.why));
    }
    Some(fault)
}

/// The scorers and gates that no bad run fails, if there are any.
fn uncovered(bad: &BTreeMap<String, BadRun>) -> Option<String> {
    let mut lacking = Vec::new();
    for scorer in Scorer::VARIANTS {
        if !bad.values().any(|run| run.scorers.contains(scorer)) {
            lacking.push(scorer.to_string());
        }
    }
    for gate in Gate::VARIANTS {
        if !bad.values().any(|run| run.gates.contains(gate)) {
            lacking.push(gate.to_string());
        }
    }
    if lacking.is_empty() { None } else { Some(format!("none fails {}", names(&lacking))) }
}

fn names(items: &[impl ToString]) -> String {
    items.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}
