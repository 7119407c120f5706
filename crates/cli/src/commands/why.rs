use anyhow::Result;
use serde_json::{Value, json};
use wellworn_core::learn::review::Receipt;
use wellworn_core::service::outcomes::{self, Provenance};
use wellworn_core::upkeep::Use;
use wellworn_core::{text, time};

use crate::app::App;
use crate::output;

#[derive(clap::Args)]
pub struct Args {
    /// A skill or a proposal
    name: String,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let Provenance { proposals, revisions, imported, uses, effect } =
        outcomes::provenance(&app.workspace_to_read()?, &args.name)?;
    if app.options.json {
        let with_receipts =
            proposals.iter().map(|card| output::merged([json!(card), json!({"receipt": card.receipt})]));
        let proposals: Vec<Value> = with_receipts.collect();
        return output::json(
            &json!({"name": args.name, "proposals": proposals, "revisions": revisions, "imported": imported, "uses": uses, "effect": effect}),
        );
    }
    for card in &proposals {
        output::heading(&format!(
            "{} proposed by the {} on {}: {}",
            card.action,
            card.source,
            time::date(card.created_at),
            card.status
        ))?;
        output::facts(card.facts().into_iter().chain(card.receipt.iter().flat_map(receipt_facts)))?;
    }
    if !revisions.is_empty() {
        output::heading("revisions")?;
        super::history::print(&revisions)?;
    }
    if !uses.is_empty() {
        output::heading("outcomes")?;
        let header = ["WHEN", "HOST", "REVISION", "OUTCOME", "WHY"];
        output::table(header, uses.into_iter().map(row), output::Last::Whole)?;
    }
    if let Some(effect) = effect {
        output::heading("effect")?;
        output::line(format!("{}: {effect}.", args.name))?;
    }
    Ok(())
}

fn row(used: Use) -> [String; 5] {
    let outcome = match used.succeeded {
        Some(true) => "succeeded",
        Some(false) => "failed",
        None => "not counted",
    };
    [time::iso(used.at), used.host, used.revision.to_string(), outcome.to_owned(), used.why]
}

fn receipt_facts(receipt: &Receipt) -> [(&'static str, String); 3] {
    let usage = receipt.usage;
    let answered = receipt.model.as_ref().map(|model| format!(", answered by {model}")).unwrap_or_default();
    let cost = usage.usd.map(|usd| format!(", ${usd:.4}")).unwrap_or_default();
    let short = |digest: &str| text::shorten(digest, 13);
    [
        ("Reviewer", format!("{}{answered}", receipt.profile)),
        (
            "Cost",
            format!(
                "{}, {} tokens in ({} cached), {} out{cost}",
                text::count(receipt.calls as usize, "call"),
                usage.input,
                usage.cached,
                usage.output
            ),
        ),
        (
            "Receipt",
            format!(
                "prompt version {}, job {}, operation {}",
                receipt.prompt_version,
                short(&receipt.job),
                short(&receipt.operations.concat())
            ),
        ),
    ]
}
