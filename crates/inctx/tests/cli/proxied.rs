//! `inctx record --listen`, with a client.

use std::io::{BufReader, Read};
use std::process::{Child, Command, Stdio};

use reqwest::blocking::{Client, RequestBuilder};
use serde::Deserialize;
use serde_json::Value;

use crate::support::Tree;

pub(crate) struct Proxied {
    pub url: String,
    child: Child,
    client: Client,
}

impl Proxied {
    pub(crate) fn new(tree: &Tree, upstream: &str) -> Self {
        let mut command = tree.command(&[
            "record",
            "--listen",
            "--upstream",
            upstream,
            "--format",
            "json",
        ]);
        let mut child = command
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut opening =
            serde_json::Deserializer::from_reader(BufReader::new(child.stdout.as_mut().unwrap()));
        let url = Value::deserialize(&mut opening).unwrap()["url"]
            .as_str()
            .unwrap()
            .into();
        let client = inctx_http::blocking_client("http://localhost")
            .redirect(reqwest::redirect::Policy::none())
            .build()
            .unwrap();
        Self { url, child, client }
    }

    pub(crate) fn post(&self, path: &str) -> RequestBuilder {
        self.client.post(format!("{}{path}", self.url))
    }

    pub(crate) fn ask(&self, path: &str, body: &Value) {
        self.post(path)
            .json(body)
            .send()
            .unwrap()
            .error_for_status()
            .unwrap()
            .text()
            .unwrap();
    }

    /// Its report.
    pub(crate) fn stop(mut self) -> Value {
        assert!(
            Command::new("kill")
                .arg(self.child.id().to_string())
                .status()
                .unwrap()
                .success()
        );
        let mut report = String::new();
        self.child
            .stderr
            .take()
            .unwrap()
            .read_to_string(&mut report)
            .unwrap();
        assert!(self.child.wait().unwrap().success(), "{report}");
        serde_json::from_str(&report).unwrap()
    }
}

impl Drop for Proxied {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}
