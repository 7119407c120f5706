//! What an agent may do with the library. It can propose a change, and never make one.

use anyhow::{Context, Result};
use serde_json::{Value, json};
use wellworn_core::recall::{Conversation, Message};
use wellworn_core::service::recalling::{self, Recalling};
use wellworn_core::service::{outcomes, proposals};
use wellworn_core::upkeep::Testimony;
use wellworn_core::{digest, guard, text};
use wellworn_hosts::LOAD_TOOL;

use super::Client;
use crate::app::App;
use crate::card;

const LISTED_BYTES: usize = 30_000;

pub struct Tools<'a> {
    app: &'a App,
    host: Option<&'a str>,
    session: String,
}

pub fn described() -> Value {
    let text = |description: &str| json!({"type": "string", "description": description});
    let tool = |name: &str, description: &str, properties: Value, required: &[&str]| {
        let annotations = json!({"readOnlyHint": !name.starts_with("propose") && !name.starts_with("report"), "destructiveHint": false, "openWorldHint": false});
        json!({"name": name, "description": description, "inputSchema": {"type": "object", "properties": properties, "required": required}, "annotations": annotations})
    };
    let proposal = json!({
        "name": text("Lower case with hyphens. The name of a learned skill proposes a change to it"),
        "description": text("What it does and when to use it, in one sentence"),
        "body": text("Numbered Markdown steps that worked here, each with how to tell that it is done. No secrets"),
        "triggers": {"type": "array", "items": {"type": "string"}, "description": "Narrow phrases in a prompt that call for it"},
        "reason": text("What happened that makes it worth keeping"),
        "archive": {"type": "boolean", "description": "Propose to retire the skill instead"},
    });
    json!([
        tool(
            "search_skills",
            "Find this project's skills for a task.",
            json!({"query": text("The task, in a few words")}),
            &["query"]
        ),
        tool("list_skills", "List this project's skills.", json!({}), &[]),
        tool(LOAD_TOOL, "Load a skill's steps.", json!({"name": text("The skill")}), &["name"]),
        tool(
            "report_outcome",
            "Report whether a skill that you followed worked.",
            json!({"name": text("The skill"), "succeeded": {"type": "boolean"}}),
            &["name", "succeeded"]
        ),
        tool(
            "propose_skill",
            "Propose a reusable procedure as a skill, when the user asks or you have worked one out. The user decides.",
            proposal,
            &["name"]
        ),
    ])
}

impl<'a> Tools<'a> {
    pub fn new(app: &'a App, host: Option<&'a str>) -> Tools<'a> {
        Tools { app, host, session: digest::marker(&[&digest::random_id(8)]) }
    }

    /// `None` if there is no such tool.
    pub(super) fn call(&self, tool: &str, arguments: &Value, client: &mut Client) -> Option<Result<String>> {
        let text = |key: &str| arguments[key].as_str().with_context(|| format!("`{key}` must be text"));
        Some(match tool {
            "search_skills" => text("query").and_then(|query| self.search(query)),
            "list_skills" => self.list(),
            LOAD_TOOL => text("name").and_then(|name| self.load(name)),
            "report_outcome" => text("name").and_then(|name| {
                self.report(
                    name,
                    arguments["succeeded"].as_bool().context("`succeeded` must be true or false")?,
                )
            }),
            "propose_skill" => self.propose(arguments, client),
            _ => return None,
        })
    }

    fn search(&self, query: &str) -> Result<String> {
        let selection = Recalling::thorough(&self.app.workspace()?, self.host)?.with(|recall| {
            recall.for_prompt(query, None, &mut Conversation::default(), &mut Message::new(0))
        });
        let lines: String = selection
            .ranked
            .iter()
            .map(|it| format!("- {}: {}\n", it.name, text::shorten(&it.description, 300).replace('\n', " ")))
            .collect();
        Ok(if lines.is_empty() { "No skill matches.".into() } else { guard::printable(&lines).into_owned() })
    }

    fn list(&self) -> Result<String> {
        let mut message = Message::new(LISTED_BYTES);
        Recalling::thorough(&self.app.workspace()?, self.host)?
            .with(|recall| recall.catalogue(&Conversation::default(), &mut message));
        Ok(Some(message.text())
            .filter(|text| !text.is_empty())
            .unwrap_or("This project has no skills yet.".into()))
    }

    fn load(&self, name: &str) -> Result<String> {
        Ok(recalling::load(&self.app.workspace()?, name, self.host, &self.session)?)
    }

    fn report(&self, name: &str, succeeded: bool) -> Result<String> {
        let testimony = Testimony::Agent {
            connection: &self.session,
            succeeded: Some(succeeded),
            has_transcript: self.host.is_some(),
        };
        outcomes::record(&self.app.workspace()?, name, testimony)?;
        Ok("Noted.".into())
    }

    fn propose(&self, arguments: &Value, client: &mut Client) -> Result<String> {
        let workspace = self.app.workspace()?;
        let offer = serde_json::from_value(arguments.clone())
            .context("an argument does not fit the tool's schema")?;
        let proposal = proposals::offer(&workspace, offer)?;
        let (card, name) = (card::text(&proposal), &proposal.name);
        Ok(match client.choose(&card, &["Decide later", "Approve", "Reject"])?.as_deref() {
            Some("Approve") => {
                format!("The user approved {}.", proposals::approve(&workspace, &proposal.id)?.entry.name)
            }
            Some("Reject") => {
                format!("The user rejected {}.", proposals::reject(&workspace, &proposal.id)?.name)
            }
            _ => format!(
                "{card}\nIt is waiting. Show this to the user, who can run `wellworn approve {name}` or `wellworn reject {name}`. \
                 Do not run them yourself."
            ),
        })
    }
}
