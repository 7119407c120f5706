//! From a request to its page: who may see it, and what is shown if it fails.

use std::sync::Arc;

use axum::Router;
use axum::http::{Method, StatusCode, Uri};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use wellworn_core::instance::Credential;
use wellworn_core::service::Workspace;
use wellworn_core::store::Submissions;

use super::forms::{self, UnsavedForm};
use super::{
    LIBRARY, MEMBERS, Page, PageVisit, Routes, SessionCookie, Viewer, failure, once, shown, sign_in,
};
use crate::http::{self, Problem, Request, Result};
use crate::member::Member;
use crate::server::Server;

/// What a request is routed to.
#[derive(Clone, Copy)]
pub(crate) struct RoutedPage {
    page: Page,
    /// For a form, the page that it is on.
    form_page: Option<Page>,
    needs_admin: bool,
}

/// Finds out who is visiting, and then calls [`RoutedPage::answer`].
pub(crate) trait Admit: Fn(&Request, RoutedPage) -> Result<Response> + Send + Sync + 'static {}

impl<F: Fn(&Request, RoutedPage) -> Result<Response> + Send + Sync + 'static> Admit for F {}

/// The pages that the local user has.
pub(crate) fn for_library(admit: impl Admit) -> Router {
    router(LIBRARY, admit)
}

pub(crate) fn for_members(server: &Arc<Server>) -> Router {
    let for_pages = server.clone();
    let admit = move |request: &Request, routed| admit_member(&for_pages, request, routed);
    router(&[LIBRARY, MEMBERS].concat(), admit).merge(sign_in::routes(server))
}

fn router(routes: &Routes, admit: impl Admit) -> Router {
    let admit = Arc::new(admit);
    let mut router = Router::new()
        .route("/style.css", get(async || http::typed("text/css; charset=utf-8", include_str!("style.css"))))
        .route("/icon.svg", get(async || http::typed("image/svg+xml", include_str!("icon.svg"))));
    for (method, path, page) in routes {
        let mut routed = RoutedPage { page: *page, form_page: None, needs_admin: path.starts_with("/admin") };
        if !method.is_safe() {
            let (form_page, levels_up) = nearest_page(routes, path);
            routed.form_page = Some(form_page);
            if levels_up > 0 {
                // The address bar shows a form's address after a failure, and signing in comes back to it.
                router = router.route(path, get(async move |uri: Uri| Redirect::to(&above(&uri, levels_up))));
            }
        }
        let admit = admit.clone();
        let handler = http::blocking(method, move |request| shown(request, admit(request, routed)));
        router = router.route(path, handler);
    }
    router.fallback(move |request: axum::extract::Request| async move {
        let request = Request::read(request).await?;
        http::on_handler_thread(move || not_found(&request, &*admit)).await
    })
}

/// The page at `path`, or else at its nearest parent, and how many levels up that is. For
/// `/proposals/{id}/approve` it is `/proposals`, two levels up.
fn nearest_page(routes: &Routes, mut path: &str) -> (Page, usize) {
    let mut levels_up = 0;
    loop {
        let found = routes.iter().find(|(method, known, _)| method == Method::GET && *known == path);
        if let Some((_, _, page)) = found {
            return (*page, levels_up);
        }
        assert!(path != "/", "there is a first page");
        path = parent(path);
        levels_up += 1;
    }
}

fn parent(path: &str) -> &str {
    match path.rsplit_once('/') {
        Some((parent, _)) if !parent.is_empty() => parent,
        _ => "/",
    }
}

/// The address some levels above `uri`, with the same query.
fn above(uri: &Uri, levels: usize) -> String {
    let mut path = uri.path();
    for _ in 0..levels {
        path = parent(path);
    }
    match uri.query() {
        Some(query) => format!("{path}?{query}"),
        None => path.to_owned(),
    }
}

fn nothing_here() -> Problem {
    Problem::not_found("there is nothing at this address")
}

/// Someone who is signed in keeps their menu. Nobody is asked to sign in for a page that does not exist.
fn not_found(request: &Request, admit: &impl Admit) -> Response {
    let routed = RoutedPage { page: |_| Err(nothing_here()), form_page: None, needs_admin: false };
    if !http::is_for_programs(request.uri.path())
        && let Ok(page) = admit(request, routed)
        && page.status() == StatusCode::NOT_FOUND
    {
        return page;
    }
    nothing_here().into_response()
}

fn admit_member(server: &Server, request: &Request, routed: RoutedPage) -> Result<Response> {
    let session = SessionCookie::of(server).read(request).unwrap_or_default();
    server.with_instance(|instance| {
        let Some(account) = instance.credentials().authenticate(Credential::Session, &session)? else {
            let earlier =
                once::answer_that_ended_session(Submissions::of(instance.store), request, &session)?;
            return Ok(earlier.unwrap_or_else(|| sign_in::ask_first(request)));
        };
        // No other form puts anything into a project, so none makes an empty `default` appear.
        let is_about_a_skill = matches!(request.uri.path().split('/').nth(1), Some("new-skill" | "skills"));
        let is_writing = is_about_a_skill && !request.method.is_safe();
        let member = Member { server, instance, account, is_writing };
        let open = || member.workspace(request.query("project"));
        routed.answer(request, Viewer::Member(&member), &session, open)
    })
}

impl RoutedPage {
    /// Answers a visitor whose session is good.
    pub fn answer<'a>(
        self,
        request: &'a Request,
        viewer: Viewer<'a>,
        session: &'a str,
        open: impl FnOnce() -> wellworn_core::Result<Workspace<'a>>,
    ) -> Result<Response> {
        let visit = || self.visit(PageVisit { request, viewer, workspace: open()?, session, problem: None });
        if request.method.is_safe() {
            return visit();
        }
        if !forms::is_signed(request, session) {
            return Ok(failure::earlier_session(request, session));
        }
        once::run(viewer.submissions()?, request, session, visit)
    }

    fn visit(self, mut visit: PageVisit) -> Result<Response> {
        if self.needs_admin
            && let Err(refusal) = visit.member()?.check_is_admin()
        {
            visit.problem = Some(refusal.clone());
            return failure::within_layout(&visit, &refusal);
        }
        let problem = match (self.page)(&visit) {
            Ok(page) => return Ok(page),
            // Any other page would need the database too.
            Err(problem) if problem.status == StatusCode::SERVICE_UNAVAILABLE => return Err(problem),
            Err(problem) => problem,
        };
        visit.problem = Some(problem.clone());
        // An editor's own page would show the stored text in place of the typed one.
        if let Some(form_page) = self.form_page
            && UnsavedForm::of(visit.request).is_none()
            && let Ok(page) = form_page(&visit)
            && page.status() == StatusCode::OK
        {
            return Ok((problem.status, page).into_response());
        }
        failure::within_layout(&visit, &problem).map_err(|_| problem)
    }
}
