//! What commands share: the environment, the data folder, the store and the current project.

use std::cell::OnceCell;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use anyhow::Context;
use etcetera::BaseStrategy;
use wellworn_core::library::Library;
use wellworn_core::project::{Checkout, Project, Projects};
use wellworn_core::settings::{self, Settings};
use wellworn_core::store::Store;
use wellworn_core::{Error, Result, files};
use wellworn_hosts::intake::Intake;
use wellworn_hosts::{Environment, Spool};

use crate::failure::Usage;
use crate::{Options, output};

/// The local user's account.
pub const ACCOUNT: &str = "local";

pub const DATABASE_FILE: &str = "wellworn.db";

pub struct App {
    pub options: Options,
    pub env: Environment,
    pub data: PathBuf,
    pub config: PathBuf,
    store: OnceCell<Store>,
    current: OnceCell<(Checkout, Project)>,
}

impl App {
    pub fn new(mut options: Options) -> anyhow::Result<App> {
        let env = Environment {
            home: etcetera::home_dir().unwrap_or_default(),
            variables: std::env::vars_os().collect(),
        };
        options.home = options.home.or(env.path("WELLWORN_HOME")).map(std::path::absolute).transpose()?;
        let (data, config) = match options.home.clone() {
            Some(home) => (home.clone(), home),
            None => {
                let usual = etcetera::choose_base_strategy().context("set HOME or WELLWORN_HOME")?;
                (usual.data_dir().join("wellworn"), usual.config_dir().join("wellworn"))
            }
        };
        Ok(App {
            options,
            env,
            data,
            config: config.join("config.toml"),
            store: OnceCell::new(),
            current: OnceCell::new(),
        })
    }

    /// The same installation, working on the project of another folder.
    pub fn in_folder(&self, folder: &Path) -> App {
        let options = Options { project: Some(folder.to_owned()), ..self.options.clone() };
        App {
            options,
            env: self.env.clone(),
            data: self.data.clone(),
            config: self.config.clone(),
            store: OnceCell::new(),
            current: OnceCell::new(),
        }
    }

    /// What sends another process of Wellworn's to the same data.
    pub fn home_option(&self) -> Vec<String> {
        self.options
            .home
            .iter()
            .flat_map(|home| ["--home".to_owned(), home.to_string_lossy().into_owned()])
            .collect()
    }

    pub fn spool(&self) -> Spool<'_> {
        Spool { data: &self.data }
    }

    pub fn checkout(&self) -> Result<&Checkout> {
        Ok(&self.current()?.0)
    }

    /// The text of `config.toml`; empty if there is none.
    pub fn config_text(&self) -> Result<String> {
        match files::read_text(&self.config) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(String::new()),
            text => text.map_err(Error::file(&self.config)),
        }
    }

    /// The current project's settings, as they are on disk now.
    pub fn settings(&self) -> Result<Settings> {
        self.settings_of(&self.current()?.1)
    }

    pub fn settings_of(&self, project: &Project) -> Result<Settings> {
        self.settings_by_id(&project.id)
    }

    pub fn settings_by_id(&self, project: &str) -> Result<Settings> {
        Settings::parse(&self.config_text()?, project)
            .map_err(|problem| Error::Invalid(format!("{}: {problem}", self.config.display())))
    }

    /// Saves or removes a setting, for all projects or only `here`.
    pub fn change_setting(&self, key: &str, value: Option<&str>, here: bool) -> Result<()> {
        let library = self.library()?;
        // The store's lock keeps two commands from losing each other's change.
        self.store()?.write(ACCOUNT, || {
            let changed =
                settings::changed(&self.config_text()?, here.then_some(&*library.project.id), key, value)
                    .map_err(|problem| Error::Invalid(format!("{}: {problem}", self.config.display())))?;
            files::replace(&self.config, changed.as_bytes()).map_err(Error::file(&self.config))?;
            library.learning_since(&self.settings()?).map(drop)
        })
    }

    /// Goes on only if the user agrees, or has passed `--yes`.
    pub fn confirm(&self, question: &str) -> anyhow::Result<()> {
        match self.options.yes {
            true => Ok(()),
            false if !self.is_interactive() => {
                Err(Usage(format!("{question} There is no terminal to ask on: pass --yes.")).into())
            }
            false => output::choose(&format!("{question} [y/n]"), "yn")?
                .filter(|key| *key == 'y')
                .map(drop)
                .context("nothing was changed"),
        }
    }

    pub fn store(&self) -> Result<&Store> {
        get_or_try(&self.store, || {
            files::create_private_folder(&self.data).map_err(Error::file(&self.data))?;
            let store = open_store(&self.env, &self.data)?;
            store.ensure_account(ACCOUNT)?;
            Ok(store)
        })
    }

    fn current(&self) -> Result<&(Checkout, Project)> {
        get_or_try(&self.current, || {
            let checkout = Checkout::of(self.options.project.as_deref().unwrap_or(Path::new(".")))?;
            let project = Projects { store: self.store()?, account: ACCOUNT }.open(&checkout)?;
            Ok((checkout, project))
        })
    }

    pub fn intake(&self) -> Result<Intake<'_>> {
        let (checkout, project) = self.current()?;
        Ok(Intake {
            store: self.store()?,
            account: ACCOUNT,
            project,
            checkout,
            spool: self.spool(),
            env: &self.env,
        })
    }

    pub fn library(&self) -> Result<Library<'_>> {
        self.library_of(&self.current()?.1)
    }

    pub fn library_of(&self, project: &Project) -> Result<Library<'_>> {
        let (checkout, current) = self.current()?;
        let tree = if project.id == current.id { &checkout.worktree } else { &project.root };
        let library = Library::new(self.store()?, ACCOUNT, project.clone(), Some(&self.data));
        library.install_bundled()?.iter().for_each(|notice| output::tell("note", notice));
        // Hooks take this note to mean that all is published, so it comes last.
        let own =
            if project.id == current.id { Some(checkout.clone()) } else { Checkout::of(&project.root).ok() };
        own.filter(|it| it.root == project.root).map(|it| it.remember(&self.data, project)).transpose()?;
        Ok(library.in_checkout(tree.clone(), wellworn_hosts::skill_folders(&self.env, tree)))
    }

    /// The words that send a suggested command to `project`.
    pub fn project_flag(&self, project: &Project) -> String {
        let is_here = self.options.project.is_none()
            && self.current.get().is_some_and(|(_, current)| current.id == project.id);
        let root = project.root.to_string_lossy();
        if is_here {
            String::new()
        } else {
            format!(" --project {}", shlex::try_quote(&root).unwrap_or_default())
        }
    }

    /// Whether a person is there to answer a question.
    pub fn is_interactive(&self) -> bool {
        !self.options.json
            && std::io::stdin().is_terminal()
            && std::io::stdout().is_terminal()
            && std::io::stderr().is_terminal()
    }
}

/// A new connection. On PostgreSQL it touches no disk.
pub fn open_store(env: &Environment, data: &Path) -> Result<Store> {
    match env.get("WELLWORN_DATABASE_URL") {
        Some(url) => Store::open_url(url),
        None => {
            files::create_private_folder(data).map_err(Error::file(data))?;
            {
                let file = data.join(DATABASE_FILE);
                // Looked at again last, since a first run elsewhere may be making both.
                let is_gone = || file.metadata().map_or(true, |it| it.len() == 0);
                if is_gone() && wellworn_core::project::has_remembered(data) && is_gone() {
                    return Err(Error::Damaged {
                        location: file.display().to_string(),
                        cause: "it is empty or missing".into(),
                    });
                }
                Store::open_file(&file)
            }
        }
    }
}

fn get_or_try<T>(cell: &OnceCell<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => make().map(|value| cell.get_or_init(|| value)),
    }
}
