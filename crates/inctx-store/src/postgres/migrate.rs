//! Brings the tables up to date in one transaction, under the writers' lock.
//!
//! Refinery's runner takes several transactions, and only a lock of the session could span those. Behind a pooler such
//! a lock outlives its client. So the migrations are applied here, and recorded in refinery's table.

use postgres::Client;
use postgres::error::SqlState;
use postgres::types::Type;

use super::lock::begin;
use inctx_sqlite::Cause;

refinery::embed_migrations!("migrations/postgres");

const HISTORY: &str = "CREATE TABLE IF NOT EXISTS refinery_schema_history (
    version INT4 PRIMARY KEY, name VARCHAR(255), applied_on VARCHAR(255), checksum VARCHAR(255))";

/// The number of the last migration that was applied, which is 0 in an empty database.
fn applied(client: &mut Client) -> Result<i32, Cause> {
    match client.query_typed_one(
        "SELECT coalesce(max(version), 0) FROM refinery_schema_history",
        &[],
    ) {
        Err(error) if error.code() == Some(&SqlState::UNDEFINED_TABLE) => Ok(0),
        row => Ok(row?.try_get(0)?),
    }
}

/// After a failure the client must be dropped, which rolls the transaction back.
pub(super) fn migrate(client: &mut Client) -> Result<(), Cause> {
    let mut all = migrations::runner().get_migrations().clone();
    all.sort();
    let newest = all.last().map_or(0, |migration| migration.version());
    // A store that is up to date is opened without waiting for its writers.
    if applied(client)? == newest {
        return Ok(());
    }
    begin(client)?;
    client.batch_execute(HISTORY)?;
    let current = applied(client)?;
    if current > newest {
        return Err("it is from a newer inctx".into());
    }
    for migration in all.iter().filter(|migration| migration.version() > current) {
        client.batch_execute(migration.sql().unwrap_or_default())?;
        client.query_typed(
            "INSERT INTO refinery_schema_history VALUES ($1, $2, $3, $4)",
            &[
                (&migration.version(), Type::INT4),
                (&migration.name(), Type::TEXT),
                (&jiff::Timestamp::now().to_string(), Type::TEXT),
                (&migration.checksum().to_string(), Type::TEXT),
            ],
        )?;
    }
    Ok(client.batch_execute("COMMIT")?)
}
