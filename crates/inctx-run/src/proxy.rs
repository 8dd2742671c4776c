//! A proxy on loopback that passes bytes on as they come, and hands a copy to the recording.

use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::JoinHandle;
use std::time::Duration;

use axum::Router;
use axum::body::{Body, HttpBody};
use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use futures_util::TryStreamExt;
use inctx_files::{Host, root_cause};
use inctx_harness::Harness;
use inctx_http::is_loopback;
use inctx_session::request::Api;
use jiff::Timestamp;
use serde_json::json;
use tokio::runtime::Runtime;

use crate::Error;
use crate::exchange::{CopiedExchange, CopiedMessage, ProxyEvent};
pub use crate::recording::Recorded;
use crate::recording::Recording;
pub use crate::upstream::{ProviderVariable, Upstreams, provider_url, variables};

/// These headers describe one connection, and not the message.
const HOP_HEADERS: [&str; 9] = [
    "host",
    "connection",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "expect",
];
const LOOPBACK_NAMES: [&str; 2] = ["127.0.0.1", "localhost"];

/// A running proxy. `T` is what the thread that watches it returns.
pub struct Proxy<T = Recorded> {
    pub address: String,
    runtime: Runtime,
    events: Sender<ProxyEvent>,
    watcher: JoinHandle<T>,
}

struct Shared {
    upstreams: Upstreams,
    client: reqwest::Client,
    /// This client ignores `HTTP_PROXY`, and is for upstreams on this machine.
    direct_client: reqwest::Client,
    port: u16,
    events: Sender<ProxyEvent>,
}

/// Sends its copy when the reply ends, also if the client has hung up.
struct Tap {
    /// Only a request to a model is copied.
    copied: Option<CopiedExchange>,
    events: Sender<ProxyEvent>,
}

impl Tap {
    fn append(&self, chunk: &[u8]) {
        if let Some(copied) = &self.copied {
            copied.reply.append(chunk);
        }
    }
}

impl Drop for Tap {
    fn drop(&mut self) {
        if let Some(copied) = self.copied.take() {
            self.events
                .send(ProxyEvent::Exchange(Box::new(copied)))
                .ok();
        }
    }
}

fn end_to_end(mut headers: HeaderMap) -> HeaderMap {
    for name in HOP_HEADERS {
        headers.remove(name);
    }
    headers
}

/// Returns an error in a shape that all the SDKs show to their user.
fn refusal(status: StatusCode, message: &str) -> Response {
    let body = json!({"type": "error", "error": {"type": "api_error", "message": format!("inctx: {message}")}});
    (
        status,
        [("content-type", "application/json")],
        body.to_string(),
    )
        .into_response()
}

async fn forward(State(shared): State<Arc<Shared>>, request: Request) -> Response {
    let time = Timestamp::now();
    let (head, body) = request.into_parts();
    let host = head
        .headers
        .get("host")
        .and_then(|host| host.to_str().ok()?.split(':').next());
    // A web page can reach loopback, and under a name of its own could read the answer.
    if !host.is_some_and(|host| LOOPBACK_NAMES.contains(&host)) {
        return refusal(
            StatusCode::FORBIDDEN,
            "it serves only 127.0.0.1 and localhost",
        );
    }
    // At this status Codex goes on over HTTP at once.
    if head.headers.contains_key("upgrade") {
        return refusal(StatusCode::UPGRADE_REQUIRED, "use HTTP, not a WebSocket");
    }
    let target = head
        .uri
        .path_and_query()
        .map_or("/", |target| target.as_str());
    let url = shared
        .upstreams
        .address(target, &head.headers)
        .and_then(|address| reqwest::Url::parse(&address).ok());
    let is_own = |url: &reqwest::Url| {
        url.port() == Some(shared.port)
            && url
                .host_str()
                .is_some_and(|host| LOOPBACK_NAMES.contains(&host))
    };
    let Some(url) = url.filter(|url| !is_own(url)) else {
        return refusal(
            StatusCode::NOT_FOUND,
            "no upstream is named for this path; use the addresses that it printed, or --upstream",
        );
    };

    let headers = end_to_end(head.headers);
    let api = if head.method == "POST" {
        Api::of(head.uri.path())
    } else {
        None
    };
    let client = if is_loopback(url.as_str()) {
        &shared.direct_client
    } else {
        &shared.client
    };
    let sent = CopiedMessage::new(headers.clone());
    let mut request = client.request(head.method, url).headers(headers);
    if !body.is_end_stream() {
        let sent = sent.clone();
        request = request.body(reqwest::Body::wrap_stream(
            body.into_data_stream()
                .inspect_ok(move |chunk| sent.append(chunk)),
        ));
    }
    let reply = match request.send().await {
        Ok(reply) => reply,
        Err(error) => {
            // A query may hold a key.
            let message = format!(
                "the upstream cannot be reached: {}",
                root_cause(&error.without_url())
            );
            let event = ProxyEvent::Unreachable(format!("For some requests {message}."));
            shared.events.send(event).ok();
            return refusal(StatusCode::BAD_GATEWAY, &message);
        }
    };
    let status = reply.status();
    let reply_headers = end_to_end(reply.headers().clone());
    let copied = api.map(|api| CopiedExchange {
        time,
        api,
        status: status.as_u16(),
        path: head.uri.path().into(),
        request: sent,
        reply: CopiedMessage::new(reply_headers.clone()),
    });
    let tap = Tap {
        copied,
        events: shared.events.clone(),
    };
    let stream = reply
        .bytes_stream()
        .inspect_ok(move |chunk| tap.append(chunk));
    (status, reply_headers, Body::from_stream(stream)).into_response()
}

impl Proxy {
    /// Port 0 is any free one. `harness` is the one that will be run, if that is known.
    pub fn start(
        host: Arc<dyn Host>,
        ledger: PathBuf,
        upstreams: Upstreams,
        port: u16,
        harness: Option<&'static Harness>,
    ) -> Result<Self, Error> {
        let recording = Recording::new(host, ledger, harness);
        Self::watched(upstreams, port, move |events| recording.run(&events))
    }

    /// Ends the open streams, and waits until the ledger has everything.
    pub fn finish(self) -> Recorded {
        self.end().unwrap_or_else(|| Recorded {
            faults: ["The recording stopped early.".into()].into(),
            ..Recorded::default()
        })
    }
}

impl<T: Send + 'static> Proxy<T> {
    /// Starts a proxy whose events go to `watch`, on a thread of its own.
    pub(crate) fn watched(
        upstreams: Upstreams,
        port: u16,
        watch: impl FnOnce(Receiver<ProxyEvent>) -> T + Send + 'static,
    ) -> Result<Self, Error> {
        let start = || -> Result<Self, Box<dyn std::error::Error>> {
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
            let runtime = tokio::runtime::Builder::new_multi_thread()
                .worker_threads(1)
                .enable_all()
                .build()?;
            let own = listener.local_addr()?;
            let (events, received) = mpsc::channel();
            let shared = Arc::new(Shared {
                upstreams,
                client: inctx_http::async_client().build()?,
                direct_client: inctx_http::async_client().no_proxy().build()?,
                port: own.port(),
                events: events.clone(),
            });
            listener.set_nonblocking(true)?;
            let listener = runtime
                .block_on(async { tokio::net::TcpListener::from_std(listener) })?
                .tap_io(|stream| drop(stream.set_nodelay(true)));
            runtime.spawn(
                axum::serve(listener, Router::new().fallback(forward).with_state(shared))
                    .into_future(),
            );
            Ok(Self {
                address: format!("http://{own}"),
                runtime,
                events,
                watcher: std::thread::spawn(move || watch(received)),
            })
        };
        start().map_err(|cause| Error::Listen(cause.to_string()))
    }

    pub(crate) fn end(self) -> Option<T> {
        self.runtime.shutdown_timeout(Duration::from_secs(2));
        self.events.send(ProxyEvent::Closed).ok();
        self.watcher.join().ok()
    }
}
