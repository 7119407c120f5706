//! Which skills help, measured from what happened, and what becomes of those that do not.

mod activity;
mod health;
mod outcomes;
mod retirement;
mod uses;
mod work_periods;

pub(crate) use activity::FileWrite;
pub use activity::{Activity, Offered, rejection};
pub use health::SkillStats;
pub use outcomes::{Testimony, record_activity, record_testimony};
pub use retirement::{is_any_failing, retire};
pub use uses::{Use, Uses};
pub(crate) use work_periods::WorkPeriods;
