//! Fits the weights by which a sentence sounds like a rule.
//!
//! The examples of rules are model-written, and so is every word that can get a weight. Real messages only serve as
//! examples of what is no rule, which is true of about 98 in 100. They teach how rare rules are, and what else
//! people say in the same words.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result};
use wellworn_core::evidence::StartedBy;
use wellworn_core::learn::topics::features_by_sentence;
use wellworn_hosts::{Depth, Listing};

/// A longer message is mostly pasted.
const LONGEST_MESSAGE_BYTES: usize = 2000;
/// The written examples are nearly half rules, and would otherwise make rules seem common.
const TIMES_A_REAL_ONE_COUNTS: usize = 3;
/// How strongly each weight is pulled towards 0.
const PENALTY: f64 = 0.15;
const ROUNDS: usize = 3000;
const STEP: f64 = 1.0;
/// A smaller weight changes no verdict, and is left out.
const SMALLEST_WEIGHT: f64 = 0.2;

struct Example {
    /// The positions of its features' weights.
    features: Vec<usize>,
    /// What each of them counts for, which is less in a long sentence.
    share: f64,
    is_rule: bool,
}

/// The text of `rule_weights.txt`.
pub fn table(histories: &Path) -> Result<String> {
    let mut sentences: Vec<(Vec<String>, bool)> = Vec::new();
    for line in include_str!("../labels/rule-sentences.tsv").lines() {
        let (label, text) = line.split_once('\t').context("a line is a label, a tab and a sentence")?;
        sentences.push((features_by_sentence(text).concat(), label == "rule"));
    }
    let vocabulary = vocabulary(&sentences);
    for features in real_sentences(histories)? {
        sentences.extend(std::iter::repeat_n((features, false), TIMES_A_REAL_ONE_COUNTS));
    }

    let mut examples = Vec::new();
    for (features, is_rule) in &sentences {
        let known = features.iter().filter_map(|feature| vocabulary.binary_search(feature).ok());
        let share = 1.0 / (features.len() as f64).sqrt();
        examples.push(Example { features: known.collect(), share, is_rule: *is_rule });
    }
    let weights = fit(&examples, vocabulary.len());
    let mut table = format!("{:.1}\t\n", weights[vocabulary.len()]);
    for (feature, weight) in vocabulary.iter().zip(weights) {
        if weight.abs() >= SMALLEST_WEIGHT {
            table += &format!("{weight:.1}\t{feature}\n");
        }
    }
    Ok(table)
}

/// The words that two sentences have and the pairs that three have, sorted.
fn vocabulary(sentences: &[(Vec<String>, bool)]) -> Vec<String> {
    let mut counts = BTreeMap::<&String, usize>::new();
    for feature in sentences.iter().flat_map(|(features, _)| features) {
        *counts.entry(feature).or_default() += 1;
    }
    counts.retain(|feature, count| *count >= if feature.contains(' ') { 3 } else { 2 });
    counts.into_keys().cloned().collect()
}

/// The features of each distinct sentence that a person typed.
fn real_sentences(histories: &Path) -> Result<BTreeSet<Vec<String>>> {
    let mut sentences = BTreeSet::new();
    for transcript in Listing::of_paths(&[histories.to_owned()])?.transcripts {
        let Ok(read) = transcript.read(Depth::Actions, &[]) else { continue };
        if read.session.started_by != StartedBy::Person {
            continue;
        }
        for message in read.session.exchanges.iter().filter_map(|exchange| exchange.prompt.as_ref()) {
            if message.len() <= LONGEST_MESSAGE_BYTES && !message.starts_with(['<', '{', '[', '/']) {
                sentences.extend(features_by_sentence(message));
            }
        }
    }
    Ok(sentences)
}

/// A logistic regression by AdaGrad. After the features' weights comes the one at which every score starts.
fn fit(examples: &[Example], feature_count: usize) -> Vec<f64> {
    let mut weights = vec![0.0; feature_count + 1];
    let mut squared_slopes = vec![1.0; feature_count + 1];
    for _ in 0..ROUNDS {
        let mut slopes: Vec<f64> = weights.iter().map(|weight| PENALTY * weight).collect();
        for example in examples {
            let sum: f64 = example.features.iter().map(|feature| weights[*feature]).sum();
            let score = weights[feature_count] + sum * example.share;
            let error = 1.0 / (1.0 + (-score).exp()) - f64::from(example.is_rule);
            slopes[feature_count] += error;
            for feature in &example.features {
                slopes[*feature] += error * example.share;
            }
        }
        for (position, slope) in slopes.into_iter().enumerate() {
            squared_slopes[position] += slope * slope;
            weights[position] -= STEP * slope / f64::sqrt(squared_slopes[position]);
        }
    }
    weights
}
