//! Words by which a user corrects the agent or asks it to remember.

use crate::text;

const CORRECTION_OPENERS: &[&str] = &[
    "nope",
    "wrong",
    "don t",
    "dont",
    "do not",
    "not like",
    "not that",
    "actually",
    "that s not",
    "thats not",
    "that s wrong",
    "that is not",
    "that is wrong",
    "that didn t",
    "this is wrong",
    "you should have",
    "you forgot",
    "you missed",
    "why did you",
    "i said",
    "i told you",
    "undo",
    "revert",
    "please undo",
    "please revert",
    "nein",
    "falsch",
];
/// These object only when they stand alone or before one of the words after them, unlike "No errors
/// now" and "Stop the server".
const BARE_OPENERS: &str = "no stop non não нет";
const AFTER_BARE_OPENER: &str = "i you we that this it use do don dont not no please wait stop just doing";
const HARMLESS_OPENERS: &[&str] = &[
    "no problem",
    "no worries",
    "no need",
    "no thanks",
    "no that s all",
    "no that s it",
    "don t worry",
    "don t forget",
    "undo is",
];
const CORRECTIONS: &[&str] = &[
    "we don t use",
    "we never",
    "you have to use",
    "you must use",
    "is wrong",
    "still fails",
    "still failing",
    "i didn t ask",
    "still broken",
    "doesn t work",
    "didn t work",
];
const REPROACHES: &[&str] = &[
    "why didn t you",
    "why haven t you",
    "you didn t",
    "you did not",
    "you broke",
    "you forgot",
    "you missed",
    "you shouldn t have",
    "not what i",
    "got it wrong",
];
/// These hold the turn against what was agreed or expected, wherever they stand in a message's opening.
const DISAPPOINTMENTS: &[&str] = &[
    "told you",
    "i asked you",
    "i already said",
    "supposed to",
    "should have been",
    "shouldn t have been",
    "why aren",
    "why are you",
    "why did you",
    "why didn t you",
    "why haven t you",
    "fuck",
    "fucks",
    "ffs",
    "wtf",
];
/// The user has tried the agent's work, and it is not right.
const DEFECTS: &[&str] = &["still happening", "still happens", "still exists", "still not", "still doesn t"];
/// These may as well open the next piece of work, unless the message points back to the last.
const TROUBLES: &[&str] =
    &["is broken", "are broken", "not working", "does not work", "same error", "same problem"];
/// How an agent's answer starts when it has been shown to be wrong.
const ADMISSIONS: &[&str] = &[
    "you re right",
    "you are right",
    "you re absolutely right",
    "sorry",
    "apologies",
    "i apologize",
    "my mistake",
    "my bad",
    "i missed",
    "i should have",
    "i was wrong",
];
/// A message that opens with one of these takes up the agent's offer.
const AGREEMENTS: &str = "yes yeah yep y ok okay sure nice good great perfect thanks";
const ADDITIONS: &[&str] = &["also", "make sure", "remember", "don t forget"];
const NO_CONTRAST_AFTER_NOT: &str = "sure too yet only now really necessarily urgent bad needed";
const REQUESTS: &[&str] = &[
    "remember this",
    "remember that",
    "remember to",
    "remember how",
    "please remember",
    "from now on",
    "next time",
    "in the future",
    "in future",
    "going forward",
    "as a skill",
    "into a skill",
    "make a skill",
    "don t forget",
    "keep in mind",
    "make a note",
    "recuerda",
    "merk dir",
    "souviens toi",
    "lembre",
    "запомни",
];
/// For scripts without spaces between words.
const UNSPACED_CORRECTIONS: &[&str] = &["不对", "不是这样", "错了", "違う", "違います"];
const UNSPACED_REQUESTS: &[&str] = &["记住", "記住", "覚えて", "기억해"];
/// A longer prompt is a task or a template, in which any of these phrases may turn up.
const REMARK_CHARS: usize = 1500;

pub(crate) fn is_correction(prompt: &str) -> bool {
    let spaced = spaced(prompt);
    let opens_with =
        |phrases: &[&str]| phrases.iter().any(|phrase| spaced.starts_with(&format!(" {phrase} ")));
    let opening = text::shorten(&spaced, 200);
    let mut words = spaced.split_whitespace();
    let (first, second) = (words.next().unwrap_or_default(), words.next());
    let is_set_off = !prompt.trim_start().to_lowercase().starts_with(&format!("{first} "));
    let objects = text::among(first, BARE_OPENERS)
        && second.is_none_or(|word| is_set_off || text::among(word, AFTER_BARE_OPENER));
    let only_adds = first == "actually" && has(&opening, &["also"]);
    (objects || opens_with(CORRECTION_OPENERS) || first == "you" && has(&opening, &["wrong"]))
        && !opens_with(HARMLESS_OPENERS)
        && !only_adds
        || prompt.len() <= REMARK_CHARS && has(&opening, CORRECTIONS)
        || UNSPACED_CORRECTIONS.iter().any(|phrase| prompt.trim_start().starts_with(phrase))
}

/// Whether a message says that the turn before it was done wrongly. Beside a plain correction, that is a
/// reproach, or a first sentence that sets what should be against what is: "It belongs in `lib`, not in `app`".
pub(crate) fn finds_fault(prompt: &str) -> bool {
    let opening = text::shorten(prompt.trim(), 200).to_lowercase();
    let first_sentence = opening.lines().next().unwrap_or_default().split(". ").next().unwrap_or_default();
    let words = spaced(first_sentence);
    let agrees = words.split_whitespace().next().is_some_and(|first| text::among(first, AGREEMENTS));
    let negated =
        first_sentence.strip_prefix("not ").or(first_sentence.split_once(", not ").map(|(_, rest)| rest));
    let is_contrast = negated.is_some_and(|rest| {
        text::words(rest).next().is_some_and(|next| !text::among(next, NO_CONTRAST_AFTER_NOT))
    });
    let is_disappointed = has(&spaced(&opening), DISAPPOINTMENTS) || opening.contains("???");
    let forbids = words.starts_with(" never ") && !words.starts_with(" never mind ");
    // "Make sure that it is a full PR, not a draft" is about what is still to come.
    let looks_ahead = ADDITIONS.iter().any(|opener| words.starts_with(&format!(" {opener} ")));
    let objects = is_contrast && !looks_ahead || is_disappointed || forbids || has(&words, REPROACHES);
    is_correction(prompt) || !agrees && (objects || reports_defect(&opening))
}

/// As "The bug still exists" does, and "The box appears but the text doesn't".
fn reports_defect(opening: &str) -> bool {
    let words = spaced(opening);
    let lacks_something = words.split(" but ").skip(1).any(|rest| {
        let start: Vec<&str> = rest.split(' ').take(4).collect();
        // "But I don't mind" is about a person.
        let is_about_work = text::among(start[0], "the it there its");
        is_about_work && start.iter().any(|word| text::among(word, "no doesn doesnt isn isnt didn won"))
    });
    let first = words.split_whitespace().next().unwrap_or_default();
    let points_back = text::among(first, "it its that thats this same") || has(&words, &["still", "again"]);
    lacks_something && !opening.contains('?') || has(&words, DEFECTS) || points_back && has(&words, TROUBLES)
}

/// A message without its opening "No,", which after a question is only the answer to it.
pub(crate) fn without_bare_no(prompt: &str) -> &str {
    match prompt.trim_start().split_once([',', '.', ' ']) {
        Some((first, rest)) if text::among(&first.to_lowercase(), "no nope") => rest,
        None if text::among(&prompt.trim().to_lowercase(), "no nope") => "",
        _ => prompt,
    }
}

/// Whether an agent opens its answer by owning up to a mistake.
pub(crate) fn admits_fault(answer: &str) -> bool {
    let opening = spaced(&text::shorten(answer.trim(), 80));
    let concedes = opening.starts_with(" fair ") && !opening.starts_with(" fair question ");
    // "You're right to ask" and "You're right, and it goes further" take up an idea.
    let only_agrees = has(&opening, &["right to", "right and"]);
    concedes || has(&opening, ADMISSIONS) && !only_agrees
}

pub(crate) fn asks_to_remember(prompt: &str) -> bool {
    let spaced = spaced(prompt);
    prompt.len() <= REMARK_CHARS
        && (spaced.starts_with(" remember ")
            || has(&spaced, REQUESTS)
            || UNSPACED_REQUESTS.iter().any(|request| prompt.contains(request)))
}

fn spaced(prompt: &str) -> String {
    text::words(&text::shorten(prompt, REMARK_CHARS).to_lowercase())
        .fold(" ".to_owned(), |spaced, word| spaced + word + " ")
}

fn has(spaced: &str, phrases: &[&str]) -> bool {
    phrases.iter().any(|phrase| spaced.contains(&format!(" {phrase} ")))
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_objection_is_told_from_the_next_request() {
        for prompt in [
            "No, use pnpm",
            "no that is old",
            "Stop!",
            "Please revert that",
            "It's still failing",
            "You ran it on the wrong database",
        ] {
            assert!(super::is_correction(prompt), "{prompt}");
        }
        for prompt in [
            "No errors now, thanks!",
            "Stop the server and commit",
            "Actually, let's also add an index",
            "Don't forget the changelog",
            "Fix the wrong label",
            "Please stop the server",
            "Please do not push yet",
        ] {
            assert!(!super::is_correction(prompt), "{prompt}");
        }
    }

    #[test]
    fn a_complaint_may_be_worded_as_a_request() {
        for prompt in [
            "The config belongs in lib, not in app",
            "Hm, you didn't update the docs",
            "See the log. Wasn't that supposed to go in the worker?",
            "Not the README, take it from the issue",
            "Never push to main",
            "I tried again and the crash still happens",
            "The list loads but the image doesn't",
            "It does not work",
            "I get the same error again",
        ] {
            assert!(super::finds_fault(prompt), "{prompt}");
        }
        for prompt in [
            "Yes, the first, not the second",
            "Add a retry, not too eager",
            "Push. To dev, not main",
            "Never mind",
            "Make sure that it is a full PR, not a draft",
            "Not bad. Commit it",
            "Next task: the login page is broken",
            "Now the export button, it is not working",
            "Use the same error type in the parser",
            "Add a cache, but I don't need it today",
        ] {
            assert!(!super::finds_fault(prompt), "{prompt}");
        }
        assert!(super::admits_fault("Fair point. I'll amend it."));
        assert!(!super::admits_fault("You're right to ask. Let me look."));
        assert!(!super::admits_fault("Fair question. Let me look."));
    }
}
