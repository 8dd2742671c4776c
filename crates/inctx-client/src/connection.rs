//! Requests to one server, as one caller.

use std::time::Duration;

use inctx_api::{Detail, ErrorBody, headers};
use inctx_files::root_cause;
use inctx_memory::{Error, Result, Stamp};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Method;
use reqwest::blocking::{Client, RequestBuilder};
use serde::de::DeserializeOwned;

const TIMEOUT: Duration = Duration::from_secs(300);

pub(crate) struct Connection {
    client: Client,
    address: String,
    token: String,
    project: Option<String>,
    /// The server takes the author from the token, and the rest of the stamp from headers.
    stamp: Stamp,
}

/// An answer from the server.
pub(crate) enum Answer<T> {
    Done(T),
    Refused(Box<Detail>),
}

fn unreachable(cause: reqwest::Error) -> Error {
    let reason = root_cause(&cause);
    Error::Server(match cause.url() {
        Some(url) => format!("{}: {reason}", url.origin().ascii_serialization()),
        None => reason.to_string(),
    })
}

impl Connection {
    pub(crate) fn new(
        address: &str,
        token: String,
        project: Option<String>,
        stamp: Stamp,
    ) -> Result<Self> {
        let client = inctx_http::blocking_client(address).timeout(TIMEOUT);
        Ok(Self {
            client: client.build().map_err(unreachable)?,
            address: address.trim_end_matches('/').into(),
            token,
            project,
            stamp,
        })
    }

    pub(crate) fn request(&self, method: Method, route: &str) -> RequestBuilder {
        let url = format!("{}/v1/{route}", self.address);
        let mut request = self
            .client
            .request(method, url)
            .bearer_auth(self.token.trim());
        for (name, value) in [
            (headers::PROJECT, &self.project),
            (headers::AGENT, &self.stamp.agent),
            (headers::SESSION, &self.stamp.session),
            (headers::TURN, &self.stamp.turn.map(|turn| turn.to_string())),
            (headers::REASON, &self.stamp.reason),
        ] {
            if let Some(value) = value {
                request = request.header(
                    name,
                    utf8_percent_encode(value, NON_ALPHANUMERIC).to_string(),
                );
            }
        }
        request
    }
}

pub(crate) fn exchange<T: DeserializeOwned>(request: RequestBuilder) -> Result<Answer<T>> {
    let response = request.send().map_err(unreachable)?;
    let status = response.status();
    let body = response.bytes().map_err(unreachable)?;
    let answer = if status.is_success() {
        serde_json::from_slice(&body).map(Answer::Done)
    } else {
        serde_json::from_slice(&body).map(|body: ErrorBody| Answer::Refused(Box::new(body.error)))
    };
    answer.map_err(|_| {
        Error::Server(format!(
            "it answered {status}, and not as `inctx serve` does"
        ))
    })
}
