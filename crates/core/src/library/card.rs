//! What every front end shows of a proposal.

use serde_json::{Value, json};

use super::Proposal;
use crate::guard::Clean;
use crate::{text, time};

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
        "marks": proposal.draft.marks,
        "triggers": proposal.file.traits.triggers,
        "status": proposal.status,
        "source": proposal.draft.source,
        "created_at": time::iso(proposal.created_at),
    })
}

/// A proposal's reason and evidence, each with its label.
pub fn facts(proposal: &Proposal) -> Vec<(&'static str, String)> {
    let (support, traits) = (&proposal.draft.support, &proposal.file.traits);
    let when = match support.first_seen == support.last_seen {
        true => support.last_seen.clone(),
        false => format!("{} to {}", support.first_seen, support.last_seen),
    };
    let seen = format!(
        "{} in {}, {when}",
        text::count(support.sessions, "session"),
        text::list(&support.hosts, "and")
    );
    let lines = |items: &[Clean]| items.iter().map(|item| &**item).collect::<Vec<_>>().join("\n");
    let facts = [
        ("Why", proposal.draft.reason.to_string()),
        (
            "Seen",
            if support.sessions > 0 { seen.trim_end_matches([',', ' ']).to_owned() } else { String::new() },
        ),
        ("Commands", lines(&support.commands)),
        ("Evidence", lines(&support.quotes)),
        ("Triggers", traits.triggers.join(", ")),
        ("Only for", traits.hosts.join(", ")),
    ];
    facts.into_iter().filter(|(_, fact)| !fact.is_empty()).collect()
}
