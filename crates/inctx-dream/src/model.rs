//! One question to a model that the user names, with patience for a provider that is busy.

use std::str::FromStr;
use std::time::Duration;

use inctx_files::{World, root_cause};
use reqwest::blocking::{Client, RequestBuilder};
use serde_json::{Value, json};

use crate::Error;

pub(crate) const MAX_REPLY_TOKENS: usize = 2_000;
const MAX_TRIES: u32 = 7;
const MAX_WAIT_SECONDS: f64 = 60.0;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Provider {
    Anthropic,
    OpenAi,
    Gemini,
}

/// `PROVIDER:NAME`.
#[derive(Clone, Debug)]
pub struct Name(Provider, String);

impl FromStr for Name {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.split_once(':').filter(|(_, name)| !name.is_empty()) {
            Some(("anthropic", name)) => Ok(Self(Provider::Anthropic, name.into())),
            Some(("openai", name)) => Ok(Self(Provider::OpenAi, name.into())),
            Some(("gemini", name)) => Ok(Self(Provider::Gemini, name.into())),
            _ => Err(
                "write anthropic:NAME, gemini:NAME, or openai:NAME, which is also for a local server",
            ),
        }
    }
}

pub struct Model {
    provider: Provider,
    pub name: String,
    pub address: String,
    /// The variable that holds the key, and the key.
    key: (&'static str, Option<String>),
    is_vendors: bool,
    client: Client,
}

pub(crate) struct Reply {
    pub text: String,
    /// In and out, if the provider says.
    pub tokens: Option<usize>,
}

impl Model {
    pub fn new(
        world: &World,
        Name(provider, name): Name,
        address: Option<&str>,
    ) -> Result<Self, Error> {
        let (usual, variable, named) = match provider {
            Provider::Anthropic => (
                "https://api.anthropic.com",
                "ANTHROPIC_API_KEY",
                "ANTHROPIC_BASE_URL",
            ),
            Provider::OpenAi => (
                "https://api.openai.com/v1",
                "OPENAI_API_KEY",
                "OPENAI_BASE_URL",
            ),
            Provider::Gemini => (
                "https://generativelanguage.googleapis.com",
                "GEMINI_API_KEY",
                "GOOGLE_GEMINI_BASE_URL",
            ),
        };
        let named = world
            .environment
            .variable(named)
            .filter(|address| !address.is_empty());
        let address = address.or(named.as_deref());
        let client =
            inctx_http::blocking_client(address.unwrap_or(usual)).timeout(Duration::from_secs(900));
        let (client, key) = (
            client
                .build()
                .map_err(|cause| Error::Model(cause.to_string()))?,
            (variable, world.environment.variable(variable)),
        );
        Ok(Self {
            provider,
            name,
            address: address.unwrap_or(usual).trim_end_matches('/').into(),
            key,
            is_vendors: address.is_none(),
            client,
        })
    }

    pub fn check_key(&self) -> Result<(), Error> {
        if self.is_vendors && self.key.1.is_none() {
            Err(Error::Model(format!("set {}", self.key.0)))
        } else {
            Ok(())
        }
    }

    fn request(&self, system: &str, text: &str) -> RequestBuilder {
        let (post, key) = (
            |route: &str| self.client.post(format!("{}/{route}", self.address)),
            self.key.1.as_deref().unwrap_or("none"),
        );
        let user = json!({"role": "user", "content": text});
        match self.provider {
            Provider::Anthropic => {
                let body = json!({"model": self.name, "max_tokens": MAX_REPLY_TOKENS, "system": system, "messages": [user]});
                post("v1/messages")
                    .header("x-api-key", key)
                    .header("anthropic-version", "2023-06-01")
                    .json(&body)
            }
            Provider::OpenAi => {
                let mut body = json!({"model": self.name, "messages": [{"role": "system", "content": system}, user], "response_format": {"type": "json_object"}});
                // OpenAI's newer models refuse the older name, which is the one that every other server knows.
                body[if self.is_vendors {
                    "max_completion_tokens"
                } else {
                    "max_tokens"
                }] = MAX_REPLY_TOKENS.into();
                post("chat/completions").bearer_auth(key).json(&body)
            }
            Provider::Gemini => {
                let config = json!({"maxOutputTokens": MAX_REPLY_TOKENS, "responseMimeType": "application/json"});
                let body = json!({"systemInstruction": {"parts": [{"text": system}]}, "contents": [{"role": "user", "parts": [{"text": text}]}], "generationConfig": config});
                post(&format!("v1beta/models/{}:generateContent", self.name))
                    .header("x-goog-api-key", key)
                    .json(&body)
            }
        }
    }

    fn reply(&self, body: &Value) -> Reply {
        let joined = |parts: &Value| {
            parts
                .as_array()
                .into_iter()
                .flatten()
                .filter(|part| part["thought"] != true)
                .filter_map(|part| part["text"].as_str())
                .collect()
        };
        let (text, counts) = match self.provider {
            Provider::Anthropic => (
                joined(&body["content"]),
                vec![
                    &body["usage"]["input_tokens"],
                    &body["usage"]["output_tokens"],
                ],
            ),
            Provider::OpenAi => (
                body["choices"][0]["message"]["content"]
                    .as_str()
                    .unwrap_or_default()
                    .into(),
                vec![
                    &body["usage"]["prompt_tokens"],
                    &body["usage"]["completion_tokens"],
                ],
            ),
            Provider::Gemini => (
                joined(&body["candidates"][0]["content"]["parts"]),
                vec![&body["usageMetadata"]["totalTokenCount"]],
            ),
        };
        Reply {
            text,
            tokens: counts
                .into_iter()
                .map(|count| Some(count.as_u64()? as usize))
                .sum(),
        }
    }

    pub(crate) fn ask(&self, system: &str, text: &str) -> Result<Reply, Error> {
        let mut tries = 0;
        loop {
            let response = self.request(system, text).send().map_err(|cause| {
                Error::Model(format!(
                    "{} did not answer: {}",
                    self.address,
                    root_cause(&cause)
                ))
            })?;
            let (status, asked) = (
                response.status(),
                response
                    .headers()
                    .get("retry-after")
                    .and_then(|value| value.to_str().ok()?.parse::<u32>().ok()),
            );
            let body: Value = response.json().unwrap_or_default();
            tries += 1;
            if status.is_success() {
                return Ok(self.reply(&body));
            }
            if tries == MAX_TRIES
                || !(status.is_server_error() || matches!(status.as_u16(), 408 | 429))
            {
                let message =
                    crate::words::quote(body["error"]["message"].as_str().unwrap_or_default(), 300);
                return Err(Error::Model(
                    format!("{} answered {status}. {message}", self.address)
                        .trim_end()
                        .into(),
                ));
            }
            std::thread::sleep(Duration::from_secs_f64(
                asked
                    .map_or(0.5 * f64::from(1 << tries), f64::from)
                    .min(MAX_WAIT_SECONDS),
            ));
        }
    }
}
