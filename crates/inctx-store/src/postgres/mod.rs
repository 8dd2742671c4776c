//! The store in PostgreSQL, for any number of servers.
//!
//! A pooler may give each transaction another session. So nothing here outlasts a transaction: there is no named
//! statement, and no lock or setting of the session.

mod connect;
mod migrate;
mod tls;

use std::cell::RefCell;

use postgres::types::{ToSql, Type};
use postgres::{Client, Row};
use serde_json::{Map, Value};

use super::Backend;
use inctx_sqlite::Cause;

/// The advisory lock by which writers take turns: "inctx" in ASCII.
const TURN: i64 = 0x69_6e_63_74_78;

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

pub(super) fn open(location: &str) -> Result<Box<dyn Backend>, Cause> {
    let mut client = connect::connect(location)?;
    migrate::migrate(&mut client)?;
    Ok(Box::new(Postgres {
        client: client.into(),
    }))
}

/// The timeout takes the lock from a client that was suspended or cut off while it held it.
fn begin(client: &mut Client) -> Result<(), Cause> {
    Ok(client.batch_execute(&format!(
        "BEGIN ISOLATION LEVEL READ COMMITTED;
        SET LOCAL synchronous_commit = on;
        SET LOCAL idle_in_transaction_session_timeout = '60s';
        SELECT pg_advisory_xact_lock({TURN})"
    ))?)
}

fn parameter(value: &Value) -> (Box<dyn ToSql + Sync + '_>, Type) {
    match value {
        Value::Number(number) => (Box::new(number.as_i64()), Type::INT8),
        Value::String(text) => (Box::new(text), Type::TEXT),
        // The server works out the type of a null from where it stands.
        _ => (Box::new(None::<&str>), Type::UNKNOWN),
    }
}

fn fields(row: &Row) -> Result<Map<String, Value>, Cause> {
    let mut fields = Map::new();
    for (at, column) in row.columns().iter().enumerate() {
        let value = match *column.type_() {
            Type::INT8 => row.try_get::<_, Option<i64>>(at)?.into(),
            Type::TEXT => row.try_get::<_, Option<String>>(at)?.into(),
            _ => Value::Null,
        };
        fields.insert(column.name().into(), value);
    }
    Ok(fields)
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
    fn query(&self, sql: &str, parameters: &[Value]) -> Result<Vec<Map<String, Value>>, Cause> {
        let owned: Vec<_> = parameters.iter().map(parameter).collect();
        let borrowed: Vec<_> = owned
            .iter()
            .map(|(value, kind)| (&**value, kind.clone()))
            .collect();
        let rows = self
            .client
            .borrow_mut()
            .query_typed(&sql.replace('?', "$"), &borrowed)?;
        rows.iter().map(fields).collect()
    }

    fn begin(&self) -> Result<(), Cause> {
        begin(&mut self.client.borrow_mut())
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

    fn search(
        &self,
        spaces: &[i64],
        terms: &[String],
        limit: usize,
    ) -> Result<Vec<(i64, f64)>, Cause> {
        let rows = self.client.borrow_mut().query_typed(
            SEARCH,
            &[
                (&spaces, Type::INT8_ARRAY),
                (&terms, Type::TEXT_ARRAY),
                (&(limit as i64), Type::INT8),
            ],
        )?;
        rows.iter()
            .map(|row| Ok((row.try_get(0)?, row.try_get(1)?)))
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
