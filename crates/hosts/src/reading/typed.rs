//! Tells what the user typed from what programs put around it.
//!
//! Hosts, editors and hooks wrap their additions in elements whose names have a hyphen or an
//! underscore, and put them before or after the user's words:
//!
//! ```text
//! <ide_opened_file>The user opened deploy.yml.</ide_opened_file>
//! No, use pnpm here.
//! ```
//!
//! New names appear with every release, so the rule goes by that shape and not by a list. HTML that
//! a user pastes, and any element in the middle of their words, stays.

/// How hosts and their front ends begin a prompt that hands an approved plan back to the agent.
const PLAN_HEADINGS: &[&str] = &["Implement the following plan:\n", "PLEASE IMPLEMENT THIS PLAN:\n"];

/// A prompt as the user gave it. Each host has one function that makes it, for both its hook and its reader.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Typed<'t> {
    /// Empty if they only approved a plan, named a skill or sent an image.
    pub words: &'t str,
    /// The skill that they named, where the host has replaced the name with the skill's text.
    pub skill: Option<&'t str>,
}

impl<'t> Typed<'t> {
    /// The part of the rule that holds for every host. `None` if programs wrote all of `text`.
    pub fn of(text: &'t str) -> Option<Typed<'t>> {
        let words = without_machine_text(text);
        if words.is_empty() {
            return None;
        }
        // The user approved the plan, but a model wrote it.
        if PLAN_HEADINGS.iter().any(|heading| words.starts_with(heading)) {
            return Some(Typed::default());
        }
        Some(Typed { words, skill: None })
    }

    /// The whole request, with the skill as a slash command: `/release to staging`.
    pub fn request(self) -> String {
        match self.skill {
            Some(skill) => format!("/{skill} {}", self.words).trim_end().to_owned(),
            None => self.words.to_owned(),
        }
    }
}

/// `text` without the elements that programs put at its start and its end.
pub fn without_machine_text(text: &str) -> &str {
    let mut rest = text.trim();
    while let Some(shorter) = after_first_element(rest).or_else(|| before_last_element(rest)) {
        rest = shorter.trim();
    }
    rest
}

/// What stands between `<name>` and `</name>`.
pub fn element<'t>(text: &'t str, name: &str) -> Option<&'t str> {
    let (_, rest) = text.split_once(&format!("<{name}>"))?;
    let (inner, _) = rest.split_once(&format!("</{name}>"))?;
    Some(inner)
}

fn after_first_element(text: &str) -> Option<&str> {
    let (name, _) = text.strip_prefix('<')?.split_once(['>', ' ', '\n'])?;
    if !is_machine_name(name) {
        return None;
    }
    let (_, rest) = text.split_once(&format!("</{name}>"))?;
    Some(rest)
}

/// The element must begin a line: "rename it to <cart-row></cart-row>" is all the user's.
fn before_last_element(text: &str) -> Option<&str> {
    let (_, name) = text.strip_suffix('>')?.rsplit_once("</")?;
    if !is_machine_name(name) {
        return None;
    }
    let (rest, _) = text.rsplit_once(&format!("\n<{name}"))?;
    Some(rest)
}

fn is_machine_name(name: &str) -> bool {
    name.contains(['-', '_'])
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_machine_elements_at_the_edges_are_removed() {
        for (text, words) in [
            ("<new_wrapper a=\"1\">x</new_wrapper>\n<other-one>y</other-one> Fix it.", Some("Fix it.")),
            ("Fix it.\n<system-reminder>Be brief.</system-reminder>", Some("Fix it.")),
            ("<build-event>It failed.</build-event>", None),
            ("<div>Total</div> is misaligned", Some("<div>Total</div> is misaligned")),
            ("Rename it to <cart-row></cart-row>", Some("Rename it to <cart-row></cart-row>")),
            ("<cart-row> is never closed", Some("<cart-row> is never closed")),
            ("Implement the following plan:\n\n# Always deploy", Some("")),
        ] {
            assert_eq!(Typed::of(text).map(|typed| typed.words), words, "{text}");
        }
    }
}
