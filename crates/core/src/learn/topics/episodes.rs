//! Long searches for a fix. One session cannot show what the cure was, but the agent often says.

use std::cmp::Reverse;

use super::count::group;
use super::history::{Attempt, History};
use super::recovery::Recovery;
use super::{CheckoutFacts, Cure, Difference, Doubt, Pitfall, Quote, Topic, TopicKind, forms, pitfall};
use crate::evidence::Cause;

const FEWEST_CALLS: usize = 8;
const MOST_EPISODES: usize = 12;
const MOST_EXPLANATIONS: usize = 5;

pub(super) fn find(history: &History, recoveries: &[Recovery], checkout: &CheckoutFacts) -> Vec<Topic> {
    let is_costly = |recovery: &&Recovery| {
        !matches!(recovery.failure.cause(), Cause::Code | Cause::Style | Cause::Generic)
            && recovery.calls_spent() >= FEWEST_CALLS
            && history.remarks_between(recovery.failure, recovery.success).next().is_some()
    };
    let by_success = group(recoveries.iter().filter(is_costly), |recovery| recovery.success.index);
    let mut searches: Vec<Vec<&Recovery>> = by_success.into_values().collect();
    // Failing again and again tells a search from other work that came in between.
    searches
        .sort_by_key(|search| Reverse((search[0].calls_spent() * search.len(), search[0].failure.moment.at)));
    searches.iter().take(MOST_EPISODES).map(|search| episode(search, history, checkout)).collect()
}

fn episode(search: &[&Recovery], history: &History, checkout: &CheckoutFacts) -> Topic {
    let first = search[0];
    let failures: Vec<&Attempt> = search.iter().map(|recovery| recovery.failure).collect();
    let cure = Cure {
        difference: first.differences.first().cloned().unwrap_or(Difference::Retry),
        steps: first.steps.iter().map(|step| forms::of_step(&[step], checkout)).collect(),
        working: forms::usual(&[first.success], "", checkout),
        sessions: 1,
    };
    // The diagnosis comes at the end of a search.
    let remarks: Vec<_> = history.remarks_between(first.failure, first.success).collect();
    let mut explanations = Vec::new();
    for remark in remarks.into_iter().rev().take(MOST_EXPLANATIONS) {
        explanations.push(Quote { text: remark.text.clone(), occurrence: history.occurrence(remark.moment) });
    }
    let edits = &history.edits[first.failure.edits_before..first.success.edits_before];
    let mut files: Vec<_> =
        edits.iter().map(|edit| edit.path.clone()).filter(|path| !path.is_empty()).collect();
    files.sort();
    files.dedup();
    files.truncate(MOST_EXPLANATIONS);
    let key = format!("episode:{:016x}", first.failure.key);
    let title = first.failure.spelling.command.head();
    let topic = Topic {
        pitfall: Some(Pitfall {
            cure: Some(cure),
            calls_spent: first.calls_spent(),
            ..pitfall::uncured(&failures, checkout)
        }),
        explanations,
        files,
        doubt: checkout.gone_from(&first.success.spelling).or(Some(Doubt::TooFewSessions)),
        ..Topic::new(TopicKind::Episode, key, &title, &[first.failure.moment, first.success.moment], history)
    };
    topic.ranked()
}
