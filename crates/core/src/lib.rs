//! Every rule of Wellworn. This crate prints nothing, reads no environment, speaks no HTTP and knows
//! no agent by name: front ends pass all that in, so that they behave alike.
//!
//! Front ends call [`service`]. Below it, data flows from [`evidence`] through [`learn`] into the
//! [`library`], and out through [`recall`]. A module imports only those listed after it here, and
//! `tests/architecture.rs` holds that.

pub mod service;

pub mod instance;

pub mod learn;

mod sync;

pub mod upkeep;

pub mod recall;

pub mod library;

pub mod search;

pub mod evidence;

pub mod project;

pub mod store;

pub mod settings;

pub mod skill;

pub mod guard;

pub mod shell;

pub mod words;

pub mod files;

mod literals;

mod parallel;

pub mod text;

pub mod digest;

pub mod time;

mod error;

pub use error::{Error, Result};
