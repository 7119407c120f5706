//! Recall. The server remembers nothing of a conversation: its host hands back the `state` that it got.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::{Value, json};
use wellworn_core::recall::{
    Audience, Catalogue, Conversation, Message, Recall, SearchIndex, Selection, Sent, Stack,
};
use wellworn_core::search::Card;
use wellworn_core::service::skills;
use wellworn_core::shell::simple_commands;
use wellworn_core::skill::SkillFile;

use super::{Call, with};
use crate::http::Result;
use crate::member::{DEFAULT_PROJECT, Member};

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
        recall.for_turn(&prompt, file.as_deref(), Catalogue::WithFirstPrompt, conversation, message)
    })
}

pub fn for_failure(call: &Call) -> Result<Value> {
    let Failure { command, output, context } = call.request.json()?;
    recall(call, context, |recall, conversation, message| {
        recall.for_failure(&simple_commands(&command).unwrap_or_default(), &output, conversation, message)
    })
}

/// Most recalls send no body. So a first pass runs with empty ones, and only if it calls for some are
/// they read and the pass repeated.
fn recall(
    call: &Call,
    context: Context,
    select: impl Fn(&Recall, &mut Conversation, &mut Message) -> Selection,
) -> Result<Value> {
    let member = &call.member;
    let project = call.request.query("project").unwrap_or(DEFAULT_PROJECT);
    let (own, shared) =
        (member.server.indexes.own(member.instance, &member.account, project)?, member.shared()?);
    let index = SearchIndex::new(own.layers().chain(shared.index.layers()).collect());
    let platform = context.platform.as_deref().unwrap_or("linux");
    let audience = Audience::new(context.host.as_deref(), platform, || Stack::named(&context.stack));
    let pass = |bodies: &HashMap<String, String>| {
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
        let (mut conversation, mut message) =
            (Conversation::default(), Message::remote(context.max_bytes.unwrap_or(DEFAULT_BYTES)));
        conversation.entries.clone_from(&context.state);
        (select(&recall, &mut conversation, &mut message), conversation.entries, message)
    };
    let mut bodies = HashMap::new();
    loop {
        let (selection, state, message) = pass(&bodies);
        let sent = state[context.state.len()..]
            .iter()
            .filter_map(|sent| if let Sent::Body { name, .. } = sent { Some(name) } else { None });
        let missing: Vec<_> = sent.filter(|name| !bodies.contains_key(*name)).collect();
        if missing.is_empty() {
            return Ok(with(selection, json!({"text": message.text(), "state": state})));
        }
        bodies.extend(read_bodies(member, project, &missing)?);
    }
}

fn read_bodies(member: &Member, project: &str, names: &[&String]) -> Result<HashMap<String, String>> {
    let (workspace, shared) = (member.workspace_alone(Some(project))?, member.shared()?);
    let body = |name: &String| {
        let own = skills::live_content(&workspace, name)?;
        let file = own.and_then(|content| content.parse().ok()).or_else(|| shared.skills.get(name).cloned());
        Ok((name.clone(), file.unwrap_or_default().body))
    };
    names.iter().copied().map(body).collect()
}
