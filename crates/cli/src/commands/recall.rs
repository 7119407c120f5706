use anyhow::{Result, ensure};
use wellworn_core::recall::{Conversation, Delivered, Message};
use wellworn_core::service::recalling::Recalling;
use wellworn_hosts::Host;
use wellworn_hosts::hook::Delivery;

use crate::app::App;
use crate::output::{self, Last};

#[derive(clap::Args)]
pub struct Args {
    /// The prompt, or - to read it from standard input
    prompt: String,
    /// The file that is being worked on
    #[arg(long)]
    file: Option<String>,
    /// Answer as this agent would be answered
    #[arg(long, value_parser = super::host)]
    host: Option<&'static dyn Host>,
    /// Say why each near skill was sent or not
    #[arg(long)]
    explain: bool,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let prompt = if args.prompt == "-" {
        wellworn_core::text::decode(&crate::input::standard()?).into_owned()
    } else {
        args.prompt
    };
    ensure!(!prompt.trim().is_empty() || args.file.is_some() || app.options.json, "the prompt is empty");
    let mut message = Message::new(args.host.map_or(Delivery::USUAL, Host::delivery).limit);
    let selection = Recalling::thorough(&app.workspace()?, args.host.map(Host::name))?.with(|recall| {
        recall.for_prompt(&prompt, args.file.as_deref(), &mut Conversation::default(), &mut message)
    });
    if app.options.json {
        return output::json(&selection);
    }
    if selection.ranked.is_empty() && selection.explanation.is_empty() {
        return output::line("No skill shares a word with this prompt.");
    }
    if args.explain {
        return output::table(
            ["NAME", "SENT", "WHY"],
            selection
                .explanation
                .into_iter()
                .map(|reason| [reason.name, reason.sent.to_string(), reason.why]),
            Last::Whole,
        );
    }
    let sent = |name: &str| {
        selection
            .explanation
            .iter()
            .find(|reason| reason.name == name)
            .map_or(Delivered::Nothing, |reason| reason.sent)
            .to_string()
    };
    let unranked =
        selection.triggered.iter().filter(|name| selection.ranked.iter().all(|ranked| ranked.name != **name));
    let ranked = selection.ranked.iter().map(|ranked| {
        [ranked.name.clone(), format!("{:.1}", ranked.score), sent(&ranked.name), ranked.description.clone()]
    });
    output::table(
        ["NAME", "SCORE", "SENT", "DESCRIPTION"],
        unranked.map(|name| [name.clone(), "-".into(), sent(name), String::new()]).chain(ranked),
        Last::Cut,
    )
}
