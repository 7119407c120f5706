use std::path::PathBuf;

use anyhow::Result;
use wellworn_core::library::Transferred;
use wellworn_core::service::transfer::{self, Destination, QuotingLine};

use crate::app::App;
use crate::output;

#[derive(clap::Args)]
pub struct Args {
    /// The folder to write packages into
    #[arg(required_unless_present = "repo", conflicts_with = "repo")]
    folder: Option<PathBuf>,
    /// Write these skills, or all of this project's, into the repository, for a team
    #[arg(long, value_name = "NAME", num_args = 0..)]
    repo: Option<Vec<String>>,
    /// Export only this skill; may be repeated [default: all project and personal skills]
    #[arg(long = "skill", value_name = "NAME")]
    skills: Vec<String>,
    /// Replace what is there and differs
    #[arg(long)]
    force: bool,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let is_for_team = args.repo.is_some();
    let workspace = if is_for_team { app.workspace()? } else { app.workspace_to_read()? };
    let names = [args.repo.unwrap_or_default(), args.skills].concat();
    let destination = match args.folder {
        Some(folder) => Destination::Folder(folder),
        None => {
            let quotes = transfer::quotes_for_team(&workspace, &names)?;
            Destination::Repository { agreed_quotes: agree_to(app, quotes)? }
        }
    };
    let transfers = transfer::export(&workspace, &names, destination, args.force)?;
    if is_for_team {
        for path in transfer::ignored_by_git(&workspace, &transfers) {
            output::tell("warning", &format!("git ignores {path}; `git add --force` gets it to your team"));
        }
    }
    let has_failed = transfers.iter().any(|transfer| transfer.result == Transferred::Refused);
    let has_written_any = transfers
        .iter()
        .any(|transfer| !matches!(transfer.result, Transferred::Refused | Transferred::Unchanged));
    let reported = super::import::report(app, "Exported", &transfers, has_failed);
    if is_for_team && has_written_any && !app.options.json {
        output::tell("hint", "commit .agents/skills and .claude/skills to share them with your team");
    }
    reported
}

/// Shows the words of the user's conversations that a team would read, and returns those that may go.
fn agree_to(app: &App, quotes: Vec<QuotingLine>) -> Result<Vec<String>> {
    let mut agreed = Vec::new();
    for of_one_skill in quotes.chunk_by(|first, next| first.skill == next.skill) {
        let name = &of_one_skill[0].skill;
        for quote in of_one_skill {
            output::tell("note", &format!("{name} quotes your conversation: {}", quote.line));
        }
        let question = format!("Share {name} with these words? [y/n]");
        if app.options.yes || app.is_interactive() && output::choose(&question, "yn")? == Some('y') {
            agreed.extend(of_one_skill.iter().map(|quote| quote.line.clone()));
        }
    }
    Ok(agreed)
}
