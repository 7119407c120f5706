use std::net::{Ipv4Addr, TcpListener};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};

use crate::app::App;
use crate::output;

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
    app.workspace()?;
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, args.port))
        .with_context(|| format!("cannot listen on port {}", args.port))?;
    let ready = |link: &str| {
        let _ = match app.options.json {
            true => output::json(&serde_json::json!({"url": link})),
            false => output::line(format!("Open {link}\nThe link works once. Stop with Ctrl-C.")),
        };
        if app.is_interactive() && !args.no_open {
            open_browser(link);
        }
    };
    Ok(wellworn_server::serve_locally(listener, app.installation().clone(), app.folder().to_owned(), ready)?)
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
