//! Uses of the skills that all of a server's accounts share.
//!
//! An administrator reads these, and may not read an account's conversations. So a use keeps only its time,
//! its outcome and our own words for that. All of one account's uses count as one session.

use std::collections::HashSet;

use super::{Activity, record_activity};
use crate::library::Library;
use crate::{Result, digest};

pub(crate) fn session_of_account(account: &str) -> String {
    digest::marker(&["account", account])
}

/// Records in `shared` what a member did with the skills that are not their `own`.
pub(crate) fn record_shared_activity(shared: &Library, own: &Library, mut activity: Activity) -> Result<()> {
    let mut names = HashSet::new();
    for load in activity.exchanges.iter().flat_map(|exchange| &exchange.loads) {
        if shared.skills().in_use(&load.name)?.is_some() && own.skills().in_use(&load.name)?.is_none() {
            names.insert(load.name.clone());
        }
    }
    if names.is_empty() {
        return Ok(());
    }
    let account = own.partition().account;
    for exchange in &mut activity.exchanges {
        exchange.loads.retain(|load| names.contains(&load.name));
        // Two accounts may number their exchanges alike.
        exchange.key = digest::key(&[account, &exchange.key.to_string()]);
    }
    activity.session = session_of_account(account);
    activity.counts_as_idle = false;
    record_activity(shared, &activity)
}
