//! The HTTP API and the web pages. Like every front end it holds no rules: a handler reads a
//! request, calls the service and shows the result.
//!
//! The core blocks, so handlers are plain functions that [`http`] runs on a pool of threads.
//! [`serve`] is the server for many accounts; [`serve_locally`] shows the same pages to one user.

mod api;
mod exchange_writer;
mod http;
mod indexes;
mod known_tokens;
mod local;
mod member;
mod metrics;
mod pages;
mod passwords;
mod reviewing;
mod server;

pub use http::PublicUrl;
pub use local::serve_locally;
pub use pages::invitation_link;
pub use server::{Config, serve};
