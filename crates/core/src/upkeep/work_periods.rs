//! The `work_periods` table: when some agent was at work on this machine, in any project.

use crate::Result;
use crate::evidence::Session;
use crate::store::{Partition, params};
use crate::time::{DAY, Millis};

/// Transcripts round their times, and a file may be written just after its call has returned.
const MARGIN: Millis = 2000;
const KEPT_FOR: Millis = 30 * DAY;

#[derive(Clone, Copy)]
pub(crate) struct WorkPeriods<'a>(pub Partition<'a>);

impl WorkPeriods<'_> {
    /// For each recent exchange with a tool call, the time from its first call to its end.
    pub fn of(session: &Session, now: Millis) -> Vec<(Millis, Millis)> {
        let mut periods = Vec::new();
        for exchange in &session.exchanges {
            let call_times = || exchange.calls().filter(|call| !call.is_by_user).map(|call| call.at);
            if let (Some(first), Some(last)) = (call_times().min(), call_times().max())
                && last > now - KEPT_FOR
            {
                periods.push((first - MARGIN, last.max(exchange.ended_at) + MARGIN));
            }
        }
        periods
    }

    pub fn add(self, periods: &[(Millis, Millis)]) -> Result<()> {
        let Partition { store, account, .. } = self.0;
        if periods.is_empty() {
            return Ok(());
        }
        let sql = "INSERT INTO work_periods (account_id, started_at, ended_at) VALUES ($1, $2, $3)
                   ON CONFLICT (account_id, started_at) DO UPDATE SET ended_at = $3 WHERE work_periods.ended_at < $3";
        for (started_at, ended_at) in periods {
            store.execute(sql, params![account, *started_at, *ended_at])?;
        }
        let trim = "DELETE FROM work_periods WHERE account_id = $1 AND started_at < $2";
        store.execute(trim, params![account, store.now() - KEPT_FOR])
    }

    pub fn contain(self, time: Millis) -> Result<bool> {
        let sql = "SELECT started_at FROM work_periods
                   WHERE account_id = $1 AND started_at BETWEEN $3 AND $2 AND ended_at >= $2 LIMIT 1";
        self.0.store.exists(sql, params![self.0.account, time, time - DAY])
    }
}
