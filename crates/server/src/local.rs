//! The pages for the local user. There is no password: a one-time token buys the only session.

use std::io;
use std::net::TcpListener;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use axum::http::{Method, StatusCode};
use wellworn_core::service::{Installation, Machine, Workspace, projects};
use wellworn_core::{Error, digest};

use crate::http::{self, Problem, Request};
use crate::pages::{self, PageVisit, SessionCookie, Viewer};
use crate::server::lock;

/// Serves until the process is told to stop. `ready` gets the link that opens the pages, once.
pub fn serve_locally(
    listener: TcpListener,
    installation: Installation,
    folder: PathBuf,
    ready: impl FnOnce(&str),
) -> io::Result<()> {
    let address = listener.local_addr()?;
    // Browsers do not keep cookies apart by port.
    let cookie = SessionCookie { name: format!("wellworn-{}", address.port()), is_secure: false };
    let (token, session) = (digest::random_id(32), digest::random_id(32));
    let link = format!("http://{address}/enter?token={token}");
    let locked = || {
        Problem::new(StatusCode::UNAUTHORIZED, "The link works once. Run `wellworn ui` again for a new one.")
    };
    let enter = {
        let (unspent, cookie, session) = (Mutex::new(Some(token)), cookie.clone(), session.clone());
        move |request: &Request| {
            let spent = lock(&unspent)
                .take_if(|token| pages::is_same_secret(token, request.query("token").unwrap_or_default()));
            pages::shown(spent.map(|_| cookie.start(&session)).ok_or_else(locked))
        }
    };
    let routes = pages::for_library(move |request, page| {
        let given =
            cookie.read(request).filter(|given| pages::is_same_secret(given, &session)).ok_or_else(locked)?;
        // Each request gets a connection of its own, as each command does.
        let machine = Machine::new(installation.clone());
        let workspace = match request.query("project") {
            Some(root) => open_known(&machine, root)?,
            None => machine.open(&folder)?,
        };
        page(&PageVisit::new(request, Viewer::Local(&machine), || Ok(workspace), &given)?)
    });
    http::run(listener, Arc::default(), routes.route("/enter", http::blocking(&Method::GET, enter)), || {
        ready(&link)
    })
}

/// A page may open only a project that Wellworn knows, and not any folder that a link names.
fn open_known<'m>(machine: &'m Machine, root: &str) -> wellworn_core::Result<Workspace<'m>> {
    let known = projects::all(machine)?.into_iter().find(|project| project.root.to_string_lossy() == root);
    machine.open_project(known.ok_or_else(|| Error::Invalid("Wellworn knows no such project".into()))?)
}
