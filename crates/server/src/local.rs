//! The pages for the local user. There is no password: a one-time token buys the only session.

use std::io;
use std::net::TcpListener;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use axum::http::{Method, StatusCode};
use axum::response::{Redirect, Response};
use wellworn_core::service::status::LearningStatus;
use wellworn_core::service::{Installation, Machine, Workspace, projects};
use wellworn_core::{Error, digest};

use crate::http::{self, Problem, Request};
use crate::pages::{self, RoutedPage, SessionCookie, Viewer};
use crate::server::lock;

/// Gives a project's status as the worker sees it. Only the program that starts the pages knows the user's agents.
pub type LocalStatus = dyn Fn(&Workspace) -> wellworn_core::Result<LearningStatus> + Send + Sync;

/// Serves until the process is told to stop. `ready` gets the link that opens the pages, once.
pub fn serve_locally(
    listener: TcpListener,
    installation: Installation,
    folder: PathBuf,
    status_of: Box<LocalStatus>,
    ready: impl FnOnce(&str),
) -> io::Result<()> {
    let address = listener.local_addr()?;
    let token = digest::random_id(32);
    let link = format!("http://{address}/enter?token={token}");
    let local = Arc::new(LocalPages {
        installation,
        folder,
        status_of,
        // Browsers do not keep cookies apart by port.
        cookie: SessionCookie { name: format!("wellworn-{}", address.port()), is_secure: false },
        session: digest::random_id(32),
        unspent_token: Mutex::new(Some(token)),
    });
    let for_pages = local.clone();
    let routes = pages::for_library(move |request: &Request, routed| for_pages.admit(request, routed))
        .route("/enter", http::blocking(&Method::GET, move |request| local.enter(request)));
    http::run(listener, Arc::default(), routes, || ready(&link))
}

struct LocalPages {
    installation: Installation,
    folder: PathBuf,
    status_of: Box<LocalStatus>,
    cookie: SessionCookie,
    session: String,
    unspent_token: Mutex<Option<String>>,
}

impl LocalPages {
    fn has_session(&self, request: &Request) -> bool {
        self.cookie.read(request).is_some_and(|given| pages::is_same_secret(&given, &self.session))
    }

    fn enter(&self, request: &Request) -> http::Result<Response> {
        let given = request.query("token").unwrap_or_default();
        let spent = lock(&self.unspent_token).take_if(|token| pages::is_same_secret(token, given));
        if spent.is_none() && !self.has_session(request) {
            let message = "The link works once. Run `wellworn ui` again for a new one.";
            return Err(Problem::new(StatusCode::UNAUTHORIZED, message));
        }
        Machine::new(self.installation.clone()).submissions()?.remove_expired()?;
        Ok(self.cookie.set(&self.session, Redirect::to("/")))
    }

    fn admit(&self, request: &Request, routed: RoutedPage) -> http::Result<Response> {
        if !self.has_session(request) {
            let message = "Open the link that `wellworn ui` printed, in another tab, and then try again here. \
                If it has been used, run `wellworn ui` again for a new one.";
            return Err(Problem::new(StatusCode::UNAUTHORIZED, message));
        }
        // Each request gets a connection of its own, as each command does.
        let machine = Machine::new(self.installation.clone());
        let open = || match request.query("project") {
            Some(root) => open_known(&machine, root),
            None => machine.open(&self.folder),
        };
        routed.answer(request, Viewer::Local(&machine, &*self.status_of), &self.session, open)
    }
}

/// A page may open only a project that Wellworn knows, and not any folder that a link names.
fn open_known<'m>(machine: &'m Machine, root: &str) -> wellworn_core::Result<Workspace<'m>> {
    let known = projects::all(machine)?.into_iter().find(|project| project.root.to_string_lossy() == root);
    machine.open_project(known.ok_or_else(|| Error::Invalid("Wellworn knows no such project".into()))?)
}
