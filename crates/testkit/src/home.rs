//! Wellworn reads agents' histories and edits their settings, so it only ever runs here: with an
//! empty environment, a scratch HOME, and a PATH that holds no agent.

use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::atomic::{AtomicI64, Ordering};

use serde_json::Value;

use crate::transcript::start_of_session;

/// The system's tools that tests may use. Nothing else is on the PATH.
const TOOLS: &[&str] =
    &["sh", "bash", "cat", "cp", "env", "git", "ls", "mkdir", "rm", "sed", "sleep", "touch", "tee", "uname"];

pub struct Home {
    _folder: tempfile::TempDir,
    root: PathBuf,
    binary: PathBuf,
    variables: Vec<(String, String)>,
    clock_ahead: AtomicI64,
    /// Set when the test runs on PostgreSQL.
    pub database_url: Option<String>,
}

pub struct RunOutput {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

impl Home {
    pub fn new(binary: impl Into<PathBuf>) -> Home {
        let home = Home::on_sqlite(binary);
        Home {
            database_url: crate::database::fresh_url(home.root.file_name().unwrap().to_str().unwrap()),
            ..home
        }
    }

    /// For what only the embedded database has, such as a file to damage.
    pub fn on_sqlite(binary: impl Into<PathBuf>) -> Home {
        let folder = tempfile::Builder::new().prefix("wellworn").tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let home = Home {
            _folder: folder,
            root,
            binary: binary.into(),
            variables: Vec::new(),
            clock_ahead: AtomicI64::new(0),
            database_url: None,
        };
        ["home", "bin", "shop"].iter().for_each(|name| fs::create_dir(home.path(name)).unwrap());
        #[cfg(unix)]
        for tool in TOOLS {
            if let Some(found) = ["/usr/bin", "/bin"]
                .iter()
                .map(|folder| Path::new(folder).join(tool))
                .find(|path| path.exists())
            {
                std::os::unix::fs::symlink(found, home.path("bin").join(tool)).unwrap();
            }
        }
        home
    }

    /// Runs a copy of the binary that lies in the scratch folder.
    pub fn with_own_copy(self) -> Home {
        let copy = self.root.join(self.binary.file_name().unwrap());
        fs::copy(&self.binary, &copy).unwrap();
        Home { binary: copy, ..self }
    }

    /// A path in the scratch folder. `home` is HOME, `data` is WELLWORN_HOME, and `shop` is the
    /// folder in which commands run.
    pub fn path(&self, relative: &str) -> PathBuf {
        self.root.join(relative)
    }

    /// [`Home::path`] as an argument.
    pub fn arg(&self, relative: &str) -> String {
        self.path(relative).to_str().unwrap().to_owned()
    }

    pub fn set(&mut self, variable: &str, value: &str) {
        self.variables.push((variable.to_owned(), value.to_owned()));
    }

    /// From now on, the program's clock starts from noon of this day, counted as in [`Transcript::new`].
    /// That day's sessions have ended by then, and those of later days have yet to happen.
    ///
    /// [`Transcript::new`]: crate::Transcript::new
    pub fn set_day(&self, day: i64) {
        self.set_time(start_of_session(day) + 2 * 3_600_000);
    }

    /// The same for any time, in milliseconds.
    pub fn set_time(&self, time: i64) {
        self.clock_ahead.store(time - jiff::Timestamp::now().as_millisecond(), Ordering::Relaxed);
    }

    /// The time on the program's clock, in milliseconds.
    pub fn now(&self) -> i64 {
        jiff::Timestamp::now().as_millisecond() + self.clock_ahead.load(Ordering::Relaxed)
    }

    /// Writes a file with its folders, and returns its path.
    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) -> String {
        fs::create_dir_all(self.path(relative).parent().unwrap()).unwrap();
        fs::write(self.path(relative), content).unwrap();
        self.arg(relative)
    }

    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap_or_else(|error| panic!("{relative}: {error}"))
    }

    /// Any program, in the scratch environment.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().current_dir(self.path("shop")).stdin(Stdio::null());
        command
            .env("HOME", self.path("home"))
            .env("WELLWORN_HOME", self.path("data"))
            .env("PATH", self.path("bin"));
        command.env("WELLWORN_CLOCK_AHEAD", self.clock_ahead.load(Ordering::Relaxed).to_string());
        command.envs(self.database_url.iter().map(|url| ("WELLWORN_DATABASE_URL", url)));
        command.envs(self.variables.iter().map(|(name, value)| (name, value)));
        command
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(&self.binary);
        command.args(arguments);
        command
    }

    pub fn run(&self, arguments: &[&str]) -> RunOutput {
        self.command(arguments).output().unwrap().into()
    }

    pub fn run_with_input(&self, arguments: &[&str], input: impl AsRef<[u8]>) -> RunOutput {
        let mut child = self
            .command(arguments)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        // The program may rightly stop reading early.
        let _ = child.stdin.take().unwrap().write_all(input.as_ref());
        child.wait_with_output().unwrap().into()
    }

    /// Runs a command that must succeed, and returns what it printed.
    #[track_caller]
    pub fn ok(&self, arguments: &[&str]) -> String {
        let ran = self.run(arguments);
        assert_eq!(ran.code, Some(0), "{arguments:?} failed:\n{}{}", ran.out, ran.err);
        ran.out
    }

    /// Runs a command that must exit 1, and returns its error.
    #[track_caller]
    pub fn fails(&self, arguments: &[&str]) -> String {
        let ran = self.run(arguments);
        assert_eq!(ran.code, Some(1), "{arguments:?} did not fail:\n{}{}", ran.out, ran.err);
        ran.err
    }

    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.ok(&[arguments, &["--json"]].concat())).unwrap()
    }

    /// The `name` of each row that a command prints.
    #[track_caller]
    pub fn names(&self, arguments: &[&str]) -> Vec<String> {
        self.json(arguments)
            .as_array()
            .unwrap()
            .iter()
            .map(|row| row["name"].as_str().unwrap().to_owned())
            .collect()
    }

    #[track_caller]
    pub fn git(&self, folder: &str, arguments: &[&str]) {
        fs::create_dir_all(self.path(folder)).unwrap();
        let mut git = self.program("git");
        git.current_dir(self.path(folder))
            .args(["-c", "user.name=Test", "-c", "user.email=test@example.com"])
            .args(arguments);
        let ran = RunOutput::from(git.output().unwrap());
        assert_eq!(ran.code, Some(0), "git {arguments:?}: {}", ran.err);
    }

    /// Runs SQL on the store, behind the program's back.
    pub fn sql(&self, sql: &str) -> Vec<String> {
        crate::database::query(self.database_url.as_deref(), &self.path("data/wellworn.db"), sql)
    }

    /// Runs many statements on the store. Bytes are written as SQLite has them: `X'00ff'`.
    pub fn load_sql(&self, sql: &str) {
        crate::database::load(self.database_url.as_deref(), &self.path("data/wellworn.db"), sql);
    }

    /// Makes `folder` a repository with one commit.
    pub fn repository(&self, folder: &str) {
        self.git(folder, &["init", "-q"]);
        self.git(folder, &["commit", "-q", "--allow-empty", "-m", &format!("Start {folder}")]);
    }
}

impl From<Output> for RunOutput {
    fn from(output: Output) -> RunOutput {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        RunOutput { code: output.status.code(), out: text(&output.stdout), err: text(&output.stderr) }
    }
}
