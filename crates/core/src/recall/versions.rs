//! Versions as manifests write them, and ranges as skills do.

use std::cmp::Ordering;

/// The first version on the rest of the line that holds `label`.
pub(super) fn version_after<'t>(text: &'t str, label: &str) -> &'t str {
    let Some((_, rest)) = text.split_once(label) else { return "" };
    let line = rest.lines().next().unwrap_or_default();
    let from_first_digit = line.trim_start_matches(|c: char| !c.is_ascii_digit());
    from_first_digit.split(|c: char| !c.is_ascii_alphanumeric() && c != '.').next().unwrap_or_default()
}

/// Whether `version` is in a range such as `>=4.1, <5 || 3.x`. One with no number in it may be in any.
pub(super) fn may_be_in(version: &str, range: &str) -> bool {
    let version = numbers(version);
    if version.is_empty() {
        return true;
    }
    range.split("||").any(|option| as_bounds(option).split([' ', ',']).all(|bound| meets(&version, bound)))
}

/// `2022.3.10f1` gives 2022, 3 and 10; `^3.60` gives 3 and 60; `4.x` gives 4.
fn numbers(version: &str) -> Vec<u64> {
    let mut numbers = Vec::new();
    for part in version_after(version, "").split('.') {
        let digits = part.split(|c: char| !c.is_ascii_digit()).next().unwrap_or_default();
        let Ok(number) = digits.parse() else { break };
        numbers.push(number);
    }
    numbers
}

/// With one word for each bound: `4.1 - 4.4` becomes `>=4.1 <=4.4`, and `>= 4` becomes `>=4`.
fn as_bounds(option: &str) -> String {
    let mut bounds = match option.split_once('-') {
        Some((low, high)) if high.trim_start().starts_with(|c: char| c.is_ascii_digit()) => {
            format!(">={} <={}", low.trim(), high.trim())
        }
        _ => option.to_owned(),
    };
    for spaced in ["= ", "> ", "< ", "^ ", "~ "] {
        bounds = bounds.replace(spaced, spaced.trim());
    }
    bounds
}

fn meets(version: &[u64], bound: &str) -> bool {
    let operator = bound.trim_end_matches(|c: char| !"<>=^~".contains(c));
    let mut wanted = numbers(bound);
    // three.js calls 0.150 "r150".
    if bound[operator.len()..].starts_with('r') {
        wanted.insert(0, 0);
    }
    if wanted.is_empty() {
        return true;
    }
    let order = compare(version, &wanted, wanted.len());
    if bound.ends_with('+') {
        return order.is_ge();
    }
    match operator {
        ">=" => order.is_ge(),
        ">" => order.is_gt(),
        "<=" => order.is_le(),
        "<" => order.is_lt(),
        "!=" => order.is_ne(),
        "^" if wanted[0] != 0 => order.is_ge() && compare(version, &wanted, 1).is_eq(),
        "^" | "~" | "~>" | "~=" => order.is_ge() && compare(version, &wanted, 2).is_eq(),
        _ => order.is_eq(),
    }
}

/// Only as many of the first `parts` are compared as both have, so that `<=4` takes in 4.3.
fn compare(version: &[u64], wanted: &[u64], parts: usize) -> Ordering {
    let shared = parts.min(version.len()).min(wanted.len());
    version[..shared].cmp(&wanted[..shared])
}
