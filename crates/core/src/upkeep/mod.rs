//! Which skills help, measured from what happened, and what becomes of those that do not.
//!
//! [`Activity`] takes from a session the turns in which a skill reached the agent. [`Rubric`] judges each,
//! and [`Uses`] stores the result. [`SkillStats`] adds those up, and [`retire`] acts on them. [`Effect`]
//! asks something else of the evidence: has the trouble become rarer since the skill was made?

mod activity;
mod effect;
mod health;
mod judgement;
mod outcomes;
mod pointers;
mod retirement;
mod shared;
mod teaching;
mod turn;
mod uses;
mod wish;
mod work_periods;

pub(crate) use activity::FileWrite;
pub use activity::{Activity, Offered};
pub(crate) use effect::Timeline;
pub use effect::{Effect, Period, PreventedTrouble};
pub use health::SkillStats;
pub use judgement::{Arrival, Judgement, Rubric};
pub(crate) use outcomes::symptoms_of;
pub use outcomes::{Testimony, record_activity, record_testimony};
pub use retirement::{is_any_failing, retire};
pub(crate) use shared::{record_shared_activity, session_of_account};
pub use turn::SkillTurn;
pub use uses::{Use, Uses};
pub(crate) use work_periods::WorkPeriods;
