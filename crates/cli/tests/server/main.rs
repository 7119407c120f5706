//! The real binary as a server, over HTTP.

mod accounts;
mod fixture;
mod forms;
mod isolation;
mod leaks;
mod library;
mod lifecycle;
mod local;
mod replicas;
mod reviews;
mod security;
