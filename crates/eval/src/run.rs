//! Puts the cases to the contenders, and sums up each one's results.

use std::collections::BTreeMap;
use std::sync::Mutex;

use anyhow::Result;
use serde::Serialize;
use strum::VariantArray;
use wellworn_core::guard::{self, Clean};

use crate::contender::{Metered, Spend};
use crate::score::{self, Score};
use crate::stage::Stage;
use crate::{Budget, Contender, Corpus, EvalCase, EvalReport, Rate, Scorer};

/// One contender's result on one case.
#[derive(Clone)]
pub(crate) struct Trial {
    pub case: String,
    pub scores: Vec<Score>,
    wants_change: bool,
    is_held_out: bool,
    has_proposed: bool,
    spend: Spend,
}

#[derive(Serialize)]
pub struct Summary {
    pub reviewer: Clean,
    /// The cases that passed every scorer.
    pub cases: Rate,
    /// The same, of those that the doctrine is never revised for.
    pub held_out: Rate,
    /// Of its proposals, those with the right action and target.
    pub precision: Rate,
    /// Of the cases that call for no change, those that it answered so.
    pub specificity: Rate,
    pub scorers: BTreeMap<Scorer, Rate>,
    pub spend: Spend,
    pub misses: Vec<Miss>,
    #[serde(skip)]
    pub(crate) passes: Vec<bool>,
}

#[derive(Serialize)]
pub struct Miss {
    pub case: String,
    pub scorer: Scorer,
    /// Left out of JSON, since it may quote the answer.
    #[serde(skip)]
    pub why: Clean,
}

/// The contenders take turns, so that a run which meets its budget has still compared like with like.
pub fn evaluate(
    corpus: &Corpus,
    baseline: Option<&Contender>,
    candidate: &Contender,
    budget: Option<&Budget>,
    on_case_done: &dyn Fn(),
) -> Result<EvalReport> {
    let mut baseline_trials = Vec::new();
    let mut candidate_trials = Vec::new();
    for case in &corpus.cases {
        if let Some(baseline) = baseline {
            baseline_trials.push(Trial::run(case, baseline, budget)?);
        }
        candidate_trials.push(Trial::run(case, candidate, budget)?);
        on_case_done();
    }
    let baseline = baseline.map(|baseline| Summary::of(&baseline.respondent.name(), &baseline_trials));
    let candidate = Summary::of(&candidate.respondent.name(), &candidate_trials);
    let mut report = EvalReport::of(corpus, baseline, candidate);
    report.budget = budget.map(Budget::ledger);
    Ok(report)
}

impl Trial {
    pub fn run(case: &EvalCase, contender: &Contender, budget: Option<&Budget>) -> Result<Trial> {
        let stage = Stage::set(case)?;
        let metered = Metered { contender, case, budget, spend: Mutex::default() };
        let reviewed = stage.review(&metered)?;
        Ok(Trial {
            case: case.name.clone(),
            scores: score::score(case, &reviewed, &stage),
            is_held_out: case.held_out,
            wants_change: case.expect.is_some(),
            has_proposed: reviewed.answer.is_ok_and(|changes| !changes.is_empty()),
            spend: metered.spend.into_inner()?,
        })
    }

    /// Whether none of these scorers found a fault.
    fn passes(&self, scorers: &[Scorer]) -> bool {
        self.scores.iter().all(|score| score.fault.is_none() || !scorers.contains(&score.scorer))
    }
}

impl Summary {
    pub(crate) fn of(reviewer: &str, trials: &[Trial]) -> Summary {
        let mut scorers = BTreeMap::new();
        for &scorer in Scorer::VARIANTS {
            let is_scored = |trial: &Trial| trial.scores.iter().any(|score| score.scorer == scorer);
            scorers.insert(scorer, pass_rate(trials, is_scored, &[scorer]));
        }
        let mut spend = Spend::default();
        let mut misses = Vec::new();
        for trial in trials {
            spend = spend + trial.spend;
            for score in &trial.scores {
                if let Some(fault) = &score.fault {
                    misses.push(Miss {
                        case: trial.case.clone(),
                        scorer: score.scorer,
                        why: guard::clean(fault),
                    });
                }
            }
        }
        Summary {
            reviewer: guard::clean(reviewer),
            held_out: Rate::of(
                trials.iter().filter(|trial| trial.is_held_out).map(|trial| trial.passes(Scorer::VARIANTS)),
            ),
            cases: pass_rate(trials, |_| true, Scorer::VARIANTS),
            precision: pass_rate(trials, |trial| trial.has_proposed, &[Scorer::Action, Scorer::Target]),
            specificity: pass_rate(trials, |trial| !trial.wants_change, &[Scorer::Action]),
            scorers,
            spend,
            misses,
            passes: trials.iter().map(|trial| trial.passes(Scorer::VARIANTS)).collect(),
        }
    }
}

/// Of the trials that count, those that pass all of `scorers`.
fn pass_rate(trials: &[Trial], counts: impl Fn(&Trial) -> bool, scorers: &[Scorer]) -> Rate {
    Rate::of(trials.iter().filter(|trial| counts(trial)).map(|trial| trial.passes(scorers)))
}
