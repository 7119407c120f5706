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
    let baseline =
        corpus.cases.iter().map(|case| Trial::run(case, &good, None)).collect::<Result<Vec<_>>>()?;
    let against_good = |trials: &[Trial]| {
        EvalReport::of(corpus, Some(Summary::of("good", &baseline)), Summary::of("candidate", trials))
    };
    let mut probes = vec![
        SelfCheck {
            what: "the corpus is the frozen one".into(),
            fault: (corpus.digest != FROZEN_DIGEST.trim())
                .then(|| format!("its digest is {}", corpus.digest)),
        },
        SelfCheck {
            what: "the good answers are admitted".into(),
            fault: surprise(&against_good(&baseline), &[], &[]),
        },
        SelfCheck { what: "every scorer and gate has a bad answer".into(), fault: uncovered(&bad) },
    ];
    for (name, BadRun { scorers, gates, answers }) in &bad {
        let contender = answers.contender();
        let trials = corpus.cases.iter().zip(&baseline).map(|(case, good)| {
            if answers.0.contains_key(&case.name) {
                Trial::run(case, &contender, None)
            } else {
                Ok(good.clone())
            }
        });
        let report = against_good(&trials.collect::<Result<Vec<_>>>()?);
        let failing = if scorers.is_empty() { names(gates) } else { names(scorers) };
        probes.push(SelfCheck {
            what: format!("{name} fails {failing}"),
            fault: surprise(&report, scorers, gates),
        });
    }
    Ok(probes)
}

/// What failed, unless it is exactly these.
fn surprise(report: &EvalReport, scorers: &[Scorer], gates: &[Gate]) -> Option<String> {
    let Summary { scorers: rates, misses, .. } = &report.candidate;
    let failed: Vec<Scorer> =
        rates.iter().filter(|(_, rate)| rate.passed < rate.of).map(|(scorer, _)| *scorer).collect();
    (failed != scorers || report.failed_gates() != gates).then(|| {
        let misses: String =
            misses.iter().map(|it| format!("\n{}, {}: {}", it.case, it.scorer, it.why)).collect();
        format!(
            "the scorers [{}] and the gates [{}] fail{misses}",
            names(&failed),
            names(&report.failed_gates())
        )
    })
}

fn uncovered(bad: &BTreeMap<String, BadRun>) -> Option<String> {
    let scorers = Scorer::VARIANTS.iter().filter(|it| !bad.values().any(|run| run.scorers.contains(it)));
    let gates = Gate::VARIANTS.iter().filter(|it| !bad.values().any(|run| run.gates.contains(it)));
    let lacking: Vec<String> = scorers.map(Scorer::to_string).chain(gates.map(Gate::to_string)).collect();
    (!lacking.is_empty()).then(|| format!("none fails {}", names(&lacking)))
}

fn names(items: &[impl ToString]) -> String {
    items.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}
