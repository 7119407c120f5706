//! The web pages: rendered on the server, with no script. `maud` escapes all that is put into them.

mod account;
mod admin;
mod editor;
mod layout;
mod memory;
mod proposals;
mod sign_in;
mod skill;
mod skills;
mod visit;
mod widgets;

use std::sync::Arc;

use axum::Router;
use axum::http::Method;
use axum::response::{IntoResponse, Redirect, Response};
use wellworn_core::instance::Credential;

pub use sign_in::invitation_link;
pub(crate) use visit::{PageVisit, SessionCookie, Viewer, is_same_secret};

use crate::http::{self, Request, Result};
use crate::member::Member;
use crate::server::Server;

type Page = fn(&PageVisit) -> Result<Response>;
type Routes = [(Method, &'static str, Page)];

/// For the local user and for a server's accounts alike.
static LIBRARY: &Routes = &[
    (Method::GET, "/", memory::show),
    (Method::POST, "/learning", memory::switch),
    (Method::GET, "/skills", skills::list),
    (Method::GET, "/new-skill", editor::blank),
    (Method::POST, "/new-skill", editor::create),
    (Method::GET, "/skills/{name}", skill::show),
    (Method::POST, "/skills/{name}", skill::change),
    (Method::GET, "/skills/{name}/history", skill::history),
    (Method::GET, "/skills/{name}/edit", editor::open),
    (Method::POST, "/skills/{name}/edit", editor::save),
    (Method::GET, "/proposals", proposals::list),
    (Method::GET, "/proposals/{id}/edit", proposals::open_editor),
    (Method::POST, "/proposals/{id}/edit", proposals::save),
    (Method::POST, "/proposals/{id}/approve", proposals::approve),
    (Method::POST, "/proposals/{id}/reject", proposals::reject),
];

/// Only on a server. Those under `/admin` need an administrator.
static MEMBERS: &Routes = &[
    (Method::GET, "/account", account::show),
    (Method::POST, "/account/tokens", account::issue_token),
    (Method::POST, "/account/tokens/{id}/revoke", account::revoke_token),
    (Method::POST, "/account/password", account::change_password),
    (Method::POST, "/sign-out", account::sign_out),
    (Method::GET, "/admin", admin::limits::show),
    (Method::POST, "/admin", admin::limits::save),
    (Method::POST, "/admin/providers", admin::limits::save_provider),
    (Method::POST, "/admin/providers/{name}/delete", admin::limits::delete_provider),
    (Method::GET, "/admin/accounts", admin::accounts::list),
    (Method::POST, "/admin/accounts", admin::accounts::add),
    (Method::POST, "/admin/accounts/{account}/invite", admin::accounts::invite),
    (Method::GET, "/admin/accounts/{account}/delete", admin::accounts::confirm_deletion),
    (Method::POST, "/admin/accounts/{account}/delete", admin::accounts::delete),
    (Method::GET, "/admin/skills", admin::skills::list),
    (Method::GET, "/admin/skill", admin::skills::open),
    (Method::POST, "/admin/skill", admin::skills::save),
    (Method::POST, "/admin/skills/{name}/delete", admin::skills::delete),
    (Method::GET, "/admin/reviews", admin::review_log),
];

/// The library's pages. `admit` finds out who is visiting, and then calls the page.
pub(crate) fn for_library(
    admit: impl Fn(&Request, Page) -> Result<Response> + Send + Sync + 'static,
) -> Router {
    let admit = Arc::new(admit);
    let assets = Router::new()
        .route(
            "/style.css",
            axum::routing::get(async || http::typed("text/css; charset=utf-8", include_str!("style.css"))),
        )
        .route(
            "/icon.svg",
            axum::routing::get(async || http::typed("image/svg+xml", include_str!("icon.svg"))),
        );
    LIBRARY.iter().fold(assets, |router, (method, path, page)| {
        let admit = admit.clone();
        router.route(path, http::blocking(method, move |request| shown(admit(request, *page))))
    })
}

pub(crate) fn for_members(server: &Arc<Server>) -> Router {
    let shared = server.clone();
    let library = for_library(move |request, page| as_member(&shared, request, page, false));
    MEMBERS.iter().fold(library.merge(sign_in::routes(server)), |router, (method, path, page)| {
        let server = server.clone();
        router.route(
            path,
            http::blocking(method, move |request| {
                shown(as_member(&server, request, *page, path.starts_with("/admin")))
            }),
        )
    })
}

fn as_member(server: &Server, request: &Request, page: Page, needs_admin: bool) -> Result<Response> {
    let session = SessionCookie::of(server).read(request).unwrap_or_default();
    server.with_instance(|instance| {
        let Some(account) = instance.credentials().authenticate(Credential::Session, &session)? else {
            return Ok(Redirect::to("/sign-in").into_response());
        };
        let member = Member { server, instance, account, is_writing: !request.method.is_safe() };
        if needs_admin {
            member.check_is_admin()?;
        }
        let open = || member.workspace(request.query("project"));
        page(&PageVisit::new(request, Viewer::Member(&member), open, &session)?)
    })
}

/// The page, or one that says what went wrong.
pub(crate) fn shown(page: Result<Response>) -> Response {
    page.unwrap_or_else(|problem| layout::failure(&problem))
}
