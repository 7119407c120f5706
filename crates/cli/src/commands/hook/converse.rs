//! The events that put skills into a conversation, or that tell what is in it already.

use wellworn_core::evidence::{self, Shell, Status};
use wellworn_core::recall::{
    Catalogue, Conversation, Message, PromptSelection, Recall, Sent, files_named_in, is_hold,
};
use wellworn_core::service::deliveries::{self, Deliveries};
use wellworn_core::service::hook_notes::Noted;
use wellworn_core::shell::{commands_and_launchers, path};
use wellworn_hosts::hook::{self, HookAnswer, HookEvent, SubagentDelivery};

use super::Hook;
use crate::commands::setup::is_guarded;

/// One event's work on one conversation.
struct HookTurn<'h> {
    hook: &'h Hook<'h>,
    conversation: Conversation,
    message: Message,
    /// Lines for the user.
    notices: Vec<String>,
}

/// `kept_out` confirms that the conversation is off the record.
pub(super) fn answer(hook: &Hook, event: HookEvent, kept_out: Option<String>) -> Option<HookAnswer> {
    let mut turn = HookTurn {
        hook,
        conversation: conversation_of(hook, &event),
        message: Message::new(hook.host.delivery().limit),
        notices: Vec::new(),
    };
    match event {
        HookEvent::Start { is_after_compaction } => turn.start(is_after_compaction),
        HookEvent::Prompt(words, expanded) => turn.prompt(words, expanded),
        HookEvent::AboutToRun(shell)
            if hook.host.delivery().asks_through_hook && is_guarded(&shell.script) =>
        {
            return Some(HookAnswer::Ask {
                reason: "Wellworn: let the agent change your skills?".to_owned(),
            });
        }
        HookEvent::AboutToRun(shell) => return turn.hold(&shell),
        HookEvent::Ran { shell, output, status } => turn.ran(&shell, &output, status),
        HookEvent::Launching { task, inherits_history } => return turn.launch(task, inherits_history),
        HookEvent::SubagentStart => turn.start_subagent(),
        HookEvent::SubagentReturned => turn.conversation.entries.push(Sent::SubagentReturned),
        HookEvent::Compacted => turn.conversation.entries.push(Sent::Compacted),
        HookEvent::Touched(file) => turn.touched(&[file]),
        HookEvent::Edited(files) => {
            turn.touched(&files);
            for file in files {
                turn.conversation.note_edit(file);
            }
        }
        HookEvent::Loaded(name) => turn.conversation.note_loaded(name, hook.app.env.clock.now()),
        HookEvent::Discover
        | HookEvent::SkillCommands
        | HookEvent::Usage
        | HookEvent::Finished
        | HookEvent::Other => {}
    }
    hook.tolerate(turn.conversation.save());
    turn.notices.extend(kept_out);
    Some(HookAnswer::Tell { context: turn.context(), notice: turn.notice() })
}

/// A subagent has a conversation of its own, since it does not see what its parent was sent.
fn conversation_of(hook: &Hook, event: &HookEvent) -> Conversation {
    let payload = hook.payload;
    let own = hook.conversation(payload.agent_id.as_ref().unwrap_or(&payload.session_id));
    let may_be_a_subagents = matches!(
        event,
        HookEvent::AboutToRun(_)
            | HookEvent::Ran { .. }
            | HookEvent::Touched(_)
            | HookEvent::Edited(_)
            | HookEvent::Loaded(_)
    );
    match own.subagent_at_work() {
        Some(since) if may_be_a_subagents => hook.conversation(&subagent_key(&payload.session_id, since)),
        _ => own,
    }
}

/// Stands for the id of a subagent whose host gives it none.
fn subagent_key(session: &str, launched_at: i64) -> String {
    format!("{session}/{launched_at}")
}

impl HookTurn<'_> {
    fn start(&mut self, is_after_compaction: bool) {
        if is_after_compaction {
            self.conversation.entries.push(Sent::Compacted);
        }
        let catalogue = self.catalogue();
        self.hook
            .recalling()
            .with(|recall| recall.start(catalogue, &mut self.conversation, &mut self.message));
        self.take_waiting_notices();
    }

    fn prompt(&mut self, words: &str, expanded_skill: Option<&str>) {
        self.hook.note(Noted::Prompt(words));
        self.notice_compaction();
        // An interrupted subagent never reports back.
        if self.conversation.subagent_at_work().is_some() {
            self.conversation.entries.push(Sent::SubagentReturned);
        }
        if let Some(name) = expanded_skill {
            self.conversation.note_loaded(name, self.hook.app.env.clock.now());
        }
        let file =
            self.hook.payload.active_file.as_deref().or(self.conversation.active_file()).map(str::to_owned);
        let catalogue = self.catalogue();
        let selection = self.hook.recalling().with(|recall| {
            recall.for_turn(words, file.as_deref(), catalogue, &mut self.conversation, &mut self.message)
        });
        self.take_waiting_notices();
        self.report(&Deliveries::sent(&selection));
    }

    /// The answer that holds the call, if a skill must be read first.
    fn hold(mut self, shell: &Shell) -> Option<HookAnswer> {
        // A hold that cannot be remembered would come again at every try.
        if self.hook.payload.session_id.is_empty() {
            return None;
        }
        let selection = self.hook.recalling().with(|recall| {
            if !recall.watches_commands() {
                return PromptSelection::default();
            }
            let commands = commands_and_launchers(&shell.script, shell.dialect);
            recall.before_commands(&commands, &mut self.conversation, &mut self.message)
        });
        let held = Deliveries::held(&selection);
        if held.is_empty() {
            return None;
        }
        self.hook.tolerate(self.conversation.save())?;
        self.report(&held);
        self.hook.note(Noted::Held(shell));
        Some(HookAnswer::Hold { reason: self.message.text_for_hold(), notice: self.notice() })
    }

    fn ran(&mut self, shell: &Shell, output: &str, status: Status) {
        if is_hold(output) {
            return;
        }
        self.hook.note(Noted::Ran { shell, status, output });
        if status != Status::Failed {
            for name in shell.skills_read() {
                self.conversation.note_seen(&name);
            }
        }
        let may_have_failed = status != Status::Ok || evidence::may_hide_failure(&shell.script);
        self.hook.recalling().with(|recall| {
            if may_have_failed || recall.watches_commands() {
                self.send_with_result(recall, shell, may_have_failed.then_some(output));
            }
        });
    }

    fn send_with_result(&mut self, recall: &Recall, shell: &Shell, failure_output: Option<&str>) {
        let commands = commands_and_launchers(&shell.script, shell.dialect);
        if let Some(output) = failure_output {
            let answers = recall.for_failure(&commands, output, &mut self.conversation, &mut self.message);
            self.report(&Deliveries::sent(&answers));
            for card in recall.retired_answers(&commands, output) {
                let Some(project) = &self.hook.project else { break };
                self.hook.tolerate(deliveries::offer_back(self.hook.app.spool(), project, &card));
                self.take_waiting_notices();
            }
        }
        let overdue = recall.with_result(&commands, &mut self.conversation, &mut self.message);
        self.report(&Deliveries::sent(&overdue));
        let at_files =
            recall.for_files(&files_named_in(&shell.script), &mut self.conversation, &mut self.message);
        self.report(&Deliveries::sent(&at_files));
    }

    fn touched(&mut self, files: &[&str]) {
        for file in files {
            if let Some(name) = path::skill_name(file) {
                self.conversation.note_seen(&name);
            }
            if self.conversation.active_file() != Some(file) {
                self.conversation.entries.push(Sent::File((*file).to_owned()));
            }
        }
        let selection = self
            .hook
            .recalling()
            .with(|recall| recall.for_files(files, &mut self.conversation, &mut self.message));
        self.report(&Deliveries::sent(&selection));
    }

    fn launch(mut self, task: &str, inherits_history: bool) -> Option<HookAnswer> {
        let hook = self.hook;
        let delivery = hook.host.delivery();
        let mut parent = hook.conversation(&hook.payload.session_id);
        if delivery.subagents == SubagentDelivery::AtItsStart {
            hook.recalling()
                .with(|recall| recall.note_launch(task, inherits_history, delivery.limit, &mut parent));
            hook.tolerate(parent.save());
            return None;
        }
        let now = hook.app.env.clock.now();
        parent.entries.push(Sent::SubagentAtWork(now));
        hook.tolerate(parent.save());
        let mut subagent = hook.conversation(&subagent_key(&hook.payload.session_id, now));
        let selection = hook.recalling().with(|recall| {
            recall.for_turn(task, None, Catalogue::WithFirstPrompt, &mut subagent, &mut self.message)
        });
        hook.tolerate(subagent.save());
        self.report(&Deliveries::sent(&selection));
        Some(HookAnswer::ExtendTask { context: self.message.text(), notice: self.notice() })
    }

    fn start_subagent(&mut self) {
        let mut parent = self.hook.conversation(&self.hook.payload.session_id);
        let selection = self
            .hook
            .recalling()
            .with(|recall| recall.for_subagent(&mut parent, &mut self.conversation, &mut self.message));
        self.hook.tolerate(parent.save());
        self.report(&Deliveries::sent(&selection));
    }

    fn report(&mut self, deliveries: &Deliveries) {
        let Some(line) = deliveries.line() else { return };
        let hook = self.hook;
        if hook.is_watched() {
            self.notices.push(line);
        }
        // The log would tell what a conversation that is off the record was about.
        let spool = hook.app.spool();
        if let Some(project) = &hook.project
            && !spool.is_excluded(hook.host.name(), &hook.payload.session_id)
        {
            hook.tolerate(deliveries.log(spool, project, hook.host.name()));
        }
    }

    fn take_waiting_notices(&mut self) {
        if let Some(project) = &self.hook.project
            && self.hook.is_watched()
        {
            self.notices.extend(self.hook.app.spool().take_notices(project));
        }
    }

    fn catalogue(&self) -> Catalogue {
        match self.hook.payload.listed {
            Some((at, left_out)) => Catalogue::ListedByHost { at, left_out },
            None => Catalogue::AtStart,
        }
    }

    /// For a host that has no event for a compaction.
    fn notice_compaction(&mut self) {
        let Some(mark) = self.hook.host.delivery().compaction_mark else { return };
        let Some(transcript) = &self.hook.payload.transcript_path else { return };
        let searched = self.conversation.searched_length().unwrap_or(u64::MAX);
        let Some((has_compacted, length)) = hook::has_compacted(transcript, mark, searched) else { return };
        if has_compacted {
            self.conversation.entries.push(Sent::Compacted);
        }
        self.conversation.entries.push(Sent::Searched(length));
    }

    fn context(&self) -> String {
        if self.hook.host.delivery().escapes_context {
            self.message.text_to_be_escaped()
        } else {
            self.message.text()
        }
    }

    fn notice(&self) -> String {
        let lines: Vec<String> = self.notices.iter().map(|notice| format!("Wellworn: {notice}")).collect();
        lines.join("\n")
    }
}
