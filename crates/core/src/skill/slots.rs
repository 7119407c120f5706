//! Slots such as `<file>` in a command. To a shell, one is two redirections.

use std::sync::LazyLock;

use regex::Regex;

/// What [`blank`] puts in a slot's place.
pub const BLANK: &str = "__slot__";

static SLOT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"<(\w[\w .:/#|,-]{0,49})>").expect("valid pattern"));

/// The script with one plain word for every slot.
pub fn blank(script: &str) -> String {
    SLOT.replace_all(script, BLANK).into_owned()
}

/// The script with its slots in brackets that mean nothing to a shell. [`reveal`] undoes it.
pub fn hide(script: &str) -> String {
    SLOT.replace_all(script, "‹$1›").into_owned()
}

pub fn reveal(script: &str) -> String {
    script.replace('‹', "<").replace('›', ">")
}
