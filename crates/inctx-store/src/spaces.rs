//! Spaces. A space holds one owner's notes in one tier.

use inctx_sqlite::Cause;

use crate::backend::Row;
use crate::error::Error;
use crate::ids::SpaceId;
use crate::store::{Store, now};

#[derive(Clone, Debug)]
pub struct Space {
    pub id: SpaceId,
    pub tier: String,
    pub owner: String,
    pub name: String,
    pub description: String,
    /// The client's own keys and values, as a JSON object.
    pub metadata: String,
    pub created: i64,
    pub updated: i64,
    pub archived: Option<i64>,
}

fn read_space(row: &dyn Row) -> Result<Space, Cause> {
    Ok(Space {
        id: row.get("id")?,
        tier: row.get("tier")?,
        owner: row.get("owner")?,
        name: row.get("name")?,
        description: row.get("description")?,
        metadata: row.get("metadata")?,
        created: row.get("created")?,
        updated: row.get("updated")?,
        archived: row.optional("archived")?,
    })
}

impl Store {
    pub fn space(&self, tier: &str, owner: &str) -> Result<Option<Space>, Error> {
        let sql = "SELECT * FROM spaces WHERE tier = ?1 AND owner = ?2";
        self.one(sql, &[&tier, &owner], read_space)
    }

    pub fn space_by_id(&self, id: SpaceId) -> Result<Option<Space>, Error> {
        self.one("SELECT * FROM spaces WHERE id = ?1", &[&id], read_space)
    }

    /// Returns a tier's spaces, the newest first.
    pub fn spaces(&self, tier: &str) -> Result<Vec<Space>, Error> {
        let sql = "SELECT * FROM spaces WHERE tier = ?1 ORDER BY id DESC";
        self.all(sql, &[&tier], read_space)
    }

    /// Returns the spaces that have a note whose last change was before the time `before`.
    pub fn spaces_with_older(&self, tier: &str, before: i64) -> Result<Vec<Space>, Error> {
        let sql = "SELECT * FROM spaces WHERE tier = ?1
            AND EXISTS (SELECT 1 FROM notes WHERE space = spaces.id AND updated < ?2)";
        self.all(sql, &[&tier, &before], read_space)
    }

    pub fn add_space(&self, tier: &str, owner: &str) -> Result<Space, Error> {
        let sql = "INSERT INTO spaces (tier, owner, name, description, metadata, created, updated)
            VALUES (?1, ?2, ?2, '', '{}', ?3, ?3) RETURNING *";
        self.insert(sql, &[&tier, &owner, &now()], read_space)
    }

    pub fn set_space(&self, space: &Space) -> Result<(), Error> {
        self.execute(
            "UPDATE spaces SET owner = ?2, name = ?3, description = ?4, metadata = ?5, updated = ?6, archived = ?7
            WHERE id = ?1",
            &[&space.id, &space.owner, &space.name, &space.description, &space.metadata, &space.updated, &space.archived],
        )
    }

    /// Removes a space with all its history.
    pub fn remove_space(&self, id: SpaceId) -> Result<(), Error> {
        self.purge(id, i64::MAX)?;
        self.execute("DELETE FROM spaces WHERE id = ?1", &[&id])
    }
}
