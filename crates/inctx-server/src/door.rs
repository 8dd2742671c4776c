//! What every request passes: the checks of its host, origin and token, and the log.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Instant;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, Engine};
use inctx_memory::access::{Caller, Role};
use inctx_memory::tokens::{self, Token};
use inctx_memory::{Error, Stamp};

use crate::app::{App, Asker};
use crate::connections::Activity;
use crate::failure::Failure;

pub(crate) const HEALTH: &str = "/health";
pub(crate) const PAGE: &str = "/review";
const MAX_HEADER_BYTES: usize = 1024;

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers
        .get(name)
        .map(|value| value.to_str().unwrap_or_default())
}

/// A hostile page reaches a private server under a name that it controls, or from its own origin.
fn check_place(app: &App, headers: &HeaderMap) -> Result<(), Failure> {
    let host = text(headers, "host").unwrap_or_default();
    let is_ours = |name: &str| {
        let mut known = app
            .server
            .hosts
            .iter()
            .map(String::as_str)
            .chain(["localhost"]);
        name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
            || known.any(|known| known.eq_ignore_ascii_case(name))
    };
    if !host
        .parse::<Authority>()
        .is_ok_and(|host| is_ours(host.host()))
    {
        return Err(Error::Denied(
            "this server is not known by that name; give it to `inctx serve --host`".into(),
        )
        .into());
    }
    match text(headers, "origin").map(|origin| {
        origin
            .split_once("://")
            .is_some_and(|(_, place)| place.eq_ignore_ascii_case(host))
    }) {
        Some(false) => Err(Error::Denied("requests from another origin are refused".into()).into()),
        _ => Ok(()),
    }
}

/// A browser gives the token as a password, and then sends it unasked, so that counts only for the page.
fn secret(request: &Request) -> Option<String> {
    match text(request.headers(), "authorization").and_then(|value| value.split_once(' ')) {
        Some((scheme, secret)) if scheme.eq_ignore_ascii_case("bearer") => {
            Some(secret.trim().into())
        }
        Some(("Basic", pair)) if request.uri().path() == PAGE => Some(
            String::from_utf8(BASE64_STANDARD.decode(pair).ok()?)
                .ok()?
                .rsplit(':')
                .next()?
                .into(),
        ),
        _ => text(request.headers(), "x-api-key").map(str::to_owned),
    }
}

fn caller(Token { name, grant, .. }: Token, headers: &HeaderMap) -> Result<Caller, Error> {
    let given = |name: &str| {
        let decoded = headers
            .get(name)
            .map(|value| percent_encoding::percent_decode(value.as_bytes()).decode_utf8());
        match decoded {
            None => Ok(None),
            Some(Ok(text)) if text.len() <= MAX_HEADER_BYTES && !text.contains('\0') => {
                Ok(Some(text.into_owned()).filter(|text| !text.is_empty()))
            }
            _ => Err(Error::Invalid(format!(
                "the header {name} must be percent-encoded UTF-8, of at most 1,024 bytes"
            ))),
        }
    };
    let turn = given("x-inctx-turn")?
        .map(|turn| turn.parse())
        .transpose()
        .map_err(|_| Error::Invalid("the header x-inctx-turn must be a number".into()))?;
    let only_project = grant
        .projects
        .as_deref()
        .and_then(|projects| projects.first().filter(|_| projects.len() == 1))
        .cloned();
    let agent = given("x-inctx-agent")?.or((grant.role == Role::Agent).then(|| name.clone()));
    let session = given("x-inctx-session")?.or(given("mcp-session-id")?);
    Ok(Caller {
        project: given("x-inctx-project")?.or(only_project),
        stamp: Stamp {
            author: name,
            agent,
            session,
            turn,
            reason: given("x-inctx-reason")?,
        },
        grant,
    })
}

async fn admit(app: &Arc<App>, request: &mut Request) -> Result<String, Failure> {
    check_place(app, request.headers())?;
    if request.uri().path() == HEALTH {
        return Ok("-".into());
    }
    let unknown = || {
        Failure::new(
            StatusCode::UNAUTHORIZED,
            "this needs a live token, from `inctx memory token add`",
        )
    };
    let secret = secret(request).ok_or_else(unknown)?;
    let find = |secret: String| app.with_store(move |store| tokens::find(store, &secret));
    // The first use of a connection is where a restart of the database shows.
    let token = match find(secret.clone()).await {
        Err(Error::Store(_)) => find(secret).await,
        found => found,
    };
    let caller = caller(token?.ok_or_else(unknown)?, request.headers())?;
    if request.uri().to_string().contains("%00") {
        return Err(Error::Invalid("the address has a NUL character".into()).into());
    }
    let name = caller.stamp.author.clone();
    request.extensions_mut().insert(Asker {
        app: app.clone(),
        caller,
    });
    Ok(name)
}

/// The router and its extractors refuse in plain text.
async fn uniform(response: Response) -> Response {
    let (status, allowed) = (
        response.status(),
        response.headers().get(header::ALLOW).cloned(),
    );
    if !status.is_client_error()
        || text(response.headers(), "content-type")
            .is_some_and(|kind| !kind.starts_with("text/plain"))
    {
        return response;
    }
    let body = axum::body::to_bytes(response.into_body(), 4096)
        .await
        .unwrap_or_default();
    let message = Some(String::from_utf8_lossy(&body))
        .filter(|text| !text.is_empty())
        .unwrap_or(status.canonical_reason().unwrap_or_default().into());
    let mut response = Failure::new(
        if status == StatusCode::UNPROCESSABLE_ENTITY {
            StatusCode::BAD_REQUEST
        } else {
            status
        },
        message,
    )
    .into_response();
    response
        .headers_mut()
        .extend(allowed.map(|methods| (header::ALLOW, methods)));
    response
}

/// The log has no query, since a search may hold anything.
pub(crate) async fn pass(
    State(app): State<Arc<App>>,
    mut request: Request,
    next: Next,
) -> Response {
    let (start, method, path) = (
        Instant::now(),
        request.method().clone(),
        request.uri().path().to_owned(),
    );
    let (name, mut response) = match admit(&app, &mut request).await {
        Ok(name) => {
            let activity = request.extensions().get::<Activity>();
            let _busy = if path == HEALTH {
                None
            } else {
                activity.map(Activity::busy)
            };
            (name, uniform(next.run(request).await).await)
        }
        Err(failure) => ("-".into(), failure.into_response()),
    };
    if response.status() == StatusCode::UNAUTHORIZED {
        let scheme = if path == PAGE {
            "Basic realm=\"Give your inctx token as the password\""
        } else {
            "Bearer"
        };
        response
            .headers_mut()
            .insert(header::WWW_AUTHENTICATE, HeaderValue::from_static(scheme));
    }
    for (name, value) in [
        (header::CACHE_CONTROL, "no-store"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ] {
        response
            .headers_mut()
            .insert(name, HeaderValue::from_static(value));
    }
    let cause = response
        .extensions()
        .get::<String>()
        .map(|cause| format!(" {cause}"))
        .unwrap_or_default();
    let (time, status, spent) = (
        jiff::Timestamp::now(),
        response.status().as_u16(),
        start.elapsed().as_millis(),
    );
    (app.server.log)(&format!(
        "{time:.3} {name} {method} {path:.200} {status} {spent}ms{cause}"
    ));
    response
}
