//! Tells `/wellworn approve seed`, typed by the user, from a prompt for the model.

/// The commands that can be typed in an agent. None of them needs a terminal or calls a model.
pub const VERBS: [&str; 13] = [
    "list", "show", "pending", "approve", "reject", "undo", "delete", "restore", "revive", "status", "stats",
    "why", "log",
];

/// How a host lets the user type a command of ours.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CommandEntry {
    /// Its shim registers `/wellworn`, and relays it as an event of its own.
    Shim,
    /// It comes as a prompt that starts with this word, and the hook stops that prompt. This is only for a
    /// host whose prompt hook never sees a model's words.
    Prompt(&'static str),
}

#[derive(Debug, PartialEq)]
pub struct InAgentCommand<'p> {
    /// What the user types first.
    pub prefix: &'static str,
    pub words: Vec<&'p str>,
}

impl<'p> InAgentCommand<'p> {
    pub(crate) fn in_line(line: &'p str, entry: CommandEntry) -> Option<InAgentCommand<'p>> {
        let prefix = match entry {
            CommandEntry::Shim => "/wellworn",
            CommandEntry::Prompt(prefix) => prefix,
        };
        let mut words = line.split_whitespace();
        if words.next() != Some(prefix) {
            return None;
        }
        let words: Vec<&str> = words.collect();
        // "$wellworn should remember this" is for the model.
        let is_sentence = !prefix.starts_with('/') && words.first().is_some_and(|word| !VERBS.contains(word));
        if is_sentence { None } else { Some(InAgentCommand { prefix, words }) }
    }
}
