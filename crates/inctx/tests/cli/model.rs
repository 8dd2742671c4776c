//! A scripted model on loopback, which keeps what it was sent.

use std::sync::{Arc, Mutex};

use inctx_run::script::Reply;
use inctx_session::request::Api;
use serde_json::Value;
use tiny_http::{Header, Response, ResponseBox, Server};

#[derive(Clone, Debug)]
pub(crate) struct Seen {
    pub path: String,
    pub headers: Vec<String>,
    pub body: Vec<u8>,
}

pub(crate) struct Model {
    pub url: String,
    server: Arc<Server>,
    seen: Arc<Mutex<Vec<Seen>>>,
}

impl Seen {
    pub(crate) fn text(&self) -> String {
        String::from_utf8_lossy(
            &zstd::decode_all(&self.body[..]).unwrap_or_else(|_| self.body.clone()),
        )
        .into_owned()
    }

    /// A call, or the end of the turn, in the request's own format.
    pub(crate) fn reply(&self, number: usize, call: Option<(&'static str, Value)>) -> ResponseBox {
        let Some(api) = Api::of(&self.path) else {
            return Response::from_string("{}").boxed();
        };
        let (kind, text) = Reply {
            call,
            input_tokens: 10,
            number,
        }
        .rendered(api, self.text().contains("\"stream\":true"));
        Response::from_string(text)
            .with_header(Header::from_bytes("content-type", kind).unwrap())
            .boxed()
    }
}

impl Model {
    /// `answer` gets each request, and how many came before it.
    pub(crate) fn new(
        mut answer: impl FnMut(&Seen, usize) -> ResponseBox + Send + 'static,
    ) -> Self {
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let seen = Arc::new(Mutex::new(Vec::new()));
        let model = Self {
            url: format!("http://{}", server.server_addr()),
            server: server.clone(),
            seen: seen.clone(),
        };
        std::thread::spawn(move || {
            for (number, mut request) in server.incoming_requests().enumerate() {
                let headers = request
                    .headers()
                    .iter()
                    .map(|header| header.to_string().to_lowercase())
                    .collect();
                let mut one = Seen {
                    path: request.url().into(),
                    headers,
                    body: Vec::new(),
                };
                request.as_reader().read_to_end(&mut one.body).unwrap();
                let response = answer(&one, number);
                seen.lock().unwrap().push(one);
                request.respond(response).ok();
            }
        });
        model
    }

    pub(crate) fn seen(&self) -> Vec<Seen> {
        self.seen.lock().unwrap().clone()
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        self.server.unblock();
    }
}
