//! What tests and benchmarks share: a scratch home in which to run the binary, and transcripts.

mod database;
mod home;
mod model;
mod model_formats;
mod random;
mod served;
mod transcript;

pub use home::{Home, Ran};
pub use model::{Answer, Model, Request};
pub use random::Random;
pub use served::{Client, Reply, Served};
pub use transcript::Transcript;
