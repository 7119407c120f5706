//! Conversations that are kept out of learning: by the user's word, or because they touched a folder that is
//! off limits. Marks in the spool make that last, and carry it to forks and child agents.

use crate::evidence::{Exchange, Session, StartedBy};
use crate::learn::review::is_own_run;
use crate::service::Spool;
use crate::time::Millis;

fn mark_of(exchange: &Exchange) -> String {
    format!("{:016x}", exchange.key)
}

pub(super) fn is_marked(session: &Session, exchange: &Exchange, spool: Spool) -> bool {
    spool.is_excluded(session.host, &mark_of(exchange))
}

pub(super) fn is_kept_out(session: &Session, spool: Spool) -> bool {
    let mut ids = [Some(&session.id), session.parent.as_ref()].into_iter().flatten();
    session.is_off_the_record() || ids.any(|id| spool.is_excluded(session.host, id))
}

/// A fork has copies of a kept-out session's exchanges under another id, so each is marked by its own key.
/// Returns when the session began, if any mark is new.
pub(super) fn mark_kept_out(session: &Session, spool: Spool) -> Option<Millis> {
    let mut marks: Vec<String> = session.exchanges.iter().map(mark_of).collect();
    marks.push(session.id.clone());
    // A child agent tells its parent what it saw.
    if session.started_by == StartedBy::Agent {
        marks.extend(session.parent.clone());
    }
    let mut is_new = false;
    for mark in marks.iter().filter(|mark| !mark.is_empty()) {
        is_new |= !spool.is_excluded(session.host, mark) && spool.exclude(session.host, mark).is_ok();
    }
    session.exchanges.first().map(|first| first.at).filter(|_| is_new)
}

/// Takes out, and returns, the exchanges that are kept from learning.
pub(super) fn take_kept_out(session: &mut Session, is_whole_kept_out: bool, spool: Spool) -> Session {
    let host = session.host;
    let takes_all = is_whole_kept_out || is_own_run(session);
    let has_marks = spool.has_exclusions();
    let is_private =
        |exchange: &mut Exchange| takes_all || (has_marks && spool.is_excluded(host, &mark_of(exchange)));
    let exchanges = session.exchanges.extract_if(.., is_private).collect();
    Session { exchanges, folder: session.folder.clone(), ..Session::default() }
}
