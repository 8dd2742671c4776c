//! The copy that the proxy makes of a request and its reply.

use std::io::{self, Read};
use std::sync::{Arc, Mutex};

use inctx_files::secrets::MARK;
use inctx_files::well_formed;
use inctx_session::request::Api;
use jiff::Timestamp;
use reqwest::header::HeaderMap;

/// The limit holds for a body before and after it is decompressed. A larger body passes, and is not recorded.
const MAX_BODY_BYTES: usize = 64 << 20;
const KEY_HEADERS: [&str; 4] = ["authorization", "x-api-key", "x-goog-api-key", "api-key"];
/// A shorter key is a stand-in for a local server, and may be any word.
const MIN_KEY_BYTES: usize = 16;

/// A request or a reply. Its clones share the body, which is filled as it passes.
#[derive(Clone)]
pub(crate) struct CopiedMessage {
    pub headers: HeaderMap,
    body: Arc<Mutex<Vec<u8>>>,
}

pub(crate) struct CopiedExchange {
    pub time: Timestamp,
    pub api: Api,
    pub status: u16,
    pub path: String,
    pub request: CopiedMessage,
    pub reply: CopiedMessage,
}

/// What the proxy tells the thread that watches it.
pub(crate) enum ProxyEvent {
    Exchange(Box<CopiedExchange>),
    /// The upstream could not be reached, for the reason given.
    Unreachable(String),
    Closed,
}

impl CopiedMessage {
    pub(crate) fn new(headers: HeaderMap) -> Self {
        Self {
            headers,
            body: Arc::default(),
        }
    }

    pub(crate) fn append(&self, chunk: &[u8]) {
        if let Ok(mut body) = self.body.lock()
            && body.len() <= MAX_BODY_BYTES
        {
            body.extend_from_slice(chunk);
        }
    }

    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    fn take_decoded(&self) -> io::Result<String> {
        let body = self
            .body
            .lock()
            .map(|mut body| std::mem::take(&mut *body))
            .unwrap_or_default();
        let bytes = body.as_slice();
        let reader: Box<dyn Read> = match self.header("content-encoding") {
            Some("gzip") => Box::new(flate2::read::GzDecoder::new(bytes)),
            Some("deflate") => Box::new(flate2::read::ZlibDecoder::new(bytes)),
            Some("zstd") => Box::new(zstd::Decoder::new(bytes)?),
            Some("br") => Box::new(brotli_decompressor::Decompressor::new(bytes, 4096)),
            _ => Box::new(bytes),
        };
        let text = io::read_to_string(reader.take(MAX_BODY_BYTES as u64))?;
        if text.len() < MAX_BODY_BYTES {
            Ok(text)
        } else {
            Err(io::Error::other(format!(
                "it is over {} MiB",
                MAX_BODY_BYTES >> 20
            )))
        }
    }
}

impl CopiedExchange {
    /// Returns the request's body. It can be taken only once.
    pub(crate) fn take_request(&self) -> io::Result<String> {
        Ok(self.without_key(&self.request.take_decoded()?))
    }

    /// Returns the reply's body, or nothing if it cannot be read. It can be taken only once.
    pub(crate) fn take_reply(&self) -> String {
        self.without_key(&self.reply.take_decoded().unwrap_or_default())
    }

    /// Removes the request's own key, which may have a form that no pattern knows.
    fn without_key(&self, text: &str) -> String {
        let mut text: String = well_formed(text).into();
        for name in KEY_HEADERS {
            let key = self
                .request
                .header(name)
                .and_then(|value| value.rsplit(' ').next());
            if let Some(key) = key
                && key.len() >= MIN_KEY_BYTES
            {
                text = text.replace(key, MARK);
            }
        }
        text
    }
}
