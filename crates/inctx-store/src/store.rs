//! Opens a store, and runs statements and transactions on it.

use inctx_sqlite::Cause;

use crate::backend::{Backend, FromColumn, Parameters, Row};
use crate::error::Error;
use crate::{postgres, sqlite};

pub struct Store {
    pub(crate) backend: Box<dyn Backend>,
    /// The store's file or server, as errors name it.
    place: String,
}

/// Returns the present time in the store's unit, which is microseconds since 1970.
pub fn now() -> i64 {
    jiff::Timestamp::now().as_microsecond()
}

/// Returns the value for a `LIMIT` clause.
pub(crate) fn row_limit(limit: Option<usize>) -> i64 {
    limit.map_or(i64::MAX, |limit| limit as i64)
}

/// Names a server without the login and the query, either of which may hold a password.
fn server_name(address: &str) -> String {
    let after_login = address.rsplit('@').next().unwrap_or_default();
    let server = after_login.split('?').next().unwrap_or_default();
    format!("at {server}")
}

impl Store {
    /// Returns whether `location` is meant as an address, as `host:7878` is. It is then never taken for a file's name.
    pub fn is_address(location: &str) -> bool {
        if location.contains("://") {
            return true;
        }
        let Some((host, port)) = location.trim_end_matches('/').rsplit_once(':') else {
            return false;
        };
        // A host of one letter is a drive on Windows.
        host.len() > 1 && !host.contains('/') && port.parse::<u16>().is_ok()
    }

    /// Opens a `postgres://` address, or a file, which is created if need be.
    pub fn open(location: &str) -> Result<Self, Error> {
        let is_address = Self::is_address(location);
        let place = if is_address {
            server_name(location)
        } else {
            location.to_owned()
        };
        let backend = if location.starts_with("postgres://")
            || location.starts_with("postgresql://")
        {
            postgres::open(location)
        } else if is_address {
            Err("an address starts with postgres://, http:// or https://, and a file is a plain path".into())
        } else {
            sqlite::open(location.as_ref())
        };
        let backend = backend.map_err(|cause| Error::new(&place, cause))?;
        Ok(Self { backend, place })
    }

    pub(crate) fn failed(&self, cause: impl Into<Cause>) -> Error {
        Error::new(&self.place, cause.into())
    }

    /// Runs a query, and reads each of its rows.
    pub(crate) fn all<T>(
        &self,
        sql: &str,
        parameters: Parameters,
        read: impl Fn(&dyn Row) -> Result<T, Cause>,
    ) -> Result<Vec<T>, Error> {
        let mut records = Vec::new();
        let mut on_row = |row: &dyn Row| {
            records.push(read(row)?);
            Ok(())
        };
        self.backend
            .query(sql, parameters, &mut on_row)
            .map_err(|cause| self.failed(cause))?;
        Ok(records)
    }

    /// Runs a query, and returns its last row.
    pub(crate) fn one<T>(
        &self,
        sql: &str,
        parameters: Parameters,
        read: impl Fn(&dyn Row) -> Result<T, Cause>,
    ) -> Result<Option<T>, Error> {
        Ok(self.all(sql, parameters, read)?.pop())
    }

    /// Runs a query, and returns the column `id` of its last row.
    pub(crate) fn id<T: FromColumn>(
        &self,
        sql: &str,
        parameters: Parameters,
    ) -> Result<Option<T>, Error> {
        Ok(self
            .one(sql, parameters, |row| row.optional("id"))?
            .flatten())
    }

    /// Runs an `INSERT` with a `RETURNING` clause, and reads the new row.
    pub(crate) fn insert<T>(
        &self,
        sql: &str,
        parameters: Parameters,
        read: impl Fn(&dyn Row) -> Result<T, Cause>,
    ) -> Result<T, Error> {
        self.one(sql, parameters, read)?
            .ok_or_else(|| self.failed("an insert returned nothing"))
    }

    /// Runs a statement, and returns whether it gave any row.
    pub(crate) fn has_rows(&self, sql: &str, parameters: Parameters) -> Result<bool, Error> {
        Ok(self.one(sql, parameters, |_| Ok(()))?.is_some())
    }

    pub(crate) fn execute(&self, sql: &str, parameters: Parameters) -> Result<(), Error> {
        self.has_rows(sql, parameters)?;
        Ok(())
    }

    /// Does `work` in one transaction. All of it is on the disk when this returns, or after a failure none of it.
    /// Writers take turns.
    pub fn write<T, E: From<Error>>(&self, work: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
        self.backend.begin().map_err(|cause| self.failed(cause))?;
        let result = work().and_then(|value| {
            self.execute("COMMIT", &[])?;
            Ok(value)
        });
        if result.is_err() {
            self.execute("ROLLBACK", &[]).ok();
        }
        result
    }

    /// Records that text was redacted, in the same transaction, so that a scrub that fails is tried again.
    pub fn request_scrub(&self) -> Result<(), Error> {
        self.execute("INSERT INTO pending_scrubs DEFAULT VALUES", &[])
    }

    /// Takes redacted text out of the storage's bytes, if there is any. It must be called outside of a transaction.
    pub fn scrub(&self, may_block: bool) -> Result<(), Error> {
        let Some(latest) = self.id::<i64>("SELECT max(id) AS id FROM pending_scrubs", &[])? else {
            return Ok(());
        };
        let is_done = self
            .backend
            .scrub(may_block)
            .map_err(|cause| self.failed(cause))?;
        if is_done {
            self.execute("DELETE FROM pending_scrubs WHERE id <= ?1", &[&latest])?;
        }
        Ok(())
    }

    pub fn ping(&self) -> Result<(), Error> {
        self.execute("SELECT 1", &[])
    }
}

#[cfg(test)]
mod tests {
    use std::error::Error as _;

    use super::*;

    #[test]
    fn an_address_is_told_from_a_file() {
        for (location, expected) in [
            ("127.0.0.1:7878", true),
            ("localhost:7878/", true),
            ("sqlite:///a.db", true),
            ("memory.db", false),
            ("a/b:80", false),
            ("C:80", false),
            ("notes:old", false),
        ] {
            assert_eq!(Store::is_address(location), expected, "{location}");
        }
    }

    #[test]
    fn a_mistyped_address_is_refused_without_its_password() {
        for address in [
            "mysql://u:secret@h/d",
            "Postgres://u:secret@h/d",
            "x://h/d?password=secret",
        ] {
            let error = Store::open(address).err().unwrap();
            let message = format!("{error}: {}", error.source().unwrap());
            assert!(message.contains("starts with postgres://"), "{message}");
            assert!(!message.contains("secret"), "{message}");
        }
    }

    #[test]
    fn a_transaction_that_fails_leaves_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path().join("memory.db").to_str().unwrap()).unwrap();
        let result = store.write(|| {
            store.add_space("project", "shop")?;
            store.execute("SELECT nothing FROM nowhere", &[])
        });
        assert!(result.is_err());
        assert!(store.space("project", "shop").unwrap().is_none());
    }
}
