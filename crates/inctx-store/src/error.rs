//! The one way in which the store fails.

use inctx_sqlite::Cause;

const RECOVERY: &str = "Then put a backup in its place, or fill a new store with `inctx memory import FILE` from an \
    export or with `inctx memory sync DIR` from a synced folder.";

#[derive(Debug, thiserror::Error)]
#[error("cannot use the memory store {place}")]
pub struct Error {
    /// The store's file or server, without any password.
    place: String,
    source: Cause,
}

impl Error {
    pub(crate) fn new(place: &str, cause: Cause) -> Self {
        Self {
            place: place.into(),
            source: inctx_sqlite::with_recovery(cause, RECOVERY),
        }
    }
}
