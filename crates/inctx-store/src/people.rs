//! Proposals, tokens, policies, and what clients have read.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Error, Store, now};

/// A client that has been silent for a week must read again.
const READS_LAST: i64 = 7 * 86_400_000_000;

#[derive(Deserialize)]
pub struct ProposalRow {
    pub id: i64,
    pub status: String,
    pub created: i64,
    pub decided: Option<i64>,
    pub decided_by: Option<String>,
    pub content: String,
}

#[derive(Deserialize)]
pub struct TokenRow {
    pub name: String,
    #[serde(rename = "grant_")]
    pub grant: String,
    pub created: i64,
    pub revoked: Option<i64>,
}

impl Store {
    /// The oldest first.
    pub fn proposals(&self, space: i64) -> Result<Vec<ProposalRow>, Error> {
        self.all(
            "SELECT * FROM proposals WHERE space = ?1 ORDER BY id",
            json!([space]),
        )
    }

    pub fn add_proposal(&self, space: i64, status: &str, content: &str) -> Result<i64, Error> {
        self.run(
            "INSERT INTO proposals (space, status, created, content) VALUES (?1, ?2, ?3, ?4) RETURNING id",
            json!([space, status, now(), content]),
        )
    }

    pub fn set_proposal(&self, row: &ProposalRow) -> Result<(), Error> {
        const SET: &str = "UPDATE proposals SET status = ?2, decided = ?3, decided_by = ?4, content = ?5 WHERE id = ?1";
        self.run(
            SET,
            json!([row.id, row.status, row.decided, row.decided_by, row.content]),
        )
        .map(drop)
    }

    pub fn tokens(&self) -> Result<Vec<TokenRow>, Error> {
        self.all("SELECT * FROM tokens ORDER BY created", Value::Null)
    }

    /// Unless it is revoked.
    pub fn token(&self, sha256: &str) -> Result<Option<TokenRow>, Error> {
        self.one(
            "SELECT * FROM tokens WHERE sha256 = ?1 AND revoked IS NULL",
            json!([sha256]),
        )
    }

    /// False if the name is a live token's. A revoked one gives way.
    pub fn add_token(&self, name: &str, sha256: &str, grant: &str) -> Result<bool, Error> {
        const ADD: &str = "INSERT INTO tokens VALUES (?1, ?2, ?3, ?4, NULL) ON CONFLICT (name)
            DO UPDATE SET sha256 = ?2, grant_ = ?3, created = ?4, revoked = NULL WHERE tokens.revoked IS NOT NULL RETURNING created AS id";
        Ok(self.run(ADD, json!([name, sha256, grant, now()]))? > 0)
    }

    /// False if there is no live one of that name.
    pub fn revoke_token(&self, name: &str) -> Result<bool, Error> {
        Ok(self.run(
            "UPDATE tokens SET revoked = ?2 WHERE name = ?1 AND revoked IS NULL RETURNING created AS id",
            json!([name, now()]),
        )? > 0)
    }

    fn word(&self, sql: &str, parameters: Value) -> Result<Option<String>, Error> {
        Ok(self
            .one::<Value>(sql, parameters)?
            .and_then(|row| row["word"].as_str().map(str::to_owned)))
    }

    pub fn policy(&self, tier: &str) -> Result<Option<String>, Error> {
        self.word(
            "SELECT rules AS word FROM policies WHERE tier = ?1",
            json!([tier]),
        )
    }

    pub fn set_policy(&self, tier: &str, rules: &str) -> Result<(), Error> {
        self.run(
            "INSERT INTO policies VALUES (?1, ?2) ON CONFLICT (tier) DO UPDATE SET rules = ?2",
            json!([tier, rules]),
        )
        .map(drop)
    }

    pub fn last_read(&self, client: &str, path: &str) -> Result<Option<String>, Error> {
        self.word(
            "SELECT sha256 AS word FROM reads WHERE client = ?1 AND path = ?2",
            json!([client, path]),
        )
    }

    /// Removes those whose client or path holds `text`, and returns whether there were any.
    pub fn forget_reads(&self, text: &str) -> Result<bool, Error> {
        const FORGET: &str = "DELETE FROM reads WHERE replace(client || path, ?1, '') <> client || path RETURNING time AS id";
        Ok(self.run(FORGET, json!([text]))? > 0)
    }

    pub fn set_last_read(&self, client: &str, path: &str, sha256: &str) -> Result<(), Error> {
        const SET: &str = "INSERT INTO reads VALUES (?1, ?2, ?3, ?4) ON CONFLICT (client, path) DO UPDATE SET sha256 = ?3, time = ?4";
        self.run(
            "DELETE FROM reads WHERE time < ?1",
            json!([now() - READS_LAST]),
        )?;
        self.run(SET, json!([client, path, sha256, now()]))
            .map(drop)
    }
}
