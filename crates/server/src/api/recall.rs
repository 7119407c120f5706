//! Recall. The server remembers nothing of a conversation: its host hands back the `state` that it got.

use serde::Deserialize;
use serde_json::{Value, json};
use wellworn_core::recall::{Audience, Card, Conversation, Message, Recall, Selection, Sent, Shelves, Stack};
use wellworn_core::session::simple_commands;

use super::{Call, with};
use crate::http::Result;
use crate::workspace::DEFAULT_PROJECT;

const DEFAULT_BYTES: usize = 10_000;

/// What the host knows and a server cannot see.
#[derive(Deserialize)]
struct Context {
    #[serde(default)]
    state: Vec<Sent>,
    host: Option<String>,
    platform: Option<String>,
    #[serde(default)]
    stack: String,
    max_bytes: Option<usize>,
}

#[derive(Deserialize)]
struct Prompt {
    prompt: String,
    file: Option<String>,
    #[serde(flatten)]
    context: Context,
}

#[derive(Deserialize)]
struct Failure {
    command: String,
    output: String,
    #[serde(flatten)]
    context: Context,
}

pub fn for_prompt(call: &Call) -> Result<Value> {
    let Prompt { prompt, file, context } = call.request.json()?;
    recall(call, context, |recall, conversation, message| {
        // The bodies that the prompt calls for get the room before the catalogue does.
        let selection = recall.for_prompt(&prompt, file.as_deref(), conversation, message);
        recall.announce_new(conversation, message);
        recall.start(conversation, message, None);
        selection
    })
}

pub fn for_failure(call: &Call) -> Result<Value> {
    let Failure { command, output, context } = call.request.json()?;
    recall(call, context, |recall, conversation, message| {
        recall.for_failure(&simple_commands(&command).unwrap_or_default(), &output, conversation, message)
    })
}

fn recall(
    call: &Call,
    context: Context,
    select: impl FnOnce(&Recall, &mut Conversation, &mut Message) -> Selection,
) -> Result<Value> {
    let member = &call.member;
    let project = call.request.query("project").unwrap_or(DEFAULT_PROJECT);
    let (own, shared) =
        (member.server.indexes.own(member.instance, &member.account, project)?, member.shared()?);
    let platform = context.platform.as_deref().unwrap_or("linux");
    let recall = Recall {
        shelves: &Shelves::new(own.layers().chain(shared.index.layers()).collect()),
        audience: &Audience::new(context.host.as_deref(), platform, || Stack::named(&context.stack)),
        settings: &shared.limits,
        open: &|card: &Card| {
            own.file(&card.name).or_else(|| shared.index.file(&card.name)).map(|file| (None, file.clone()))
        },
    };
    let (mut conversation, mut message) =
        (Conversation::default(), Message::new(context.max_bytes.unwrap_or(DEFAULT_BYTES)));
    conversation.entries = context.state;
    let selection = select(&recall, &mut conversation, &mut message);
    Ok(with(selection, json!({"text": message.text(), "state": conversation.entries})))
}
