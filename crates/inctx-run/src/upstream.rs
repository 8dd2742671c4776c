//! Where a request goes: to the address that the user named, or else to its provider's own.

use inctx_files::World;
use inctx_http::Endpoint;
use reqwest::Url;
use reqwest::header::HeaderMap;

use crate::Error;

const PROVIDERS: [Endpoint; 3] = [Endpoint::ANTHROPIC, Endpoint::OPENAI, Endpoint::GEMINI];
/// Codex goes here when its user has signed in with ChatGPT.
const CHATGPT: &str = "https://chatgpt.com/backend-api/codex";

pub struct Upstreams {
    flag: Option<Url>,
    /// The address that each provider's variable named, in the order of `PROVIDERS`.
    named: Vec<Option<Url>>,
}

/// An environment variable that sends one provider's official SDKs to the proxy.
pub struct ProviderVariable {
    pub name: &'static str,
    pub url: String,
}

/// Returns the address at which a proxy stands in for a provider, such as `openai`.
pub fn provider_url(proxy: &str, provider: &str) -> String {
    format!("{proxy}/{provider}")
}

pub fn variables(proxy: &str) -> [ProviderVariable; 3] {
    PROVIDERS.map(|provider| ProviderVariable {
        name: provider.variable,
        url: provider_url(proxy, provider.name),
    })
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
        let named = |provider: &Endpoint| {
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
        let first_part = target
            .strip_prefix('/')
            .and_then(|path| path.split(['/', '?']).next());
        let mut providers = PROVIDERS.iter().zip(&self.named);
        let Some((provider, named)) =
            providers.find(|(provider, _)| first_part == Some(provider.name))
        else {
            let flag = self.flag.as_ref()?.as_str().trim_end_matches('/');
            return target.starts_with('/').then(|| format!("{flag}{target}"));
        };
        let rest = &target[1 + provider.name.len()..];
        let is_openai = provider.name == Endpoint::OPENAI.name;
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
        for (flag, target, expected) in [
            (
                None,
                "/anthropic/v1/messages?beta=true",
                Some("https://api.anthropic.com/v1/messages?beta=true"),
            ),
            (
                None,
                "/anthropic/messages",
                Some("https://api.anthropic.com/v1/messages"),
            ),
            (
                None,
                "/openai/responses",
                Some("https://api.openai.com/v1/responses"),
            ),
            (
                Some("http://localhost:9"),
                "/openai/responses",
                Some("http://localhost:9/v1/responses"),
            ),
            (
                Some("http://localhost:9/v1"),
                "/anthropic/v1/messages",
                Some("http://localhost:9/v1/messages"),
            ),
            (
                Some("http://localhost:9/api"),
                "/chat/completions",
                Some("http://localhost:9/api/chat/completions"),
            ),
            (None, "/anthropic.example/v1", None),
            (None, "/openai@example/", None),
            (None, "/v1/messages", None),
        ] {
            let upstreams = Upstreams {
                flag: flag.map(|url: &str| url.parse().unwrap()),
                named: vec![None; 3],
            };
            assert_eq!(
                upstreams.address(target, &HeaderMap::new()).as_deref(),
                expected,
                "{target}"
            );
        }
    }
}
