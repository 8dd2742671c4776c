//! Spaces, notes and their versions.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Error, Store, now};

#[derive(Clone, Debug, Deserialize)]
pub struct Space {
    pub id: i64,
    pub tier: String,
    pub owner: String,
    pub name: String,
    pub description: String,
    /// A JSON object.
    pub metadata: String,
    pub created: i64,
    pub updated: i64,
    pub archived: Option<i64>,
}

/// A note that is there now.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Note {
    pub id: i64,
    pub space: i64,
    pub path: String,
    /// Counted from 1.
    pub version: i64,
    pub version_id: i64,
    pub sha256: String,
    pub size: i64,
    pub summary: String,
    pub created: i64,
    pub updated: i64,
    /// Empty in a listing that did not ask for it.
    pub text: String,
}

/// Who made a change, and why.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    pub author: String,
    /// None for a person.
    pub agent: Option<String>,
    pub session: Option<String>,
    pub turn: Option<i64>,
    pub reason: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Operation {
    Created,
    Modified,
    Deleted,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Version {
    #[serde(default, skip_serializing)]
    pub id: i64,
    pub note: i64,
    #[serde(default, skip_serializing)]
    pub space: i64,
    pub version: i64,
    pub operation: Operation,
    pub path: Option<String>,
    pub sha256: Option<String>,
    pub size: Option<i64>,
    #[serde(flatten)]
    pub stamp: Stamp,
    pub proposal: Option<i64>,
    pub time: i64,
    pub redacted: Option<i64>,
    pub redacted_by: Option<String>,
    pub text: Option<String>,
}

#[derive(Clone, Default)]
pub struct Listing {
    /// The start of their paths.
    pub prefix: String,
    /// The path after which to go on.
    pub after: Option<String>,
    pub limit: Option<usize>,
    pub with_text: bool,
    /// Otherwise they come by path.
    pub is_newest_first: bool,
}

#[derive(Clone, Default)]
pub struct VersionFilter {
    pub id: Option<i64>,
    pub note: Option<i64>,
    pub sha256: Option<String>,
    pub operation: Option<Operation>,
    pub session: Option<String>,
    /// A person's name, or an agent's.
    pub author: Option<String>,
    pub from: Option<i64>,
    pub until: Option<i64>,
    pub before_id: Option<i64>,
    pub limit: Option<usize>,
    pub with_text: bool,
}

fn notes_where(with_text: bool, condition: &str) -> String {
    let text = if with_text { "text" } else { "'' AS text" };
    format!(
        "SELECT notes.id, space, notes.path, notes.version, versions.id AS version_id, notes.sha256, size, summary, created, updated, {text}
        FROM notes JOIN versions ON note = notes.id AND versions.version = notes.version WHERE notes.sha256 IS NOT NULL AND {condition}"
    )
}

/// A join, or an order that an index has, would let the planner walk all the notes.
fn begun_where(condition: &str) -> String {
    format!(
        "SELECT note AS id FROM versions WHERE (SELECT space FROM notes WHERE notes.id = note) = ?1
        AND time = ?2 AND version = 1 AND {condition} ORDER BY note + 0"
    )
}

fn most(limit: Option<usize>) -> i64 {
    limit.map_or(i64::MAX, |limit| limit as i64)
}

impl Store {
    pub fn space(&self, tier: &str, owner: &str) -> Result<Option<Space>, Error> {
        self.one(
            "SELECT * FROM spaces WHERE tier = ?1 AND owner = ?2",
            json!([tier, owner]),
        )
    }

    pub fn space_by_id(&self, id: i64) -> Result<Option<Space>, Error> {
        self.one("SELECT * FROM spaces WHERE id = ?1", json!([id]))
    }

    /// The newest first.
    pub fn spaces(&self, tier: &str) -> Result<Vec<Space>, Error> {
        self.all(
            "SELECT * FROM spaces WHERE tier = ?1 ORDER BY id DESC",
            json!([tier]),
        )
    }

    /// Those with a note that last changed `before` then.
    pub fn spaces_with_older(&self, tier: &str, before: i64) -> Result<Vec<Space>, Error> {
        self.all("SELECT * FROM spaces WHERE tier = ?1 AND EXISTS (SELECT 1 FROM notes WHERE space = spaces.id AND updated < ?2)", json!([tier, before]))
    }

    pub fn add_space(&self, tier: &str, owner: &str) -> Result<Space, Error> {
        const ADD: &str = "INSERT INTO spaces (tier, owner, name, description, metadata, created, updated) VALUES (?1, ?2, ?2, '', '{}', ?3, ?3) RETURNING *";
        self.one(ADD, json!([tier, owner, now()]))?
            .ok_or_else(|| self.failed("an insert returned nothing"))
    }

    pub fn set_space(&self, space: &Space) -> Result<(), Error> {
        const SET: &str = "UPDATE spaces SET owner = ?2, name = ?3, description = ?4, metadata = ?5, updated = ?6, archived = ?7 WHERE id = ?1";
        self.run(
            SET,
            json!([
                space.id,
                space.owner,
                space.name,
                space.description,
                space.metadata,
                space.updated,
                space.archived
            ]),
        )
        .map(drop)
    }

    /// With all its history.
    pub fn remove_space(&self, id: i64) -> Result<(), Error> {
        self.purge(id, i64::MAX)?;
        self.run("DELETE FROM spaces WHERE id = ?1", json!([id]))
            .map(drop)
    }

    /// The notes that last changed `before` then, removed ones too.
    fn older_than(&self, space: i64, before: i64) -> Result<Vec<i64>, Error> {
        let rows = self.all::<serde_json::Value>(
            "SELECT id FROM notes WHERE space = ?1 AND updated < ?2",
            json!([space, before]),
        )?;
        Ok(rows.iter().filter_map(|row| row["id"].as_i64()).collect())
    }

    /// Removes those, with their history.
    pub fn purge(&self, space: i64, before: i64) -> Result<(), Error> {
        self.older_than(space, before)?
            .into_iter()
            .try_for_each(|note| self.index(space, note, &[]))?;
        self.run(
            "DELETE FROM notes WHERE space = ?1 AND updated < ?2",
            json!([space, before]),
        )
        .map(drop)
    }

    pub fn note(&self, space: i64, path: &str) -> Result<Option<Note>, Error> {
        self.one(
            &notes_where(true, "space = ?1 AND notes.path = ?2"),
            json!([space, path]),
        )
    }

    pub fn note_by_id(&self, id: i64) -> Result<Option<Note>, Error> {
        self.one(&notes_where(true, "notes.id = ?1"), json!([id]))
    }

    fn holder(&self, space: i64, path: &str) -> Result<Option<i64>, Error> {
        self.run(
            "SELECT id FROM notes WHERE space = ?1 AND path = ?2",
            json!([space, path]),
        )
        .map(|id| (id > 0).then_some(id))
    }

    /// The note that is at `path`, or was when it was removed, even if another has been there since.
    pub fn note_id(&self, space: i64, path: &str) -> Result<Option<i64>, Error> {
        const DISPLACED: &str = "SELECT id FROM notes WHERE space = ?1 AND path IS NULL AND sha256 IS NULL
            AND (SELECT path FROM versions WHERE note = notes.id AND version = notes.version) = ?2 ORDER BY updated + 0 DESC LIMIT 1";
        match self.holder(space, path)? {
            None => self
                .run(DISPLACED, json!([space, path]))
                .map(|id| (id > 0).then_some(id)),
            holder => Ok(holder),
        }
    }

    /// The note whose first version has this time and path.
    pub fn note_begun(
        &self,
        space: i64,
        time: i64,
        path: Option<&str>,
    ) -> Result<Option<i64>, Error> {
        let id = match path {
            Some(path) => self.run(&begun_where("path = ?3"), json!([space, time, path]))?,
            None => self.run(&begun_where("path IS NULL"), json!([space, time]))?,
        };
        Ok((id > 0).then_some(id))
    }

    pub fn notes(&self, space: i64, listing: &Listing) -> Result<Vec<Note>, Error> {
        // No path has a control character or the last one of Unicode, so these bound the range.
        let from = listing
            .after
            .as_ref()
            .map(|path| format!("{path}\u{1}"))
            .into_iter()
            .chain([listing.prefix.clone()])
            .max();
        let (path, order) = if listing.is_newest_first {
            ("notes.path || ''", "updated DESC")
        } else {
            ("notes.path", "notes.path")
        };
        let condition =
            format!("space = ?1 AND {path} >= ?2 AND {path} < ?3 ORDER BY {order} LIMIT ?4");
        self.all(
            &notes_where(listing.with_text, &condition),
            json!([
                space,
                from,
                format!("{}\u{10ffff}", listing.prefix),
                most(listing.limit)
            ]),
        )
    }

    /// Makes `new` its note's latest version, or with a note of 0 a new note's first. Returns the note's id.
    pub fn add_version(&self, new: &Version, summary: &str) -> Result<i64, Error> {
        const FREE: &str = "UPDATE notes SET path = NULL WHERE space = ?1 AND path = ?2 AND sha256 IS NULL AND id <> ?3";
        const ADD: &str = "INSERT INTO notes (space, path, version, sha256, summary, created, updated) VALUES (?1, ?2, 0, ?3, ?4, ?5, ?5) RETURNING id";
        const SET: &str = "UPDATE notes SET path = ?2, sha256 = ?3, summary = ?4, updated = ?5, version = version + 1 WHERE id = ?1";
        const KEEP: &str = "INSERT INTO versions (note, version, operation, path, sha256, size, author, agent, session, turn, reason, proposal, time, redacted, redacted_by, text)
            VALUES (?1, (SELECT version FROM notes WHERE id = ?1), ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15)";
        let Version {
            space,
            operation,
            path,
            sha256,
            size,
            stamp,
            proposal,
            time,
            redacted,
            redacted_by,
            text,
            ..
        } = new;
        self.run(FREE, json!([space, path, new.note]))?;
        // An imported history may pass through a path that another note has now.
        let holder = self.holder(*space, path.as_deref().unwrap_or_default())?;
        let place = path
            .as_ref()
            .filter(|_| holder.is_none_or(|holder| holder == new.note));
        let note = if new.note == 0 {
            self.run(ADD, json!([space, place, sha256, summary, time]))?
        } else {
            new.note
        };
        self.run(SET, json!([note, place, sha256, summary, time]))?;
        let Stamp {
            author,
            agent,
            session,
            turn,
            reason,
        } = stamp;
        self.run(
            KEEP,
            json!([
                note,
                operation,
                path,
                sha256,
                size,
                author,
                agent,
                session,
                turn,
                reason,
                proposal,
                time,
                redacted,
                redacted_by,
                text
            ]),
        )?;
        Ok(note)
    }

    /// Writes over a version, for a redaction.
    pub fn replace_version(&self, old: &Version, summary: &str) -> Result<(), Error> {
        const SET: &str = "UPDATE versions SET path = ?2, sha256 = ?3, size = ?4, reason = ?5, redacted = ?6, redacted_by = ?7, text = ?8,
            agent = ?9, session = ?10 WHERE id = ?1";
        let Stamp {
            agent,
            session,
            reason,
            ..
        } = &old.stamp;
        self.run(
            SET,
            json!([
                old.id,
                old.path,
                old.sha256,
                old.size,
                reason,
                old.redacted,
                old.redacted_by,
                old.text,
                agent,
                session
            ]),
        )?;
        let latest =
            "UPDATE notes SET path = ?3, sha256 = ?4, summary = ?5 WHERE id = ?1 AND version = ?2";
        self.run(
            latest,
            json!([old.note, old.version, old.path, old.sha256, summary]),
        )
        .map(drop)
    }

    /// The newest first.
    pub fn versions(&self, space: i64, filter: &VersionFilter) -> Result<Vec<Version>, Error> {
        let conditions = [
            ("space = ?", json!(space)),
            ("versions.id = ?", json!(filter.id)),
            ("note = ?", json!(filter.note)),
            ("versions.sha256 = ?", json!(filter.sha256)),
            ("operation = ?", json!(filter.operation)),
            ("session = ?", json!(filter.session)),
            ("(author = ? OR agent = ?)", json!(filter.author)),
            ("time >= ?", json!(filter.from)),
            ("time <= ?", json!(filter.until)),
            ("versions.id < ?", json!(filter.before_id)),
        ];
        let given = (2..).zip(conditions.into_iter().filter(|(_, value)| !value.is_null()));
        let (conditions, values): (Vec<_>, Vec<_>) = given
            .map(|(at, (sql, value))| (sql.replace('?', &format!("?{at}")), value))
            .unzip();
        let sql = format!(
            "SELECT versions.id, note, space, versions.version, operation, versions.path, versions.sha256, size, author, agent, session, turn, reason,
            proposal, time, redacted, redacted_by, {} AS text FROM versions JOIN notes ON notes.id = note WHERE {} ORDER BY versions.id DESC LIMIT ?1",
            if filter.with_text { "text" } else { "NULL" },
            conditions.join(" AND ")
        );
        self.all(
            &sql,
            [json!(most(filter.limit))]
                .into_iter()
                .chain(values)
                .collect(),
        )
    }

    pub fn index(&self, space: i64, note: i64, terms: &[String]) -> Result<(), Error> {
        self.backend
            .index(space, note, terms)
            .map_err(|cause| self.failed(cause))
    }

    /// Terms hold only letters and digits.
    pub fn search(
        &self,
        spaces: &[i64],
        terms: &[String],
        limit: usize,
    ) -> Result<Vec<(Note, f64)>, Error> {
        let found = if terms.is_empty() {
            Ok(Vec::new())
        } else {
            self.backend.search(spaces, terms, limit)
        };
        let with_note =
            |(id, score)| Some(self.note_by_id(id).transpose()?.map(|note| (note, score)));
        found
            .map_err(|cause| self.failed(cause))?
            .into_iter()
            .filter_map(with_note)
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use rusqlite::Connection;

    use super::begun_where;

    /// An import asks this for each note, so a walk over all of them would make it quadratic.
    #[test]
    fn a_known_history_is_found_through_an_index() {
        let mut database = Connection::open_in_memory().unwrap();
        crate::sqlite::migrations::runner()
            .run(&mut database)
            .unwrap();
        for condition in ["path = '/project/a.md'", "path IS NULL"] {
            let mut plan = database
                .prepare(&format!("EXPLAIN QUERY PLAN {}", begun_where(condition)))
                .unwrap();
            let first_step: String = plan.query_row([1, 2], |row| row.get("detail")).unwrap();
            assert!(
                first_step.contains("versions_by_time (time=? AND path=?)"),
                "{first_step}"
            );
        }
    }
}
