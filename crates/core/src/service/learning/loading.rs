//! Finds the topics of several projects at once. That only reads, so each thread has a connection of its own.
//! What is then proposed in one project bears on the next, so drafting stays in order.

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::{Mutex, PoisonError};

use super::OpenProject;
use crate::learn::RouteHistory;
use crate::service::{ACCOUNT, Machine};
use crate::store::{Note, Notes, Partition};
use crate::{Result, parallel};

/// How many projects' histories may be in memory beside the one that is being drafted from.
const PROJECTS_AHEAD: usize = 7;

/// What another thread needs to load a project's history.
struct HistoryOrder {
    project: String,
    checkout: Option<PathBuf>,
}

/// Calls `draft` for each project in turn. The histories that it will ask for are loaded ahead of it.
pub(super) fn with_histories(
    machine: &Machine,
    projects: &[Rc<OpenProject>],
    mines_again: bool,
    mut draft: impl FnMut(&OpenProject) -> Result<()>,
) -> Result<()> {
    // No other connection sees what a rehearsal has written.
    let loads_ahead = projects.len() > 1 && !machine.store()?.is_in_transaction();
    let mut orders = Vec::new();
    for open in projects {
        let library = &open.workspace.library;
        let is_needed = mines_again || Notes(library.partition()).get(Note::Mined)?.is_none();
        let order = HistoryOrder {
            project: library.project.id.clone(),
            checkout: library.checkout().map(Path::to_owned),
        };
        orders.push(if loads_ahead && is_needed { Some(order) } else { None });
    }
    let installation = &machine.installation;
    let idle_connections = Mutex::new(Vec::new());
    let idle = || idle_connections.lock().unwrap_or_else(PoisonError::into_inner);
    let load = |order: &Option<HistoryOrder>| -> Result<Option<RouteHistory>> {
        let Some(HistoryOrder { project, checkout }) = order else { return Ok(None) };
        let reused = idle().pop();
        let store = match reused {
            Some(store) => store,
            None => installation.connect()?,
        };
        let partition = Partition { store: &store, account: ACCOUNT, project };
        let history = RouteHistory::load(partition, checkout.as_deref(), |_| true)?;
        idle().push(store);
        Ok(Some(history))
    };
    let mut projects = projects.iter();
    parallel::in_batches(&orders, 1, PROJECTS_AHEAD, load, |_, histories| {
        for (history, open) in histories.into_iter().zip(&mut projects) {
            if let Some(history) = history? {
                open.histories.add(history);
            }
            draft(open)?;
        }
        Ok(())
    })
}
