//! A proposal as a person sees it.

use anyhow::Result;
use console::style;
use wellworn_core::guard::printable;
use wellworn_core::library::Mark;
use wellworn_core::service::proposals::ProposalCard;
use wellworn_core::text;

use crate::output;

pub fn print(card: &ProposalCard) -> Result<()> {
    output::heading(&format!("{} {}", card.action, card.name))?;
    match &card.text_before {
        Some(before) => output::diff(before, &card.text)?,
        None => output::line(format!("{}\n\n{}", card.description, card.body))?,
    }
    output::line(" ")?;
    print_marks(&card.marks)?;
    if let Some(why) = &card.stale_because {
        output::facts([("Stale", format!("{why}, so it can no longer be approved"))])?;
    }
    output::facts(card.facts())
}

pub fn print_marks(marks: &[Mark]) -> Result<()> {
    for Mark { line, why } in marks {
        output::styled(&style(printable(&format!("! {line}\n  ↳ {why}"))).yellow().to_string())?;
    }
    Ok(())
}

/// The card as plain text, for a dialog in a host.
pub fn text(card: &ProposalCard) -> String {
    let content = match &card.text_before {
        Some(before) => text::diff(before, &card.text),
        None => card.text.clone(),
    };
    let marks: String = card.marks.iter().map(|Mark { line, why }| format!("! {line} ({why})\n")).collect();
    printable(&format!("Proposal: {} {}\n\n{content}\n{marks}Why: {}\n", card.action, card.name, card.reason))
        .into_owned()
}
