//! A Model Context Protocol server on standard input and output.
//!
//! A user may take minutes over a dialog. The server never waits for one: it notes the open dialog, goes on
//! serving, and finishes the tool call when the answer comes.

mod schema;
mod tools;

use std::collections::HashMap;

use anyhow::Result;
use serde_json::{Value, json};
use wellworn_core::digest;
use wellworn_core::service::proposals::ProposalCard;
use wellworn_hosts::Host;

use crate::app::App;
use crate::{card, input, output};
use tools::{Called, Decision, Tools};

const VERSIONS: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
const INSTRUCTIONS: &str = "Wellworn keeps this project's skills: procedures that worked before. Load a fitting one with load_skill, \
    and look for one with search_skills. Use propose_skill when the user asks you to save one.";

const PARSE_ERROR: i32 = -32700;
const NO_SUCH_METHOD: i32 = -32601;
const INVALID_PARAMS: i32 = -32602;

#[derive(clap::Args)]
pub struct Args {
    /// The agent that is the client, if it is one whose transcripts Wellworn reads
    #[arg(long, value_parser = crate::commands::host)]
    host: Option<&'static dyn Host>,
}

struct McpServer<'a> {
    tools: Tools<'a>,
    /// The client can show its user a whole proposal, and ask for a decision.
    can_ask: bool,
    /// By the id of the request that opened each.
    dialogs: HashMap<String, OpenDialog>,
}

struct OpenDialog {
    proposal: Box<ProposalCard>,
    /// The tool call that waits for it. The client may give up on the call and leave the dialog open.
    call: Option<Value>,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let tools = Tools::new(app, args.host.map(Host::name));
    let mut server = McpServer { tools, can_ask: false, dialogs: HashMap::new() };
    while let Some(line) = input::line()? {
        server.receive(&serde_json::from_slice(&line).unwrap_or_default())?;
    }
    for dialog in std::mem::take(&mut server.dialogs).into_values() {
        server.close(dialog, Decision::Later)?;
    }
    Ok(())
}

impl McpServer<'_> {
    fn receive(&mut self, message: &Value) -> Result<()> {
        if !message.is_object() {
            return send_error(&Value::Null, PARSE_ERROR, "that is not a JSON-RPC message");
        }
        let params = &message["params"];
        match (message["method"].as_str(), message.get("id")) {
            (Some(method), Some(id)) => self.serve(id, method, params),
            (Some("notifications/cancelled"), None) => {
                for dialog in self.dialogs.values_mut() {
                    dialog.call.take_if(|call| *call == params["requestId"]);
                }
                Ok(())
            }
            (None, Some(Value::String(id))) => match self.dialogs.remove(id) {
                Some(dialog) => self.close(dialog, decision_in(&message["result"])),
                None => Ok(()),
            },
            _ => Ok(()),
        }
    }

    fn serve(&mut self, id: &Value, method: &str, params: &Value) -> Result<()> {
        match method {
            "initialize" => send_result(id, self.initialize(params)),
            "ping" => send_result(id, json!({})),
            "tools/list" => send_result(id, json!({"tools": tools::described()})),
            "tools/call" => match self
                .tools
                .call(params["name"].as_str().unwrap_or_default(), &params["arguments"])
            {
                Ok(Called::Answered(text)) => send_text(id, Ok(text)),
                Ok(Called::Proposed(proposal)) => self.ask(OpenDialog { proposal, call: Some(id.clone()) }),
                Ok(Called::NoSuchTool) => send_error(id, INVALID_PARAMS, "there is no such tool"),
                Err(error) => send_text(id, Err(error)),
            },
            _ => send_error(id, NO_SUCH_METHOD, "there is no such method"),
        }
    }

    fn initialize(&mut self, params: &Value) -> Value {
        // An empty capability means forms; one that names only `url` has none.
        let modes = params["capabilities"]["elicitation"].as_object();
        let has_forms = modes.is_some_and(|modes| modes.is_empty() || modes.contains_key("form"));
        let host = params["clientInfo"]["name"].as_str().and_then(wellworn_hosts::host);
        self.can_ask = has_forms && !host.is_some_and(Host::cuts_dialogs_short);
        let version = VERSIONS.into_iter().find(|version| params["protocolVersion"] == *version);
        json!({
            "protocolVersion": version.unwrap_or(VERSIONS[0]),
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "wellworn", "version": env!("CARGO_PKG_VERSION")},
            "instructions": INSTRUCTIONS,
        })
    }

    fn ask(&mut self, dialog: OpenDialog) -> Result<()> {
        if !self.can_ask {
            return self.close(dialog, Decision::Later);
        }
        let id = digest::random_id(8);
        let choices = Decision::ALL.map(Decision::label);
        let field = json!({"type": "string", "title": "Decision", "enum": choices});
        let schema = json!({"type": "object", "properties": {"decision": field}, "required": ["decision"]});
        let params = json!({"message": card::text(&dialog.proposal), "requestedSchema": schema});
        output::json(&json!({"jsonrpc": "2.0", "id": id, "method": "elicitation/create", "params": params}))?;
        self.dialogs.insert(id, dialog);
        Ok(())
    }

    fn close(&self, dialog: OpenDialog, decision: Decision) -> Result<()> {
        let told = self.tools.decide(&dialog.proposal, decision);
        match dialog.call {
            Some(call) => send_text(&call, told),
            None => Ok(()),
        }
    }
}

/// Only a choice that the user made counts, so a client that accepts every form by itself approves nothing.
fn decision_in(result: &Value) -> Decision {
    let is_chosen = |decision: &Decision| result["content"]["decision"] == decision.label();
    match Decision::ALL.into_iter().find(is_chosen) {
        Some(decision) if result["action"] == "accept" => decision,
        _ => Decision::Later,
    }
}

fn send_result(id: &Value, result: Value) -> Result<()> {
    output::json(&json!({"jsonrpc": "2.0", "id": id, "result": result}))
}

/// What a tool says to the agent.
fn send_text(id: &Value, text: Result<String>) -> Result<()> {
    let is_error = text.is_err();
    let text = text.unwrap_or_else(|error| format!("{error:#}"));
    send_result(id, json!({"isError": is_error, "content": [{"type": "text", "text": text}]}))
}

fn send_error(id: &Value, code: i32, message: &str) -> Result<()> {
    output::json(&json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}}))
}
