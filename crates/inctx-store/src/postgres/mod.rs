//! The store in PostgreSQL, for any number of servers.
//!
//! A pooler may give each transaction another session. So nothing here outlasts a transaction: there is no named
//! statement, and no lock or setting of the session.

mod connect;
mod lock;
mod migrate;
mod tls;

use std::cell::RefCell;

use inctx_sqlite::Cause;
use postgres::Client;
use postgres::types::{ToSql, Type};

use crate::backend::{Backend, Match, Parameter, Parameters, Row};

const SEARCH: &str = "
    WITH corpus AS (SELECT count(*)::float8 AS size, avg(length)::float8 AS mean FROM lengths WHERE space = ANY($1)),
    found AS (SELECT note, count, length, count(*) OVER (PARTITION BY term) AS spread
        FROM postings JOIN lengths USING (note) WHERE term = ANY($2) AND space = ANY($1))
    SELECT note, sum(ln(1 + (size - spread + 0.5) / (spread + 0.5)) * count * 2.2 / (count + 1.2 * (0.25 + 0.75 * length / mean)))
    FROM found, corpus GROUP BY note ORDER BY 2 DESC, note LIMIT $3";

/// The tables in which a secret may have been.
const TABLES_WITH_TEXT: [&str; 5] = ["notes", "versions", "proposals", "postings", "reads"];

struct Postgres {
    client: RefCell<Client>,
}

pub(crate) fn open(location: &str) -> Result<Box<dyn Backend>, Cause> {
    let mut client = connect::connect(location)?;
    migrate::migrate(&mut client)?;
    Ok(Box::new(Postgres {
        client: client.into(),
    }))
}

fn to_sql<'a>(parameter: &'a Parameter) -> (&'a (dyn ToSql + Sync), Type) {
    match parameter {
        Parameter::Integer(number) => (number, Type::INT8),
        Parameter::Text(text) => (text, Type::TEXT),
        // The server works out the type of a null from where it stands.
        Parameter::Null => (&None::<&str>, Type::UNKNOWN),
    }
}

impl Row for postgres::Row {
    fn integer(&self, column: &str) -> Result<Option<i64>, Cause> {
        Ok(self.try_get(column)?)
    }

    fn text(&self, column: &str) -> Result<Option<String>, Cause> {
        Ok(self.try_get(column)?)
    }
}

/// Rewrites a table unless someone is using it, since all later readers would queue behind a rewrite that waits.
/// Returns whether it did.
fn rewrite(client: &mut Client, table: &str) -> Result<bool, Cause> {
    let file = format!("SELECT pg_relation_filenode('{table}')");
    let before: u32 = client.query_typed_one(&file, &[])?.try_get(0)?;
    client.batch_execute(&format!("VACUUM (FULL, SKIP_LOCKED) {table}"))?;
    let after: u32 = client.query_typed_one(&file, &[])?.try_get(0)?;
    Ok(before != after)
}

impl Backend for Postgres {
    fn query(
        &self,
        sql: &str,
        parameters: Parameters,
        on_row: &mut dyn FnMut(&dyn Row) -> Result<(), Cause>,
    ) -> Result<(), Cause> {
        let values: Vec<_> = parameters
            .iter()
            .map(|value| value.to_parameter())
            .collect();
        let typed: Vec<_> = values.iter().map(to_sql).collect();
        let rows = self
            .client
            .borrow_mut()
            .query_typed(&sql.replace('?', "$"), &typed)?;
        for row in &rows {
            on_row(row)?;
        }
        Ok(())
    }

    fn begin(&self) -> Result<(), Cause> {
        lock::begin(&mut self.client.borrow_mut())
    }

    fn index(&self, space: i64, note: i64, terms: &[String]) -> Result<(), Cause> {
        const ADD: &str =
            "WITH own AS (INSERT INTO lengths VALUES ($1, $2, cardinality($3::text[])))
            INSERT INTO postings SELECT term, $1, count(*) FROM unnest($3) AS term GROUP BY term";
        let mut client = self.client.borrow_mut();
        client.query_typed(
            "DELETE FROM lengths WHERE note = $1",
            &[(&note, Type::INT8)],
        )?;
        if !terms.is_empty() {
            client.query_typed(
                ADD,
                &[
                    (&note, Type::INT8),
                    (&space, Type::INT8),
                    (&terms, Type::TEXT_ARRAY),
                ],
            )?;
        }
        Ok(())
    }

    fn search(&self, spaces: &[i64], terms: &[String], limit: usize) -> Result<Vec<Match>, Cause> {
        let rows = self.client.borrow_mut().query_typed(
            SEARCH,
            &[
                (&spaces, Type::INT8_ARRAY),
                (&terms, Type::TEXT_ARRAY),
                (&(limit as i64), Type::INT8),
            ],
        )?;
        rows.iter()
            .map(|row| {
                Ok(Match {
                    note: row.try_get(0)?,
                    score: row.try_get(1)?,
                })
            })
            .collect()
    }

    fn scrub(&self, may_block: bool) -> Result<bool, Cause> {
        if !may_block {
            return Ok(false);
        }
        let mut client = self.client.borrow_mut();
        let mut is_done = true;
        for table in TABLES_WITH_TEXT {
            is_done &= rewrite(&mut client, table)?;
        }
        Ok(is_done)
    }
}
