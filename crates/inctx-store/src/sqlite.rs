//! The store in one file.

use std::path::Path;

use inctx_sqlite::Cause;
use rusqlite::types::{ToSqlOutput, ValueRef};
use rusqlite::{Connection, params, params_from_iter};

use crate::backend::{Backend, Match, Parameter, Parameters, Row};

refinery::embed_migrations!("migrations/sqlite");

/// The `user_version` that the last migration sets.
const NEWEST: i64 = 2;

pub(crate) fn open(path: &Path) -> Result<Box<dyn Backend>, Cause> {
    let (mut database, _migration_lock) = inctx_sqlite::open(&std::path::absolute(path)?)?;
    database.execute_batch("PRAGMA synchronous = FULL")?;
    database.set_prepared_statement_cache_capacity(64);
    match database.pragma_query_value(None, "user_version", |row| row.get(0))? {
        NEWEST => {}
        ..NEWEST => drop(migrations::runner().set_grouped(true).run(&mut database)?),
        _ => return Err("it is from a newer inctx".into()),
    }
    Ok(Box::new(database))
}

fn to_sql(parameter: Parameter<'_>) -> ToSqlOutput<'_> {
    ToSqlOutput::Borrowed(match parameter {
        Parameter::Null => ValueRef::Null,
        Parameter::Integer(number) => ValueRef::Integer(number),
        Parameter::Text(text) => ValueRef::from(text),
    })
}

impl Row for rusqlite::Row<'_> {
    fn integer(&self, column: &str) -> Result<Option<i64>, Cause> {
        Ok(self.get(column)?)
    }

    fn text(&self, column: &str) -> Result<Option<String>, Cause> {
        Ok(self.get(column)?)
    }
}

impl Backend for Connection {
    fn query(
        &self,
        sql: &str,
        parameters: Parameters,
        on_row: &mut dyn FnMut(&dyn Row) -> Result<(), Cause>,
    ) -> Result<(), Cause> {
        let mut statement = self.prepare_cached(sql)?;
        let values = parameters.iter().map(|value| to_sql(value.to_parameter()));
        let mut rows = statement.query(params_from_iter(values))?;
        while let Some(row) = rows.next()? {
            on_row(row)?;
        }
        Ok(())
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

    fn search(&self, spaces: &[i64], terms: &[String], limit: usize) -> Result<Vec<Match>, Cause> {
        let spaces: Vec<String> = spaces.iter().map(i64::to_string).collect();
        let sql = format!(
            "SELECT rowid & 0xffffffff AS note, -bm25(search) AS score FROM search
            WHERE search MATCH ? AND rowid >> 32 IN ({}) ORDER BY 2 DESC LIMIT ?",
            spaces.join(", ")
        );
        let quoted: Vec<String> = terms.iter().map(|term| format!("\"{term}\"")).collect();
        let mut statement = self.prepare_cached(&sql)?;
        let matches = statement.query_map(params![quoted.join(" OR "), limit as i64], |row| {
            Ok(Match {
                note: row.get("note")?,
                score: row.get("score")?,
            })
        })?;
        Ok(matches.collect::<Result<_, _>>()?)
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
