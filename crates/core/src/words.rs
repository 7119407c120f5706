//! The words by which texts are compared.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::LazyLock;

use rust_stemmers::{Algorithm, Stemmer};
use rustc_hash::FxHashSet;
use unicode_normalization::UnicodeNormalization;

const STOP_WORDS: &str = "a about above after again against all almost already also always am among an and another any anyone anything \
    are around as at be because been before being below between both but by can cannot could did do does doing done down during each \
    either else etc even ever every few for from further had has have having he her here hers him his how however i if in into is it its \
    itself just least less let ll may me might more most much must my myself neither never no none nor not nothing now of off often on \
    once one only onto or other others otherwise our ours out over own per perhaps please rather re really same seem seems several she \
    should since so some someone something sometimes still such than that the their them then there these they thing things this those \
    though through thus to together too toward under until up upon us ve very via was we well were what whatever when whenever where \
    whether which while who whole whom whose why will with within without would yet you your yours yourself don doesn didn isn ok okay yes";
/// Those of German, Dutch, French, Spanish, Portuguese, Italian, Russian and Chinese that mean nothing
/// in English or in code. The shipped counts know English only, and would take these for rare.
const OTHER_STOP_WORDS: &str = "aber als auch auf aus bei bitte das dass dem den der des ein eine einem einen einer eines es für habe \
    hat hinzu ich im ist kann kannst mal mir nach nicht noch nur oder sich sie sind über um und uns vom von vor wenn werden wie wir wird zu \
    zum zur dat een en het ik maar naar niet op te van voor zijn au aux avec ce ces cette dans de du elle est et il je la le les mais mon \
    ne nous où par pas peux pour qu que qui sur tu un une vous al como con cuando el esta este esto favor hay las lo los más para pero por \
    puedes qué se si su una uno ao da das em essa esse isso mas na não nas nos ou pode quando seu sua uma você che della di gli non nel \
    questo sono в во да для его если же за из или как ли мне мы на не но от по пожалуйста при так то что это \
    的 了 是 在 我 你 他 这 那 个 们 吗 吧 呢 和 把 请 帮 一 下 也 就 都";
/// Words that turn up in prompts about anything.
const EVERYDAY_WORDS: &str = "add agent app bug build change check code command create do edit error fail file fix get go help implement \
    issue look make need new now problem project repo run see set show start task test try update use want work write";

/// A text's distinct terms.
pub fn terms(text: &str) -> HashSet<String> {
    let mut terms = HashSet::new();
    each_word(text, |word| terms.extend(stem(word)));
    terms
}

/// Hands on each word in lower case. In scripts without spaces, each character is a word.
pub(crate) fn each_word(text: &str, mut each: impl FnMut(&str)) {
    let mut lowered = String::new();
    let mut start = 0;
    // ASCII spaces and marks part words in every script, and nearly all that lies between them is one word.
    for bytes in text.as_bytes().split(|byte| byte.is_ascii() && !byte.is_ascii_alphanumeric()) {
        let range = start..start + bytes.len();
        start = range.end + 1;
        if bytes.is_empty() {
            continue;
        }
        let piece = &text[range];
        if bytes.iter().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit()) {
            each(piece);
        } else if piece.is_ascii() {
            piece.clone_into(&mut lowered);
            lowered.make_ascii_lowercase();
            each(&lowered);
        } else {
            each_word_of_any_script(piece, &mut each);
        }
    }
}

fn each_word_of_any_script(text: &str, each: &mut dyn FnMut(&str)) {
    let mut word = String::new();
    for c in composed(text).chars().chain([' ']) {
        if c.is_ascii_alphanumeric() {
            word.push(c.to_ascii_lowercase());
        } else if !c.is_ascii() && c.is_alphanumeric() && !is_unspaced(c) {
            word.extend(c.to_lowercase());
        } else {
            if !word.is_empty() {
                each(&word);
                word.clear();
            }
            if is_unspaced(c) {
                each(c.encode_utf8(&mut [0; 4]));
            }
        }
    }
}

/// With each accent as part of its letter. macOS spells file names the other way.
pub(crate) fn composed(text: &str) -> Cow<'_, str> {
    if text.is_ascii() || unicode_normalization::is_nfc(text) { text.into() } else { text.nfc().collect() }
}

/// The term for a lower-case word, unless it carries no meaning.
pub(crate) fn stem(word: &str) -> Option<String> {
    static STOP: LazyLock<FxHashSet<&str>> = LazyLock::new(|| {
        STOP_WORDS.split_ascii_whitespace().chain(OTHER_STOP_WORDS.split_ascii_whitespace()).collect()
    });
    // Hiragana is mostly grammar.
    let is_ending = word.starts_with(|c| matches!(c, '\u{3040}'..='\u{309f}'));
    if word.len() < 2 || word.len() > 40 || is_ending || STOP.contains(word) {
        return None;
    }
    Some(Stemmer::create(Algorithm::English).stem(word).into_owned())
}

/// Thai, Japanese and Chinese, and Korean, which joins its endings on.
pub(crate) fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{e7f}' | '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7a3}' | '\u{f900}'..='\u{faff}')
}

/// Whether a term turns up in prompts about anything.
pub(crate) fn is_everyday(term: &str) -> bool {
    EVERYDAY_WORDS.split_whitespace().any(|word| stem(word).as_deref() == Some(term))
}

/// Whether a trigger is so ordinary that it would match prompts about anything.
pub fn is_broad_trigger(trigger: &str) -> bool {
    let terms = terms(trigger);
    let is_symbolic = trigger.len() > 1
        && trigger.contains(char::is_alphanumeric)
        && (trigger.starts_with('.') || trigger.ends_with(['+', '#']));
    // Two everyday words, as in "run the tests", are a request of their own.
    !is_symbolic && (terms.is_empty() || terms.len() == 1 && terms.iter().all(|term| is_everyday(term)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_lower_case_and_composed_in_every_script() {
        let mut words = Vec::new();
        each_word("  Run `make_db2`—cafe\u{301}, ÜBER 部署it!", |word| words.push(word.to_owned()));
        assert_eq!(words, ["run", "make", "db2", "café", "über", "部", "署", "it"]);
    }
}
