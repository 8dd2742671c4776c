//! Notes that agents write and a team can trust: tiers, versions, hash locks, review and search.
//!
//! This crate is internal to inctx and may change in any release. The stable library is `inctx-core`.

mod content;
mod local;
mod path;

pub mod access;
pub mod folder;
pub mod history;
pub mod index;
pub mod merge;
pub mod project;
pub mod proposal;
pub mod terms;
pub mod tokens;
pub mod tool;
pub mod transfer;

use std::path::PathBuf;

pub use content::MAX_NOTE_BYTES;
pub use inctx_store::{Listing, Note, Operation, Stamp, Store, Version, VersionFilter};
pub use local::Local;
pub use path::{NotePath, Tier};
use proposal::{Decision, Draft, Proposal};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    Denied(String),
    #[error("there is no {0}")]
    NotFound(String),
    /// With the note as it is now, unless it is gone.
    #[error("{path} {}", if current.is_some() { "is not as this change expects it" } else { "is gone" })]
    Stale {
        path: String,
        current: Option<Box<Note>>,
    },
    /// `path` is the other note's, which may lie above or below the one that was wanted.
    #[error("{path} is in the way")]
    Taken { path: String, id: i64 },
    #[error(transparent)]
    Store(#[from] inctx_store::Error),
    #[error("cannot use the memory server: {0}")]
    Server(String),
    #[error("cannot use {path}: {cause}")]
    File { path: PathBuf, cause: String },
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub fn file(path: impl Into<PathBuf>, cause: impl ToString) -> Self {
        Self::File {
            path: path.into(),
            cause: cause.to_string(),
        }
    }

    pub fn other_tier() -> Self {
        Self::Invalid(
            "a note moves only within its tier; write it there, and remove this one".into(),
        )
    }

    pub fn no_note(path: impl std::fmt::Display) -> Self {
        Self::NotFound(format!("note {path}"))
    }
}

/// What a change takes the note to be.
#[derive(Clone, Debug, PartialEq)]
pub enum Base {
    Absent,
    Hash(String),
    /// The same, and if it is stale, edits that do not overlap are merged.
    Merge(String),
    Any,
}

#[derive(Clone, Debug)]
pub enum Edit {
    Write(String),
    /// Within its tier, and with a new text if one is given.
    Move(NotePath, Option<String>),
    Remove,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    Written(Note),
    Removed,
    /// It waits for review, under this id.
    Proposed(i64),
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Hit {
    /// With its tier in front.
    pub path: String,
    pub score: f64,
    pub snippet: String,
}

/// One note, or all that a session or an author did.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Rollback {
    /// With its tier in front.
    pub path: Option<String>,
    /// With `path`, the version to go back to. The default is the one before the latest.
    pub version: Option<i64>,
    pub session: Option<String>,
    pub author: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Report {
    pub path: String,
    /// What became of it, in a word. `conflict` and `refused` need a person.
    pub action: String,
    pub why: Option<String>,
}

impl Report {
    pub fn new(path: impl ToString, action: &str) -> Self {
        Self {
            path: path.to_string(),
            action: action.into(),
            why: None,
        }
    }

    pub fn because(self, why: impl ToString) -> Self {
        Self {
            why: Some(why.to_string()),
            ..self
        }
    }

    pub fn is_trouble(&self) -> bool {
        matches!(&*self.action, "conflict" | "refused")
    }
}

/// The memory as one caller sees it, in a store or through a server.
pub trait Memory {
    /// Whose `/user` and `/agent` these are.
    fn caller(&self) -> Result<String>;
    /// The tiers that the caller may read.
    fn tiers(&self) -> Result<Vec<Tier>>;
    fn list(&self, tier: Tier, listing: &Listing) -> Result<Vec<Note>>;
    fn get(&self, path: &NotePath) -> Result<Option<Note>>;
    fn change(&self, path: &NotePath, edit: Edit, base: Base) -> Result<Outcome>;
    /// The newest first. `path` may be that of a removed note.
    fn versions(
        &self,
        tier: Tier,
        path: Option<&NotePath>,
        filter: &VersionFilter,
    ) -> Result<Vec<Version>>;
    /// Without a tier, in all that the caller may read.
    fn search(&self, tier: Option<Tier>, query: &str, limit: usize) -> Result<Vec<Hit>>;
    fn restore(&self, tier: Tier, rollback: &Rollback) -> Result<Vec<Report>>;
    /// Puts a mark in place of `secret`, in every version and proposal.
    fn redact(&self, tier: Tier, secret: &str) -> Result<Vec<Report>>;
    /// Empties one version that is no longer the note's.
    fn redact_version(&self, tier: Tier, id: i64) -> Result<Version>;
    /// Adds one note's history, oldest first, with its authors and times.
    fn import(&self, tier: Tier, versions: &[Version]) -> Result<Report>;
    /// The oldest first.
    fn proposals(&self, tier: Tier) -> Result<Vec<Proposal>>;
    fn propose(&self, draft: Draft) -> Result<Proposal>;
    fn decide(&self, tier: Tier, id: i64, decision: &Decision) -> Result<Proposal>;

    fn read(&self, path: &NotePath) -> Result<Note> {
        self.get(path)?.ok_or_else(|| Error::no_note(path))
    }

    /// The notes under a folder, which may be `/`.
    fn under(&self, folder: &str, with_text: bool) -> Result<Vec<Note>> {
        let (tier, prefix) = path::folder(folder)?;
        let listing = Listing {
            prefix,
            with_text,
            ..Listing::default()
        };
        let tiers = tier.map_or_else(|| self.tiers(), |tier| Ok(vec![tier]))?;
        Ok(tiers
            .into_iter()
            .map(|tier| self.list(tier, &listing))
            .collect::<Result<Vec<_>>>()?
            .concat())
    }
}
