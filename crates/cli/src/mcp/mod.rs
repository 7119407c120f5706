//! A Model Context Protocol server on standard input and output.

mod schema;
mod tools;

use std::collections::VecDeque;

use anyhow::Result;
use serde_json::{Value, json};
use wellworn_hosts::Host;

use crate::app::App;
use crate::{input, output};

const VERSIONS: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
const INSTRUCTIONS: &str = "Wellworn keeps this project's skills: procedures that worked before. Load a fitting one with load_skill, \
    and look for one with search_skills. Use propose_skill when the user asks you to save one.";

#[derive(clap::Args)]
pub struct Args {
    /// The agent that is the client, if it is one whose transcripts Wellworn reads
    #[arg(long, value_parser = crate::commands::host)]
    host: Option<&'static dyn Host>,
}

struct Client {
    can_ask: bool,
    /// What it sent while it was being asked something.
    waiting: VecDeque<Value>,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let mut client = Client { can_ask: false, waiting: VecDeque::new() };
    let tools = tools::Tools::new(app, args.host.map(Host::name));
    while let Some(request) = client.waiting.pop_front().map_or_else(receive, |request| Ok(Some(request)))? {
        let params = &request["params"];
        let outcome = match request["method"].as_str() {
            _ if !request.is_object() => Err((-32700, "that is not a JSON-RPC message")),
            None => continue,
            Some(_) if request.get("id").is_none() => continue,
            Some("initialize") => Ok(client.initialize(params)),
            Some("ping") => Ok(json!({})),
            Some("tools/list") => Ok(json!({"tools": tools::described()})),
            Some("tools/call") => tools
                .call(params["name"].as_str().unwrap_or_default(), &params["arguments"], &mut client)
                .map(result)
                .ok_or((-32602, "there is no such tool")),
            Some(_) => Err((-32601, "there is no such method")),
        };
        output::json(&match outcome {
            Ok(result) => json!({"jsonrpc": "2.0", "id": request["id"], "result": result}),
            Err((code, message)) => {
                json!({"jsonrpc": "2.0", "id": request["id"], "error": {"code": code, "message": message}})
            }
        })?;
    }
    Ok(())
}

fn result(text: Result<String>) -> Value {
    json!({"isError": text.is_err(), "content": [{"type": "text", "text": text.unwrap_or_else(|error| format!("{error:#}"))}]})
}

/// The next message; `Null` for a line that is not JSON.
fn receive() -> Result<Option<Value>> {
    Ok(input::line()?.map(|line| serde_json::from_slice(&line).unwrap_or_default()))
}

impl Client {
    fn initialize(&mut self, params: &Value) -> Value {
        // An empty capability means forms; one that names only `url` has none.
        self.can_ask = params["capabilities"]["elicitation"]
            .as_object()
            .is_some_and(|modes| modes.is_empty() || modes.contains_key("form"));
        let version =
            VERSIONS.into_iter().find(|version| params["protocolVersion"] == *version).unwrap_or(VERSIONS[0]);
        json!({"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": {"name": "wellworn", "version": env!("CARGO_PKG_VERSION")}, "instructions": INSTRUCTIONS})
    }

    /// Has the client ask the user, if it can. Only a choice that they made counts, so a client that
    /// accepts every form by itself approves nothing.
    fn choose(&mut self, message: &str, choices: &[&str]) -> Result<Option<String>> {
        if !self.can_ask {
            return Ok(None);
        }
        let id = wellworn_core::digest::random_id(8);
        let schema = json!({"type": "object", "properties": {"decision": {"type": "string", "title": "Decision", "enum": choices}}, "required": ["decision"]});
        output::json(
            &json!({"jsonrpc": "2.0", "id": id, "method": "elicitation/create", "params": {"message": message, "requestedSchema": schema}}),
        )?;
        while let Some(message) = receive()? {
            if message["id"] == id && message.get("method").is_none() {
                return Ok(message["result"]["content"]["decision"]
                    .as_str()
                    .filter(|_| message["result"]["action"] == "accept")
                    .map(str::to_owned));
            }
            let is_cancelled = message["method"] == "notifications/cancelled";
            self.waiting.push_back(message);
            if is_cancelled {
                break;
            }
        }
        Ok(None)
    }
}
