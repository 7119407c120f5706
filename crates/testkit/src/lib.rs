//! What tests and benchmarks share: a scratch home in which to run the binary, and transcripts.

mod authority;
mod database;
mod forms;
mod home;
mod model;
mod model_formats;
mod model_refusals;
mod random;
mod served;
mod transcript;

pub use authority::Authority;
pub use forms::{PageForm, forms_on, url_encoded};
pub use home::{Home, RunOutput};
pub use model::{Answer, Model, ModelRequest};
pub use random::Random;
pub use served::{HttpClient, HttpReply, Served};
pub use transcript::Transcript;
