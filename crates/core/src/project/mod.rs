//! Which project a folder belongs to. Nothing is written into a repository, so a moved one is known
//! again by marks that it carries anyway.

pub(crate) mod manifests;
mod references;

use std::path::{Path, PathBuf};

use serde::Serialize;

pub use references::Reference;
pub(crate) use references::relied_on;

use crate::store::{Store, Value, params};
use crate::{Error, Result, digest, files, text};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, serde::Deserialize)]
pub struct Project {
    /// Unique within its account, and safe as a folder's name.
    pub id: String,
    pub name: String,
    pub root: PathBuf,
}

/// A folder's place in its repository, read from disk.
#[derive(Clone, Debug)]
pub struct Checkout {
    pub folder: PathBuf,
    /// The main working tree; outside git, the folder itself.
    pub root: PathBuf,
    /// The working tree that holds the folder.
    pub worktree: PathBuf,
    git_folder: Option<PathBuf>,
}

impl Checkout {
    pub fn of(folder: &Path) -> Result<Checkout> {
        let folder = dunce::canonicalize(folder).map_err(Error::file(folder))?;
        if !folder.is_dir() {
            return Err(Error::File { path: folder, cause: std::io::ErrorKind::NotADirectory.into() });
        }
        let Some(worktree) =
            folder.ancestors().find(|it| it.join(".git").is_file() || it.join(".git/HEAD").is_file())
        else {
            return Ok(Checkout { root: folder.clone(), worktree: folder.clone(), folder, git_folder: None });
        };
        let dot_git = worktree.join(".git");
        let private = match files::read_text(&dot_git) {
            Ok(link) => worktree.join(link.trim().trim_start_matches("gitdir:").trim()),
            Err(_) => dot_git,
        };
        let common = files::read_text(&private.join("commondir"))
            .ok()
            .and_then(|it| dunce::canonicalize(private.join(it.trim())).ok());
        let root = match &common {
            Some(git) if git.ends_with(".git") => git.parent().unwrap_or(git).to_owned(),
            Some(git) => git.clone(),
            None => worktree.to_owned(),
        };
        Ok(Checkout {
            root,
            worktree: worktree.to_owned(),
            git_folder: Some(common.unwrap_or(private)),
            folder,
        })
    }

    /// The id of this checkout's project, as [`Checkout::remember`] left it in the data folder. This is
    /// how a hook finds its project without the database.
    pub fn remembered(&self, data: &Path) -> Option<String> {
        read_note(&self.note(data)).filter(|(_, marks)| *marks == self.marks()).map(|(project, _)| project.id)
    }

    pub fn remember(&self, data: &Path, project: &Project) -> Result<()> {
        let (path, note) = (
            self.note(data),
            serde_json::json!((
                Project { root: project.root.to_string_lossy().into_owned().into(), ..project.clone() },
                self.marks()
            ))
            .to_string(),
        );
        if files::read_text(&path).is_ok_and(|old| old == note) {
            Ok(())
        } else {
            files::replace(&path, note.as_bytes()).map_err(Error::file(&path))
        }
    }

    fn note(&self, data: &Path) -> PathBuf {
        data.join("roots").join(digest::marker(&[&self.root.to_string_lossy()]))
    }

    pub fn is_repository(&self) -> bool {
        self.git_folder.is_some()
    }

    /// What survives a move, from the most particular to the least.
    fn marks(&self) -> Vec<String> {
        let read = |name: &str| files::read_text(&self.git_folder.as_ref()?.join(name)).ok();
        let first_entry = self.git_folder.as_ref().and_then(|git| {
            let log = std::io::BufReader::new(std::fs::File::open(git.join("logs/HEAD")).ok()?);
            std::io::BufRead::lines(log).next()?.ok()
        });
        let origin = read("config").and_then(|config| {
            let section = config.split_once("[remote \"origin\"]")?.1.split("\n[").next()?;
            section
                .lines()
                .find_map(|line| Some(line.trim().strip_prefix("url")?.split_once('=')?.1.trim().to_owned()))
        });
        let marks = [("folder", folder_identity(&self.root)), ("reflog", first_entry), ("origin", origin)];
        marks
            .into_iter()
            .filter_map(|(kind, value)| Some(format!("{kind}:{}", digest::marker(&[&value?]))))
            .collect()
    }
}

/// Whether the data folder has had a database.
pub fn has_remembered(data: &Path) -> bool {
    !notes(data).is_empty()
}

fn notes(data: &Path) -> Vec<(Project, Vec<String>)> {
    files::entries(&data.join("roots")).iter().filter_map(|path| read_note(path)).collect()
}

fn read_note(path: &Path) -> Option<(Project, Vec<String>)> {
    serde_json::from_str(&files::read_text(path).ok()?).ok()
}

/// The same after a rename. An inode alone would not do: they are reused.
fn folder_identity(folder: &Path) -> Option<String> {
    let metadata = folder.metadata().ok()?;
    #[cfg(unix)]
    let number = std::os::unix::fs::MetadataExt::ino(&metadata);
    #[cfg(not(unix))]
    let number = 0;
    Some(format!(
        "{number}-{}",
        metadata.created().ok()?.duration_since(std::time::UNIX_EPOCH).ok()?.as_nanos()
    ))
}

struct Known {
    project: Project,
    marks: Vec<String>,
    former_roots: Vec<PathBuf>,
}

/// One account's projects.
pub struct Projects<'s> {
    pub store: &'s Store,
    pub account: &'s str,
}

impl Projects<'_> {
    /// The checkout's project, which is created or follows a move as needed.
    pub fn open(&self, checkout: &Checkout) -> Result<Project> {
        let marks = checkout.marks();
        if let Some(known) = self
            .at(&checkout.root)?
            .filter(|known| known.marks == marks && known.has_been_in(&checkout.worktree))
        {
            return Ok(known.project);
        }
        self.store.write(self.account, || {
            let mut known = match self.at(&checkout.root)? {
                Some(known) if self.is_still(&known, &marks)? => known,
                replaced => {
                    if let Some(mut replaced) = replaced {
                        replaced.former_roots.push(std::mem::take(&mut replaced.project.root));
                        self.save(&replaced)?;
                    }
                    self.moved(&marks)?.unwrap_or_else(|| Known::new(&checkout.root))
                }
            };
            let old_root = std::mem::replace(&mut known.project.root, checkout.root.clone());
            known
                .former_roots
                .extend(Some(old_root).filter(|old| *old != checkout.root && !old.as_os_str().is_empty()));
            // Its sessions stay the project's after a worktree is removed.
            if !known.has_been_in(&checkout.worktree) {
                known.former_roots.push(checkout.worktree.clone());
            }
            known.marks = marks;
            self.save(&known)?;
            Ok(known.project)
        })
    }

    /// The project of a folder that is not on this machine, created if need be.
    pub fn by_root(&self, root: &Path) -> Result<Project> {
        if let Some(known) = self.at(root)? {
            return Ok(known.project);
        }
        self.store.write(self.account, || {
            let known = self.at(root)?.unwrap_or_else(|| Known::new(root));
            self.save(&known).map(|()| known.project)
        })
    }

    /// Fills a new database with the projects that were remembered in the data folder.
    pub fn recover(&self, data: &Path) -> Result<Vec<Project>> {
        let mut notes = notes(data);
        // A project that has moved has two notes, and the last one saved counts.
        notes.sort_by_key(|(project, _)| project.root.exists());
        self.store.write(self.account, || {
            notes.into_iter().try_for_each(|(project, marks)| {
                self.save(&Known { project, marks, former_roots: Vec::new() })
            })
        })?;
        self.all()
    }

    /// As [`Projects::by_root`], but creates nothing.
    pub fn find(&self, root: &Path) -> Result<Option<Project>> {
        Ok(self.at(root)?.map(|known| known.project))
    }

    pub fn all(&self) -> Result<Vec<Project>> {
        Ok(self.known("")?.into_iter().map(|known| known.project).collect())
    }

    /// Where projects were before they moved, and where they have had worktrees.
    pub fn former_roots(&self) -> Result<Vec<(PathBuf, Project)>> {
        let known = self.known("")?.into_iter();
        Ok(known
            .flat_map(|known| known.former_roots.into_iter().map(move |root| (root, known.project.clone())))
            .collect())
    }

    /// Whether a folder with these marks is the project that was known at its path. For one that had
    /// no git history there is no telling, and the path decides.
    fn is_still(&self, known: &Known, marks: &[String]) -> Result<bool> {
        let had_history = known.marks.iter().any(|mark| !mark.starts_with("folder:"));
        Ok(known.marks.iter().any(|mark| marks.contains(mark))
            || !had_history && self.moved(marks)?.is_none())
    }

    fn at(&self, root: &Path) -> Result<Option<Known>> {
        Ok(self.known(&root.to_string_lossy())?.pop())
    }

    /// The project with one of these marks that is no longer where it was. A copy is not a move.
    fn moved(&self, marks: &[String]) -> Result<Option<Known>> {
        let mut known = self.known("")?;
        let is_gone = |known: &Known| match Checkout::of(&known.project.root) {
            Ok(checkout) => {
                checkout.root != known.project.root
                    || !checkout.marks().iter().any(|mark| known.marks.contains(mark))
            }
            Err(_) => true,
        };
        let found = marks
            .iter()
            .find_map(|mark| known.iter().position(|known| known.marks.contains(mark) && is_gone(known)));
        Ok(found.map(|index| known.swap_remove(index)))
    }

    /// The projects at `root`, or all of them if it is empty.
    fn known(&self, root: &str) -> Result<Vec<Known>> {
        let filter = if root.is_empty() { "root >= $2" } else { "root = $2" };
        let sql = format!(
            "SELECT id, name, root, marks, former_roots FROM projects WHERE account_id = $1 AND {filter} ORDER BY id"
        );
        self.store.all(&sql, params![self.account, root], |row| {
            let project = Project { id: row.text()?, name: row.text()?, root: row.text()?.into() };
            Ok(Known { project, marks: row.json()?, former_roots: row.json()? })
        })
    }

    fn save(&self, Known { project, marks, former_roots }: &Known) -> Result<()> {
        let former_roots: Vec<_> = former_roots.iter().map(|root| root.to_string_lossy()).collect();
        let sql = "INSERT INTO projects (account_id, id, name, root, marks, former_roots) VALUES ($1, $2, $3, $4, $5, $6)
                   ON CONFLICT (account_id, id) DO UPDATE SET root = $4, marks = $5, former_roots = $6";
        let root = project.root.to_string_lossy().into_owned();
        self.store
            .execute(
                sql,
                params![
                    self.account,
                    &project.id,
                    &project.name,
                    root,
                    Value::json(marks),
                    Value::json(&former_roots)
                ],
            )
            .map(drop)
    }
}

impl Known {
    fn has_been_in(&self, folder: &Path) -> bool {
        let folder = folder.to_string_lossy();
        self.former_roots.iter().chain([&self.project.root]).any(|known| known.to_string_lossy() == folder)
    }

    fn new(root: &Path) -> Known {
        let name = crate::shell::path::file_name(&root.to_string_lossy()).to_owned();
        let id = text::slug(&format!("{} {}", text::shorten(&name, 40), digest::random_id(4)));
        Known {
            project: Project { id, name, root: root.to_owned() },
            marks: Vec::new(),
            former_roots: Vec::new(),
        }
    }
}
