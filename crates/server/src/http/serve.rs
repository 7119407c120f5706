//! Listens, and stops gracefully.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::http::StatusCode;
use axum::serve::ListenerExt;

use super::{Problem, Website, guard};

/// How long requests that are under way may take once the server is told to stop.
const LAST_REQUESTS: Duration = Duration::from_secs(5);
/// Each takes a database connection while it runs.
pub(crate) const HANDLER_THREADS: usize = 8;

/// Serves until the process is told to stop. `ready` is called once that would be noticed.
pub(crate) fn run(
    listener: std::net::TcpListener,
    site: Arc<Website>,
    routes: Router,
    ready: impl FnOnce(),
) -> io::Result<()> {
    let routes = routes
        .method_not_allowed_fallback(async || {
            Problem::new(StatusCode::METHOD_NOT_ALLOWED, "this address does not take that method")
        })
        .layer(axum::middleware::from_fn_with_state(site, guard::guard));
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .max_blocking_threads(HANDLER_THREADS)
        .enable_all()
        .build()?;
    let served = runtime.block_on(async {
        listener.set_nonblocking(true)?;
        let listener = tokio::net::TcpListener::from_std(listener)?.tap_io(|stream| {
            // Without it, a connection is only slower.
            let _ = stream.set_nodelay(true);
        });
        let finish = stop_signal()?;
        let give_up = stop_signal()?;
        ready();
        tokio::select! {
            served = axum::serve(listener, routes).with_graceful_shutdown(finish) => served,
            () = async { give_up.await; tokio::time::sleep(LAST_REQUESTS).await } => Ok(()),
        }
    });
    runtime.shutdown_timeout(LAST_REQUESTS);
    served
}

#[cfg(unix)]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
    })
}

#[cfg(not(unix))]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    Ok(async {
        let _ = tokio::signal::ctrl_c().await;
    })
}
