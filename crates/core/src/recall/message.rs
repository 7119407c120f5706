//! The text that an agent is sent, within its host's size limit.

use std::path::Path;

use crate::guard::printable;
use crate::search::Card;
use crate::text;

/// Starts the result of a call that we held. Transcript readers know it by this, and learn nothing from it.
pub const HOLD_MARK: &str = "[wellworn hold]";
const HOLD_LEAD: &str = "Nothing is wrong, and nothing has run yet. This project has a skill for this command. \
    Read it and do what it asks, then run the command again, changed if the skill says so. It is held only once.";
/// Hosts put a few words of their own in front of our mark.
const HOLD_MARK_WITHIN: usize = 160;
/// For a host that escapes what hooks send. It has to get through that escaping itself.
const ESCAPING_NOTE: &str = "This agent's hooks escape two characters. Above, &lt; stands for the less-than sign \
    and &gt; for the greater-than sign: type those signs in commands. Wellworn's load_skill tool gives the exact text.\n";

const DESCRIPTION_CHARS: usize = 300;
/// How to load a skill, and how to find more.
const LOCAL_HINTS: [&str; 2] = [
    "Load one with Wellworn's load_skill tool, or with `wellworn read NAME`.",
    "Find them with Wellworn's search_skills tool, or with `wellworn recall \"WORDS\"`.",
];
const REMOTE_HINTS: [&str; 2] = ["Load one by its name.", "One that fits a prompt will be suggested."];
/// Kept free for the wrappers around a list, and for saying how many were left out.
const LIST_OVERHEAD: usize = 360;

#[derive(Debug)]
pub struct Message {
    room: usize,
    hints: [&'static str; 2],
    bodies: String,
    pointers: String,
    catalogue: String,
    /// A body or a description has a `<` or a `>`.
    has_angle_brackets: bool,
}

/// Whether a call's result is our hold, and not something that the command printed.
pub fn is_hold(result: &str) -> bool {
    result[..result.floor_char_boundary(HOLD_MARK_WITHIN)].contains(HOLD_MARK)
}

/// A skill's body in its wrapper.
pub fn wrap(name: &str, path: Option<&Path>, body: &str) -> String {
    let attribute =
        |value: &str| one_line(value).replace('"', "&quot;").replace('<', "&lt;").replace('>', "&gt;");
    let path =
        path.map(|path| format!(" path=\"{}\"", attribute(&path.to_string_lossy()))).unwrap_or_default();
    format!(
        "<wellworn-skill name=\"{}\"{path}>\n{}\n</wellworn-skill>\n",
        attribute(name),
        contained(body.trim())
    )
}

/// `text` with nothing that could open or close our wrappers, or those that hosts put around them.
fn contained(text: &str) -> String {
    let text = printable(text);
    let mut pieces = text.split('<');
    let mut contained = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        contained.push_str(if starts_with_wrapper_name(piece) { "&lt;" } else { "<" });
        contained.push_str(piece);
    }
    contained
}

/// Whether what follows a `<` names a wrapper, however it is spaced or joined.
fn starts_with_wrapper_name(text: &str) -> bool {
    const NAMES: [&str; 5] = ["wellworn", "system>", "systemreminder", "hookcontext", "userpromptsubmit"];
    let is_filler = |c: char| c.is_whitespace() || "/-_\u{200c}\u{200d}".contains(c);
    let start: String = text.chars().filter(|c| !is_filler(*c)).take(20).collect();
    let start = start.to_lowercase();
    NAMES.iter().any(|name| start.starts_with(name))
}

fn one_line(text: &str) -> String {
    crate::text::one_line(&printable(text))
}

/// A skill's line in the catalogue, or among the pointers.
pub(super) fn line(card: &Card, path: Option<&Path>) -> String {
    let path = path.map(|path| format!(" ({})", path.display())).unwrap_or_default();
    let description = text::shorten(&card.description, DESCRIPTION_CHARS);
    contained(&one_line(&format!("- {}: {description}{path}", card.name))) + "\n"
}

impl Message {
    /// `limit` is in bytes, which no host counts more of than there are.
    pub fn new(limit: usize) -> Message {
        Message {
            room: limit.saturating_sub(2 * LIST_OVERHEAD),
            hints: LOCAL_HINTS,
            bodies: String::new(),
            pointers: String::new(),
            catalogue: String::new(),
            has_angle_brackets: false,
        }
    }

    /// For a server's agent, which has neither our tools nor our command.
    pub fn remote(limit: usize) -> Message {
        Message { hints: REMOTE_HINTS, ..Message::new(limit) }
    }

    /// Whether `text` fits with `keep_free` bytes to spare. If so, its room is taken.
    fn take_room(&mut self, text: &str, keep_free: usize) -> bool {
        let fits = text.len() + keep_free <= self.room;
        if fits {
            self.room -= text.len();
        }
        fits
    }

    /// Adds a body whole or not at all, leaving `keep_free` bytes for what is still to come.
    pub(super) fn add_body(
        &mut self,
        card: &Card,
        path: Option<&Path>,
        body: &str,
        keep_free: usize,
    ) -> bool {
        if body.len() >= self.room {
            return false;
        }
        let wrapped = wrap(&card.name, path, body);
        let fits = self.take_room(&wrapped, keep_free);
        if fits {
            self.bodies.push_str(&wrapped);
            self.has_angle_brackets |= body.contains(['<', '>']);
        }
        fits
    }

    pub(super) fn add_pointer(&mut self, card: &Card, path: Option<&Path>) -> bool {
        self.has_angle_brackets |= card.description.contains(['<', '>']);
        let line = line(card, path);
        let fits = self.take_room(&line, 0);
        if fits {
            self.pointers.push_str(&line);
        }
        fits
    }

    pub(super) fn reserve_for_catalogue(&mut self, bytes: usize) {
        self.catalogue.reserve(bytes.min(self.room) + LIST_OVERHEAD);
    }

    pub(super) fn add_entry(&mut self, line: &str, has_angle_brackets: bool) -> bool {
        self.has_angle_brackets |= has_angle_brackets;
        let fits = self.take_room(line, 0);
        if fits {
            self.catalogue.push_str(line);
        }
        fits
    }

    pub(super) fn note_left_out(&mut self, left_out: usize) {
        if left_out > 0 {
            self.catalogue += &format!("{left_out} more are not listed. {}\n", self.hints[1]);
        }
    }

    /// The text as the result of a call that is held.
    pub fn text_for_hold(&self) -> String {
        format!("{HOLD_MARK} {HOLD_LEAD}\n\n{}", self.text())
    }

    /// The text for a host that will turn each `<` into `&lt;`, and each `>` into `&gt;`.
    pub fn text_to_be_escaped(&self) -> String {
        if self.has_angle_brackets { self.text() + ESCAPING_NOTE } else { self.text() }
    }

    pub fn text(&self) -> String {
        let mut text = self.bodies.clone();
        let lists = [
            ("catalogue", "Skills for this project.", &self.catalogue),
            ("suggestions", "These skills may fit.", &self.pointers),
        ];
        text.reserve(self.catalogue.len() + self.pointers.len() + 2 * LIST_OVERHEAD);
        for (tag, lead, lines) in lists {
            if !lines.is_empty() {
                text += &format!("<wellworn-{tag}>\n{lead} {}\n", self.hints[0]);
                text += lines;
                text += &format!("</wellworn-{tag}>\n");
            }
        }
        text
    }
}
