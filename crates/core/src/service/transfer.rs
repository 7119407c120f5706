//! Skills to and from files: importing, exporting and linting.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::mpsc;

use rayon::ThreadPoolBuilder;
use rayon::prelude::*;
use serde::Serialize;

use super::Workspace;
use super::skills::{self, OwnScope};
use crate::learn::admit;
use crate::library::import::ImportedSkill;
use crate::library::{self, Mark, OtherFile, Scope, Skill, Transfer, Transferred, find_skills};
use crate::skill::{self, Finding, Level, SkillFile};
use crate::store::LogKind;
use crate::{Error, Result, guard, text};

const MOST_NAMES_LOGGED: usize = 10;
/// Fields with which a host gives a skill powers, or runs commands for it.
const POWERFUL_FIELDS: [&str; 2] = ["allowed-tools", "hooks"];

/// Imports what is at `path`. A different skill of the same name is kept, unless `replace` is set.
pub fn import(workspace: &Workspace, path: &Path, scope: OwnScope, replace: bool) -> Result<Vec<Transfer>> {
    // Scanning a skill takes longer than storing it, so it goes on while the next are stored. On the shared
    // threads it would hold up the indexing, which keeps other writers waiting.
    let scanners = ThreadPoolBuilder::new().build().map_err(|error| Error::Invalid(error.to_string()))?;
    let (sender, scanned) = mpsc::channel();
    let mut transfers = scanners.in_place_scope(|scanners| {
        let scan = |imported: ImportedSkill| {
            let sender = sender.clone();
            scanners.spawn(move |_| {
                let marks = risky_lines_of(&imported.file, &imported.text, &imported.other_files);
                sender.send((imported.path, marks)).expect("the receiver outlives the scanners");
            });
        };
        library::import::import(&workspace.library, path, scope.into(), replace, &scan)
    })?;
    if transfers.is_empty() {
        return Err(Error::Invalid(format!("found no skill in {}", path.display())));
    }
    let mut marks_by_path: HashMap<PathBuf, Vec<Mark>> = scanned.try_iter().collect();
    for transfer in &mut transfers {
        transfer.marks = marks_by_path.remove(&transfer.path).unwrap_or_default();
    }
    log(workspace, &transfers)?;
    Ok(transfers)
}

/// The lines of someone else's skill that the user should read with care.
pub(super) fn risky_lines(text: &str, other_files: &[OtherFile]) -> Vec<Mark> {
    match SkillFile::parse(text) {
        Ok(file) => risky_lines_of(&file, text, other_files),
        Err(_) => Vec::new(),
    }
}

/// `file` is `text`, parsed.
fn risky_lines_of(file: &SkillFile, text: &str, other_files: &[OtherFile]) -> Vec<Mark> {
    let mut marks = admit::dangers_added(file, None);
    let header = text.strip_suffix(&file.body).unwrap_or_default();
    for line in header.lines() {
        if line
            .split_once(':')
            .is_some_and(|(key, _)| POWERFUL_FIELDS.contains(&key.trim_matches(['"', '\'', ' '])))
        {
            marks
                .push(Mark { line: line.to_owned(), why: "an agent may run commands for it unasked".into() });
        }
    }
    for OtherFile { name, bytes, .. } in other_files.iter().filter(|file| !file.bytes.contains(&0)) {
        for line in text::decode(bytes).lines() {
            if let Some(why) = guard::risk(line) {
                marks.push(Mark { line: format!("{name}: {}", line.trim()), why: why.to_owned() });
            }
        }
    }
    marks
}

pub enum Destination {
    Folder(PathBuf),
    /// The checkout's own skills folder, for a team.
    Repository {
        /// Those of [`quotes_for_team`] that the user has seen, and agreed to share.
        agreed_quotes: Vec<String>,
    },
}

/// A line that would take words of a conversation into the repository.
pub struct QuotingLine {
    pub skill: String,
    pub line: String,
}

/// With no `names`, all of the project's skills, and for a folder the personal ones too.
pub fn export(
    workspace: &Workspace,
    names: &[String],
    destination: Destination,
    replace: bool,
) -> Result<Vec<Transfer>> {
    let library = &workspace.library;
    let transfers = match destination {
        Destination::Folder(folder) => {
            let skills = chosen(workspace, names, Scope::Personal)?;
            library::export::export(library, &skills, &folder, replace)?
        }
        Destination::Repository { agreed_quotes } => {
            let skills = chosen_for_team(workspace, names)?;
            let home = &workspace.machine()?.installation.home;
            library::export::export_for_team(library, &skills, home, &agreed_quotes, replace)?
        }
    };
    log(workspace, &transfers)?;
    Ok(transfers)
}

/// Writes one line for all the skills that were imported or exported, since there may be thousands.
fn log(workspace: &Workspace, transfers: &[Transfer]) -> Result<()> {
    for (result, kind, direction) in
        [(Transferred::Imported, LogKind::Imported, "from"), (Transferred::Exported, LogKind::Exported, "to")]
    {
        let done: Vec<&Transfer> = transfers.iter().filter(|transfer| transfer.result == result).collect();
        let Some(first) = done.first() else { continue };
        let holds_all = |folder: &&Path| done.iter().all(|transfer| transfer.path.starts_with(folder));
        let place = first.path.ancestors().find(holds_all).unwrap_or(&first.path);
        let names: Vec<&str> = done.iter().map(|transfer| transfer.name.as_str()).collect();
        let subject = if names.len() <= MOST_NAMES_LOGGED {
            names.join(", ")
        } else {
            text::count(names.len(), "skill")
        };
        workspace.library.log().add(kind, &subject, &format!("{direction} {}", place.display()))?;
    }
    Ok(())
}

/// What the user must see before these skills go into the repository.
pub fn quotes_for_team(workspace: &Workspace, names: &[String]) -> Result<Vec<QuotingLine>> {
    let mut quotes = Vec::new();
    for skill in chosen_for_team(workspace, names)? {
        for line in library::export::quotes_for_team(&workspace.library, &skill)? {
            quotes.push(QuotingLine { skill: skill.name.clone(), line });
        }
    }
    Ok(quotes)
}

fn chosen_for_team(workspace: &Workspace, names: &[String]) -> Result<Vec<Skill>> {
    let skills = chosen(workspace, names, Scope::Project)?;
    match skills.iter().find(|skill| skill.is_archived()) {
        Some(deleted) => Err(Error::Invalid(format!("{} is archived", deleted.name))),
        None => Ok(skills),
    }
}

fn chosen(workspace: &Workspace, names: &[String], widest_scope: Scope) -> Result<Vec<Skill>> {
    if names.is_empty() {
        return in_use(workspace, widest_scope);
    }
    names.iter().map(|name| skills::own(workspace, name)).collect()
}

/// The skills that are in use here, up to `widest_scope`. One that a teammate has changed or removed is not.
fn in_use(workspace: &Workspace, widest_scope: Scope) -> Result<Vec<Skill>> {
    let library = &workspace.library;
    for scope in Scope::STORED {
        library.sync_packages(&library.shelf(scope))?;
    }
    let mut skills = Vec::new();
    for skill in library.skills().visible()? {
        if skill.is_live() && skill.shelf.scope <= widest_scope && !library.is_out_of_step(&skill)? {
            skills.push(skill);
        }
    }
    skills.dedup_by(|later, first| later.name == first.name);
    Ok(skills)
}

/// The places of these skills in the repository that a plain `git add` would pass over.
pub fn ignored_by_git(workspace: &Workspace, transfers: &[Transfer]) -> Vec<String> {
    let Some(checkout) = workspace.library.checkout() else { return Vec::new() };
    let mut ignored = Vec::new();
    for place in library::export::places_in_repository(&workspace.library, transfers) {
        let mut git = std::process::Command::new("git");
        git.current_dir(checkout).args(["check-ignore", "--quiet", "--"]).arg(&place);
        // Without git, or outside a repository, nothing is ignored.
        if git.output().is_ok_and(|output| output.status.success()) {
            ignored.push(place.display().to_string());
        }
    }
    ignored
}

/// A skill's file, read for linting.
pub struct FileToCheck {
    name: String,
    path: PathBuf,
    bytes: Vec<u8>,
    /// What it relies on that is gone from the checkout.
    stale: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct LocatedFinding {
    pub name: String,
    pub path: PathBuf,
    #[serde(flatten)]
    pub finding: Finding,
}

impl FileToCheck {
    /// Every skill that Wellworn keeps for this project.
    pub fn all_stored(workspace: &Workspace) -> Result<Vec<FileToCheck>> {
        workspace.library.sync_from_disk()?;
        let library = &workspace.library;
        library.read(|| {
            let mut files = Vec::new();
            for skill in library.skills().visible()?.into_iter().filter(|skill| !skill.is_archived()) {
                files.push(FileToCheck::of(workspace, library.open_stored(skill)?)?);
            }
            Ok(files)
        })
    }

    pub fn named(workspace: &Workspace, name: &str) -> Result<FileToCheck> {
        FileToCheck::of(workspace, skills::open(workspace, name)?)
    }

    /// The skills in a file or folder.
    pub fn at(path: &Path) -> Result<Vec<FileToCheck>> {
        let mut files = Vec::new();
        for found in find_skills(path)? {
            files.push(FileToCheck {
                path: found.path().to_owned(),
                bytes: found.read()?,
                name: found.name,
                stale: Vec::new(),
            });
        }
        Ok(files)
    }

    fn of(workspace: &Workspace, open: library::OpenSkill) -> Result<FileToCheck> {
        let stale = match &open.stored {
            Some(skill) => workspace.library.staleness(skill)?,
            None => Vec::new(),
        };
        Ok(FileToCheck {
            name: open.entry.name,
            path: open.entry.path.unwrap_or_default(),
            bytes: open.content.file,
            stale,
        })
    }
}

pub fn check(files: &[FileToCheck]) -> Vec<LocatedFinding> {
    let findings_of = |file: &FileToCheck| -> Vec<LocatedFinding> {
        let stale = file
            .stale
            .iter()
            .map(|gone| Finding { level: Level::Warning, message: format!("stale: {gone}") });
        let findings = skill::lint(&file.name, &file.bytes).into_iter().chain(stale);
        findings
            .map(|finding| LocatedFinding { name: file.name.clone(), path: file.path.clone(), finding })
            .collect()
    };
    files.par_iter().flat_map_iter(findings_of).collect()
}
