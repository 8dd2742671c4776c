//! Accepts connections, and keeps those that do nothing from using the server up.

use std::convert::Infallible;
use std::io;
use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::Router;
use axum::body::{Body, HttpBody};
use axum::http::{Request, StatusCode};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

use crate::app::locked;
use crate::failure::Failure;

/// How often the server looks whether it should stop, or has room again.
const TICK: Duration = Duration::from_millis(50);
const MAX_HEAD_BYTES: usize = 64 << 10;

#[derive(Clone, Copy)]
pub(crate) struct Limits {
    connections: usize,
    /// How long a client may take over a request's head, or be silent between requests or within a body.
    silence: Duration,
    /// How long a whole request may take.
    request: Duration,
    /// How long a connection is safe from being closed to make room for another.
    head_start: Duration,
    /// How long requests that have begun may take once the server is told to stop.
    grace: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            // With the store's files, this stays under the usual limit of 1,024 open files.
            connections: 512,
            silence: Duration::from_secs(30),
            request: Duration::from_secs(300),
            head_start: Duration::from_secs(1),
            grace: Duration::from_secs(10),
        }
    }
}

/// Since when a connection has had no request with a live token. It holds nothing while one is being answered.
/// Requests without a token do not count, or anyone could keep every place taken.
#[derive(Clone)]
pub(crate) struct Activity(Arc<Mutex<Option<Instant>>>);

/// Keeps its connection from being closed, until it is dropped.
pub(crate) struct Busy(Activity);

impl Activity {
    pub(crate) fn busy(&self) -> Busy {
        *locked(&self.0) = None;
        Busy(self.clone())
    }

    fn idle_for(&self) -> Duration {
        locked(&self.0).map_or(Duration::ZERO, |since| since.elapsed())
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        *locked(&self.0.0) = Some(Instant::now());
    }
}

struct Connection {
    activity: Activity,
    task: JoinHandle<()>,
}

/// Wraps a body so that it fails if its sender falls silent.
fn with_idle_timeout(body: Incoming, silence: Duration) -> Body {
    if body.is_end_stream() {
        return Body::empty();
    }
    let chunks = stream::try_unfold(
        Body::new(body).into_data_stream(),
        move |mut chunks| async move {
            match timeout(silence, chunks.next()).await {
                Ok(Some(Ok(chunk))) => Ok(Some((chunk, chunks))),
                Ok(Some(Err(error))) => Err(io::Error::other(error)),
                Ok(None) => Ok(None),
                Err(_) => Err(io::Error::new(
                    io::ErrorKind::TimedOut,
                    "the rest of the body did not come",
                )),
            }
        },
    );
    Body::from_stream(chunks.fuse())
}

async fn answer(
    router: Router,
    request: Request<Incoming>,
    limits: Limits,
) -> Result<Response, Infallible> {
    let request = request.map(|body| with_idle_timeout(body, limits.silence));
    let response = TowerToHyperService::new(router).call(request);
    match timeout(limits.request, response).await {
        Ok(response) => response,
        Err(_) => Ok(
            Failure::new(StatusCode::REQUEST_TIMEOUT, "the request took too long").into_response(),
        ),
    }
}

async fn serve_connection(
    stream: TcpStream,
    router: Router,
    activity: Activity,
    limits: Limits,
    mut stopping: watch::Receiver<()>,
) {
    stream.set_nodelay(true).ok();
    let service = service_fn(|mut request: Request<Incoming>| {
        request.extensions_mut().insert(activity.clone());
        answer(router.clone(), request, limits)
    });
    let mut builder = http1::Builder::new();
    builder
        .timer(TokioTimer::new())
        .header_read_timeout(limits.silence)
        .max_buf_size(MAX_HEAD_BYTES);
    let mut connection = pin!(builder.serve_connection(TokioIo::new(stream), service));
    // The timeout on heads misses a client that does not read its answer, or that goes on asking without a token.
    let patience = limits.silence * 2;
    let idle_too_long = async {
        while let Some(left) = patience.checked_sub(activity.idle_for()) {
            sleep(left).await;
        }
    };
    tokio::select! {
        _ = connection.as_mut() => return,
        _ = stopping.changed() => {}
        () = idle_too_long => {}
    }
    connection.as_mut().graceful_shutdown();
    timeout(patience, connection).await.ok();
}

/// Closes the connection that has been idle for longest. Returns false if all are busy or new.
fn close_idlest(open: &mut Vec<Connection>, limits: Limits) -> bool {
    let idle_times = open.iter().map(|connection| connection.activity.idle_for());
    match idle_times.enumerate().max_by_key(|(_, idle)| *idle) {
        Some((at, idle)) if idle >= limits.head_start => {
            open.swap_remove(at).task.abort();
            true
        }
        _ => false,
    }
}

/// Serves until `should_stop`, and then finishes the requests that have begun.
pub(crate) async fn serve(
    listener: TcpListener,
    router: Router,
    limits: Limits,
    should_stop: impl Fn() -> bool,
) {
    let (stop, stopping) = watch::channel(());
    let mut open: Vec<Connection> = Vec::new();
    while !should_stop() {
        open.retain(|connection| !connection.task.is_finished());
        if open.len() > limits.connections && !close_idlest(&mut open, limits) {
            sleep(TICK).await;
            continue;
        }
        let Ok(accepted) = timeout(TICK, listener.accept()).await else {
            continue;
        };
        let Ok((stream, _)) = accepted else {
            // The system may allow fewer open files than the limit on connections needs.
            let has_room = close_idlest(&mut open, limits);
            sleep(if has_room {
                Duration::from_millis(1)
            } else {
                TICK
            })
            .await;
            continue;
        };
        let activity = Activity(Arc::new(Mutex::new(Some(Instant::now()))));
        let task = tokio::spawn(serve_connection(
            stream,
            router.clone(),
            activity.clone(),
            limits,
            stopping.clone(),
        ));
        open.push(Connection { activity, task });
    }
    drop(listener);
    drop(stop);
    let finished = async {
        for connection in open {
            connection.task.await.ok();
        }
    };
    timeout(limits.grace, finished).await.ok();
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};
    use std::net::{SocketAddr, TcpStream};

    use axum::Extension;
    use axum::routing::{get, post};
    use tokio::runtime::Runtime;

    use super::*;

    const SHORT: Duration = Duration::from_millis(200);
    const GET: &str = "GET / HTTP/1.1\r\nhost: a\r\n\r\n";

    /// The server lasts as long as the runtime.
    fn start(limits: Limits) -> (Runtime, SocketAddr) {
        let upload = async |Extension(activity): Extension<Activity>, body: Body| {
            let _busy = activity.busy();
            if axum::body::to_bytes(body, 100).await.is_ok() {
                "whole"
            } else {
                "cut"
            }
        };
        let router = Router::new()
            .route("/", get(async || "hello"))
            .route("/upload", post(upload));
        let runtime = Runtime::new().unwrap();
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let address = listener.local_addr().unwrap();
        runtime.spawn(serve(listener, router, limits, || false));
        (runtime, address)
    }

    fn send(address: SocketAddr, text: &str) -> TcpStream {
        let mut stream = TcpStream::connect(address).unwrap();
        stream
            .set_read_timeout(Some(Duration::from_secs(20)))
            .unwrap();
        stream.write_all(text.as_bytes()).unwrap();
        stream
    }

    /// Panics unless the server closes the connection.
    fn until_closed(mut stream: TcpStream) -> String {
        let mut text = String::new();
        stream.read_to_string(&mut text).unwrap();
        text
    }

    #[test]
    fn a_client_that_falls_silent_is_dropped_at_any_point() {
        let (_runtime, address) = start(Limits {
            silence: SHORT,
            ..Limits::default()
        });
        assert_eq!(until_closed(send(address, "")), "");
        assert!(!until_closed(send(address, "GET / HT")).contains("hello"));
        assert!(until_closed(send(address, GET)).ends_with("hello"));
        let half = "POST /upload HTTP/1.1\r\nhost: a\r\ncontent-length: 2\r\n\r\nx";
        assert!(until_closed(send(address, half)).ends_with("cut"));
    }

    #[test]
    fn a_client_that_never_reads_is_dropped() {
        let (_runtime, address) = start(Limits {
            silence: SHORT,
            ..Limits::default()
        });
        let mut stream = send(address, "");
        stream
            .set_write_timeout(Some(Duration::from_secs(20)))
            .unwrap();
        let error = loop {
            if let Err(error) = stream.write_all(GET.repeat(100).as_bytes()) {
                break error;
            }
        };
        assert!(
            !matches!(
                error.kind(),
                io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut
            ),
            "{error}"
        );
    }

    #[test]
    fn a_full_server_closes_idle_connections_and_keeps_busy_ones() {
        let (_runtime, address) = start(Limits {
            connections: 3,
            head_start: SHORT,
            ..Limits::default()
        });
        let head = "POST /upload HTTP/1.1\r\nhost: a\r\nconnection: close\r\nexpect: 100-continue\r\ncontent-length: 1\r\n\r\n";
        let mut busy = send(address, head);
        busy.read_exact(&mut [0; 12]).unwrap();
        let mut idle: Vec<_> = (0..8).map(|_| send(address, "")).collect();
        let last = send(
            address,
            "GET / HTTP/1.1\r\nhost: a\r\nconnection: close\r\n\r\n",
        );
        assert!(until_closed(last).ends_with("hello"));
        assert_eq!(until_closed(idle.remove(0)), "");
        busy.write_all(b"x").unwrap();
        assert!(until_closed(busy).ends_with("whole"));
    }
}
