//! The memory store, on SQLite or PostgreSQL. It keeps records, and knows nothing of who may do what.

mod notes;
mod people;
mod postgres;
mod sqlite;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use inctx_sqlite::Cause;
pub use notes::{Listing, Note, Operation, Space, Stamp, Version, VersionFilter};
pub use people::{ProposalRow, TokenRow};

#[derive(Debug, thiserror::Error)]
#[error("cannot use the memory store {place}")]
pub struct Error {
    /// Without any password.
    place: String,
    source: Cause,
}

impl Error {
    fn new(place: &str, cause: Cause) -> Self {
        const RECOVERY: &str = "Then put a backup in its place, or fill a new store with `inctx memory import FILE` from an \
            export or with `inctx memory sync DIR` from a synced folder.";
        Self {
            place: place.into(),
            source: inctx_sqlite::with_recovery(cause, RECOVERY),
        }
    }
}

/// What differs between the two databases. All other SQL is the same for both, with `?1` for a parameter.
trait Backend: Send {
    fn query(&self, sql: &str, parameters: &[Value]) -> Result<Vec<Map<String, Value>>, Cause>;
    /// Starts a transaction that has all other writers wait.
    fn begin(&self) -> Result<(), Cause>;
    /// With no terms the note leaves the index.
    fn index(&self, space: i64, note: i64, terms: &[String]) -> Result<(), Cause>;
    /// Notes with any of the terms, and their BM25, the best first.
    fn search(
        &self,
        spaces: &[i64],
        terms: &[String],
        limit: usize,
    ) -> Result<Vec<(i64, f64)>, Cause>;
    /// Rewrites the storage, so that what was removed is gone from its bytes. Returns whether it did. A rewrite that
    /// would make readers wait is done only if it `may_block` them.
    fn scrub(&self, may_block: bool) -> Result<bool, Cause>;
}

pub struct Store {
    backend: Box<dyn Backend>,
    place: String,
}

pub fn now() -> i64 {
    jiff::Timestamp::now().as_microsecond()
}

fn listed(ids: &[i64]) -> String {
    ids.iter()
        .fold("0".into(), |all, id| format!("{all}, {id}"))
}

impl Store {
    /// Whether it is meant as one, as `host:7878` is, and so is never taken for a file's name.
    pub fn is_address(location: &str) -> bool {
        let has_port = |(host, port): (&str, &str)| {
            host.len() > 1 && !host.contains('/') && port.parse::<u16>().is_ok()
        };
        location.contains("://")
            || location
                .trim_end_matches('/')
                .rsplit_once(':')
                .is_some_and(has_port)
    }

    /// `location` is a `postgres://` address or a file, which is made if need be.
    pub fn open(location: &str) -> Result<Self, Error> {
        let is_postgres = ["postgres://", "postgresql://"]
            .iter()
            .any(|scheme| location.starts_with(scheme));
        let server = || {
            format!(
                "at {}",
                location
                    .rsplit(['@'])
                    .next()
                    .unwrap_or_default()
                    .split('?')
                    .next()
                    .unwrap_or_default()
            )
        };
        let (place, backend) = if is_postgres {
            (server(), postgres::open(location))
        } else if Self::is_address(location) {
            (
                server(),
                Err("an address starts with postgres://, http:// or https://, and a file is a plain path".into()),
            )
        } else {
            (location.into(), sqlite::open(location.as_ref()))
        };
        Ok(Self {
            backend: backend.map_err(|cause| Error::new(&place, cause))?,
            place,
        })
    }

    fn failed(&self, source: impl Into<Cause>) -> Error {
        Error::new(&self.place, source.into())
    }

    fn all<T: DeserializeOwned>(&self, sql: &str, parameters: Value) -> Result<Vec<T>, Error> {
        let rows = self
            .backend
            .query(sql, parameters.as_array().map_or(&[], Vec::as_slice))
            .map_err(|cause| self.failed(cause))?;
        rows.into_iter()
            .map(|row| serde_json::from_value(row.into()).map_err(|cause| self.failed(cause)))
            .collect()
    }

    fn one<T: DeserializeOwned>(&self, sql: &str, parameters: Value) -> Result<Option<T>, Error> {
        Ok(self.all(sql, parameters)?.pop())
    }

    /// Returns the `id` of the last row, for a statement that returns one.
    fn run(&self, sql: &str, parameters: Value) -> Result<i64, Error> {
        Ok(self
            .one::<Value>(sql, parameters)?
            .and_then(|row| row["id"].as_i64())
            .unwrap_or_default())
    }

    /// All of it is on the disk when this returns, or after a failure none. Writers take turns.
    pub fn write<T, E: From<Error>>(&self, work: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
        self.backend.begin().map_err(|cause| self.failed(cause))?;
        let done = work().and_then(|done| Ok(self.run("COMMIT", Value::Null).map(|_| done)?));
        if done.is_err() {
            self.run("ROLLBACK", Value::Null).ok();
        }
        done
    }

    /// Records that text was redacted, in the same transaction, so that a scrub that fails is tried again.
    pub fn request_scrub(&self) -> Result<(), Error> {
        self.run("INSERT INTO pending_scrubs DEFAULT VALUES", Value::Null)
            .map(drop)
    }

    /// Takes redacted text out of the storage's bytes, if there is any. It must be called outside of a transaction.
    pub fn scrub(&self, may_block: bool) -> Result<(), Error> {
        let latest = self.run("SELECT max(id) AS id FROM pending_scrubs", Value::Null)?;
        if latest > 0
            && self
                .backend
                .scrub(may_block)
                .map_err(|cause| self.failed(cause))?
        {
            self.run(
                "DELETE FROM pending_scrubs WHERE id <= ?1",
                Value::from([latest]),
            )?;
        }
        Ok(())
    }

    pub fn ping(&self) -> Result<(), Error> {
        self.run("SELECT 1", Value::Null).map(drop)
    }
}
