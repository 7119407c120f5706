//! Stores the exchanges that arrive together with one commit.
//!
//! SQLite has one writer at a time, and each commit waits for the disk. So one thread writes all the exchanges
//! that came in during its last commit, and nobody is answered before theirs is on the disk. PostgreSQL groups
//! commits by itself, so there each handler writes its own.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Weak, mpsc};

use wellworn_core::instance::{Account, Instance};
use wellworn_core::project::Project;
use wellworn_core::service::Workspace;
use wellworn_core::service::exchanges::{self, PreparedExchange, Received};
use wellworn_core::store::Store;

use crate::http::{Problem, Result};
use crate::indexes::Shared;
use crate::server::Server;

pub struct ExchangeWriter {
    waiting: mpsc::Sender<(ExchangeToStore, mpsc::Sender<Result<Received>>)>,
}

pub struct ExchangeToStore {
    pub account: Account,
    pub project: Project,
    pub shared: Arc<Shared>,
    pub exchange: PreparedExchange,
}

impl ExchangeToStore {
    fn write(self, store: &Store) -> wellworn_core::Result<Received> {
        let workspace =
            Workspace::on_server_alone(Instance { store }, &self.account, self.project, &self.shared.limits);
        exchanges::receive(&workspace, self.exchange)
    }
}

impl ExchangeWriter {
    /// Starts the thread that writes. It ends with the server.
    pub fn start(server: Weak<Server>) -> ExchangeWriter {
        let (waiting, arrivals) = mpsc::channel();
        std::thread::spawn(move || {
            let mut connection = None;
            while let Ok(first) = arrivals.recv() {
                let Some(server) = server.upgrade() else { return };
                let group = std::iter::once(first).chain(arrivals.try_iter()).collect();
                // A panic fails this group's requests, as it would a handler's, and not all that follow.
                let _ = catch_unwind(AssertUnwindSafe(|| answer_all(&server, &mut connection, group)));
            }
        });
        ExchangeWriter { waiting }
    }

    /// Returns once the exchange is committed. `store` is the handler's own connection.
    pub fn write(&self, store: &Store, exchange: ExchangeToStore) -> Result<Received> {
        if !store.has_one_writer() {
            return Ok(exchange.write(store)?);
        }
        let (answer, answered) = mpsc::channel();
        self.waiting.send((exchange, answer)).map_err(|closed| Problem::internal(&closed))?;
        answered.recv().map_err(|closed| Problem::internal(&closed))?
    }
}

fn answer_all(
    server: &Server,
    connection: &mut Option<Store>,
    group: Vec<(ExchangeToStore, mpsc::Sender<Result<Received>>)>,
) {
    let (exchanges, answers): (Vec<_>, Vec<_>) = group.into_iter().unzip();
    let outcomes = match write_all(server, connection, exchanges) {
        Ok(outcomes) => outcomes,
        Err(problem) => answers.iter().map(|_| Err(problem.clone())).collect(),
    };
    for (answer, outcome) in answers.into_iter().zip(outcomes) {
        // Its handler waits for this, unless the server has stopped.
        let _ = answer.send(outcome);
    }
}

/// The thread keeps its connection until that fails. SQLite empties the cache of each connection that did not
/// make the last write itself.
fn write_all(
    server: &Server,
    connection: &mut Option<Store>,
    exchanges: Vec<ExchangeToStore>,
) -> Result<Vec<Result<Received>>> {
    let store = match connection.take() {
        Some(store) => store,
        None => (server.config.open_store)()?,
    };
    let outcomes = store.write_together(exchanges, |exchange| exchange.write(&store))?;
    *connection = Some(store);
    Ok(outcomes.into_iter().map(|outcome| outcome.map_err(Problem::from)).collect())
}
