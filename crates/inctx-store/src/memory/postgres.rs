//! The store in PostgreSQL, for any number of servers.

use std::cell::RefCell;
use std::collections::HashMap;
use std::time::Duration;

use postgres::config::SslMode;
use postgres::types::{ToSql, Type};
use postgres::{Client, Config, Statement};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use serde_json::{Map, Value};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::Backend;
use crate::private::Cause;

refinery::embed_migrations!("migrations/postgres");

/// The advisory lock by which writers take turns: "inctx" in ASCII.
const TURN: i64 = 0x69_6e_63_74_78;

const SEARCH: &str = "
    WITH corpus AS (SELECT count(*)::float8 AS size, avg(length)::float8 AS mean FROM lengths WHERE space = ANY($1)),
    found AS (SELECT note, count, length, count(*) OVER (PARTITION BY term) AS spread
        FROM postings JOIN lengths USING (note) WHERE term = ANY($2) AND space = ANY($1))
    SELECT note, sum(ln(1 + (size - spread + 0.5) / (spread + 0.5)) * count * 2.2 / (count + 1.2 * (0.25 + 0.75 * length / mean)))
    FROM found, corpus GROUP BY note ORDER BY 2 DESC, note LIMIT $3";

struct Postgres {
    client: RefCell<Client>,
    statements: RefCell<HashMap<String, Statement>>,
}

/// The driver knows neither `sslrootcert` nor the `verify` modes. Any mode that requires TLS checks the certificate.
fn connect(location: &str) -> Result<Client, Cause> {
    let (address, query) = location.split_once('?').unwrap_or((location, ""));
    let (own, others): (Vec<_>, Vec<_>) =
        query.split('&').partition(|pair| pair.starts_with("sslmode=") || pair.starts_with("sslrootcert="));
    let value = |key| own.iter().find_map(|pair| pair.strip_prefix(key));
    let mut config: Config = format!("{address}?{}", others.join("&")).parse()?;
    config.connect_timeout(config.get_connect_timeout().copied().unwrap_or(Duration::from_secs(10)));
    match value("sslmode=") {
        None | Some("disable" | "allow" | "prefer") => return Ok(config.connect(postgres::NoTls)?),
        Some("require" | "verify-ca" | "verify-full") => config.ssl_mode(SslMode::Require),
        Some(other) => return Err(format!("`{other}` is no sslmode").into()),
    };
    let mut roots = rustls::RootCertStore::empty();
    roots.add_parsable_certificates(match value("sslrootcert=").filter(|path| *path != "system") {
        Some(path) => CertificateDer::pem_file_iter(&*percent_encoding::percent_decode_str(path).decode_utf8()?)?
            .collect::<Result<_, _>>()?,
        None => rustls_native_certs::load_native_certs().certs,
    });
    let tls = rustls::ClientConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions()?;
    Ok(config.connect(MakeRustlsConnect::new(tls.with_root_certificates(roots).with_no_client_auth()))?)
}

pub(super) fn open(location: &str) -> Result<Box<dyn Backend>, Cause> {
    let mut client = connect(location)?;
    client.batch_execute(&format!("SET synchronous_commit = on; SELECT pg_advisory_lock({TURN})"))?;
    migrations::runner().set_grouped(true).run(&mut client)?;
    client.batch_execute(&format!("SELECT pg_advisory_unlock({TURN})"))?;
    Ok(Box::new(Postgres { client: client.into(), statements: RefCell::default() }))
}

impl Backend for Postgres {
    fn query(&self, sql: &str, parameters: &[Value]) -> Result<Vec<Map<String, Value>>, Cause> {
        let (mut client, mut statements) = (self.client.borrow_mut(), self.statements.borrow_mut());
        if !statements.contains_key(sql) {
            statements.insert(sql.into(), client.prepare(&sql.replace('?', "$"))?);
        }
        let typed = |(kind, value): (&Type, &Value)| -> Box<dyn ToSql + Sync> {
            if *kind == Type::INT8 { Box::new(value.as_i64()) } else { Box::new(value.as_str().map(str::to_owned)) }
        };
        let values: Vec<_> = statements[sql].params().iter().zip(parameters).map(typed).collect();
        let fields = |row: &postgres::Row| {
            let field = |(at, column): (usize, &postgres::Column)| {
                let value = match *column.type_() {
                    Type::INT8 => row.try_get::<_, Option<i64>>(at)?.into(),
                    Type::TEXT => row.try_get::<_, Option<String>>(at)?.into(),
                    _ => Value::Null,
                };
                Ok((column.name().into(), value))
            };
            row.columns().iter().enumerate().map(field).collect::<Result<_, Cause>>()
        };
        client
            .query(&statements[sql], &values.iter().map(|value| &**value).collect::<Vec<_>>())?
            .iter()
            .map(fields)
            .collect()
    }

    fn begin(&self) -> Result<(), Cause> {
        Ok(self
            .client
            .borrow_mut()
            .batch_execute(&format!("BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock({TURN})"))?)
    }

    fn index(&self, space: i64, note: i64, terms: &[String]) -> Result<(), Cause> {
        const ADD: &str = "WITH own AS (INSERT INTO lengths VALUES ($1, $2, cardinality($3::text[])))
            INSERT INTO postings SELECT term, $1, count(*) FROM unnest($3) AS term GROUP BY term";
        let mut client = self.client.borrow_mut();
        client.execute("DELETE FROM lengths WHERE note = $1", &[&note])?;
        if !terms.is_empty() {
            client.execute(ADD, &[&note, &space, &terms])?;
        }
        Ok(())
    }

    fn search(&self, spaces: &[i64], terms: &[String], limit: usize) -> Result<Vec<(i64, f64)>, Cause> {
        let rows = self.client.borrow_mut().query(SEARCH, &[&spaces, &terms, &(limit as i64)])?;
        rows.iter().map(|row| Ok((row.try_get(0)?, row.try_get(1)?))).collect()
    }

    fn scrub(&self) -> Result<(), Cause> {
        Ok(self.client.borrow_mut().batch_execute("VACUUM FULL notes, versions, proposals, postings")?)
    }
}
