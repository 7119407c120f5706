//! Every rule of Wellworn. This crate prints nothing, reads no environment, speaks no HTTP and knows
//! no agent by name: front ends pass all that in, so that they behave alike.
//!
//! Data flows from a [`evidence::Session`] through [`learn`] into the [`library::Library`].

pub mod digest;
mod error;
pub mod evidence;
pub mod files;
pub mod guard;
pub mod instance;
pub mod learn;
pub mod library;
pub mod project;
pub mod recall;
pub mod settings;
pub mod shell;
pub mod skill;
pub mod store;
pub mod text;
pub mod time;
pub mod upkeep;
pub mod words;

pub use error::{Error, Result};
