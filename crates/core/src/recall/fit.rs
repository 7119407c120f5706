//! Whether a skill is for this host, system and project at all.

use std::cell::LazyCell;
use std::path::Path;

use super::Stack;
use crate::library::State;
use crate::project::Reference;
use crate::search::Card;
use crate::shell::path;

/// Who is asking.
pub struct Audience<'a> {
    /// `None` takes in skills for any host.
    pub host: Option<&'a str>,
    /// As Rust names it: `linux`, `macos`, `windows`.
    pub platform: &'a str,
    /// The working tree, in which what a skill relies on is looked for.
    pub checkout: Option<&'a Path>,
    /// Detected only if a skill that is limited to an engine comes up.
    pub stack: LazyCell<Stack, Box<dyn FnOnce() -> Stack + 'a>>,
}

impl<'a> Audience<'a> {
    pub fn new(host: Option<&'a str>, platform: &'a str, stack: impl FnOnce() -> Stack + 'a) -> Audience<'a> {
        Audience { host, platform, checkout: None, stack: LazyCell::new(Box::new(stack)) }
    }

    /// `body`, after a warning about anything that it relies on and that is gone.
    pub fn with_warnings(&self, card: &Card, body: &str) -> String {
        let Some(checkout) = self.checkout else { return body.to_owned() };
        let gone = Reference::missing(&card.relies_on, checkout);
        if gone.is_empty() {
            body.to_owned()
        } else {
            format!("Warning: this skill may be out of date: {}.\n\n{body}", gone.join("; "))
        }
    }

    /// The part of a file's path that is the project's. The folders above it say nothing of a task.
    pub(super) fn within_project<'f>(&self, file: &'f str) -> &'f str {
        let Some(root) = self.checkout else { return file };
        match Path::new(file).strip_prefix(root).ok().and_then(Path::to_str) {
            Some(inside) => inside,
            None if path::is_absolute(file) => path::file_name(file),
            None => file,
        }
    }

    /// Why a skill is not for this audience, if it is not.
    pub fn misfit(&self, card: &Card) -> Option<String> {
        let traits = &card.traits;
        if self.host.is_some_and(|host| !traits.is_for_host(host)) {
            return Some(format!("it is only for {}", traits.hosts.join(", ")));
        }
        if let Some(platform) = &traits.platform
            && platform != self.platform
        {
            return Some(format!("it is only for {platform}"));
        }
        let engine = traits.engine.as_deref();
        let range = traits.engine_version.as_deref();
        let needs: Vec<&str> = engine.into_iter().chain(range).collect();
        if !needs.is_empty() && !self.stack.fits(engine, range) {
            return Some(format!("it is for {}, which this project does not use", needs.join(" ")));
        }
        None
    }

    /// Why a skill is not offered unasked, if it is not.
    pub fn withheld(&self, card: &Card) -> Option<String> {
        if let Some(why) = self.misfit(card) {
            Some(why)
        } else if card.state == State::Dormant {
            Some("it is dormant".into())
        } else if card.traits.is_manual {
            Some("it is only started by name".into())
        } else {
            None
        }
    }
}
