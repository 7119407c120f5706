use std::net::{Ipv4Addr, TcpListener};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use wellworn_core::Error;
use wellworn_core::library::Library;
use wellworn_core::project::{Project, Projects};
use wellworn_core::settings::Settings;
use wellworn_server::Workspace;

use crate::app::{ACCOUNT, App};
use crate::{Options, output};

#[derive(clap::Args)]
pub struct Args {
    /// The port on 127.0.0.1 [default: any free one]
    #[arg(long, default_value_t = 0, hide_default_value = true)]
    port: u16,
    /// Print the link without opening a browser
    #[arg(long)]
    no_open: bool,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    // What would fail on every page fails here.
    app.library()?;
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, args.port))
        .with_context(|| format!("cannot listen on port {}", args.port))?;
    let options = app.options.clone();
    let ready = |link: &str| {
        let _ = match app.options.json {
            true => output::json(&serde_json::json!({"url": link})),
            false => output::line(format!("Open {link}\nThe link works once. Stop with Ctrl-C.")),
        };
        if app.is_interactive() && !args.no_open {
            open_browser(link);
        }
    };
    Ok(wellworn_server::serve_locally(listener, move || fresh(options.clone()), ready)?)
}

/// If there is no browser, the link has been printed.
fn open_browser(link: &str) {
    let mut opener = Command::new(match std::env::consts::OS {
        "macos" => "open",
        "windows" => "explorer",
        _ => "xdg-open",
    });
    opener.arg(link).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    std::thread::spawn(move || opener.status());
}

/// Each request gets an `App` of its own, as each command does.
fn fresh(options: Options) -> wellworn_core::Result<App> {
    App::new(options).map_err(|error| Error::Invalid(error.to_string()))
}

impl Workspace for App {
    fn projects(&self) -> wellworn_core::Result<Vec<Project>> {
        Projects { store: self.store()?, account: ACCOUNT }.all()
    }

    fn library(&self, root: Option<&str>) -> wellworn_core::Result<Library<'_>> {
        let Some(root) = root else { return App::library(self) };
        let known = self.projects()?.into_iter().find(|project| project.root.to_string_lossy() == root);
        self.library_of(&known.ok_or_else(|| Error::Invalid("Wellworn knows no such project".into()))?)
    }

    fn settings(&self, project: &Project) -> wellworn_core::Result<Settings> {
        self.settings_of(project)
    }

    fn set_learning(&self, project: &Project, is_on: bool) -> wellworn_core::Result<()> {
        let there = fresh(Options { project: Some(project.root.clone()), ..self.options.clone() })?;
        there.change_setting("learning", Some(&is_on.to_string()), true)
    }
}
