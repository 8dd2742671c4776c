//! The queue of proposals.

use inctx_sqlite::Cause;

use crate::backend::Row;
use crate::error::Error;
use crate::ids::{ProposalId, SpaceId};
use crate::store::{Store, now};

pub struct ProposalRow {
    pub id: ProposalId,
    pub status: String,
    pub decided: Option<i64>,
    pub decided_by: Option<String>,
    /// The whole proposal, in a form that only the memory reads.
    pub content: String,
}

fn read_proposal(row: &dyn Row) -> Result<ProposalRow, Cause> {
    Ok(ProposalRow {
        id: row.get("id")?,
        status: row.get("status")?,
        decided: row.optional("decided")?,
        decided_by: row.optional("decided_by")?,
        content: row.get("content")?,
    })
}

impl Store {
    /// Returns a space's proposals, the oldest first.
    pub fn proposals(&self, space: SpaceId) -> Result<Vec<ProposalRow>, Error> {
        let sql = "SELECT * FROM proposals WHERE space = ?1 ORDER BY id";
        self.all(sql, &[&space], read_proposal)
    }

    /// Reserves an id for a proposal, which [`Store::set_proposal`] must fill in within the same transaction.
    pub fn reserve_proposal(&self, space: SpaceId) -> Result<ProposalId, Error> {
        let sql = "INSERT INTO proposals (space, status, created, content) VALUES (?1, '', ?2, '') RETURNING id";
        self.insert(sql, &[&space, &now()], |row| row.get("id"))
    }

    pub fn set_proposal(&self, row: &ProposalRow) -> Result<(), Error> {
        self.execute(
            "UPDATE proposals SET status = ?2, decided = ?3, decided_by = ?4, content = ?5 WHERE id = ?1",
            &[&row.id, &row.status, &row.decided, &row.decided_by, &row.content],
        )
    }
}
