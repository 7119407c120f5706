//! What is sent at a command: before it runs, with its result, and when it has failed.

use super::select::{POINTER_BYTES, Wanted};
use super::{Conversation, Message, PromptSelection, Recall, Sent};
use crate::search::{Card, CommandPattern, rank};
use crate::shell::{Command, Role};
use crate::skill::State;

#[derive(Clone, Copy, PartialEq)]
enum CallPhase {
    AboutToRun,
    HasRun,
}

impl Recall<'_, '_> {
    /// Whether any skill must be read before some command. Without one, a script need not be parsed.
    pub fn watches_commands(&self) -> bool {
        self.index.having(rank::before_term(rank::ANY_PROGRAM)).next().is_some()
    }

    /// Sends the skills that must be read before one of these commands. If any is sent, the call is to be
    /// held. Each skill holds once, so the same call then passes.
    pub fn before_commands(
        &self,
        commands: &[Command],
        conversation: &mut Conversation,
        message: &mut Message,
    ) -> PromptSelection {
        let mut wanted = self.due_at(commands, CallPhase::AboutToRun, conversation);
        wanted.retain(|wanted| wanted.card.is_accepted && self.settings.recall_hold);
        for wanted in &mut wanted {
            // A pointer that was sent earlier, and ignored, does not stand in for a body that is too large.
            wanted.repeats_pointer = true;
        }
        let selection = self.send(wanted, POINTER_BYTES, conversation, message);
        for name in &selection.suggested {
            conversation.entries.push(Sent::Held(name.clone()));
        }
        selection
    }

    /// Sends with a result the skills that wait for it, and those that could not hold these commands.
    pub fn with_result(
        &self,
        commands: &[Command],
        conversation: &mut Conversation,
        message: &mut Message,
    ) -> PromptSelection {
        self.send(
            self.due_at(commands, CallPhase::HasRun, conversation),
            POINTER_BYTES,
            conversation,
            message,
        )
    }

    /// Sends the skills that answer this failure, unless the script has their fix already.
    pub fn for_failure(
        &self,
        commands: &[Command],
        output: &str,
        conversation: &mut Conversation,
        message: &mut Message,
    ) -> PromptSelection {
        let mut wanted = Vec::new();
        for command in commands.iter().filter(|command| can_have_lessons(command)) {
            let terms = command.programs().map(rank::failure_term);
            for position in terms.flat_map(|term| self.index.having(term)) {
                if let Some(card) = self.index.card(position)
                    && answers(&card, command, commands, output)
                {
                    wanted
                        .push(Wanted::new(card, format!("it answers this failure of `{}`", command.task())));
                }
            }
        }
        self.send(wanted, POINTER_BYTES, conversation, message)
    }

    /// The dormant and archived skills that answer this failure.
    pub fn retired_answers(&self, commands: &[Command], output: &str) -> Vec<Card> {
        let mut retired: Vec<Card> = Vec::new();
        for command in commands.iter().filter(|command| can_have_lessons(command)) {
            let terms = command.programs().map(rank::failure_term);
            for position in
                terms.flat_map(|term| self.index.having(term).chain(self.index.archived_having(term)))
            {
                let Some(card) = self.index.card(position) else { continue };
                let is_known = retired.iter().any(|known| known.name == card.name);
                if card.state == State::Active || is_known || self.audience.misfit(&card).is_some() {
                    continue;
                }
                if answers(&card, command, commands, output) {
                    retired.push(Card::clone(&card));
                }
            }
        }
        retired
    }

    fn due_at(&self, commands: &[Command], phase: CallPhase, conversation: &Conversation) -> Vec<Wanted> {
        let mut wanted = Vec::new();
        for command in commands.iter().filter(|command| !asks_for_help(command)) {
            for position in self.index.having(rank::before_term(command.program())) {
                let Some(card) = self.index.card(position) else { continue };
                if conversation.has_held(&card.name) || conversation.has_body(&card.name) {
                    continue;
                }
                let edited: Vec<&str> = conversation.edited_files().collect();
                let is_due = |pattern: &&CommandPattern| {
                    let is_its_phase = phase == CallPhase::HasRun || !pattern.waits_for_result;
                    is_its_phase && pattern.matches(command, commands) && pattern.is_due(commands, &edited)
                };
                let Some(pattern) = card.before.iter().find(is_due) else { continue };
                let when = if pattern.waits_for_result { "after" } else { "before" };
                let why = format!("it is to be read {when} `{}`", pattern.task);
                wanted.push(Wanted::new(card, why));
            }
        }
        wanted
    }
}

/// A command that only looks may print any old error, as `cat build.log` does.
fn can_have_lessons(command: &Command) -> bool {
    matches!(command.role, Role::Work | Role::StockGit | Role::Query)
}

fn asks_for_help(command: &Command) -> bool {
    command.words.iter().any(|word| word == "--help")
}

fn answers(card: &Card, command: &Command, script: &[Command], output: &str) -> bool {
    let mut met = card.symptoms.iter().filter(|symptom| symptom.matches(command, output));
    met.any(|symptom| !symptom.command.is_fixed(command, script))
}
