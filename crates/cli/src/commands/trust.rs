use anyhow::Result;
use wellworn_core::library::TrustStatus;
use wellworn_core::service::trust::{self, TrustCard};
use wellworn_core::text::count;

use crate::app::App;
use crate::{card, output};

#[derive(clap::Args)]
pub struct Args {
    /// Only these skills [default: all that are new or have changed]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Show them, and trust nothing
    #[arg(long)]
    dry_run: bool,
    /// Keep the trusted text as a private skill, which no longer follows the repository
    #[arg(long, value_name = "NAME", conflicts_with_all = ["names", "dry_run"])]
    detach: Option<String>,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let workspace = app.workspace()?;
    if let Some(name) = &args.detach {
        return super::report_change(app, &workspace, "Detached", trust::detach(&workspace, name)?);
    }
    let cards = trust::cards(&workspace, &args.names)?;
    let mut rows = Vec::new();
    for card in &cards {
        rows.push(serde_json::to_value(card)?);
        if !app.options.json {
            print(card)?;
        }
    }
    let waiting = cards.iter().filter(|card| card.is_waiting()).count();
    let trusts = waiting > 0 && !args.dry_run;
    if trusts {
        app.confirm(&format!("Let Wellworn send {} to your agents?", count(waiting, "skill")))?;
        for (card, row) in cards.into_iter().zip(&mut rows) {
            if card.is_waiting() {
                trust::trust(&workspace, card)?;
                row["status"] = serde_json::to_value(TrustStatus::Trusted)?;
            }
        }
    }
    if app.options.json {
        output::json(&rows)
    } else if trusts {
        output::line(format!("Trusted {}.", count(waiting, "skill")))
    } else if rows.is_empty() {
        output::line("The repository has no skills.")
    } else {
        output::line(format!("{} to trust.", count(waiting, "skill")))
    }
}

fn print(card: &TrustCard) -> Result<()> {
    let TrustCard { name, path, status, .. } = card;
    match status {
        TrustStatus::Trusted => return output::line(format!("{name} is trusted.")),
        TrustStatus::Gone => {
            return output::line(format!(
                "{name} is gone from this checkout, and is not used here. `wellworn trust --detach {name}` keeps it."
            ));
        }
        TrustStatus::Refused => {
            let cause = card.cause.as_deref().unwrap_or_default();
            output::tell("refused", &format!("{}: {cause}", path.display()));
            return Ok(());
        }
        TrustStatus::New | TrustStatus::Changed => {}
    }
    output::heading(&format!("{status} {name}"))?;
    let mut facts = vec![("File", path.display().to_string())];
    match &card.text_before {
        Some(before) if *status == TrustStatus::Changed => output::diff(before, &card.text)?,
        Some(_) => {
            output::line(&card.text)?;
            facts.push(("Replaces", "your own skill of this name, which stays in its history".to_owned()));
        }
        None => output::line(&card.text)?,
    }
    output::line(" ")?;
    card::print_marks(&card.marks)?;
    if !card.other_files.is_empty() {
        facts.push(("With", card.other_files.join(", ")));
    }
    output::facts(facts)
}
