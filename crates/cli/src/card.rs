//! A proposal as a person sees it, and as a script does.

use anyhow::Result;
use console::style;
use wellworn_core::guard::printable;
pub use wellworn_core::library::card::{facts, json};
use wellworn_core::library::{Change, Library, Mark, Proposal};

use crate::output;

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

/// The card as plain text, for a dialog in a host.
pub fn text(library: &Library, proposal: &Proposal) -> Result<String> {
    let before = library.text_before(proposal)?.filter(|_| proposal.draft.change == Change::Patch);
    let content = before.map_or_else(
        || proposal.draft.text.clone(),
        |before| wellworn_core::text::diff(&before, &proposal.draft.text),
    );
    let marks: String =
        proposal.draft.marks.iter().map(|Mark { line, why }| format!("! {line} ({why})\n")).collect();
    Ok(printable(&format!(
        "Proposal: {} {}\n\n{content}\n{marks}Why: {}\n",
        proposal.draft.change, proposal.name, proposal.draft.reason
    ))
    .into_owned())
}
