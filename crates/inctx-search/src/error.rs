//! What can go wrong in a search.

use std::path::{Path, PathBuf};

use inctx_sqlite::Cause;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot use the search index {path}")]
    Index { path: PathBuf, source: Cause },
    #[error(transparent)]
    Ledger(#[from] inctx_ledger::Error),
    #[error("`{0}` has no word to search for")]
    NoWords(String),
    #[error("`{0}` is no place in a session; write it as a search shows it, such as 3f2a9c1b:12")]
    BadPosition(String),
    #[error("`{0}` is in none of the sessions that were searched")]
    UnknownPosition(String),
    #[error("the ids of several sessions start with `{0}`; give more of one")]
    AmbiguousSession(String),
}

impl Error {
    pub(crate) fn index(path: &Path, cause: impl Into<Cause>) -> Self {
        const RECOVERY: &str = "The next `inctx search` then makes a new one from the transcripts that are still there.";
        Self::Index {
            path: path.into(),
            source: inctx_sqlite::with_recovery(cause.into(), RECOVERY),
        }
    }
}
