//! The store in one file.

use std::path::Path;

use rusqlite::types::{ToSqlOutput, ValueRef};
use rusqlite::{Connection, params, params_from_iter};
use serde_json::{Map, Value};

use super::{Backend, listed};
use inctx_sqlite::Cause;

refinery::embed_migrations!("migrations/sqlite");

/// The `user_version` that the last migration sets.
const NEWEST: i64 = 2;

pub(super) fn open(path: &Path) -> Result<Box<dyn Backend>, Cause> {
    let (mut database, _turn) = inctx_sqlite::open(&std::path::absolute(path)?)?;
    database.execute_batch("PRAGMA synchronous = FULL")?;
    database.set_prepared_statement_cache_capacity(64);
    match database.pragma_query_value(None, "user_version", |row| row.get(0))? {
        NEWEST => {}
        ..NEWEST => drop(migrations::runner().set_grouped(true).run(&mut database)?),
        _ => return Err("it is from a newer inctx".into()),
    }
    Ok(Box::new(database))
}

fn parameter(value: &Value) -> ToSqlOutput<'_> {
    ToSqlOutput::Borrowed(
        value
            .as_str()
            .map(ValueRef::from)
            .or(value.as_i64().map(ValueRef::Integer))
            .unwrap_or(ValueRef::Null),
    )
}

impl Backend for Connection {
    fn query(&self, sql: &str, parameters: &[Value]) -> Result<Vec<Map<String, Value>>, Cause> {
        let mut statement = self.prepare_cached(sql)?;
        let fields = |row: &rusqlite::Row| {
            let field = |(at, name): (usize, &str)| match row.get_ref(at)? {
                ValueRef::Integer(number) => Ok((name.into(), number.into())),
                _ => Ok((name.into(), row.get::<_, Option<String>>(at)?.into())),
            };
            row.as_ref().column_names().enumerate().map(field).collect()
        };
        Ok(statement
            .query_map(params_from_iter(parameters.iter().map(parameter)), fields)?
            .collect::<Result<_, _>>()?)
    }

    fn begin(&self) -> Result<(), Cause> {
        Ok(self.execute_batch("BEGIN IMMEDIATE")?)
    }

    fn index(&self, space: i64, note: i64, terms: &[String]) -> Result<(), Cause> {
        self.prepare_cached("DELETE FROM search WHERE rowid = ?")?
            .execute([(space << 32) + note])?;
        if !terms.is_empty() {
            self.prepare_cached("INSERT INTO search (rowid, terms) VALUES (?, ?)")?
                .execute(params![(space << 32) + note, terms.join(" ")])?;
        }
        Ok(())
    }

    fn search(
        &self,
        spaces: &[i64],
        terms: &[String],
        limit: usize,
    ) -> Result<Vec<(i64, f64)>, Cause> {
        let sql = format!(
            "SELECT rowid & 0xffffffff, -bm25(search) FROM search WHERE search MATCH ? AND rowid >> 32 IN ({}) ORDER BY 2 DESC LIMIT ?",
            listed(spaces)
        );
        let any = terms
            .iter()
            .map(|term| format!("\"{term}\""))
            .collect::<Vec<_>>()
            .join(" OR ");
        Ok(self
            .prepare_cached(&sql)?
            .query_map(params![any, limit as i64], |row| row.try_into())?
            .collect::<Result<_, _>>()?)
    }

    /// Readers go on while SQLite rewrites a file that has a write-ahead log.
    fn scrub(&self, _may_block: bool) -> Result<bool, Cause> {
        self.execute_batch("INSERT INTO search (search) VALUES ('optimize'); VACUUM")?;
        let is_held: bool =
            self.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))?;
        if is_held {
            Err("another program is reading it, so old text may be left in its log".into())
        } else {
            Ok(true)
        }
    }
}
