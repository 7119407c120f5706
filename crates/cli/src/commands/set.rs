use anyhow::Result;
use wellworn_core::service::skills::{self, SkillAction};

use crate::app::App;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("change").required(true).multiple(true))]
pub struct Args {
    /// The skill
    name: String,
    /// Show it to the agent automatically
    #[arg(long, group = "change", conflicts_with = "manual")]
    auto: bool,
    /// Send it only when a prompt names it
    #[arg(long, group = "change")]
    manual: bool,
    /// Make it a learned skill, which Wellworn may improve and retire
    #[arg(long, group = "change")]
    hand_back: bool,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let (mut action, verb) = match (args.manual, args.auto) {
        (true, _) => (SkillAction::Manual, "Started only by name:"),
        (_, true) => (SkillAction::Auto, "Shown automatically:"),
        _ => (SkillAction::HandBack, "Handed back"),
    };
    if args.hand_back && (args.manual || args.auto) {
        // Any other change makes the skill the user's, so handing back comes last.
        skills::change(&app.workspace()?, &args.name, action.into())?;
        action = SkillAction::HandBack;
    }
    super::change(app, &args.name, action.into(), verb)
}
