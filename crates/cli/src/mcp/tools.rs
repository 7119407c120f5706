//! What an agent may do with the library. It can propose a change, and never make one.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use wellworn_core::learn::admit::Offer;
use wellworn_core::recall::{Conversation, Message};
use wellworn_core::service::proposals::ProposalCard;
use wellworn_core::service::recalling::{self, Recalling};
use wellworn_core::service::{outcomes, proposals};
use wellworn_core::upkeep::Testimony;
use wellworn_core::{digest, guard, text};
use wellworn_hosts::LOAD_TOOL;

use super::schema::{Access, describe, read_arguments};
use crate::app::App;
use crate::card;

const LISTED_BYTES: usize = 30_000;

pub struct Tools<'a> {
    app: &'a App,
    host: Option<&'a str>,
    session: String,
}

#[derive(Deserialize, JsonSchema)]
struct SearchArguments {
    /// The task, in a few words
    query: String,
}

#[derive(JsonSchema)]
struct NoArguments {}

#[derive(Deserialize, JsonSchema)]
struct LoadArguments {
    /// The skill
    name: String,
}

#[derive(Deserialize, JsonSchema)]
struct OutcomeArguments {
    /// The skill
    name: String,
    succeeded: bool,
}

/// What came of a call.
pub enum Called {
    Answered(String),
    /// It waits, and the user may be asked about it.
    Proposed(Box<ProposalCard>),
    NoSuchTool,
}

#[derive(Clone, Copy)]
pub enum Decision {
    Later,
    Approve,
    Reject,
}

impl Decision {
    /// The harmless one is first, since a dialog may start on it.
    pub const ALL: [Decision; 3] = [Decision::Later, Decision::Approve, Decision::Reject];

    pub fn label(self) -> &'static str {
        match self {
            Decision::Later => "Decide later",
            Decision::Approve => "Approve",
            Decision::Reject => "Reject",
        }
    }
}

pub fn described() -> Value {
    json!([
        describe::<SearchArguments>("search_skills", Access::Reads, "Find this project's skills for a task."),
        describe::<NoArguments>("list_skills", Access::Reads, "List this project's skills."),
        describe::<LoadArguments>(LOAD_TOOL, Access::Reads, "Load a skill's steps."),
        describe::<OutcomeArguments>(
            "report_outcome",
            Access::Writes,
            "Report whether a skill that you followed worked."
        ),
        describe::<Offer>(
            "propose_skill",
            Access::Writes,
            "Propose a reusable procedure as a skill, when the user asks or you have worked one out. The user decides."
        ),
    ])
}

impl<'a> Tools<'a> {
    pub fn new(app: &'a App, host: Option<&'a str>) -> Tools<'a> {
        Tools { app, host, session: digest::marker(&[&digest::random_id(8)]) }
    }

    pub fn call(&self, tool: &str, arguments: &Value) -> Result<Called> {
        Ok(match tool {
            "search_skills" => Called::Answered(self.search(arguments)?),
            "list_skills" => Called::Answered(self.list()?),
            LOAD_TOOL => Called::Answered(self.load(arguments)?),
            "report_outcome" => Called::Answered(self.report(arguments)?),
            "propose_skill" => Called::Proposed(Box::new(proposals::offer(
                &self.app.workspace()?,
                read_arguments(arguments)?,
            )?)),
            _ => Called::NoSuchTool,
        })
    }

    fn search(&self, arguments: &Value) -> Result<String> {
        let SearchArguments { query } = read_arguments(arguments)?;
        let selection = Recalling::thorough(&self.app.workspace()?, self.host)?.with(|recall| {
            recall.for_prompt(&query, None, &mut Conversation::default(), &mut Message::new(0))
        });
        let lines: String = selection
            .ranked
            .iter()
            .map(|skill| {
                format!("- {}: {}\n", skill.name, text::shorten(&skill.description, 300).replace('\n', " "))
            })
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

    fn load(&self, arguments: &Value) -> Result<String> {
        let LoadArguments { name } = read_arguments(arguments)?;
        Ok(recalling::load(&self.app.workspace()?, &name, self.host, &self.session)?)
    }

    fn report(&self, arguments: &Value) -> Result<String> {
        let OutcomeArguments { name, succeeded } = read_arguments(arguments)?;
        let testimony = Testimony::Agent {
            connection: &self.session,
            succeeded: Some(succeeded),
            has_transcript: self.host.is_some(),
        };
        outcomes::record(&self.app.workspace()?, &name, testimony)?;
        Ok("Noted.".into())
    }

    /// Carries out what the user chose, and returns what the agent is told.
    pub fn decide(&self, proposal: &ProposalCard, decision: Decision) -> Result<String> {
        let ProposalCard { id, name, .. } = proposal;
        match decision {
            Decision::Approve => {
                proposals::approve(&self.app.workspace()?, id)?;
                Ok(format!("The user approved {name}."))
            }
            Decision::Reject => {
                proposals::reject(&self.app.workspace()?, id)?;
                Ok(format!("The user rejected {name}."))
            }
            Decision::Later => Ok(format!(
                "{}\nIt is waiting. Show this to the user, who can run `wellworn approve {name}` or \
                 `wellworn reject {name}`. Do not run them yourself.",
                card::text(proposal)
            )),
        }
    }
}
