use anyhow::Result;
use serde_json::{Value, json};
use wellworn_core::learn::review::Receipt;
use wellworn_core::{Error, text, time};

use crate::app::App;
use crate::{card, output};

#[derive(clap::Args)]
pub struct Args {
    /// A skill or a proposal
    name: String,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let library = app.library()?;
    let mut proposals = Vec::new();
    for proposal in library.proposals()?.into_iter().filter(|proposal| proposal.name == args.name) {
        proposals.push((
            proposal.draft.review.as_ref().map(|id| library.receipt(id)).transpose()?.flatten(),
            proposal,
        ));
    }
    let skill = library.find(&args.name)?;
    if skill.is_none() && proposals.is_empty() {
        return Err(Error::NoSuchSkill(args.name).into());
    }
    let revisions = skill.as_ref().map(|skill| library.history(skill)).transpose()?.unwrap_or_default();
    let imported = skill.as_ref().map(|skill| library.imported_counts(skill)).transpose()?.flatten();
    let uses = skill.as_ref().map(|skill| library.uses(skill)).transpose()?.unwrap_or_default();
    if app.options.json {
        let imported = imported
            .map(|(invocations, successes)| json!({"invocations": invocations, "successes": successes}));
        let proposals: Vec<Value> = proposals
            .iter()
            .map(|(receipt, proposal)| output::merged([card::json(proposal), json!({"receipt": receipt})]))
            .collect();
        let revisions: Vec<Value> = revisions.iter().map(super::history::json).collect();
        return output::json(
            &json!({"name": args.name, "proposals": proposals, "revisions": revisions, "imported": imported, "uses": uses}),
        );
    }
    for (receipt, proposal) in &proposals {
        let draft = &proposal.draft;
        output::heading(&format!(
            "{} proposed by the {} on {}: {}",
            draft.change,
            draft.source,
            time::date(proposal.created_at),
            proposal.status
        ))?;
        output::facts(card::facts(proposal).into_iter().chain(receipt.iter().flat_map(receipt_facts)))?;
    }
    if !revisions.is_empty() {
        output::heading("revisions")?;
        super::history::print(&revisions)?;
    }
    if !uses.is_empty() {
        output::heading("outcomes")?;
        let outcome = |succeeded: Option<bool>| {
            succeeded.map_or("not counted", |it| if it { "succeeded" } else { "failed" }).to_owned()
        };
        let rows = uses
            .into_iter()
            .map(|it| [time::iso(it.at), it.host, it.revision.to_string(), outcome(it.succeeded), it.why]);
        output::table(["WHEN", "HOST", "REVISION", "OUTCOME", "WHY"], rows, output::Last::Whole)?;
    }
    Ok(())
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
