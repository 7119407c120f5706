//! What tests and benchmarks share: a scratch home in which to run the binary, and transcripts.

mod database;
mod home;
mod transcript;

pub use home::{Home, Ran};
pub use transcript::Transcript;
