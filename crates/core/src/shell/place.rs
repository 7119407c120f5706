//! Which checkout a folder lies in, so that a command's folder means the same in every worktree.

use std::cell::{OnceCell, RefCell};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::path::{below, has_drive, is_absolute, join};
use super::tools::List;
use crate::files;

/// Where a session ran: its checkout's root and its own starting folder.
#[derive(Debug, Default)]
pub struct Place {
    root: String,
    start: String,
    looks_on_disk: bool,
    /// `root` with its links followed.
    real_root: OnceCell<Option<RealPath>>,
    /// Checkouts that are known without looking.
    known: RefCell<Vec<CheckoutLocation>>,
    /// What [`Place::locate`] has answered. Nearly all of a session's commands run in a few folders.
    located: Remembered<Option<Rc<CheckoutLocation>>>,
    /// A session's files share most of their folders, so the disk is asked about each only once: whether it
    /// exists, where its links lead and whether it is a working tree.
    existing: Remembered<bool>,
    resolved: Remembered<Option<PathBuf>>,
    working_trees: Remembered<bool>,
}

/// The answers to one question, by path.
#[derive(Debug, Default)]
struct Remembered<T>(RefCell<FxHashMap<String, T>>);

impl<T: Clone> Remembered<T> {
    fn or_ask(&self, path: &str, ask: impl FnOnce() -> T) -> T {
        if let Some(answer) = self.0.borrow().get(path) {
            return answer.clone();
        }
        let answer = ask();
        self.0.borrow_mut().insert(path.to_owned(), answer.clone());
        answer
    }
}

/// A path with the links resolved in as much of it as exists.
#[derive(Debug)]
struct RealPath {
    path: String,
    /// No longer part of `path` exists.
    existing_length: usize,
}

/// A place in a checkout.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CheckoutLocation {
    /// The root of the working tree.
    pub root: String,
    /// The working tree that this one is known to be a worktree of, or else `root` again.
    pub repository: String,
    /// Relative to `root`, and empty for the root itself.
    pub path: String,
}

impl CheckoutLocation {
    fn new(root: &str, path: &str) -> CheckoutLocation {
        CheckoutLocation { root: root.to_owned(), repository: root.to_owned(), path: path.to_owned() }
    }
}

impl Place {
    /// A place that is known by its text alone, since the session may have run on another machine.
    pub fn new(root: &str, start: &str) -> Place {
        Place { root: normal(root), start: normal(start), ..Place::default() }
    }

    /// Also finds checkouts and follows links on this machine's disk.
    pub fn on_disk(self) -> Place {
        Place { looks_on_disk: true, ..self }
    }

    /// Adds the roots of checkouts that may no longer exist.
    pub fn with_checkouts(self, roots: impl IntoIterator<Item = impl AsRef<str>>) -> Place {
        for root in roots {
            self.known.borrow_mut().push(CheckoutLocation::new(&normal(root.as_ref()), ""));
        }
        self
    }

    /// Notes that a command in `folder` made a worktree at `root`.
    pub(super) fn add_worktree(&self, root: &str, folder: &str) {
        if let Some(from) = self.locate(folder) {
            let repository = from.repository.clone();
            self.known.borrow_mut().push(CheckoutLocation { repository, ..CheckoutLocation::new(root, "") });
            self.located.0.borrow_mut().clear();
        }
    }

    /// Whether `location` is in the session's own checkout, or in a worktree that is known to be one of its.
    pub fn is_own(&self, location: &CheckoutLocation) -> bool {
        below(&self.root, &location.repository)
            .is_some_and(|rest| rest.is_empty() || worktree_length(rest).is_some())
    }

    /// `path`, seen from the starting folder, made absolute.
    pub fn absolute(&self, path: &str) -> String {
        self.resolve(&self.start, path)
    }

    /// `path`, seen from `folder`, made absolute and spelled as the session's root is.
    pub fn resolve(&self, folder: &str, path: &str) -> String {
        let absolute = normal(&join(folder, path));
        if let Some(rest) = ["~", "$HOME", "${HOME}", "$env:USERPROFILE", "%USERPROFILE%"]
            .iter()
            .find_map(|home| below(&absolute, home))
        {
            return join(self.home(rest).unwrap_or("~"), rest);
        }
        // Git Bash and WSL write `D:/shop` as `/d/shop` and `/mnt/d/shop`.
        let mounted = absolute.strip_prefix("/mnt").unwrap_or(&absolute);
        match mounted.as_bytes() {
            [b'/', letter, b'/', ..] if has_drive(&self.root) && letter.is_ascii_alphabetic() => {
                normal(&format!("{}:{}", char::from(*letter), &mounted[2..]))
            }
            _ => absolute,
        }
    }

    /// The home folder, given that `~/rest` was named. A transcript does not record it, but it is the
    /// folder above the root from which `rest` leads back into the root, or else the usual one.
    fn home(&self, rest: &str) -> Option<&str> {
        let mut above_root = self.root.match_indices('/').map(|(index, _)| &self.root[..index]);
        let leads_back =
            above_root.clone().find(|home| below(&format!("{home}/{rest}"), &self.root).is_some());
        leads_back.or_else(|| {
            above_root.find(|folder| {
                let parent = folder.rsplit_once('/').map_or("", |(parent, _)| parent);
                *folder == "/root" || parent.ends_with("/home") || parent.ends_with("/Users")
            })
        })
    }

    /// The absolute path of a folder of the session's checkout.
    pub fn at(&self, folder: &str) -> String {
        join(&self.root, folder)
    }

    /// An absolute path relative to the session's checkout or one of its worktrees, or `None` elsewhere.
    pub fn relative(&self, absolute: &str) -> Option<String> {
        self.locate(absolute).filter(|location| self.is_own(location)).map(|location| location.path.clone())
    }

    /// The innermost checkout that holds an absolute path.
    pub fn locate(&self, absolute: &str) -> Option<Rc<CheckoutLocation>> {
        self.located.or_ask(absolute, || self.innermost_checkout(absolute).map(Rc::new))
    }

    fn innermost_checkout(&self, absolute: &str) -> Option<CheckoutLocation> {
        if self.root.is_empty() {
            let is_inside = !is_absolute(absolute) && !absolute.starts_with("..");
            return if is_inside { Some(CheckoutLocation::new("", absolute)) } else { None };
        }
        let mut candidates = Vec::new();
        candidates.extend(self.find_on_disk(absolute));
        if let Some(path) = below(absolute, &self.root) {
            candidates.push(CheckoutLocation::new(&self.root, path));
        }
        for known in self.known.borrow().iter() {
            if let Some(path) = below(absolute, &known.root) {
                candidates.push(CheckoutLocation { path: path.to_owned(), ..known.clone() });
            }
        }
        // Of equals the last is taken, since a worktree that we saw being made knows its repository.
        let mut location = candidates.into_iter().rev().min_by_key(|location| location.path.len())?;
        // The worktree may be gone by now.
        if let Some(length) = worktree_length(&location.path) {
            location.root = format!("{}/{}", location.root, &location.path[..length]);
            location.path = location.path[length..].trim_start_matches('/').to_owned();
        }
        Some(location)
    }

    fn find_on_disk(&self, absolute: &str) -> Option<CheckoutLocation> {
        // `//host/share` would be a call over the network.
        if !self.looks_on_disk || !Path::new(absolute).is_absolute() || absolute.starts_with("//") {
            return None;
        }
        let real = self.real_path(absolute)?;
        let own_root = self.real_root.get_or_init(|| self.real_path(&self.root)).as_ref()?;
        for folder in Path::new(&real.path).ancestors() {
            let root = folder.as_os_str();
            // A project outside git has no `.git` to find.
            if root == own_root.path.as_str() {
                return Some(CheckoutLocation::new(&self.root, below(&real.path, &own_root.path)?));
            }
            if root.len() <= real.existing_length
                && let Some(root) = root.to_str()
                && self.working_trees.or_ask(root, || files::is_working_tree(folder))
            {
                return Some(CheckoutLocation::new(root, below(&real.path, root)?));
            }
        }
        None
    }

    /// It goes down from the top, since nothing need be asked about what lies in a folder that is gone.
    fn real_path(&self, absolute: &str) -> Option<RealPath> {
        let mut existing = "";
        for part in absolute.split_inclusive('/') {
            let longer = &absolute[..existing.len() + part.len()];
            if !self.existing.or_ask(longer, || Path::new(longer).exists()) {
                break;
            }
            existing = longer;
        }
        let real = self.resolved.or_ask(existing, || dunce::canonicalize(existing).ok())?;
        let path = normal(real.join(&absolute[existing.len()..]).to_str()?);
        Some(RealPath { path, existing_length: real.as_os_str().len() })
    }

    /// `word` with absolute paths into the checkout of `location` rewritten as seen from there.
    pub fn localise(&self, word: &str, location: &CheckoutLocation) -> String {
        let root = &location.root;
        if root.len() < 2 || word.len() < root.len() || !word.contains(super::path::file_name(root)) {
            return word.to_owned();
        }
        let mut localised = with_relative_paths(word, root, &location.path, '/');
        if has_drive(root) {
            let mounted = format!("/{}{}", root[..1].to_ascii_lowercase(), &root[2..]);
            localised = with_relative_paths(&localised, &mounted, &location.path, '/');
            let folder = location.path.replace('/', "\\");
            localised = with_relative_paths(&localised, &root.replace('/', "\\"), &folder, '\\');
        }
        localised
    }
}

/// With forward slashes, and a drive's letter as a capital.
fn normal(path: &str) -> String {
    let mut normal = join("", path);
    if has_drive(&normal) {
        normal[..1].make_ascii_uppercase();
    }
    normal
}

/// The length of the `.worktrees/NAME` or `.TOOL/worktrees/NAME` that a path in a checkout starts with.
/// That is where agents and their users keep throwaway worktrees.
fn worktree_length(path: &str) -> Option<usize> {
    if !path.starts_with('.') {
        return None;
    }
    let parts: Vec<&str> = path.splitn(5, '/').collect();
    let mut count = match parts[..] {
        [".worktrees", _, ..] => 2,
        [tool, "worktrees", _, ..] if tool != ".git" => 3,
        _ => return None,
    };
    if List::BranchPrefixes.has(parts[count - 1]) && parts.len() > count {
        count += 1;
    }
    Some(parts[..count].join("/").len())
}

/// With the root `/srv/shop`, and seen from its folder `web`, `/srv/shop/web/a.ts` is `a.ts` and
/// `/srv/shop/b` is `../b`.
fn with_relative_paths(word: &str, root: &str, folder: &str, slash: char) -> String {
    let continues_name = |c: char| c.is_alphanumeric() || "-_.".contains(c);
    let depth = folder.split(slash).filter(|part| !part.is_empty()).count();
    let up = format!("..{slash}").repeat(depth);
    let mut pieces = word.split(root);
    let mut localised = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        // A mount (`-v /srv/shop:/app`) and an address (`box:/srv/shop`, `file:///srv/shop`) need it whole.
        let must_stay = localised.ends_with(continues_name)
            || localised.ends_with([':', '/'])
            || piece.starts_with(continues_name)
            || piece.contains(":/");
        if must_stay {
            localised += root;
            localised += piece;
        } else if let Some(inside) = piece.strip_prefix(slash).filter(|rest| rest.starts_with(continues_name))
        {
            match inside.strip_prefix(folder).and_then(|rest| rest.strip_prefix(slash)) {
                Some(in_folder) if !folder.is_empty() => localised += in_folder,
                _ => localised += &format!("{up}{inside}"),
            }
        } else {
            localised += if up.is_empty() { "." } else { up.trim_end_matches(slash) };
            localised += piece;
        }
    }
    localised
}
