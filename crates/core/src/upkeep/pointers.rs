//! What a skill with no commands tells the agent to use, which is all that can show that it was followed.

use crate::shell::{Command, is_known_program, path};
use crate::skill::mentions::{code_spans, warns};

#[derive(Default)]
pub(super) struct Pointers {
    /// Outside the project, as in "The client's source is in `~/src/client`".
    paths: Vec<String>,
    /// To be run in place of another, as in "Use `rg`, not `grep`".
    programs: Vec<String>,
}

impl Pointers {
    pub fn of(body: &str) -> Pointers {
        let mut pointers = Pointers::default();
        let mut warns_of_a_program = false;
        for span in code_spans(body) {
            let Some((before, after)) = body.split_once(&format!("`{span}`")) else { continue };
            let is_warning = warns(before.rsplit('\n').next().unwrap_or_default(), after);
            if is_warning {
                warns_of_a_program |= is_known_program(&span);
            } else if is_known_program(&span) {
                pointers.programs.push(span);
            } else if span.starts_with("~/") || span.starts_with("../") {
                pointers.paths.push(span);
            }
        }
        if !warns_of_a_program {
            pointers.programs.clear();
        }
        pointers
    }

    pub fn is_empty(&self) -> bool {
        self.paths.is_empty() && self.programs.is_empty()
    }

    pub fn has_program_of(&self, command: &Command) -> bool {
        command.programs().any(|program| self.programs.iter().any(|taught| taught == program))
    }

    /// `text` is a path outside the project. It may give `~/src/client` in full, or as `../client`.
    pub fn has_path_in(&self, text: &str) -> bool {
        self.paths.iter().any(|taught| {
            let below_home = taught.trim_start_matches(['~', '.']).trim_end_matches('/');
            has_whole_path(text, below_home)
                || has_whole_path(text, &format!("../{}", path::file_name(below_home)))
        })
    }
}

/// `/src/client` is not in `/src/client-docs`.
fn has_whole_path(text: &str, path: &str) -> bool {
    let goes_on = |character: char| character.is_alphanumeric() || "-_.".contains(character);
    !path.is_empty() && text.match_indices(path).any(|(at, _)| !text[at + path.len()..].starts_with(goes_on))
}
