//! A proposal as a person sees it, and as a script does.

use anyhow::Result;
use console::style;
use serde_json::{Value, json};
use wellworn_core::guard::{Clean, printable};
use wellworn_core::library::{Change, Library, Mark, Proposal};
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
        "marks": proposal.draft.marks,
        "triggers": proposal.file.traits.triggers,
        "status": proposal.status,
        "source": proposal.draft.source,
        "created_at": time::iso(proposal.created_at),
    })
}

pub fn print(library: &Library, proposal: &Proposal) -> Result<()> {
    output::heading(&format!("{} {}", proposal.draft.change, proposal.name))?;
    match library.text_before(proposal)?.filter(|_| proposal.draft.change == Change::Patch) {
        Some(before) => output::diff(&before, &proposal.draft.text)?,
        None => output::line(format!("{}\n\n{}", proposal.file.description, proposal.file.body))?,
    }
    output::line(" ")?;
    for Mark { line, why } in &proposal.draft.marks {
        output::styled(&style(printable(&format!("! {line}\n  ↳ {why}"))).yellow().to_string())?;
    }
    output::facts(facts(proposal))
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

/// The card as plain text, for a dialog in a host.
pub fn text(library: &Library, proposal: &Proposal) -> Result<String> {
    let before = library.text_before(proposal)?.filter(|_| proposal.draft.change == Change::Patch);
    let content = before
        .map_or_else(|| proposal.draft.text.clone(), |before| text::diff(&before, &proposal.draft.text));
    let marks: String =
        proposal.draft.marks.iter().map(|Mark { line, why }| format!("! {line} ({why})\n")).collect();
    Ok(printable(&format!(
        "Proposal: {} {}\n\n{content}\n{marks}Why: {}\n",
        proposal.draft.change, proposal.name, proposal.draft.reason
    ))
    .into_owned())
}
