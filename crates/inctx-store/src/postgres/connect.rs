//! Connects as an address's `sslmode` and `sslrootcert` say. The driver knows only some of the first, and not the second.

use std::time::Duration;

use postgres::config::SslMode;
use postgres::{Client, Config, NoTls};

use super::tls::{self, Trust};
use inctx_sqlite::Cause;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// Whether a server was reached, and might take the same client with TLS turned the other way.
fn is_refusal(error: &postgres::Error) -> bool {
    // The driver shows the kind of an error only in its message.
    error.as_db_error().is_some() || error.to_string().contains("TLS handshake")
}

/// As in libpq, a refusal is followed by a second try.
fn either(
    first: impl FnOnce() -> Result<Client, postgres::Error>,
    second: impl FnOnce() -> Result<Client, postgres::Error>,
) -> Result<Client, Cause> {
    let refusal = match first() {
        Err(error) if is_refusal(&error) => error,
        outcome => return Ok(outcome?),
    };
    let error = match second() {
        Ok(client) => return Ok(client),
        Err(error) => error,
    };
    let first_cause = inctx_files::root_cause(&refusal).to_string();
    let second_cause = inctx_files::root_cause(&error).to_string();
    if first_cause == second_cause {
        return Err(error.into());
    }
    Err(format!("{first_cause}; and at the second try: {second_cause}").into())
}

pub(super) fn connect(location: &str) -> Result<Client, Cause> {
    let (address, query) = location.split_once('?').unwrap_or((location, ""));
    let mut mode = None;
    let mut roots = None;
    let mut others = Vec::new();
    for pair in query.split('&') {
        match pair.split_once('=') {
            Some(("sslmode", value)) => mode = mode.or(Some(value)),
            Some(("sslrootcert", value)) => roots = roots.or(Some(value)),
            _ => others.push(pair),
        }
    }
    let mut config: Config = format!("{address}?{}", others.join("&")).parse()?;
    config.connect_timeout(
        config
            .get_connect_timeout()
            .copied()
            .unwrap_or(CONNECT_TIMEOUT),
    );

    let mode = mode.unwrap_or(if roots == Some("system") {
        "verify-full"
    } else {
        "prefer"
    });
    let is_required = match mode {
        "disable" => return Ok(config.connect(NoTls)?),
        "allow" | "prefer" => false,
        // Unlike in libpq, all three check the certificate and its name.
        "require" | "verify-ca" | "verify-full" => true,
        other => return Err(format!("`{other}` is no sslmode").into()),
    };
    let trust = match roots {
        None if !is_required => Trust::Anyone,
        None | Some("system") => Trust::system()?,
        Some(path) => Trust::file(&percent_encoding::percent_decode_str(path).decode_utf8()?)?,
    };
    let connector = tls::connector(trust)?;
    if is_required {
        return Ok(config.ssl_mode(SslMode::Require).connect(connector)?);
    }
    let with_tls = || config.connect(connector);
    let without_tls = || config.connect(NoTls);
    if mode == "allow" {
        either(without_tls, with_tls)
    } else {
        either(with_tls, without_tls)
    }
}
