use anyhow::Result;

use crate::app::App;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("change").required(true).multiple(true))]
pub struct Args {
    /// The skill
    name: String,
    /// Show it to the agent automatically
    #[arg(long, group = "change", conflicts_with = "manual")]
    auto: bool,
    /// Start it only by name
    #[arg(long, group = "change")]
    manual: bool,
    /// Let the learner patch and retire it again
    #[arg(long, group = "change")]
    hand_back: bool,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let library = app.library()?;
    let mut skill = library.own(&args.name)?;
    if args.auto || args.manual {
        skill = library.set_manual(&skill, args.manual)?;
    }
    if args.hand_back {
        skill = library.hand_back(&skill)?;
    }
    let verb = match (args.manual, args.auto) {
        (true, _) => "Started only by name:",
        (_, true) => "Shown automatically:",
        _ => "Handed back",
    };
    super::changed(app, &library, verb, skill)
}
