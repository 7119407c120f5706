//! Judges a reviewer, or a change to its doctrine, on a frozen corpus.
//!
//! Each [`EvalCase`] is set up as a scratch project with a library and a history, and goes through the
//! same packet builder, engine, admission and recall as a user's own work. A [`Contender`] answers
//! it, the scorers compare the result with the case's labels, and an [`EvalReport`] applies the gates.

mod bounds;
mod budget;
mod check;
mod contender;
mod corpus;
mod folder;
mod gates;
mod run;
mod score;
mod script;
mod stage;

pub use bounds::Rate;
pub use budget::{Budget, Charge, Ledger};
pub use check::{SelfCheck, check};
pub use contender::{Contender, Price, Question, Respondent, Spend};
pub use corpus::{Corpus, EvalCase};
pub use folder::Folder;
pub use gates::{EvalReport, Gate, Ruling};
pub use run::{Miss, Summary, evaluate};
pub use score::Scorer;
