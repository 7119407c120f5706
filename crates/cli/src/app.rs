//! What commands share: the options, the environment, and the way into the service.

use std::io::IsTerminal;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, bail};
use etcetera::BaseStrategy;
use wellworn_core::Result;
use wellworn_core::project::Project;
use wellworn_core::service::{Installation, Machine, Spool, Workspace};
use wellworn_core::time::Clock;
use wellworn_hosts::Environment;
use wellworn_hosts::local::LocalAgents;

use crate::failure::WrongUsage;
use crate::{Options, output};

/// Milliseconds to add to the system's time. Tests move the clock with it.
const CLOCK_VARIABLE: &str = "WELLWORN_CLOCK_AHEAD";

pub struct App {
    pub options: Options,
    pub env: Environment,
    pub machine: Machine,
}

impl App {
    pub fn new(mut options: Options) -> anyhow::Result<App> {
        let mut env = Environment::new(etcetera::home_dir().unwrap_or_default(), std::env::vars_os());
        if let Some(millis) = env.get(CLOCK_VARIABLE) {
            env.clock = Clock::ahead_by(
                millis.parse().with_context(|| format!("{CLOCK_VARIABLE} must be a whole number"))?,
            );
        }
        options.home = options.home.or(env.path("WELLWORN_HOME")).map(std::path::absolute).transpose()?;
        let (data, config) = match options.home.clone() {
            Some(home) => (home.clone(), home),
            None => {
                let usual = etcetera::choose_base_strategy().context("set HOME or WELLWORN_HOME")?;
                (usual.data_dir().join("wellworn"), usual.config_dir().join("wellworn"))
            }
        };
        let hosts_env = env.clone();
        let installation = Installation {
            data,
            config: config.join("config.toml"),
            home: env.home.clone(),
            database_url: env.get("WELLWORN_DATABASE_URL").map(|url| {
                wellworn_core::service::with_postgres_defaults(url, &env.home, &|name| {
                    env.get(name).map(str::to_owned)
                })
            }),
            clock: env.clock,
            skill_folders: Arc::new(move |tree| wellworn_hosts::skill_folders(&hosts_env, tree)),
        };
        Ok(App { options, env, machine: Machine::new(installation) })
    }

    pub fn installation(&self) -> &Installation {
        &self.machine.installation
    }

    pub fn data(&self) -> &Path {
        &self.installation().data
    }

    pub fn spool(&self) -> Spool<'_> {
        self.installation().spool()
    }

    pub fn agents(&self) -> LocalAgents<'_> {
        LocalAgents { env: &self.env, spool: self.spool() }
    }

    /// The folder that the command is about.
    pub fn folder(&self) -> &Path {
        self.options.project.as_deref().unwrap_or(Path::new("."))
    }

    pub fn workspace(&self) -> Result<Workspace<'_>> {
        let workspace = self.machine.open(self.folder())?;
        self.tell_notices();
        Ok(workspace)
    }

    /// For a command that changes nothing, and so works on a read-only or full disk too.
    pub fn workspace_to_read(&self) -> Result<Workspace<'_>> {
        let workspace = self.machine.open_to_read(self.folder())?;
        self.tell_notices();
        Ok(workspace)
    }

    fn tell_notices(&self) {
        for notice in self.machine.take_notices() {
            output::tell("note", &notice);
        }
    }

    /// What sends another process of Wellworn's to the same data.
    pub fn home_option(&self) -> Vec<String> {
        match &self.options.home {
            Some(home) => vec!["--home".to_owned(), home.to_string_lossy().into_owned()],
            None => Vec::new(),
        }
    }

    /// The words that send a suggested command to `project`.
    pub fn project_flag(&self, here: &Workspace, project: &Project) -> String {
        if self.options.project.is_none() && here.project().id == project.id {
            return String::new();
        }
        format!(" --project {}", shlex::try_quote(&project.root.to_string_lossy()).unwrap_or_default())
    }

    /// Goes on only if the user agrees, or has passed `--yes`.
    pub fn confirm(&self, question: &str) -> anyhow::Result<()> {
        if self.options.yes {
            return Ok(());
        }
        if !self.is_interactive() {
            bail!(WrongUsage(format!("{question} There is no terminal to ask on: pass --yes.")));
        }
        if output::choose(&format!("{question} [y/n]"), "yn")? != Some('y') {
            bail!("nothing was changed");
        }
        Ok(())
    }

    /// Whether a person is there to answer a question.
    pub fn is_interactive(&self) -> bool {
        !self.options.json
            && std::io::stdin().is_terminal()
            && std::io::stdout().is_terminal()
            && std::io::stderr().is_terminal()
    }
}
