//! Recall. The server remembers nothing of a conversation: its host hands back the `state` that it got.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wellworn_core::recall::{
    Audience, Catalogue, Conversation, Message, PromptSelection, Recall, SearchIndex, Sent, Stack,
};
use wellworn_core::search::Card;
use wellworn_core::service::skills;
use wellworn_core::shell::{Dialect, commands_within};
use wellworn_core::skill::SkillFile;

use super::ApiCall;
use crate::http::Result;
use crate::member::{DEFAULT_PROJECT, Member};

const DEFAULT_BYTES: usize = 10_000;

// What the host knows and a server cannot see.
#[derive(Deserialize, JsonSchema)]
struct RecallContext {
    /// The `state` of this conversation's last recall. Leave it out at the start and after a compaction.
    #[serde(default)]
    state: Vec<Sent>,
    /// Your agent's name, for skills that are limited to some hosts.
    host: Option<String>,
    /// linux (the default), macos or windows.
    platform: Option<String>,
    /// The project's engines and languages, such as `godot 4.2, rust`.
    #[serde(default)]
    stack: String,
    /// The most that `text` may take. 10,000 by default.
    max_bytes: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
pub struct PromptRecall {
    prompt: String,
    /// The active file.
    file: Option<String>,
    #[serde(flatten)]
    context: RecallContext,
}

#[derive(Deserialize, JsonSchema)]
pub struct FailureRecall {
    command: String,
    /// The shell that ran it. POSIX by default.
    #[serde(default)]
    dialect: Dialect,
    output: String,
    #[serde(flatten)]
    context: RecallContext,
}

#[derive(Serialize, JsonSchema)]
pub struct RecallAnswer {
    #[serde(flatten)]
    selection: PromptSelection,
    /// Put this before the model: bodies, suggestions and, once a conversation, the catalogue.
    text: String,
    /// Send this with the conversation's next recall, so that nothing is sent twice.
    state: Vec<Sent>,
}

pub fn for_prompt(call: &ApiCall, body: PromptRecall) -> Result<RecallAnswer> {
    let file = body.file.as_deref();
    recall(call, &body.context, |recall, conversation, message| {
        recall.for_turn(&body.prompt, file, Catalogue::WithFirstPrompt, conversation, message)
    })
}

pub fn for_failure(call: &ApiCall, body: FailureRecall) -> Result<RecallAnswer> {
    let commands = commands_within(&body.command, body.dialect);
    recall(call, &body.context, |recall, conversation, message| {
        recall.for_failure(&commands, &body.output, conversation, message)
    })
}

/// Most recalls send no body. So a first pass runs with empty ones, and only if it calls for some are
/// they read and the pass repeated.
fn recall(
    call: &ApiCall,
    context: &RecallContext,
    select: impl Fn(&Recall, &mut Conversation, &mut Message) -> PromptSelection,
) -> Result<RecallAnswer> {
    let member = &call.member;
    let project = call.request.query("project").unwrap_or(DEFAULT_PROJECT);
    let own = member.server.indexes.own(member.instance, &member.account, project)?;
    let shared = member.shared()?;
    let index = SearchIndex::new(own.layers().chain(shared.index.layers()).collect());
    let platform = context.platform.as_deref().unwrap_or("linux");
    let audience = Audience::new(context.host.as_deref(), platform, || Stack::named(&context.stack));

    let mut bodies: HashMap<String, String> = HashMap::new();
    loop {
        let open = |card: &Card| {
            let body = bodies.get(&card.name).cloned().unwrap_or_default();
            Some((None, SkillFile { body, traits: card.traits.clone(), ..SkillFile::default() }))
        };
        let recall = Recall {
            index: &index,
            audience: &audience,
            settings: &shared.limits,
            open: &open,
            now: member.server.clock.now(),
        };
        let mut conversation = Conversation::default();
        conversation.entries.clone_from(&context.state);
        let mut message = Message::remote(context.max_bytes.unwrap_or(DEFAULT_BYTES));
        let selection = select(&recall, &mut conversation, &mut message);

        let mut unread = Vec::new();
        for sent in &conversation.entries[context.state.len()..] {
            if let Sent::Body { name, .. } = sent
                && !bodies.contains_key(name)
            {
                unread.push(name.clone());
            }
        }
        if unread.is_empty() {
            return Ok(RecallAnswer { selection, text: message.text(), state: conversation.entries });
        }
        bodies.extend(read_bodies(member, project, unread)?);
    }
}

/// Of the member's own skills, or else of the administrator's.
fn read_bodies(member: &Member, project: &str, names: Vec<String>) -> Result<HashMap<String, String>> {
    let workspace = member.workspace_alone(Some(project))?;
    let shared = member.shared()?;
    let mut bodies = HashMap::new();
    for name in names {
        let own = skills::live_content(&workspace, &name)?.and_then(|content| content.parse().ok());
        let file = own.or_else(|| shared.skills.get(&name).cloned());
        bodies.insert(name, file.unwrap_or_default().body);
    }
    Ok(bodies)
}
