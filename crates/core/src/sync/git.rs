//! A bare copy of the remote's branch, driven by the user's own git. It has no working tree and holds nothing
//! that exists only there, so it can be deleted at any time.

use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use crate::{Error, Result, files, guard, text};

/// A branch of our own leaves the rest of the repository, such as someone's dotfiles, alone.
const BRANCH: &str = "refs/heads/wellworn";
const FETCHED: &str = "refs/fetched/wellworn";
const OUTGOING: &str = "refs/outgoing";
const STAND_IN_COMMITTER: &str = "Wellworn <wellworn@localhost>";
/// Inside a git hook these would send our commands to the user's repository.
const REPOSITORY_VARIABLES: [&str; 5] =
    ["GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR", "GIT_NAMESPACE"];

/// Runs a git command that reaches the remote. The front end knows whether it may prompt, and for how long.
pub type RunGit<'a> = &'a dyn Fn(&mut Command) -> io::Result<Output>;

pub(crate) struct Mirror<'a> {
    folder: PathBuf,
    remote: String,
    run_remotely: RunGit<'a>,
    /// Keeps a second sync waiting.
    _lock: File,
}

/// A file or folder of a commit.
pub(super) struct TreeEntry {
    pub kind: EntryKind,
    pub object: String,
    pub path: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum EntryKind {
    Folder,
    File,
    Executable,
    /// A link or a submodule.
    Other,
}

/// The changes of one commit, as `git fast-import` reads them.
#[derive(Default)]
pub(crate) struct Commit {
    stream: Vec<u8>,
}

impl Commit {
    pub fn is_empty(&self) -> bool {
        self.stream.is_empty()
    }

    pub(super) fn remove(&mut self, path: &str) {
        self.stream.extend(format!("D {}\n", quoted(path)).as_bytes());
    }

    pub(super) fn add(&mut self, path: &str, bytes: &[u8], is_executable: bool) {
        let mode = if is_executable { "100755" } else { "100644" };
        self.stream.extend(format!("M {mode} inline {}\ndata {}\n", quoted(path), bytes.len()).as_bytes());
        self.stream.extend(bytes);
        self.stream.push(b'\n');
    }
}

fn quoted(path: &str) -> String {
    format!("\"{}\"", path.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}

impl<'a> Mirror<'a> {
    pub fn open(data: &Path, remote: &str, run_remotely: RunGit<'a>) -> Result<Mirror<'a>> {
        let lock_file = data.join("sync").join("lock");
        let lock = files::open_to_append(&lock_file).map_err(Error::file(&lock_file))?;
        lock.lock().map_err(Error::file(&lock_file))?;
        let folder = lock_file.with_file_name("mirror.git");
        let mirror = Mirror { folder, remote: remote.to_owned(), run_remotely, _lock: lock };
        // Git leaves these behind when it is killed, and nobody else is at work here.
        for name in [FETCHED, OUTGOING, "packed-refs", "config", "HEAD"] {
            let _ = fs::remove_file(mirror.folder.join(format!("{name}.lock")));
        }
        // It is the last thing that `init` makes.
        if !mirror.folder.join("objects/info").is_dir() {
            mirror.run(&["init", "--quiet", "--bare", "--template="], &[])?;
        }
        Ok(mirror)
    }

    /// Returns the branch's commit, or `None` if the remote has no such branch yet.
    pub fn fetch(&self) -> Result<Option<String>> {
        // With a pattern, a branch that is not there is no error.
        let refspec = format!("+{BRANCH}*:{FETCHED}*");
        if let Err(error) = self.reach("read", &["fetch", "--quiet", "--prune", "--no-tags"], &refspec) {
            // A power cut can leave a copy that git will not add to.
            self.run(&["fsck", "--connectivity-only"], &[])?;
            return Err(error);
        }
        self.commit_at(FETCHED)
    }

    /// Pushes `changes` on top of `parent`, and returns the new commit. Git refuses if the branch has moved.
    pub fn push(&self, parent: Option<&str>, changes: &Commit, seconds: i64) -> Result<String> {
        let committer = match self.git(&["var", "GIT_COMMITTER_IDENT"]).output() {
            Ok(output) if output.status.success() => text::decode(&output.stdout).trim().to_owned(),
            _ => format!("{STAND_IN_COMMITTER} {seconds} +0000"),
        };
        let mut stream = format!(
            "reset {OUTGOING}\ncommit {OUTGOING}\ncommitter {committer}\ndata <<END\nSync skills\nEND\n"
        );
        if let Some(parent) = parent {
            stream += &format!("from {parent}\n");
        }
        let stream = [stream.as_bytes(), &changes.stream, b"done\n"].concat();
        self.run(&["fast-import", "--quiet", "--force", "--done"], &stream)?;
        let commit = self.commit_at(OUTGOING)?.ok_or_else(|| self.discard("it made no commit"))?;
        self.reach("push to", &["push", "--quiet"], &format!("{commit}:{BRANCH}"))?;
        // This only saves the next fetch from working it out.
        self.run(&["update-ref", FETCHED, &commit], &[])?;
        Ok(commit)
    }

    pub(super) fn entries(&self, commit: &str) -> Result<Vec<TreeEntry>> {
        let listing = self.run(&["ls-tree", "-r", "-t", "-z", commit, "personal", "projects"], &[])?;
        let mut entries = Vec::new();
        // Each is "MODE TYPE OBJECT\tPATH".
        for line in text::decode(&listing).split('\0') {
            let Some((description, path)) = line.split_once('\t') else { continue };
            let kind = match description.split(' ').next() {
                Some("040000") => EntryKind::Folder,
                Some("100644") => EntryKind::File,
                Some("100755") => EntryKind::Executable,
                _ => EntryKind::Other,
            };
            let object = description.rsplit(' ').next().unwrap_or_default().to_owned();
            entries.push(TreeEntry { kind, object, path: path.to_owned() });
        }
        Ok(entries)
    }

    /// The content of each of these files, in order.
    pub(super) fn read(&self, objects: &[&str]) -> Result<Vec<Vec<u8>>> {
        if objects.is_empty() {
            return Ok(Vec::new());
        }
        let output =
            self.run(&["cat-file", "--batch=%(objectsize)"], (objects.join("\n") + "\n").as_bytes())?;
        let mut rest = output.as_slice();
        let mut contents = Vec::new();
        for _ in objects {
            let content = take_object(&mut rest).ok_or_else(|| self.discard("a file is missing"))?;
            contents.push(content.to_vec());
        }
        Ok(contents)
    }

    fn commit_at(&self, reference: &str) -> Result<Option<String>> {
        let output = self.run(&["for-each-ref", "--format=%(objectname)", reference], &[])?;
        Ok(text::decode(&output).lines().next().map(str::to_owned))
    }

    fn git(&self, arguments: &[&str]) -> Command {
        let mut git = Command::new("git");
        git.env("GIT_DIR", &self.folder).args(arguments);
        for variable in REPOSITORY_VARIABLES {
            git.env_remove(variable);
        }
        git
    }

    fn reach(&self, verb: &str, arguments: &[&str], refspec: &str) -> Result<()> {
        let mut git = self.git(arguments);
        git.args(["--", &self.remote, refspec]);
        let cause = match (self.run_remotely)(&mut git) {
            Ok(output) if output.status.success() => return Ok(()),
            Ok(output) => text::decode(&output.stderr).trim().to_owned(),
            Err(error) => format!("git: {error}"),
        };
        let message = format!("cannot {verb} {}, and nothing is lost: {cause}", self.remote);
        Err(Error::Invalid(guard::redact(&message).into_owned()))
    }

    /// Runs a command that stays on this machine.
    fn run(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        let run = || {
            // A file in place of a pipe, so that neither side can wait for the other.
            let mut stdin = tempfile::tempfile_in(self.folder.parent().unwrap_or(&self.folder))?;
            stdin.write_all(input)?;
            stdin.rewind()?;
            self.git(arguments).stdin(stdin).output()
        };
        let output =
            run().map_err(|error| Error::Invalid(format!("cannot run git, which sync needs: {error}")))?;
        if !output.status.success() {
            return Err(self.discard(text::decode(&output.stderr).trim()));
        }
        Ok(output.stdout)
    }

    fn discard(&self, cause: &str) -> Error {
        let _ = fs::remove_dir_all(&self.folder);
        Error::Invalid(format!(
            "git failed on its copy of the remote, which the next sync makes anew: {cause}"
        ))
    }
}

/// Takes "SIZE\nCONTENT\n" off the front of `output`.
fn take_object<'o>(output: &mut &'o [u8]) -> Option<&'o [u8]> {
    let line_end = output.iter().position(|byte| *byte == b'\n')?;
    let size: usize = std::str::from_utf8(&output[..line_end]).ok()?.parse().ok()?;
    let (content, rest) = output[line_end + 1..].split_at_checked(size)?;
    *output = rest.get(1..)?;
    Some(content)
}
