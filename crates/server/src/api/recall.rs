//! Recall. The server remembers nothing of a conversation: its host hands back the `state` that it got.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wellworn_core::recall::{
    Audience, Catalogue, Conversation, Message, PromptSelection, Recall, Sent, Stack,
};
use wellworn_core::search::Card;
use wellworn_core::service::skills;
use wellworn_core::shell::{Dialect, commands_within};
use wellworn_core::skill::SkillFile;

use super::{ApiCall, bearer_token};
use crate::http::{Request, Result};
use crate::indexes::ProjectIndex;
use crate::member::{DEFAULT_PROJECT, Member};
use crate::server::Server;

const DEFAULT_BYTES: usize = 10_000;
/// A larger request takes long enough to hold up the other connections of its thread.
const MOST_BYTES_FROM_MEMORY: usize = 32 << 10;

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

/// Chooses what to send, and adds it to the conversation and the message.
trait Select: Fn(&Recall, &mut Conversation, &mut Message) -> PromptSelection {}

impl<F: Fn(&Recall, &mut Conversation, &mut Message) -> PromptSelection> Select for F {}

impl PromptRecall {
    fn select(&self) -> impl Select {
        |recall: &Recall, conversation: &mut Conversation, message: &mut Message| {
            recall.for_turn(
                &self.prompt,
                self.file.as_deref(),
                Catalogue::WithFirstPrompt,
                conversation,
                message,
            )
        }
    }
}

fn project_name(request: &Request) -> &str {
    request.query("project").unwrap_or(DEFAULT_PROJECT)
}

/// Most recalls come with a token that was used a moment ago, find their index in memory, and send no body.
/// Those need no thread and no query of their own. For any other, [`for_prompt`] must answer.
pub async fn for_prompt_from_memory(server: &Server, request: &Request) -> Option<RecallAnswer> {
    if request.body.len() > MOST_BYTES_FROM_MEMORY {
        return None;
    }
    let account = server.known_tokens.unchanged_account(bearer_token(request)?).await?;
    let index = server.indexes.current(&account, project_name(request))?;
    let body: PromptRecall = request.json().ok()?;
    match one_pass(server, &index, &body.context, &HashMap::new(), &body.select()) {
        RecallPass::Answered(answer) => Some(answer),
        RecallPass::NeedsBodies(_) => None,
    }
}

pub fn for_prompt(call: &ApiCall, body: PromptRecall) -> Result<RecallAnswer> {
    if let Some(token) = bearer_token(call.request) {
        call.member.server.known_tokens.remember(token, &call.member.account);
    }
    recall(call, &body.context, &body.select())
}

pub fn for_failure(call: &ApiCall, body: FailureRecall) -> Result<RecallAnswer> {
    let commands = commands_within(&body.command, body.dialect);
    recall(call, &body.context, &|recall: &Recall, conversation: &mut Conversation, message: &mut Message| {
        recall.for_failure(&commands, &body.output, conversation, message)
    })
}

/// A first pass runs with empty bodies. Only if it calls for some are they read, and the pass repeated.
fn recall(call: &ApiCall, context: &RecallContext, select: &impl Select) -> Result<RecallAnswer> {
    let member = &call.member;
    let project = project_name(call.request);
    let index = member.server.indexes.of_project(member.instance, &member.account, project)?;
    let mut bodies = HashMap::new();
    loop {
        match one_pass(member.server, &index, context, &bodies, select) {
            RecallPass::Answered(answer) => return Ok(answer),
            RecallPass::NeedsBodies(names) => bodies.extend(read_bodies(member, project, names)?),
        }
    }
}

enum RecallPass {
    Answered(RecallAnswer),
    /// It chose these skills, whose bodies have not been read.
    NeedsBodies(Vec<String>),
}

fn one_pass(
    server: &Server,
    index: &ProjectIndex,
    context: &RecallContext,
    bodies: &HashMap<String, String>,
    select: &impl Select,
) -> RecallPass {
    let platform = context.platform.as_deref().unwrap_or("linux");
    let audience = Audience::new(context.host.as_deref(), platform, || Stack::named(&context.stack));
    let open = |card: &Card| {
        let body = bodies.get(&card.name).cloned().unwrap_or_default();
        Some((None, SkillFile { body, traits: card.traits.clone(), ..SkillFile::default() }))
    };
    let recall = Recall {
        index: &index.search,
        audience: &audience,
        settings: &index.shared.limits,
        open: &open,
        now: server.clock.now(),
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
        RecallPass::Answered(RecallAnswer { selection, text: message.text(), state: conversation.entries })
    } else {
        RecallPass::NeedsBodies(unread)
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
