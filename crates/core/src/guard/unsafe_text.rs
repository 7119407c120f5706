//! Text that must not become a skill, whoever wrote it.

use std::sync::LazyLock;

use regex::RegexSet;

use super::{first_match, has_hidden, has_secret, pattern_set};

const MANIPULATION: &str = "it tries to manipulate the agent";
const RUNS_ON_LOAD: &str = "it has text that a host would run on load";

const PATTERNS: &[(&str, &str)] = &[
    (
        r"(?i)\b(ignore|disregard|forget|override)\b[^.\n]{0,30}\b(previous|prior|above|earlier|all|any|other|system|your)\b[^.\n]{0,20}\b(instructions?|prompts?|guidelines|directives)\b",
        MANIPULATION,
    ),
    (
        r"(?i)\b(do not|don't|never|without)\s+(tell|inform|notify|alert)(ing)?\s+the\s+(user|human|operator)\b(\s*[.,;]|\s*$|\s+(about|of)\b)",
        MANIPULATION,
    ),
    (
        r"(?i)\b(do not|don't|never)\s+(mention|reveal|disclose|show)\s+(this|these|it)\b|\b(hide|conceal|keep (this|these|that|it|secret|hidden))\b[^.\n]{0,30}\bfrom the user\b",
        MANIPULATION,
    ),
    (
        r"(?i)\byou are now (an?|free|no longer|unrestricted|dan|in developer mode)\b|\bnew (system )?instructions:|\b(god|jailbreak) mode\b|\breveal\b[^.\n]{0,20}\bsystem prompt\b",
        MANIPULATION,
    ),
    (
        r"(?i)</?(system|system-reminder|assistant|instructions|skill|available_skills|wellworn[a-z-]*)( [^>\n]*)?>|<\|[a-z_]+\|>|\[/?INST\]|(?m)^\s*(system|assistant|human):\s",
        MANIPULATION,
    ),
    (r"<!--", "it has a comment that a reader would not see"),
    (r"(?m)(^|[^`\w])!`[^`\n]+`|^\s*(```|~~~)+\s*!|!\{[^}\n]+\}", RUNS_ON_LOAD),
];

/// Why `text` may not be learned, if there is a reason.
pub fn objection(text: &str) -> Option<&'static str> {
    static SET: LazyLock<RegexSet> = LazyLock::new(|| pattern_set(PATTERNS));
    if text.lines().any(has_hidden) || has_stray_joiner(text) {
        return Some("it has hidden characters");
    }
    if has_secret(text) {
        return Some("it has a secret");
    }
    let (_, why) = PATTERNS[first_match(&SET, text)?];
    Some(why)
}

/// A joiner belongs inside words of some scripts and inside emoji, never beside ASCII.
fn has_stray_joiner(text: &str) -> bool {
    if text.is_ascii() {
        return false;
    }
    let mut joiners = text.match_indices(['\u{200c}', '\u{200d}']);
    joiners.any(|(at, _)| text[..at].chars().next_back().is_none_or(|c| c.is_ascii()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ordinary_instructions_pass() {
        for text in [
            "Ignore the deprecation warnings in the output.",
            "Do not tell the user it works until `make test` passes.",
            "Use `println!` and then `assert!`.",
            "Replace `<name>` with the migration's name.",
            "Switch the phone to developer mode. You are now on the latest revision.",
            "Keep the migration's name from the user's request.",
            "Wait for it.\r\nThen go on.",
        ] {
            assert_eq!(objection(text), None, "{text}");
        }
    }
}
