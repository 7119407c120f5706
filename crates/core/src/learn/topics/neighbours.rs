//! Other repositories that work on this one keeps leading to, such as its wiki or a library's source.
//! Nothing in the checkout tells an agent that they are on this machine.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use super::count::{Happening, commonest, group, is_spread_out, moments, sessions};
use super::habits::FEWEST_SESSIONS;
use super::history::{History, Moment};
use super::spelling::is_scratch;
use super::{Neighbour, TaskShape, Topic, TopicKind};
use crate::evidence::CommandRun;
use crate::guard;
use crate::shell::words::{self, unquote};
use crate::shell::{Outcome, path};

const MOST_NEIGHBOURS: usize = 5;
const MOST_PARTS: usize = 4;
/// A folder may be another copy of the project. This many files show that it is, or that it is not.
const FILES_THAT_TELL: usize = 2;

/// A command named a path outside the checkout, or ran there.
pub(super) struct Outing {
    pub moment: Moment,
    path: String,
    /// The command shows that a repository starts at `path`, by running git there.
    is_repository: bool,
    is_commit: bool,
}

impl Happening for Outing {
    fn moment(&self) -> Moment {
        self.moment
    }
}

impl Outing {
    pub fn all_in(run: &CommandRun, moment: Moment) -> Vec<Outing> {
        let may_leave = !run.is_in_checkout() || run.text.contains("~/") || run.text.contains("../");
        if !may_leave || !run.through.is_empty() || run.outcome == Outcome::Failed {
            return Vec::new();
        }
        let words: Vec<String> = words::split(&run.text, run.dialect).into_iter().map(unquote).collect();
        let mut folder = run.folder.to_string();
        let mut operands = words.get(1..).unwrap_or_default();
        let is_git = words.first().is_some_and(|program| program == "git");
        if let [flag, target, rest @ ..] = operands
            && is_git
            && flag == "-C"
        {
            folder = seen_from(&folder, target);
            operands = rest;
        }
        let is_commit = is_git && operands.first().is_some_and(|verb| verb == "commit");
        let mut outings = Vec::new();
        for operand in operands.iter().filter(|word| word.contains(['/', '.']) && !word.contains([' ', '=']))
        {
            let path = seen_from(&folder, operand);
            outings.push(Outing { moment, path, is_repository: false, is_commit: false });
        }
        outings.push(Outing { moment, path: folder, is_repository: is_git, is_commit });
        outings.retain(|outing| is_lasting_and_outside(&outing.path));
        outings
    }
}

fn seen_from(folder: &str, operand: &str) -> String {
    if operand.starts_with("~/") {
        operand.trim_end_matches('/').to_owned()
    } else {
        path::join(folder, operand)
    }
}

/// Hidden folders hold tools' settings, and a worktree lasts for one piece of work.
fn is_lasting_and_outside(path: &str) -> bool {
    let is_outside = path.starts_with("~/") || path.starts_with("../");
    is_outside
        && !is_scratch(path)
        && !path.contains("/.")
        && !path.contains("worktree")
        && !path.contains(['$', '['])
}

/// One topic for them all.
pub(super) fn find(history: &History) -> Option<Topic> {
    let mut found = Vec::new();
    let mut all_moments = Vec::new();
    let own_files: HashSet<&str> = history.edits.iter().map(|edit| &*edit.path).collect();
    for roots in repositories(history).into_values() {
        let mut visits = Vec::new();
        for outing in &history.outings {
            if let Some(inside) = roots.iter().find_map(|root| path::below(&outing.path, &root.path)) {
                visits.push((outing, inside));
            }
        }
        let moments = moments(visits.iter().map(|(outing, _)| *outing));
        let named: HashSet<&str> = visits.iter().map(|(_, inside)| *inside).collect();
        let shared = named.iter().filter(|file| file.contains('/') && own_files.contains(*file)).count();
        let foreign = named.iter().filter(|file| is_file(file) && !own_files.contains(*file)).count();
        let is_another_project = shared < FILES_THAT_TELL && foreign >= FILES_THAT_TELL;
        if sessions(&moments) < FEWEST_SESSIONS || !is_spread_out(&moments) || !is_another_project {
            continue;
        }
        let (folder, _) = commonest(&roots, |root| &root.path)?;
        found.push(Neighbour {
            folder: guard::clean(folder),
            sessions: sessions(&moments),
            committed_in: sessions(
                visits.iter().map(|(outing, _)| *outing).filter(|outing| outing.is_commit),
            ),
            parts: usual_parts(&visits),
        });
        all_moments.extend(moments);
    }
    found.sort_by_key(|neighbour| Reverse(neighbour.sessions));
    found.truncate(MOST_NEIGHBOURS);
    let title = found.first()?.folder.clone();
    let topic = Topic::new(TopicKind::Task, "neighbours".to_owned(), &title, &all_moments, history);
    Some(Topic { shape: TaskShape::Neighbours(found), ..topic }.ranked())
}

/// By its folder's name, one outing for each session and spelling of a repository's path.
fn repositories(history: &History) -> BTreeMap<&str, Vec<&Outing>> {
    let mut seen = HashSet::new();
    let mut roots: Vec<&Outing> = history.outings.iter().filter(|outing| outing.is_repository).collect();
    roots.retain(|root| seen.insert((&root.path, root.moment.session)));
    // Git also runs in a repository's subfolders.
    let paths: HashSet<&str> = roots.iter().map(|root| root.path.as_str()).collect();
    roots.retain(|root| !root.path.match_indices('/').any(|(end, _)| paths.contains(&root.path[..end])));
    group(roots, |root| path::file_name(&root.path))
}

/// `origin/main` and `v1.2..HEAD` look like paths, and are none.
fn is_file(path: &str) -> bool {
    let ending = path::file_name(path).rsplit_once('.').map_or("", |(_, ending)| ending);
    !ending.is_empty()
        && ending.bytes().all(|byte| byte.is_ascii_lowercase())
        && !path.contains("..")
        && !path.contains('*')
}

/// The files and folders at its top that several sessions named, the commonest first.
fn usual_parts(visits: &[(&Outing, &str)]) -> Vec<guard::Clean> {
    let mut parts = Vec::new();
    for (part, visits) in group(visits, |(_, inside)| inside.split_inclusive('/').next().unwrap_or_default())
    {
        let named_in = sessions(visits.iter().map(|(outing, _)| *outing));
        if named_in > 1 && visits.iter().any(|(_, inside)| is_file(inside)) {
            parts.push((Reverse(named_in), part));
        }
    }
    parts.sort();
    parts.into_iter().take(MOST_PARTS).map(|(_, part)| guard::clean(part)).collect()
}
