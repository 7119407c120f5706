use std::io;
use std::process::{Command, Output};
use std::time::Duration;

use anyhow::{Result, bail};
use wellworn_core::service::Workspace;
use wellworn_core::service::sync::{
    ChosenSide, FolderChoice, LeftBehind, RunGit, Side, SyncChoices, SyncReport, SyncResult, SyncedSkill,
    Syncing, WhyLeft,
};
use wellworn_core::text::{count, list};

use crate::app::App;
use crate::failure::Reported;
use crate::output;

/// How long the worker waits for one fetch or push.
const DEADLINE: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub struct Args {
    /// Any git remote, such as a private repository. It is remembered
    remote: Option<String>,
    /// Show what would be sent and received, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Settle a conflict with this machine's text; may be repeated
    #[arg(long, value_name = "NAME")]
    keep_mine: Vec<String>,
    /// Settle a conflict with the remote's text; may be repeated
    #[arg(long, value_name = "NAME")]
    keep_theirs: Vec<String>,
    /// Say which of the remote's projects this one is: its name there, `new`, or `none` to leave it behind
    #[arg(long = "match", value_name = "PROJECT")]
    folder: Option<String>,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let workspace = app.workspace()?;
    let run_git: RunGit =
        if app.is_interactive() { &Command::output } else { &|git| without_prompts(git).output() };
    let syncing = Syncing::open(&workspace, args.remote.as_deref(), run_git)?;
    let choices = choices_of(&args, &workspace)?;
    if args.dry_run || syncing.is_first {
        let preview = syncing.preview(&choices)?;
        if args.dry_run && app.options.json {
            return output::json(&preview);
        }
        if !app.options.json {
            print_preview(&preview)?;
        }
        if args.dry_run {
            return print_what_waits(&preview);
        }
        app.confirm(&format!("Sync with {}, now and at each `wellworn sync`?", preview.remote))?;
    }
    let mut report = syncing.run(&choices)?;
    let has_refused = report.count(SyncResult::Refused) > 0;
    for name in args.keep_mine.iter().chain(&args.keep_theirs) {
        if !report.skills.iter().any(|skill| skill.name == *name && skill.result == SyncResult::Merged) {
            output::tell("warning", &format!("found no conflict over {name} to settle in this project"));
        }
    }
    if app.options.json {
        output::json(&report)?;
    } else {
        print_summary(&report)?;
        if app.is_interactive() {
            let answers = ask(&report)?;
            if !answers.sides.is_empty() || !answers.folders.is_empty() {
                report = syncing.run(&answers)?;
                print_summary(&report)?;
            }
        }
        print_what_waits(&report)?;
    }
    if has_refused { Err(Reported.into()) } else { Ok(()) }
}

/// For the worker: git never prompts, and is stopped if the remote does not answer.
pub fn run_git_unattended(git: &mut Command) -> io::Result<Output> {
    let finished = wellworn_providers::process::try_run(without_prompts(git), "", DEADLINE)?;
    Ok(Output { status: finished.status, stdout: finished.out.into(), stderr: finished.err.into() })
}

/// Keys, agents and credential helpers still work.
fn without_prompts(git: &mut Command) -> &mut Command {
    git.env("GIT_TERMINAL_PROMPT", "0").env("GIT_ASKPASS", "").env("GCM_INTERACTIVE", "never");
    // ssh then asks this program in place of the terminal.
    git.env("SSH_ASKPASS_REQUIRE", "force").env("SSH_ASKPASS", "false")
}

fn choices_of(args: &Args, workspace: &Workspace) -> Result<SyncChoices> {
    if let Some(name) = args.keep_mine.iter().find(|name| args.keep_theirs.contains(name)) {
        bail!(crate::failure::WrongUsage(format!("only one text of {name} can stay in use")));
    }
    let here = &workspace.project().id;
    let mut choices = SyncChoices::default();
    for (names, side) in [(&args.keep_mine, Side::Mine), (&args.keep_theirs, Side::Theirs)] {
        for name in names {
            for project in [None, Some(here.clone())] {
                choices.sides.push(ChosenSide { project, name: name.clone(), side });
            }
        }
    }
    if let Some(folder) = &args.folder {
        let choice = match folder.as_str() {
            "new" => FolderChoice::New,
            "none" => FolderChoice::StayBehind,
            _ => FolderChoice::Existing(folder.clone()),
        };
        choices.folders.push((here.clone(), choice));
    }
    Ok(choices)
}

fn shelf_of(skill: &SyncedSkill) -> &str {
    skill.project.as_deref().unwrap_or("personal")
}

fn print_preview(preview: &SyncReport) -> Result<()> {
    let mut rows = Vec::new();
    for skill in &preview.skills {
        let verb = match skill.result {
            SyncResult::Sent | SyncResult::Merged => "send",
            SyncResult::Received => "receive",
            _ => continue,
        };
        let what =
            if skill.is_deletion { format!("the deletion of {}", skill.name) } else { skill.name.clone() };
        rows.push([verb.to_owned(), shelf_of(skill).to_owned(), what]);
    }
    if !rows.is_empty() {
        output::table(["WOULD", "FROM", "SKILL"], rows, output::Last::Whole)?;
    }
    output::line(format!(
        "The branch `wellworn` of {} gets each skill's files, owner and state, and its project's remotes. \
         Evidence and conversations stay here.",
        preview.remote
    ))
}

fn print_summary(report: &SyncReport) -> Result<()> {
    let sent = report.count(SyncResult::Sent) + report.count(SyncResult::Merged);
    let received = report.count(SyncResult::Received);
    if sent + received == 0 {
        return output::line("Nothing to send or receive.");
    }
    output::line(format!("Sent {}, and received {received}.", count(sent, "skill")))
}

fn print_what_waits(report: &SyncReport) -> Result<()> {
    for skill in &report.skills {
        let SyncedSkill { name, cause, .. } = skill;
        let shelf = shelf_of(skill);
        if let Some(cause) = cause {
            output::tell("refused", &format!("{name} ({shelf}): {cause}"));
        } else if skill.result == SyncResult::Conflict {
            print_conflict(skill)?;
            output::line(format!(
                "Both texts are kept. In its project, run `wellworn sync --keep-mine {name}` or `--keep-theirs {name}`."
            ))?;
        }
    }
    for LeftBehind { folder, why, candidates, .. } in &report.left_behind {
        let options = list(&[&candidates[..], &["new".to_owned(), "none".to_owned()]].concat(), "or");
        let why = match why {
            WhyLeft::Excluded => "it is excluded, or learning is off there".to_owned(),
            WhyLeft::NoRemote => {
                "it has no git remote; to sync it, run `wellworn sync --match new` in its folder".to_owned()
            }
            WhyLeft::Ambiguous => {
                format!(
                    "it is not clear which project on the remote it is; in its folder, run `wellworn sync --match` with {options}"
                )
            }
        };
        output::tell("note", &format!("{} stays behind: {why}", folder.display()));
    }
    if !report.elsewhere.is_empty() {
        output::tell("note", &format!("only on other machines so far: {}", list(&report.elsewhere, "and")));
    }
    Ok(())
}

fn print_conflict(skill: &SyncedSkill) -> Result<()> {
    output::heading(&format!("conflict {} ({}): - mine, + theirs", skill.name, shelf_of(skill)))?;
    let mine = skill.mine.as_deref().unwrap_or_default();
    let theirs = skill.theirs.as_deref().unwrap_or_default();
    if mine == theirs { output::line("Only its other files differ.") } else { output::diff(mine, theirs) }
}

fn ask(report: &SyncReport) -> Result<SyncChoices> {
    let mut answers = SyncChoices::default();
    for skill in report.skills.iter().filter(|skill| skill.result == SyncResult::Conflict) {
        print_conflict(skill)?;
        let side = match output::choose("Keep [m]ine or [t]heirs, or decide [l]ater?", "mtl")? {
            Some('m') => Side::Mine,
            Some('t') => Side::Theirs,
            _ => continue,
        };
        answers.sides.push(ChosenSide { project: skill.project.clone(), name: skill.name.clone(), side });
    }
    for left in report.left_behind.iter().filter(|left| left.why == WhyLeft::Ambiguous) {
        output::heading(&format!("which project is {}?", left.folder.display()))?;
        let mut keys = "nbl".to_owned();
        for (key, candidate) in ('1'..='9').zip(&left.candidates) {
            keys.push(key);
            output::line(format!("[{key}] the remote's {candidate}"))?;
        }
        let choice = match output::choose("A [n]ew one, one that stays [b]ehind, or decide [l]ater?", &keys)?
        {
            Some('n') => FolderChoice::New,
            Some('b') => FolderChoice::StayBehind,
            Some(key @ '1'..='9') => {
                FolderChoice::Existing(left.candidates[key as usize - '1' as usize].clone())
            }
            _ => continue,
        };
        answers.folders.push((left.project.clone(), choice));
    }
    Ok(answers)
}
