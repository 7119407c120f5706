//! What is sent when the agent first opens, edits or names a file of some kind.

use super::select::{POINTER_BYTES, Wanted};
use super::{Conversation, Message, PromptSelection, Recall};
use crate::search::{CommandPattern, rank};

/// A script that names more files than this is mostly pasted text.
const MOST_FILES_OF_A_SCRIPT: usize = 100;

impl Recall<'_, '_> {
    /// Sends the skills that must be read before working on one of these files.
    pub fn for_files(
        &self,
        files: &[&str],
        conversation: &mut Conversation,
        message: &mut Message,
    ) -> PromptSelection {
        self.send(self.due_at_files(files, conversation), POINTER_BYTES, conversation, message)
    }

    pub(super) fn due_at_files(&self, files: &[&str], conversation: &Conversation) -> Vec<Wanted> {
        let mut wanted = Vec::new();
        if files.is_empty() {
            return wanted;
        }
        for position in self.index.having(rank::before_term(CommandPattern::WORKING_ON)) {
            let Some(card) = self.index.card(position) else { continue };
            if conversation.has_body(&card.name) {
                continue;
            }
            let entry_for = |file: &&str| {
                let file = self.without_root(file);
                card.before.iter().find_map(|pattern| pattern.entry_for_working_on(file))
            };
            if let Some(entry) = files.iter().find_map(entry_for) {
                // The skill's own words are quoted, since a word of a script may hold a secret.
                let why = format!("it is to be read before working on `{entry}`");
                wanted.push(Wanted::new(card, why));
            }
        }
        wanted
    }

    /// A file outside the checkout keeps its folders, since it may lie in another worktree.
    fn without_root<'f>(&self, file: &'f str) -> &'f str {
        let Some(root) = self.audience.checkout else { return file };
        let inside = std::path::Path::new(file).strip_prefix(root).ok();
        inside.and_then(|inside| inside.to_str()).unwrap_or(file)
    }
}

/// The words of a script that may be paths. Some agents read and write every file through the shell.
pub fn files_named_in(script: &str) -> Vec<&str> {
    let words =
        script.split(|character: char| character.is_whitespace() || "'\"`;|&<>()=,".contains(character));
    let is_path = |word: &&str| word.contains(['.', '/', '\\']) && !word.contains("://");
    words.filter(is_path).take(MOST_FILES_OF_A_SCRIPT).collect()
}
