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
use inctx_session::request::Api;
use jiff::Timestamp;
use serde_json::json;
use tokio::runtime::Runtime;

use crate::Error;
pub use crate::recording::Recorded;
use crate::recording::{BodyCopy, Passed, Recording};
pub use crate::upstream::{Upstreams, variables};
use inctx_http::is_loopback;

/// These describe one connection, and not the message.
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

/// An error is an upstream that cannot be reached, and none is the end.
pub(crate) type Copied = Option<Result<Passed, String>>;
type Copies = Sender<Copied>;

/// `T` is what its copies come to.
pub struct Proxy<T = Recorded> {
    pub address: String,
    runtime: Runtime,
    copies: Copies,
    recording: JoinHandle<T>,
}

struct Shared {
    upstreams: Upstreams,
    client: reqwest::Client,
    /// This one ignores `HTTP_PROXY`, and is for upstreams on this machine.
    direct_client: reqwest::Client,
    port: u16,
    copies: Copies,
}

/// Sends its copy when the reply ends, also if the client has hung up.
struct Tap(Option<Passed>, Copies);

impl Tap {
    fn add(&self, chunk: &[u8]) {
        self.0.iter().for_each(|passed| passed.reply.1.add(chunk));
    }
}

impl Drop for Tap {
    fn drop(&mut self) {
        self.0
            .take()
            .into_iter()
            .for_each(|passed| drop(self.1.send(Some(Ok(passed)))));
    }
}

fn end_to_end(mut headers: HeaderMap) -> HeaderMap {
    HOP_HEADERS
        .iter()
        .for_each(|name| drop(headers.remove(*name)));
    headers
}

/// In a shape that all the SDKs show to their user.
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
    let ((head, body), time) = (request.into_parts(), Timestamp::now());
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

    let (headers, api) = (
        end_to_end(head.headers),
        Api::of(head.uri.path()).filter(|_| head.method == "POST"),
    );
    let client = if is_loopback(url.as_str()) {
        &shared.direct_client
    } else {
        &shared.client
    };
    let (mut request, sent) = (
        client.request(head.method, url).headers(headers.clone()),
        BodyCopy::default(),
    );
    if !body.is_end_stream() {
        let sent = sent.clone();
        request = request.body(reqwest::Body::wrap_stream(
            body.into_data_stream()
                .inspect_ok(move |chunk| sent.add(chunk)),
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
            shared
                .copies
                .send(Some(Err(format!("For some requests {message}."))))
                .ok();
            return refusal(StatusCode::BAD_GATEWAY, &message);
        }
    };
    let (status, reply_headers) = (reply.status(), end_to_end(reply.headers().clone()));
    let passed = |api| Passed {
        time,
        api,
        status: status.as_u16(),
        path: head.uri.path().into(),
        request: (headers, sent),
        reply: (reply_headers.clone(), BodyCopy::default()),
    };
    let tap = Tap(api.map(passed), shared.copies.clone());
    let stream = reply.bytes_stream().inspect_ok(move |chunk| tap.add(chunk));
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
        Self::feeding(upstreams, port, move |passed| recording.run(&passed))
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
    pub(crate) fn feeding(
        upstreams: Upstreams,
        port: u16,
        take: impl FnOnce(Receiver<Copied>) -> T + Send + 'static,
    ) -> Result<Self, Error> {
        let start = || -> Result<Self, Box<dyn std::error::Error>> {
            let (listener, runtime) = (
                TcpListener::bind((Ipv4Addr::LOCALHOST, port))?,
                tokio::runtime::Builder::new_multi_thread()
                    .worker_threads(1)
                    .enable_all()
                    .build()?,
            );
            let (own, (copies, passed)) = (listener.local_addr()?, mpsc::channel());
            let shared = Arc::new(Shared {
                upstreams,
                client: inctx_http::async_client().build()?,
                direct_client: inctx_http::async_client().no_proxy().build()?,
                port: own.port(),
                copies: copies.clone(),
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
                copies,
                recording: std::thread::spawn(move || take(passed)),
            })
        };
        start().map_err(|cause| Error::Listen(cause.to_string()))
    }

    pub(crate) fn end(self) -> Option<T> {
        self.runtime.shutdown_timeout(Duration::from_secs(2));
        self.copies.send(None).ok();
        self.recording.join().ok()
    }
}
