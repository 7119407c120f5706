//! Whether a skill is for this host, system and project at all.

use std::cell::LazyCell;

use super::Stack;
use crate::library::State;
use crate::search::Card;
use crate::shell::path;

/// Who is asking.
pub struct Audience<'a> {
    /// `None` takes in skills for any host.
    pub host: Option<&'a str>,
    /// As Rust names it: `linux`, `macos`, `windows`.
    pub platform: &'a str,
    /// The working tree, in which what a skill relies on is looked for.
    pub checkout: Option<&'a std::path::Path>,
    /// Detected only if a skill that is limited to an engine comes up.
    pub stack: LazyCell<Stack, Box<dyn FnOnce() -> Stack + 'a>>,
}

impl<'a> Audience<'a> {
    pub fn new(host: Option<&'a str>, platform: &'a str, stack: impl FnOnce() -> Stack + 'a) -> Audience<'a> {
        Audience { host, platform, checkout: None, stack: LazyCell::new(Box::new(stack)) }
    }

    /// `body`, after a warning about anything that it relies on and that is gone.
    pub fn with_warnings(&self, card: &Card, body: &str) -> String {
        let gone = self
            .checkout
            .map(|checkout| crate::project::Reference::missing(&card.relies_on, checkout))
            .unwrap_or_default();
        if gone.is_empty() {
            body.to_owned()
        } else {
            format!("Warning: this skill may be out of date: {}.\n\n{body}", gone.join("; "))
        }
    }

    /// The part of a file's path that is the project's. The folders above it say nothing of a task.
    pub(super) fn within_project<'f>(&self, file: &'f str) -> &'f str {
        let inside =
            self.checkout.and_then(|root| std::path::Path::new(file).strip_prefix(root).ok()?.to_str());
        let is_outside = self.checkout.is_some() && path::is_absolute(file);
        inside.unwrap_or(if is_outside { path::file_name(file) } else { file })
    }

    /// Why a skill is not for this audience, if it is not.
    pub fn misfit(&self, Card { traits, .. }: &Card) -> Option<String> {
        let (engine, range) = (traits.engine.as_deref(), traits.engine_version.as_deref());
        if self.host.is_some_and(|host| !traits.is_for_host(host)) {
            Some(format!("it is only for {}", traits.hosts.join(", ")))
        } else if let Some(platform) = traits.platform.as_ref().filter(|it| *it != self.platform) {
            Some(format!("it is only for {platform}"))
        } else if engine.or(range).is_some() && !self.stack.fits(engine, range) {
            Some(format!(
                "it is for {}, which this project does not use",
                [engine, range].into_iter().flatten().collect::<Vec<_>>().join(" ")
            ))
        } else {
            None
        }
    }

    /// Why a skill is not offered unasked, if it is not.
    pub fn withheld(&self, card: &Card) -> Option<String> {
        self.misfit(card).or_else(|| match card.state {
            State::Dormant => Some("it is dormant".into()),
            _ => card.traits.is_manual.then(|| "it is only started by name".into()),
        })
    }
}
