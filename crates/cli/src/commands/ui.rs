use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use wellworn_core::service::Workspace;
use wellworn_hosts::local::LocalAgents;

use crate::app::App;
use crate::output;

/// The same port each time lets a page that was left open be saved after a restart.
const USUAL_PORT: u16 = 7879;
const ANY_FREE_PORT: u16 = 0;

#[derive(clap::Args)]
pub struct Args {
    /// The port on 127.0.0.1 [default: 7879, or any free one if that is taken]
    #[arg(long)]
    port: Option<u16>,
    /// Print the link without opening a browser
    #[arg(long)]
    no_open: bool,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    // What would fail on every page fails here.
    app.workspace()?;
    let ports = [args.port.unwrap_or(USUAL_PORT), args.port.unwrap_or(ANY_FREE_PORT)];
    let addresses = ports.map(|port| SocketAddr::from((Ipv4Addr::LOCALHOST, port)));
    let listener =
        TcpListener::bind(&addresses[..]).with_context(|| format!("cannot listen on port {}", ports[0]))?;
    let ready = |link: &str| {
        let _ = match app.options.json {
            true => output::json(&serde_json::json!({"url": link})),
            false => output::line(format!("Open {link}\nThe link works once. Stop with Ctrl-C.")),
        };
        if app.is_interactive() && !args.no_open {
            open_browser(link);
        }
    };
    let env = app.env.clone();
    let installation = app.installation().clone();
    let status_of = Box::new(move |workspace: &Workspace| {
        super::status::status_of(LocalAgents { env: &env, spool: installation.spool() }, workspace)
    });
    let folder = app.folder().to_owned();
    Ok(wellworn_server::serve_locally(listener, app.installation().clone(), folder, status_of, ready)?)
}

/// If there is no browser, the link has been printed.
fn open_browser(link: &str) {
    let mut opener = Command::new(match std::env::consts::OS {
        "macos" => "open",
        "windows" => "rundll32",
        _ => "xdg-open",
    });
    if cfg!(windows) {
        // `explorer` would cut the link at its `=`.
        opener.arg("url.dll,FileProtocolHandler");
    }
    opener.arg(link).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    std::thread::spawn(move || opener.status());
}
