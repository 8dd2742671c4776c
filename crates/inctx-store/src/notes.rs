//! Notes as they are now, and the search for them.

use inctx_sqlite::Cause;

use crate::backend::Row;
use crate::error::Error;
use crate::ids::{NoteId, SpaceId, VersionId};
use crate::store::{Store, row_limit};

/// A note that has not been removed.
#[derive(Clone, Debug, PartialEq)]
pub struct Note {
    pub id: NoteId,
    /// The space that holds the note. A server's client does not know it.
    pub space: Option<SpaceId>,
    pub path: String,
    /// The number of the latest version, counted from 1.
    pub version: i64,
    pub version_id: VersionId,
    pub sha256: String,
    pub size: i64,
    pub summary: String,
    pub created: i64,
    pub updated: i64,
    /// The text is empty in a listing that did not ask for it.
    pub text: String,
}

pub struct ScoredNote {
    pub note: Note,
    pub score: f64,
}

/// Which notes to list.
#[derive(Clone, Default)]
pub struct Listing {
    /// The start of the notes' paths.
    pub prefix: String,
    /// The path after which to go on.
    pub after: Option<String>,
    pub limit: Option<usize>,
    pub with_text: bool,
    /// Whether the notes are sorted by their last change, instead of by path.
    pub is_newest_first: bool,
}

fn read_note(row: &dyn Row) -> Result<Note, Cause> {
    Ok(Note {
        id: row.get("id")?,
        space: row.optional("space")?,
        path: row.get("path")?,
        version: row.get("version")?,
        version_id: row.get("version_id")?,
        sha256: row.get("sha256")?,
        size: row.get("size")?,
        summary: row.get("summary")?,
        created: row.get("created")?,
        updated: row.get("updated")?,
        text: row.get("text")?,
    })
}

fn notes_where(with_text: bool, condition: &str) -> String {
    let text = if with_text { "text" } else { "'' AS text" };
    format!(
        "SELECT notes.id, space, notes.path, notes.version, versions.id AS version_id, notes.sha256, size, summary,
        created, updated, {text}
        FROM notes JOIN versions ON note = notes.id AND versions.version = notes.version
        WHERE notes.sha256 IS NOT NULL AND {condition}"
    )
}

impl Store {
    pub fn note(&self, space: SpaceId, path: &str) -> Result<Option<Note>, Error> {
        let sql = notes_where(true, "space = ?1 AND notes.path = ?2");
        self.one(&sql, &[&space, &path], read_note)
    }

    pub fn note_by_id(&self, id: NoteId) -> Result<Option<Note>, Error> {
        self.one(&notes_where(true, "notes.id = ?1"), &[&id], read_note)
    }

    /// Returns the note that holds `path`. A removed note holds its path until another note takes it.
    pub(crate) fn path_holder(&self, space: SpaceId, path: &str) -> Result<Option<NoteId>, Error> {
        self.id(
            "SELECT id FROM notes WHERE space = ?1 AND path = ?2",
            &[&space, &path],
        )
    }

    /// Returns the note that is at `path`, or was when it was removed, even if another has been there since.
    pub fn note_id(&self, space: SpaceId, path: &str) -> Result<Option<NoteId>, Error> {
        if let Some(holder) = self.path_holder(space, path)? {
            return Ok(Some(holder));
        }
        let displaced = "SELECT id FROM notes WHERE space = ?1 AND path IS NULL AND sha256 IS NULL
            AND (SELECT path FROM versions WHERE note = notes.id AND version = notes.version) = ?2
            ORDER BY updated + 0 DESC LIMIT 1";
        self.id(displaced, &[&space, &path])
    }

    pub fn notes(&self, space: SpaceId, listing: &Listing) -> Result<Vec<Note>, Error> {
        // No path has a control character or the last one of Unicode, so these bound the range.
        let mut from = listing.prefix.clone();
        if let Some(after) = &listing.after {
            from = from.max(format!("{after}\u{1}"));
        }
        let until = format!("{}\u{10ffff}", listing.prefix);
        let condition = if listing.is_newest_first {
            // The concatenation keeps the planner on the index by time.
            "space = ?1 AND notes.path || '' >= ?2 AND notes.path || '' < ?3 ORDER BY updated DESC LIMIT ?4"
        } else {
            "space = ?1 AND notes.path >= ?2 AND notes.path < ?3 ORDER BY notes.path LIMIT ?4"
        };
        self.all(
            &notes_where(listing.with_text, condition),
            &[&space, &from, &until, &row_limit(listing.limit)],
            read_note,
        )
    }

    /// Removes the notes whose last change was before the time `before`, with their history.
    pub fn purge(&self, space: SpaceId, before: i64) -> Result<(), Error> {
        let sql = "SELECT id FROM notes WHERE space = ?1 AND updated < ?2";
        for note in self.all(sql, &[&space, &before], |row| row.get("id"))? {
            self.index(space, note, &[])?;
        }
        self.execute(
            "DELETE FROM notes WHERE space = ?1 AND updated < ?2",
            &[&space, &before],
        )
    }

    /// Replaces the terms by which a note is found.
    pub fn index(&self, space: SpaceId, note: NoteId, terms: &[String]) -> Result<(), Error> {
        self.backend
            .index(space.0, note.0, terms)
            .map_err(|cause| self.failed(cause))
    }

    /// Returns the notes that have any of the terms, the best first. A term holds only letters and digits.
    pub fn search(
        &self,
        spaces: &[SpaceId],
        terms: &[String],
        limit: usize,
    ) -> Result<Vec<ScoredNote>, Error> {
        if terms.is_empty() || spaces.is_empty() {
            return Ok(Vec::new());
        }
        let spaces: Vec<i64> = spaces.iter().map(|space| space.0).collect();
        let matches = self
            .backend
            .search(&spaces, terms, limit)
            .map_err(|cause| self.failed(cause))?;
        let mut found = Vec::new();
        for one in matches {
            if let Some(note) = self.note_by_id(NoteId(one.note))? {
                found.push(ScoredNote {
                    note,
                    score: one.score,
                });
            }
        }
        Ok(found)
    }
}
