//! Recall. The server remembers nothing of a conversation: its host hands back the `state` that it got.

use std::cell::RefCell;
use std::sync::Arc;

use axum::response::Response;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wellworn_core::instance::Account;
use wellworn_core::recall::{
    Audience, Catalogue, Conversation, Message, PromptSelection, Recall, Sent, Stack,
};
use wellworn_core::search::Card;
use wellworn_core::service::skills;
use wellworn_core::shell::{Dialect, commands_and_launchers};
use wellworn_core::skill::SkillFile;

use super::{ApiCall, bearer_token};
use crate::http::{self, Request, Result};
use crate::indexes::{Bodies, ProjectIndex};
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

/// A recall whose token was used a moment ago, and whose index is in memory. Most are such, and need no thread
/// and no query of their own.
pub struct KnownRecall {
    account: Arc<Account>,
    project: String,
    index: Arc<ProjectIndex>,
    body: PromptRecall,
}

impl KnownRecall {
    /// `None` if [`for_prompt`] must answer.
    pub async fn of(server: &Server, request: &Request) -> Option<KnownRecall> {
        if request.body.len() > MOST_BYTES_FROM_MEMORY {
            return None;
        }
        let account = server.known_tokens.unchanged_account(bearer_token(request)?).await?;
        let project = project_name(request).to_owned();
        let index = server.indexes.current(&account, &project)?;
        Some(KnownRecall { account, project, index, body: request.json().ok()? })
    }

    pub async fn answer(self, server: Arc<Server>) -> Result<Response> {
        let KnownRecall { account, project, index, body } = self;
        let unread = match one_pass(&server, &index, &body.context, &Bodies::new(), &body.select()) {
            RecallPass::Answered(answer) => return Ok(http::json(&answer)),
            RecallPass::NeedsBodies(names) => names,
        };
        http::on_handler_thread(move || {
            server.with_instance(|instance| {
                let account = Account::clone(&account);
                let member = Member { server: &server, instance, account, is_writing: false };
                let answer = with_bodies(&member, &project, &index, unread, &body.context, &body.select())?;
                Ok(http::json(&answer))
            })
        })
        .await?
    }
}

pub fn for_prompt(call: &ApiCall, body: PromptRecall) -> Result<RecallAnswer> {
    if let Some(token) = bearer_token(call.request) {
        call.member.server.known_tokens.remember(token, &call.member.account);
    }
    recall(call, &body.context, &body.select())
}

pub fn for_failure(call: &ApiCall, body: FailureRecall) -> Result<RecallAnswer> {
    let commands = commands_and_launchers(&body.command, body.dialect);
    recall(call, &body.context, &|recall: &Recall, conversation: &mut Conversation, message: &mut Message| {
        recall.for_failure(&commands, &body.output, conversation, message)
    })
}

fn recall(call: &ApiCall, context: &RecallContext, select: &impl Select) -> Result<RecallAnswer> {
    let member = &call.member;
    let project = project_name(call.request);
    let index = member.server.indexes.of_project(member.instance, &member.account, project)?;
    with_bodies(member, project, &index, Vec::new(), context, select)
}

/// A pass takes a body that has not been read for empty. If it chooses such skills, they are read and the pass
/// is repeated. `unread` are those that an earlier pass chose.
fn with_bodies(
    member: &Member,
    project: &str,
    index: &ProjectIndex,
    mut unread: Vec<String>,
    context: &RecallContext,
    select: &impl Select,
) -> Result<RecallAnswer> {
    let mut bodies = Bodies::new();
    loop {
        for (name, body) in read_bodies(member, project, index, unread)? {
            index.keep_body(&name, &body);
            bodies.insert(name, body);
        }
        match one_pass(member.server, index, context, &bodies, select) {
            RecallPass::Answered(answer) => return Ok(answer),
            RecallPass::NeedsBodies(names) => unread = names,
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
    read: &Bodies,
    select: &impl Select,
) -> RecallPass {
    let platform = context.platform.as_deref().unwrap_or("linux");
    let audience = Audience::new(context.host.as_deref(), platform, || Stack::named(&context.stack));
    // Another request may keep a body meanwhile, so what was missing is noted at the time.
    let missing = RefCell::new(Vec::new());
    let open = |card: &Card| {
        let body = match read.get(&card.name).cloned().or_else(|| index.kept_body(&card.name)) {
            Some(body) => body.to_string(),
            None => {
                missing.borrow_mut().push(card.name.clone());
                String::new()
            }
        };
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
            && missing.borrow().contains(name)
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
fn read_bodies(member: &Member, project: &str, index: &ProjectIndex, names: Vec<String>) -> Result<Bodies> {
    let mut bodies = Bodies::new();
    if names.is_empty() {
        return Ok(bodies);
    }
    let workspace = member.workspace_alone(Some(project))?;
    for name in names {
        let own = skills::live_content(&workspace, &name)?.and_then(|content| content.parse().ok());
        let file = own.or_else(|| index.shared.skills.get(&name).cloned());
        bodies.insert(name, file.unwrap_or_default().body.into());
    }
    Ok(bodies)
}
