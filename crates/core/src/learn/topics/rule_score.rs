//! How much a sentence sounds like a way of working, as against talk about the product or an order for today.
//!
//! Few corrections say "always" or "never", and much talk about a product does. So each word, and each pair of
//! words in a row, has a weight, and a sentence's weights are added up. In "you left console.log in again",
//! "you left" and "again" speak for a rule. In "the spinner is back again", "is back" outweighs "again".
//!
//! The weights are a logistic regression's, which `wellworn-bench --rule-weights` fits. One score proves little,
//! so `corrections` asks for a second session too.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::sentences;

/// A word is known by its first letters, which does for its endings in any language.
const LETTERS: usize = 6;
const START: &str = "^";
const END: &str = "$";
const QUESTION: &str = "?";

/// A word and the next one, which is empty for a word by itself.
type Feature<'w> = (&'w str, &'w str);

/// Each line is a weight, a tab and a feature. The weight of no feature is where every score starts.
static WEIGHTS: LazyLock<FxHashMap<Feature, f32>> = LazyLock::new(|| {
    let mut weights = FxHashMap::default();
    for line in include_str!("rule_weights.txt").lines() {
        let (weight, feature) = line.split_once('\t').expect("a line has a tab");
        weights.insert(feature.split_once(' ').unwrap_or((feature, "")), weight.parse().expect("a number"));
    }
    weights
});

/// The logarithm of the odds that `sentence` states a rule. Above 0, it more likely does than not.
pub(super) fn of(sentence: &str) -> f32 {
    let words = sentences::words(sentence);
    let features = features(&words, sentence);
    let sum: f32 = features.iter().filter_map(|feature| WEIGHTS.get(feature)).sum();
    // A long sentence must not be surer only for its length.
    WEIGHTS[&("", "")] + sum / (features.len() as f32).sqrt()
}

/// The features of each sentence of a message, as `rule_weights.txt` writes them.
pub fn features_by_sentence(message: &str) -> Vec<Vec<String>> {
    let mut all = Vec::new();
    for sentence in message.lines().flat_map(sentences::split).filter(|sentence| !sentence.is_empty()) {
        let words = sentences::words(sentence);
        let written = |(word, next): Feature| format!("{word} {next}").trim_end().to_owned();
        all.push(features(&words, sentence).into_iter().map(written).collect());
    }
    all
}

fn features<'w>(words: &'w [String], sentence: &str) -> BTreeSet<Feature<'w>> {
    let mut features = BTreeSet::new();
    let mut previous = START;
    for word in words {
        let start = word.char_indices().nth(LETTERS).map_or(&**word, |(end, _)| &word[..end]);
        features.extend([(start, ""), (previous, start)]);
        previous = start;
    }
    features.insert((previous, if sentences::is_question(sentence) { QUESTION } else { END }));
    features
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_way_of_working_outscores_talk_about_the_product_with_the_same_cue() {
        for (rule, talk) in [
            ("never force push to a shared branch", "never show the price of a sold item"),
            ("you left debug prints in again", "the checkout page is slow again"),
            ("no uses any en los tipos", "no muestres el precio en el carrito"),
        ] {
            assert!(super::of(rule) > 0.0 && super::of(talk) < 0.0, "{rule}");
        }
    }
}
