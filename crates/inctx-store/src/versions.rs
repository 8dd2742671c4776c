//! The history of notes.

use inctx_files::sha256;
use inctx_sqlite::Cause;
use serde::{Deserialize, Serialize};

use crate::backend::{FromColumn, Parameter, Row, ToParameter};
use crate::error::Error;
use crate::ids::{NoteId, ProposalId, SpaceId, VersionId};
use crate::store::{Store, row_limit};

/// Who made a change, and why.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    pub author: String,
    /// The agent that acted for the author. A person's own change has none.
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

impl Operation {
    pub fn name(self) -> &'static str {
        match self {
            Self::Created => "created",
            Self::Modified => "modified",
            Self::Deleted => "deleted",
        }
    }
}

impl ToParameter for Operation {
    fn to_parameter(&self) -> Parameter<'_> {
        Parameter::Text(self.name())
    }
}

impl FromColumn for Operation {
    fn from_column(row: &dyn Row, column: &str) -> Result<Option<Self>, Cause> {
        match row.text(column)?.as_deref() {
            None => Ok(None),
            Some("created") => Ok(Some(Self::Created)),
            Some("modified") => Ok(Some(Self::Modified)),
            Some("deleted") => Ok(Some(Self::Deleted)),
            Some(other) => Err(format!("`{other}` is no operation").into()),
        }
    }
}

/// One change to a note. A removal has no text, and a version that was emptied has no path either.
#[derive(Clone, Debug, PartialEq)]
pub struct Version {
    pub id: VersionId,
    pub note: NoteId,
    /// The space that holds the note. A server's client does not know it.
    pub space: Option<SpaceId>,
    /// The number within the note's history, counted from 1.
    pub version: i64,
    pub operation: Operation,
    pub path: Option<String>,
    pub sha256: Option<String>,
    pub size: Option<i64>,
    pub stamp: Stamp,
    pub proposal: Option<ProposalId>,
    pub time: i64,
    pub redacted: Option<i64>,
    pub redacted_by: Option<String>,
    pub text: Option<String>,
}

/// A version that is about to be stored. The store gives it its id, number, hash and size.
pub struct NewVersion<'a> {
    /// The note that gets the version. Without one, the version starts a new note.
    pub note: Option<NoteId>,
    pub operation: Operation,
    pub path: Option<&'a str>,
    pub text: Option<&'a str>,
    pub stamp: &'a Stamp,
    pub proposal: Option<ProposalId>,
    pub time: i64,
    pub redacted: Option<i64>,
    pub redacted_by: Option<&'a str>,
}

/// Which versions to list. A version must meet every condition that is given.
#[derive(Clone, Default)]
pub struct VersionFilter {
    pub id: Option<VersionId>,
    pub note: Option<NoteId>,
    pub sha256: Option<String>,
    pub operation: Option<Operation>,
    pub session: Option<String>,
    /// The name of a person or of an agent.
    pub author: Option<String>,
    pub from: Option<i64>,
    pub until: Option<i64>,
    pub before_id: Option<VersionId>,
    pub limit: Option<usize>,
    pub with_text: bool,
}

impl VersionFilter {
    /// Returns the filter that lists every version, with its text.
    pub fn all_with_text() -> Self {
        Self {
            with_text: true,
            ..Self::default()
        }
    }
}

fn read_version(row: &dyn Row) -> Result<Version, Cause> {
    Ok(Version {
        id: row.get("id")?,
        note: row.get("note")?,
        space: row.optional("space")?,
        version: row.get("version")?,
        operation: row.get("operation")?,
        path: row.optional("path")?,
        sha256: row.optional("sha256")?,
        size: row.optional("size")?,
        stamp: Stamp {
            author: row.get("author")?,
            agent: row.optional("agent")?,
            session: row.optional("session")?,
            turn: row.optional("turn")?,
            reason: row.optional("reason")?,
        },
        proposal: row.optional("proposal")?,
        time: row.get("time")?,
        redacted: row.optional("redacted")?,
        redacted_by: row.optional("redacted_by")?,
        text: row.optional("text")?,
    })
}

/// A join, or an order that an index has, would let the planner walk all the notes.
fn begun_where(condition: &str) -> String {
    format!(
        "SELECT note AS id FROM versions WHERE (SELECT space FROM notes WHERE notes.id = note) = ?1
        AND time = ?2 AND version = 1 AND {condition} ORDER BY note + 0"
    )
}

impl Store {
    /// Returns the note whose first version has this time and path.
    pub fn note_begun(
        &self,
        space: SpaceId,
        time: i64,
        path: Option<&str>,
    ) -> Result<Option<NoteId>, Error> {
        match path {
            Some(path) => self.id(&begun_where("path = ?3"), &[&space, &time, &path]),
            None => self.id(&begun_where("path IS NULL"), &[&space, &time]),
        }
    }

    /// Makes `new` the latest version of its note, and returns the note's id.
    pub fn add_version(
        &self,
        space: SpaceId,
        new: &NewVersion,
        summary: &str,
    ) -> Result<NoteId, Error> {
        // A removed note gives its path up. If it is the note that is written, it takes the path again below.
        self.execute(
            "UPDATE notes SET path = NULL WHERE space = ?1 AND path = ?2 AND sha256 IS NULL",
            &[&space, &new.path],
        )?;
        // An imported history may pass through a path that another note has now.
        let holder = self.path_holder(space, new.path.unwrap_or_default())?;
        let is_free = holder.is_none() || holder == new.note;
        let held_path = if is_free { new.path } else { None };
        let hash = new.text.map(|text| sha256(text.as_bytes()));
        let size = new.text.map(|text| text.len() as i64);
        let note = match new.note {
            Some(note) => note,
            None => self.insert(
                "INSERT INTO notes (space, path, version, sha256, summary, created, updated)
                VALUES (?1, ?2, 0, ?3, ?4, ?5, ?5) RETURNING id",
                &[&space, &held_path, &hash, &summary, &new.time],
                |row| row.get("id"),
            )?,
        };
        self.execute(
            "UPDATE notes SET path = ?2, sha256 = ?3, summary = ?4, updated = ?5, version = version + 1 WHERE id = ?1",
            &[&note, &held_path, &hash, &summary, &new.time],
        )?;
        self.execute(
            "INSERT INTO versions (note, version, operation, path, sha256, size, author, agent, session, turn, reason,
                proposal, time, redacted, redacted_by, text)
            VALUES (?1, (SELECT version FROM notes WHERE id = ?1), ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10,
                ?11, ?12, ?13, ?14, ?15)",
            &[&note, &new.operation, &new.path, &hash, &size, &new.stamp.author, &new.stamp.agent, &new.stamp.session,
              &new.stamp.turn, &new.stamp.reason, &new.proposal, &new.time, &new.redacted, &new.redacted_by, &new.text],
        )?;
        Ok(note)
    }

    /// Writes over the stored version that has the same id. Only a redaction does that.
    pub fn replace_version(&self, version: &Version, summary: &str) -> Result<(), Error> {
        self.execute(
            "UPDATE versions SET path = ?2, sha256 = ?3, size = ?4, reason = ?5, redacted = ?6, redacted_by = ?7,
            text = ?8, agent = ?9, session = ?10 WHERE id = ?1",
            &[&version.id, &version.path, &version.sha256, &version.size, &version.stamp.reason, &version.redacted,
              &version.redacted_by, &version.text, &version.stamp.agent, &version.stamp.session],
        )?;
        self.execute(
            "UPDATE notes SET path = ?3, sha256 = ?4, summary = ?5 WHERE id = ?1 AND version = ?2",
            &[
                &version.note,
                &version.version,
                &version.path,
                &version.sha256,
                &summary,
            ],
        )
    }

    /// Returns the versions that pass the filter, the newest first.
    pub fn versions(&self, space: SpaceId, filter: &VersionFilter) -> Result<Vec<Version>, Error> {
        let candidates: [(&str, &dyn ToParameter); 10] = [
            ("space = ?", &space),
            ("versions.id = ?", &filter.id),
            ("note = ?", &filter.note),
            ("versions.sha256 = ?", &filter.sha256),
            ("operation = ?", &filter.operation),
            ("session = ?", &filter.session),
            ("(author = ? OR agent = ?)", &filter.author),
            ("time >= ?", &filter.from),
            ("time <= ?", &filter.until),
            ("versions.id < ?", &filter.before_id),
        ];
        let limit = row_limit(filter.limit);
        let mut parameters: Vec<&dyn ToParameter> = vec![&limit];
        let mut conditions = Vec::new();
        for (condition, value) in candidates {
            if !matches!(value.to_parameter(), Parameter::Null) {
                parameters.push(value);
                conditions.push(condition.replace('?', &format!("?{}", parameters.len())));
            }
        }
        let conditions = conditions.join(" AND ");
        let text = if filter.with_text {
            "text"
        } else {
            "CAST(NULL AS TEXT)"
        };
        let sql = format!(
            "SELECT versions.id, note, space, versions.version, operation, versions.path, versions.sha256, size,
            author, agent, session, turn, reason, proposal, time, redacted, redacted_by, {text} AS text
            FROM versions JOIN notes ON notes.id = note WHERE {conditions} ORDER BY versions.id DESC LIMIT ?1"
        );
        self.all(&sql, &parameters, read_version)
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
