//! Puts a file's white space back as it was before setup, so that removal restores every byte.

use std::path::Path;

use serde::{Deserialize, Serialize};
use wellworn_core::digest;

use super::{is_toml, json, toml};

/// The digest of a text without its white space, and each run of white space with its offset in that.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Layout(String, Vec<(usize, String)>);

impl Layout {
    pub fn of(text: &str) -> Layout {
        let mut solid = String::new();
        let mut gaps: Vec<(usize, String)> = Vec::new();
        for c in text.chars() {
            if !c.is_ascii_whitespace() {
                solid.push(c);
                continue;
            }
            match gaps.last_mut() {
                Some((offset, gap)) if *offset == solid.len() => gap.push(c),
                _ => gaps.push((solid.len(), c.into())),
            }
        }
        Layout(digest::sha256(solid), gaps)
    }

    /// `text` in this layout, unless the user has changed the file since.
    pub fn restore(&self, file: &Path, text: String) -> String {
        let Layout(digest, gaps) = self;
        let solid: String = text.split_ascii_whitespace().collect();
        if digest::sha256(&solid) != *digest {
            return text;
        }
        let mut restored = String::new();
        let mut copied = 0;
        for (offset, gap) in gaps {
            restored += &solid[copied..*offset];
            restored += gap;
            copied = *offset;
        }
        restored += &solid[copied..];
        // A space can matter: `Bash(make *)` allows less than `Bash(make*)`.
        let means_the_same = if is_toml(file) {
            toml::strings(&restored) == toml::strings(&text)
        } else {
            json::value(&restored) == json::value(&text)
        };
        if means_the_same { restored } else { text }
    }
}
