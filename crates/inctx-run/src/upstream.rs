//! Where a request goes: to the address that the user named, or else to its provider's own.

use inctx_files::World;
use reqwest::Url;
use reqwest::header::HeaderMap;

use crate::Error;

struct Provider {
    /// The first part of the path at which the proxy stands in for it.
    name: &'static str,
    /// What its SDKs read their address from.
    variable: &'static str,
    address: &'static str,
}

const PROVIDERS: [Provider; 3] = [
    Provider {
        name: "anthropic",
        variable: "ANTHROPIC_BASE_URL",
        address: "https://api.anthropic.com",
    },
    Provider {
        name: "openai",
        variable: "OPENAI_BASE_URL",
        address: "https://api.openai.com/v1",
    },
    Provider {
        name: "gemini",
        variable: "GOOGLE_GEMINI_BASE_URL",
        address: "https://generativelanguage.googleapis.com",
    },
];
/// Where Codex goes when its user has signed in with ChatGPT.
const CHATGPT: &str = "https://chatgpt.com/backend-api/codex";

pub struct Upstreams {
    flag: Option<Url>,
    /// For each provider, what its variable named.
    named: Vec<Option<Url>>,
}

/// The variables that send the official SDKs to a proxy at this address.
pub fn variables(proxy: &str) -> [(&'static str, String); 3] {
    PROVIDERS.map(|provider| (provider.variable, format!("{proxy}/{}", provider.name)))
}

impl Upstreams {
    pub fn new(world: &World, flag: Option<&str>) -> Result<Self, Error> {
        let parse = |source: &'static str, text: &str| {
            let is_plain =
                |url: &Url| matches!(url.scheme(), "http" | "https") && url.query().is_none();
            Url::parse(text)
                .ok()
                .filter(is_plain)
                .ok_or(Error::Upstream(source))
        };
        let named = |provider: &Provider| {
            let text = world
                .environment
                .variable(provider.variable)
                .filter(|text| flag.is_none() && !text.is_empty());
            text.map(|text| parse(provider.variable, &text)).transpose()
        };
        Ok(Self {
            flag: flag.map(|text| parse("--upstream", text)).transpose()?,
            named: PROVIDERS.iter().map(named).collect::<Result<_, _>>()?,
        })
    }

    /// `target` is a path and a query. Without a provider's name in front, it goes only to `--upstream`.
    pub(crate) fn address(&self, target: &str, headers: &HeaderMap) -> Option<String> {
        let own = |(provider, named): (&'static Provider, _)| {
            let rest = target.strip_prefix('/')?.strip_prefix(provider.name)?;
            (rest.is_empty() || rest.starts_with(['/', '?'])).then_some((provider, named, rest))
        };
        let Some((provider, named, rest)) = PROVIDERS.iter().zip(&self.named).find_map(own) else {
            return Some(format!(
                "{}{target}",
                self.flag
                    .as_ref()
                    .filter(|_| target.starts_with('/'))?
                    .as_str()
                    .trim_end_matches('/')
            ));
        };
        let is_openai = provider.name == "openai";
        let base = match (&self.flag, named) {
            (None, Some(url)) => {
                return Some(format!("{}{rest}", url.as_str().trim_end_matches('/')));
            }
            (Some(url), _) => url.as_str().trim_end_matches('/'),
            _ if is_openai && headers.contains_key("chatgpt-account-id") => CHATGPT,
            _ => provider.address,
        };
        // SDKs differ in whether the version belongs to the address or to the path.
        let lacks_version = base.matches('/').count() == 2
            && (is_openai || rest.starts_with("/messages"))
            && !rest.starts_with("/v1");
        let base = if rest.starts_with("/v1/") {
            base.trim_end_matches("/v1")
        } else {
            base
        };
        Some(format!(
            "{base}{}{rest}",
            if lacks_version { "/v1" } else { "" }
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_named_address_or_a_providers_own_is_reached() {
        let to = |flag: Option<&str>, target| {
            Upstreams {
                flag: flag.and_then(|url| url.parse().ok()),
                named: vec![None; 3],
            }
            .address(target, &HeaderMap::new())
        };
        assert_eq!(
            to(None, "/anthropic/v1/messages?beta=true").as_deref(),
            Some("https://api.anthropic.com/v1/messages?beta=true")
        );
        assert_eq!(
            to(None, "/anthropic/messages").as_deref(),
            Some("https://api.anthropic.com/v1/messages")
        );
        assert_eq!(
            to(None, "/openai/responses").as_deref(),
            Some("https://api.openai.com/v1/responses")
        );
        assert_eq!(
            to(Some("http://localhost:9"), "/openai/responses").as_deref(),
            Some("http://localhost:9/v1/responses")
        );
        assert_eq!(
            to(Some("http://localhost:9/v1"), "/anthropic/v1/messages").as_deref(),
            Some("http://localhost:9/v1/messages")
        );
        assert_eq!(
            to(Some("http://localhost:9/api"), "/chat/completions").as_deref(),
            Some("http://localhost:9/api/chat/completions")
        );
        assert_eq!(
            [
                to(None, "/anthropic.example/v1"),
                to(None, "/openai@example/"),
                to(None, "/v1/messages")
            ],
            [None, None, None]
        );
    }
}
