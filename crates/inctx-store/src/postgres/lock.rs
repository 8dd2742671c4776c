//! The lock by which writers take turns.

use inctx_sqlite::Cause;
use postgres::Client;

/// The key of the advisory lock, which is "inctx" in ASCII.
const LOCK_KEY: i64 = 0x69_6e_63_74_78;

/// Starts a transaction that holds the lock.
///
/// The timeout takes the lock from a client that was suspended or cut off while it held it.
pub(super) fn begin(client: &mut Client) -> Result<(), Cause> {
    Ok(client.batch_execute(&format!(
        "BEGIN ISOLATION LEVEL READ COMMITTED;
        SET LOCAL synchronous_commit = on;
        SET LOCAL idle_in_transaction_session_timeout = '60s';
        SELECT pg_advisory_xact_lock({LOCK_KEY})"
    ))?)
}
