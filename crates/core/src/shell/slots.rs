//! Slots such as `<file>`, which stand in a command's normal form for arguments that vary.

use super::Purpose;
use super::path::file_name;
use super::tools::List;
use crate::text::{REDACTED, among, looks_random};

pub(crate) fn is_test_filter(flag: &str) -> bool {
    List::TestFilterFlags.has(flag)
}

/// The slot for an argument, if it is of a kind that varies. `before` is the word in front of it.
pub(crate) fn slot(value: &str, before: &str, purpose: Purpose) -> Option<String> {
    if let Some((name, inner)) = value.split_once('=')
        && !name.contains([' ', '/', ':'])
    {
        let slot = slot_by_kind(inner.trim_start_matches('='), name, purpose)?;
        let name = &value[..value.len() - inner.trim_start_matches('=').len()];
        return Some(format!("{name}{slot}"));
    }
    let picks_tests = purpose == Purpose::Test
        && !before.starts_with('-')
        && value != "clean"
        && !value.contains(['-', '=', '.']);
    match slot_by_kind(value, before, purpose) {
        None if picks_tests => Some("<pattern>".to_owned()),
        slot => slot,
    }
}

fn slot_by_kind(value: &str, flag: &str, purpose: Purpose) -> Option<String> {
    let has_space = value.contains(char::is_whitespace);
    let is_message = List::MessageFlags.has(flag)
        || flag == "-m" && purpose != Purpose::Test && value.parse::<u32>().is_err();
    if value.starts_with('-') && !has_space || among(value, ". ./ ./...") {
        None
    } else if is_message {
        Some("<message>".to_owned())
    } else if value.starts_with('<') && value.ends_with('>') {
        Some(value.to_owned())
    } else if value.contains(REDACTED) {
        Some("<secret>".to_owned())
    } else if purpose == Purpose::Test && is_test_filter(flag) {
        Some("<pattern>".to_owned())
    } else if let Some(dated) = with_date_slot(value) {
        Some(dated)
    } else if has_space || value.contains(['$', '`', '|']) {
        Some("<text>".to_owned())
    } else if value.contains("://") {
        Some("<url>".to_owned())
    } else if let Some(versioned) = with_version_slot(value) {
        Some(versioned)
    } else if value.trim_start_matches('#').parse::<u64>().is_ok() {
        Some("<number>".to_owned())
    } else if value.contains('@') && !value.starts_with('@') && !value.contains('/') {
        // A destination such as `deploy@10.0.0.5` is the point of its command.
        None
    } else if value.contains(['/', '.']) {
        let is_file = file_name(value).trim_matches('.').contains('.');
        Some(if is_file { "<file>" } else { "<path>" }.to_owned())
    } else if has_id(value) {
        Some("<id>".to_owned())
    } else if List::NameFlags.has(flag) {
        Some("<name>".to_owned())
    } else {
        None
    }
}

/// `merged:>2026-01-31` as `"merged:><date>"`.
fn with_date_slot(value: &str) -> Option<String> {
    if value.contains(['/', ' ']) {
        return None;
    }
    let fits = |(byte, shape): (&u8, u8)| if shape == b'0' { byte.is_ascii_digit() } else { *byte == shape };
    let start =
        value.as_bytes().windows(10).position(|window| window.iter().zip(*b"0000-00-00").all(fits))?;
    let quote = if value.contains(['<', '>']) { "\"" } else { "" };
    Some(format!("{quote}{}<date>{quote}", &value[..start]))
}

/// A package with its version, a tag such as `release/v1.4.0`, an image's tag or a package's file.
fn with_version_slot(value: &str) -> Option<String> {
    if value.rsplit_once('@').is_some_and(|(name, version)| !name.is_empty() && is_version(version)) {
        return Some("<package>@<version>".to_owned());
    }
    let last = file_name(value);
    if is_version(last) {
        let start = &value[..value.len() - last.len()];
        return Some(format!("{start}{}<version>", if last.starts_with('v') { "v" } else { "" }));
    }
    // `api:1.2.0` and `shop-1.2.0.gem`.
    let (name, tail) = value.rsplit_once([':', '-'])?;
    let version = tail.trim_end_matches(|c: char| c.is_ascii_lowercase() || c == '.');
    let number = version.trim_start_matches('v');
    let is_release =
        number.split('.').count() == 3 && number.split('.').all(|part| part.parse::<u32>().is_ok());
    if !is_release || !name.ends_with(|c: char| c.is_ascii_lowercase()) {
        return None;
    }
    let start = &value[..value.len() - tail.len() + version.len() - number.len()];
    Some(format!("{start}<version>{}", &tail[version.len()..]))
}

pub(super) fn is_version(text: &str) -> bool {
    let digits = text.trim_start_matches(['v', '^', '~', '=']);
    let starts_with_digit = |part: &str| part.starts_with(|c: char| c.is_ascii_digit());
    let is_address = digits.split(':').next().is_some_and(|host| host.parse::<std::net::Ipv4Addr>().is_ok());
    starts_with_digit(digits) && digits.split('.').nth(1).is_some_and(starts_with_digit) && !is_address
}

/// Whether `value` holds a hash or a ticket number such as `SHOP-142`.
fn has_id(value: &str) -> bool {
    let parts: Vec<&str> = crate::text::words(value).collect();
    let is_ticket = |pair: &[&str]| {
        let is_key = pair[0].len() >= 2 && pair[0].bytes().all(|byte| byte.is_ascii_uppercase());
        is_key && pair[1].len() >= 2 && pair[1].parse::<u32>().is_ok()
    };
    parts.iter().any(|part| looks_random(part)) || parts.windows(2).any(is_ticket)
}
