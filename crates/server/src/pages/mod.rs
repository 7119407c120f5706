//! The web pages: rendered on the server, with no script. `maud` escapes all that is put into them.
//!
//! To add a page, write a function and list it below. Make its forms with [`PageVisit::form`]: [`once`] then
//! keeps them from acting twice, and if one fails, [`routing`] shows the page again with the reason.

mod account;
mod admin;
mod editor;
mod effects;
mod erasure;
mod failure;
mod forms;
mod history;
mod layout;
mod memory;
mod once;
mod place;
mod projects;
mod proposals;
mod routing;
mod sign_in;
mod skill;
mod skills;
mod topics;
mod visit;
mod widgets;

use axum::http::Method;
use axum::response::Response;

pub(crate) use failure::{failure_at, shown};
pub(crate) use forms::is_same_secret;
pub(crate) use routing::{RoutedPage, for_library, for_members};
pub use sign_in::invitation_link;
pub(crate) use visit::{PageVisit, SessionCookie, Viewer};

use crate::http::Result;

type Page = fn(&PageVisit) -> Result<Response>;
type Routes = [(Method, &'static str, Page)];

/// For the local user and for a server's accounts alike.
static LIBRARY: &Routes = &[
    (Method::GET, "/", projects::first_page),
    (Method::POST, "/learning", memory::switch),
    (Method::POST, "/retry", memory::retry),
    (Method::GET, "/skills", skills::list),
    (Method::GET, "/new-skill", editor::blank),
    (Method::POST, "/new-skill", editor::create),
    (Method::GET, "/skills/{name}", skill::show),
    (Method::POST, "/skills/{name}", skill::change),
    (Method::GET, "/skills/{name}/file", skill::other_file),
    (Method::GET, "/skills/{name}/history", history::show),
    (Method::GET, "/skills/{name}/revert", history::confirm_revert),
    (Method::GET, "/skills/{name}/edit", editor::open),
    (Method::POST, "/skills/{name}/edit", editor::save),
    (Method::GET, "/effects", effects::list),
    (Method::GET, "/proposals", proposals::list),
    (Method::GET, "/proposals/{id}/edit", proposals::open_editor),
    (Method::POST, "/proposals/{id}/edit", proposals::save),
    (Method::POST, "/proposals/{id}/approve", proposals::approve),
    (Method::POST, "/proposals/{id}/reject", proposals::reject),
    (Method::POST, "/proposals/{id}/reopen", proposals::reopen),
    (Method::POST, "/proposals/{id}/dismiss", proposals::dismiss),
    (Method::GET, "/topics", topics::list),
    (Method::POST, "/topics", topics::draft),
];

/// Only on a server. Those under `/admin` need an administrator.
static MEMBERS: &Routes = &[
    (Method::GET, "/skills/{name}/erase", erasure::confirm),
    (Method::POST, "/skills/{name}/erase", erasure::erase),
    (Method::GET, "/account", account::show),
    (Method::POST, "/account/tokens", account::issue_token),
    (Method::POST, "/account/tokens/{id}/revoke", account::revoke_token),
    (Method::POST, "/account/tokens/{id}/seen", account::mark_token_seen),
    (Method::POST, "/account/password", account::change_password),
    (Method::POST, "/sign-out", account::sign_out),
    (Method::GET, "/admin", admin::limits::show),
    (Method::POST, "/admin", admin::limits::save),
    (Method::POST, "/admin/providers", admin::providers::save),
    (Method::POST, "/admin/providers/{name}/delete", admin::providers::delete),
    (Method::GET, "/admin/accounts", admin::accounts::list),
    (Method::POST, "/admin/accounts", admin::accounts::add),
    (Method::GET, "/admin/accounts/{account}", admin::accounts::show),
    (Method::POST, "/admin/accounts/{account}", admin::accounts::change),
    (Method::POST, "/admin/accounts/{account}/invite", admin::accounts::invite),
    (Method::GET, "/admin/accounts/{account}/delete", admin::accounts::confirm_deletion),
    (Method::POST, "/admin/accounts/{account}/delete", admin::accounts::delete),
    (Method::GET, "/admin/skills", admin::skills::list),
    (Method::GET, "/admin/skill", admin::skills::open),
    (Method::POST, "/admin/skill", editor::create),
    (Method::GET, "/admin/skills/{name}", skill::show),
    (Method::POST, "/admin/skills/{name}", skill::change),
    (Method::GET, "/admin/skills/{name}/history", history::show),
    (Method::GET, "/admin/skills/{name}/revert", history::confirm_revert),
    (Method::GET, "/admin/skills/{name}/edit", editor::open),
    (Method::POST, "/admin/skills/{name}/edit", editor::save),
    (Method::GET, "/admin/reviews", admin::review_log),
];
