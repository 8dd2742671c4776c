//! The team's memory server, its client, and the MCP tools.
//!
//! This crate is internal to inctx and may change in any release. The stable library is `inctx-core`.

mod app;
mod door;
mod failure;
mod remote;
mod routes;
mod wire;

pub mod mcp;

use std::io;
use std::net::TcpListener;
use std::sync::Arc;
use std::time::Duration;

pub use remote::Remote;

/// The style that all of inctx's pages start from.
pub const STYLE: &str = include_str!("style.css");

/// How long requests that have begun may take once the server is told to stop.
const GRACE: Duration = Duration::from_secs(10);

pub struct Server {
    /// A SQLite file or a `postgres://` address.
    pub store: String,
    /// The names that it is reached by, besides `localhost` and its IP addresses.
    pub hosts: Vec<String>,
    pub log: Box<dyn Fn(&str) + Send + Sync>,
}

impl Server {
    /// Serves until `should_stop`, and then finishes the requests that have begun.
    pub fn run(self, listener: TcpListener, should_stop: impl Fn() -> bool + Clone + Send + 'static) -> io::Result<()> {
        // Held here, since a PostgreSQL connection cannot be closed from async code.
        let app = Arc::new(app::App::new(self));
        let stopped = move || {
            let should_stop = should_stop.clone();
            async move {
                while !should_stop() {
                    tokio::time::sleep(Duration::from_millis(50)).await;
                }
            }
        };
        listener.set_nonblocking(true)?;
        tokio::runtime::Runtime::new()?.block_on(async {
            let listener = axum::serve::ListenerExt::tap_io(tokio::net::TcpListener::from_std(listener)?, |stream| {
                drop(stream.set_nodelay(true))
            });
            let serving = tokio::spawn(
                axum::serve(listener, routes::all(app.clone())).with_graceful_shutdown(stopped()).into_future(),
            );
            stopped().await;
            tokio::time::timeout(GRACE, serving).await.map_or(Ok(()), |served| served?)
        })
    }
}
