//! One replica: its connections, what it keeps in memory, and its life from start to stop.

use std::net::TcpListener;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use axum::Router;
use axum::http::{Method, StatusCode};
use axum::response::Response;
use tokio::sync::{Semaphore, oneshot};
use wellworn_core::instance::Instance;
use wellworn_core::store::Store;
use wellworn_core::time::Clock;

use crate::exchange_writer::ExchangeWriter;
use crate::http::{self, Problem, PublicUrl, Website};
use crate::indexes::Indexes;
use crate::known_tokens::KnownTokens;
use crate::reviewing::Dispatcher;
use crate::{api, metrics, pages};

/// One for each handler, and one for the dispatcher.
const FIRST_CONNECTIONS: usize = http::HANDLER_THREADS + 1;
const IDLE_CONNECTIONS: usize = 16;
const HEALTH_DEADLINE: Duration = Duration::from_secs(3);
/// Each can be stuck for as long as the database is.
const HEALTH_CHECKS_AT_ONCE: usize = 4;

type Variables = dyn Fn(&str) -> Option<String> + Send + Sync;

pub struct Config {
    pub public_url: Option<PublicUrl>,
    pub open_store: Box<dyn Fn() -> wellworn_core::Result<Store> + Send + Sync>,
    /// Reads the environment, which holds the providers' keys.
    pub variable: Box<Variables>,
}

pub(crate) struct Server {
    pub config: Config,
    pub site: Arc<Website>,
    /// Where links that are handed out point.
    pub url: String,
    pub clock: Clock,
    pub indexes: Indexes,
    pub known_tokens: KnownTokens,
    pub exchange_writer: ExchangeWriter,
    pub dispatcher: Dispatcher,
    idle: Mutex<Vec<Store>>,
}

/// Serves until the process is told to stop. `ready` gets the server's address and, while no
/// administrator can sign in, the link at which one chooses a password.
pub fn serve(
    listener: TcpListener,
    config: Config,
    ready: impl FnOnce(&str, Option<String>),
) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
    let store = (config.open_store)()?;
    let instance = Instance::prepare(&store)?;
    let address = format!("http://{}", listener.local_addr()?);
    let url = config.public_url.as_ref().map_or(address.clone(), PublicUrl::to_string);
    let invitation = match instance.members().administrator_to_invite()? {
        Some(account) => Some(pages::invitation_link(&url, &instance.credentials().invite(&account)?)),
        None => None,
    };
    let clock = store.clock();
    let connections = first_connections(store, &config)?;
    let server = Arc::new_cyclic(|server| Server {
        site: Arc::new(Website { public_url: config.public_url.clone(), ..Website::default() }),
        config,
        url,
        clock,
        indexes: Indexes::default(),
        known_tokens: KnownTokens::start(server.clone()),
        exchange_writer: ExchangeWriter::start(server.clone()),
        dispatcher: Dispatcher::default(),
        idle: Mutex::new(connections),
    });
    let routes = probes(&server).merge(api::routes(&server)).merge(pages::for_members(&server));
    std::thread::scope(|scope| {
        scope.spawn(|| Dispatcher::run(&server));
        let served = http::run(listener, server.site.clone(), routes, || ready(&address, invitation));
        server.dispatcher.stop();
        served
    })?;
    // A thread may still have a connection open as the process ends. SQLite would then leave the latest changes
    // in its log, and a copy of the database's file would lack them.
    if let Some(store) = lock(&server.idle).last() {
        store.scrub()?;
    }
    Ok(())
}

/// Otherwise the first requests would each wait for one to be opened.
fn first_connections(first: Store, config: &Config) -> wellworn_core::Result<Vec<Store>> {
    let mut connections = vec![first];
    while connections.len() < FIRST_CONNECTIONS {
        // The database may allow no more just now. A request that needs one tries again.
        let Ok(connection) = (config.open_store)() else { break };
        connections.push(connection);
    }
    for store in &connections {
        Instance { store }.warm_up()?;
    }
    Ok(connections)
}

fn probes(server: &Arc<Server>) -> Router {
    let for_health = server.clone();
    let checks = Arc::new(Semaphore::new(HEALTH_CHECKS_AT_ONCE));
    let health = move || {
        let check = tokio::time::timeout(HEALTH_DEADLINE, check_health(for_health.clone(), checks.clone()));
        async {
            check.await.unwrap_or_else(|_| {
                Err(Problem::new(StatusCode::SERVICE_UNAVAILABLE, "the database does not answer"))
            })
        }
    };
    let for_metrics = server.clone();
    let metrics = move |_: &_| {
        let queue = for_metrics.with_instance(|instance| Ok(instance.schedule().length()?));
        queue.map(|queue| http::typed(metrics::CONTENT_TYPE, for_metrics.site.metrics.text(queue)))
    };
    Router::new()
        .route("/healthz", axum::routing::get(health))
        .route("/metrics", http::blocking(&Method::GET, metrics))
}

/// It runs on a thread of its own, since a frozen database may be holding all of the handlers' threads.
async fn check_health(server: Arc<Server>, checks: Arc<Semaphore>) -> http::Result<Response> {
    let turn = checks.acquire_owned().await.map_err(|closed| Problem::internal(&closed))?;
    let (sender, result) = oneshot::channel();
    std::thread::spawn(move || {
        // After the deadline, nobody is listening.
        let _ = sender.send(server.with_instance(|instance| Ok(instance.store.ping()?)));
        drop(turn);
    });
    result.await.map_err(|panic| Problem::internal(&panic))??;
    Ok(http::json(&serde_json::json!({"status": "ok"})))
}

impl Server {
    /// Runs `work` with a connection of its own.
    pub fn with_instance<T>(&self, work: impl FnOnce(Instance) -> http::Result<T>) -> http::Result<T> {
        let idle = lock(&self.idle).pop();
        let store = match idle {
            Some(store) => store,
            None => (self.config.open_store)()?,
        };
        let result = work(Instance { store: &store });
        let mut idle = lock(&self.idle);
        match result {
            // If the database has restarted, the other connections are as dead as this one.
            Err(Problem { status: StatusCode::SERVICE_UNAVAILABLE, .. }) => idle.clear(),
            _ if idle.len() < IDLE_CONNECTIONS => idle.push(store),
            _ => {}
        }
        result
    }
}

/// What these locks guard is whole after every statement, so a panic elsewhere does it no harm.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
