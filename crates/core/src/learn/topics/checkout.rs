//! What history relies on that is no longer in the checkout.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use super::removals::{self, Removal};
use super::spelling::Spelling;
use super::{Doubt, History};
use crate::guard;
use crate::project::Reference;
use crate::shell::tools::{List, MANIFESTS};
use crate::shell::{Purpose, Role, path};

/// With no checkout, as on a server, only what the history shows being removed counts as gone.
#[derive(Clone, Debug, Default)]
pub struct CheckoutFacts {
    /// Files and folders, relative to the root.
    pub gone_paths: HashSet<String>,
    /// A folder, and a task such as `npm docs` that no manifest in or above that folder declares.
    pub gone_tasks: HashSet<(String, String)>,
    /// What the history shows being deleted or moved, and the checkout does not have.
    pub removals: Vec<Removal>,
}

impl CheckoutFacts {
    pub fn of(root: Option<&Path>, history: &History) -> CheckoutFacts {
        let mut removals = removals::find(history);
        let Some(root) = root else { return CheckoutFacts { removals, ..CheckoutFacts::default() } };
        removals.retain(|removal| !root.join(&*removal.path).exists());
        CheckoutFacts { removals, ..CheckoutFacts::read(root, history) }
    }

    /// Looks at `root` for all that `history` names. If hardly any of that is there, the history was
    /// made somewhere else, and the checkout says nothing about it.
    fn read(root: &Path, history: &History) -> CheckoutFacts {
        let mut paths: BTreeSet<String> = history.edits.iter().map(|edit| edit.path.to_string()).collect();
        let mut tasks = BTreeSet::new();
        for spelling in history.attempts.iter().map(|attempt| &attempt.spelling) {
            if spelling.run.is_in_checkout() && spelling.run.through.is_empty() {
                paths.insert(spelling.run.folder.to_string());
                paths.extend(script_of(spelling));
                paths.extend(project_file_of(spelling));
                if is_declared_task(spelling) {
                    tasks.insert((&*spelling.run.folder, &*spelling.task));
                }
            }
        }
        // What a build makes comes and goes.
        paths
            .retain(|path| !path.is_empty() && !path.split('/').any(|part| List::GeneratedFolders.has(part)));
        let named = paths.len();
        paths.retain(|path| !root.join(path).exists());
        let mut facts = CheckoutFacts::default();
        let mut found = named - paths.len();
        for (folder, task) in tasks {
            match is_declared(root, folder, task) {
                Some(true) => found += 1,
                Some(false) => {
                    facts.gone_tasks.insert((folder.to_owned(), task.to_owned()));
                }
                None => {}
            }
        }
        if found * 5 < paths.len() || found == 0 {
            return CheckoutFacts::default();
        }
        facts.gone_paths.extend(paths);
        facts
    }

    pub(super) fn lacks_file(&self, file: &str) -> bool {
        self.gone_paths.contains(file.trim_start_matches("./")) || self.removal_of(file).is_some()
    }

    /// The removals are in the order of their paths, so each folder above `file` can be looked up.
    fn removal_of(&self, file: &str) -> Option<&Removal> {
        let path = file.trim_start_matches("./");
        let mut ends = path.match_indices('/').map(|(slash, _)| slash).chain([path.len()]);
        let found = ends.find_map(|end| {
            self.removals.binary_search_by(|removal| (*removal.path).cmp(&path[..end])).ok()
        })?;
        Some(&self.removals[found]).filter(|removal| removal.covers(file))
    }

    /// The files that a test or a linter is pointed at do not count: the command works for others too.
    fn removal_needed_by(&self, spelling: &Spelling) -> Option<&Removal> {
        if self.removals.is_empty() || !spelling.run.is_in_checkout() || !spelling.run.through.is_empty() {
            return None;
        }
        let mut needed = vec![spelling.run.folder.to_string()];
        needed.extend(script_of(spelling));
        if spelling.command.role == Role::Work && !spelling.picks_part() {
            needed.extend(removals::paths_named(spelling));
        }
        needed.iter().find_map(|path| self.removal_of(&format!("./{path}")))
    }

    /// What this command needs and would no longer find.
    pub(super) fn gone_from(&self, spelling: &Spelling) -> Option<Doubt> {
        if let Some(removal) = self.removal_needed_by(spelling) {
            return Some(Doubt::Gone(removal.path.clone()));
        }
        if self.gone_paths.is_empty() && self.gone_tasks.is_empty() {
            return None;
        }
        let folder = spelling.run.folder.to_string();
        let gone = if self.gone_tasks.contains(&(folder.clone(), spelling.task.clone())) {
            Some(spelling.task.clone())
        } else {
            let mut needed = script_of(spelling).into_iter().chain(project_file_of(spelling)).chain([folder]);
            needed.find(|path| self.gone_paths.contains(path))
        };
        gone.map(|gone| Doubt::Gone(guard::clean(&gone)))
    }
}

/// The project's script that the command runs.
fn script_of(spelling: &Spelling) -> Option<String> {
    let program = spelling.command.program();
    let is_file =
        program.contains(['/', '.']) && !path::is_absolute(program) && !program.contains(['$', '~']);
    (spelling.command.is_project_task() && is_file).then(|| path::join(&spelling.run.folder, program))
}

/// The file that a build is pointed at, as in `dotnet build app/app.csproj`.
fn project_file_of(spelling: &Spelling) -> Option<String> {
    let operand = spelling.command.arguments().into_iter().next()?;
    let has_ending = Path::new(&operand).extension().is_some();
    let is_plain =
        !operand.starts_with(['-', '.']) && !operand.contains(['$', '~', '*', '=', ':', '@', '\\']);
    let is_build = spelling.command.purpose == Purpose::Build && spelling.run.through.is_empty();
    if is_build && has_ending && is_plain && !path::is_absolute(&operand) {
        Some(path::join(&spelling.run.folder, &operand))
    } else {
        None
    }
}

/// Whether it surely runs a task of the nearest manifest. `pnpm tsc` may run a dependency's program.
fn is_declared_task(spelling: &Spelling) -> bool {
    let command = &spelling.command;
    let is_redirected = command.packages().next().is_some()
        || command.words.iter().any(|word| List::FolderFlags.has(word) || word == "-r" || word == "-f");
    let may_be_program = matches!(command.program(), "pnpm" | "yarn" | "bun")
        && !command.words.iter().any(|word| word == "run")
        && !spelling.task.contains(':');
    command.is_project_task() && !is_redirected && !may_be_program
}

/// `None` if there is no manifest to ask.
fn is_declared(root: &Path, folder: &str, task: &str) -> Option<bool> {
    let (runner, name) = task.split_once(' ')?;
    let name = name.split(' ').next().unwrap_or_default();
    let kinds = MANIFESTS.iter().filter(|kind| kind.runners.contains(&runner));
    let mut answer = None;
    for file in kinds.flat_map(|kind| kind.files) {
        for folder in Path::new(folder).ancestors() {
            let manifest = path::join(&folder.to_string_lossy(), file);
            let Ok(text) = crate::files::read_text(&root.join(&manifest)) else { continue };
            // Tasks may also come from included files, from a folder of scripts or from a pattern.
            let has_others = !file.ends_with(".json")
                && ["include", "import", "%", "[tools]"].iter().any(|sign| text.contains(sign));
            if has_others || (Reference::Task { manifest, name: name.to_owned() }).exists(root) {
                return Some(true);
            }
            answer = Some(false);
        }
    }
    answer
}
