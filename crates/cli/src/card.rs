//! A proposal as a person sees it, and as a script does.

use anyhow::Result;
use console::style;
use serde_json::{Value, json};
use wellworn_core::guard::printable;
use wellworn_core::library::{Proposal, Support};
use wellworn_core::{text, time};

use crate::output;

pub fn json(proposal: &Proposal) -> Value {
    json!({
        "id": proposal.id,
        "name": proposal.name,
        "action": proposal.draft.change,
        "description": proposal.file.description,
        "body": proposal.file.body,
        "hosts": proposal.file.traits.hosts,
        "reason": proposal.draft.reason,
        "evidence": proposal.draft.support,
        "source": proposal.draft.source,
        "created_at": time::iso(proposal.created_at),
    })
}

pub fn print(proposal: &Proposal) -> Result<()> {
    let heading = format!("── {} {} ", proposal.draft.change, printable(&proposal.name));
    output::styled(&style(format!("{heading:─<72}")).cyan().bold().to_string())?;
    output::line(format!("{}\n\n{}", proposal.file.description, proposal.file.body))?;
    let mut facts = vec![("Why", proposal.draft.reason.to_string())];
    facts.extend(evidence(&proposal.draft.support));
    facts.extend(proposal.file.traits.hosts.iter().map(|host| ("Only for", host.clone())));
    let facts = facts
        .iter()
        .map(|(label, fact)| format!("\n{} {}", style(format!("{label:<9}")).dim(), printable(fact)));
    output::styled(&(facts.collect::<String>() + "\n "))
}

fn evidence(support: &Support) -> Vec<(&'static str, String)> {
    let when = match support.first_seen == support.last_seen {
        true => support.last_seen.clone(),
        false => format!("{} to {}", support.first_seen, support.last_seen),
    };
    let seen = format!(
        "{} in {}, {when}",
        text::count(support.sessions, "session"),
        text::list(&support.hosts, "and")
    );
    let commands = support
        .commands
        .iter()
        .enumerate()
        .map(|(index, command)| (if index == 0 { "Commands" } else { "" }, command.to_string()));
    [("Seen", seen.trim_end_matches([',', ' ']).to_owned())].into_iter().chain(commands).collect()
}
