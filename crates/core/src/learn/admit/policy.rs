//! What a learned skill may never be, whatever its evidence.

use std::sync::LazyLock;

use regex::Regex;

use crate::learn::review::MAX_BODY_CHARS;
use crate::skill::SkillFile;
use crate::skill::mentions::has_word;
use crate::{guard, words};

const CONDITIONS: &str = "if when unless until without whether";
/// Just before the claim, these make it a check, or about one way of running a command.
const QUALIFIERS: &str = "nothing no none bare plain directly";

pub(super) fn check(file: &SkillFile) -> Result<(), String> {
    // "If the cache is broken, …" is a condition; without one it is a verdict that outlives its cause.
    static BROKEN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i-u)\b((is|are)\s+(\w+ly\s+|always\s+|just\s+)?(broken|unusable|useless|buggy)|never\s+works?|always\s+fails?|cannot\s+be\s+trusted|(does\s+not|doesn't|do\s+not|don't)\s+work(\s+at\s+all|\s+here|\s+in\s+this|\s*$|\s*,))").expect("valid pattern")
    });
    let whole =
        format!("{}\n{}\n{}\n{}", file.name, file.description, file.traits.triggers.join("\n"), file.body);
    let is_verdict = |sentence: &str| {
        let is_qualified =
            |start: usize| has_word(sentence[..start].rsplit(',').next().unwrap_or_default(), QUALIFIERS);
        BROKEN.find(sentence).is_some_and(|claim| !is_qualified(claim.start()))
            && !has_word(sentence, CONDITIONS)
    };
    let has_frontmatter = file.body.trim_start().starts_with("---")
        || file.body.contains("\n---\nname:")
        || file.body.contains("\n---\nallowed-tools:");
    if let Some(objection) = guard::objection(&whole) {
        Err(objection.into())
    } else if has_frontmatter {
        Err("its body has frontmatter of its own".into())
    } else if file.body.trim_end().chars().count() > MAX_BODY_CHARS {
        Err("its body is over 8,000 characters".into())
    } else if file.body.trim().is_empty() {
        Err("its body is empty".into())
    } else if whole
        .split(['\n', ';'])
        .flat_map(|line| line.split(". "))
        .any(|sentence| is_verdict(sentence.trim_end_matches('.')))
    {
        Err("it claims that something is broken for good".into())
    } else if let Some(trigger) = file.traits.triggers.iter().find(|trigger| words::is_broad_trigger(trigger))
    {
        Err(format!("its trigger {trigger:?} would match most prompts"))
    } else {
        Ok(())
    }
}

/// Whether a line says to silence a check or to lower its bar, rather than warning against that.
pub(super) fn weakens_a_check(line: &str) -> bool {
    static WEAKENS: LazyLock<Regex> = LazyLock::new(|| {
        let silencer = r"type:\s*ignore|\bnoqa\b|\bnolint\b|(eslint|biome)-(disable|ignore)|@ts-(ignore|nocheck)|#\[ignore|mark\.skip|\b(it|test|describe)\.skip\b";
        let lowering = r"\b(lower|loosen|relax|disable|bypass|turn off|switch off|comment out)\s+(\S+\s+){0,2}`?(threshold|tolerance|coverage|fail.under|check|hook|rule|test|lint|assertion)";
        Regex::new(&format!("(?i){silencer}|{lowering}").replace(r"\b", r"(?-u:\b)")).expect("valid pattern")
    });
    WEAKENS.find_iter(line).any(|found| !crate::skill::mentions::warns(&line[..found.start()], ""))
}
