//! Tokens, policies, and what clients have read.

use inctx_sqlite::Cause;

use crate::backend::Row;
use crate::error::Error;
use crate::store::{Store, now};

/// A client that has been silent for a week must read again.
const READS_LAST: i64 = 7 * 86_400_000_000;

pub struct TokenRow {
    pub name: String,
    /// What the token allows, in a form that only the memory reads.
    pub grant: String,
    pub created: i64,
    pub revoked: Option<i64>,
}

fn read_token(row: &dyn Row) -> Result<TokenRow, Cause> {
    Ok(TokenRow {
        name: row.get("name")?,
        grant: row.get("grant_")?,
        created: row.get("created")?,
        revoked: row.optional("revoked")?,
    })
}

impl Store {
    pub fn tokens(&self) -> Result<Vec<TokenRow>, Error> {
        self.all("SELECT * FROM tokens ORDER BY created", &[], read_token)
    }

    /// Returns the token with this hash, unless it is revoked.
    pub fn token(&self, sha256: &str) -> Result<Option<TokenRow>, Error> {
        let sql = "SELECT * FROM tokens WHERE sha256 = ?1 AND revoked IS NULL";
        self.one(sql, &[&sha256], read_token)
    }

    /// Adds a token, in place of any revoked one of that name. Returns false if a live token has the name.
    pub fn add_token(&self, name: &str, sha256: &str, grant: &str) -> Result<bool, Error> {
        let sql = "INSERT INTO tokens VALUES (?1, ?2, ?3, ?4, NULL) ON CONFLICT (name)
            DO UPDATE SET sha256 = ?2, grant_ = ?3, created = ?4, revoked = NULL WHERE tokens.revoked IS NOT NULL
            RETURNING name";
        self.has_rows(sql, &[&name, &sha256, &grant, &now()])
    }

    /// Revokes a token. Returns false if no live token has the name.
    pub fn revoke_token(&self, name: &str) -> Result<bool, Error> {
        let sql =
            "UPDATE tokens SET revoked = ?2 WHERE name = ?1 AND revoked IS NULL RETURNING name";
        self.has_rows(sql, &[&name, &now()])
    }

    pub fn policy(&self, tier: &str) -> Result<Option<String>, Error> {
        let sql = "SELECT rules FROM policies WHERE tier = ?1";
        self.one(sql, &[&tier], |row| row.get("rules"))
    }

    pub fn set_policy(&self, tier: &str, rules: &str) -> Result<(), Error> {
        let sql =
            "INSERT INTO policies VALUES (?1, ?2) ON CONFLICT (tier) DO UPDATE SET rules = ?2";
        self.execute(sql, &[&tier, &rules])
    }

    pub fn last_read(&self, client: &str, path: &str) -> Result<Option<String>, Error> {
        let sql = "SELECT sha256 FROM reads WHERE client = ?1 AND path = ?2";
        self.one(sql, &[&client, &path], |row| row.get("sha256"))
    }

    /// Removes the reads whose client or path holds `text`, and returns whether there were any.
    pub fn forget_reads(&self, text: &str) -> Result<bool, Error> {
        let sql = "DELETE FROM reads WHERE replace(client || path, ?1, '') <> client || path RETURNING time";
        self.has_rows(sql, &[&text])
    }

    pub fn set_last_read(&self, client: &str, path: &str, sha256: &str) -> Result<(), Error> {
        self.execute(
            "DELETE FROM reads WHERE time < ?1",
            &[&(now() - READS_LAST)],
        )?;
        let sql = "INSERT INTO reads VALUES (?1, ?2, ?3, ?4)
            ON CONFLICT (client, path) DO UPDATE SET sha256 = ?3, time = ?4";
        self.execute(sql, &[&client, &path, &sha256, &now()])
    }
}
