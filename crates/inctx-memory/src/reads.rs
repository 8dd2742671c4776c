//! What one client of the tools has seen of each note.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use inctx_store::Store;

use crate::Result;

/// In the store, this follows the hash of a note that the client has seen only part of.
const PARTIAL_SUFFIX: &str = " in part";

/// The version of a note that a client last saw.
#[derive(Clone, Debug, PartialEq)]
pub struct LastRead {
    pub sha256: String,
    /// Whether the client saw all of the text. If it did not, it may edit the note and not replace it.
    pub is_whole: bool,
}

pub trait Reads {
    /// Returns `None` if the client has not seen the note, or knows that it is gone.
    fn last(&self, path: &str) -> Result<Option<LastRead>>;
    fn set(&self, path: &str, read: Option<LastRead>) -> Result<()>;
}

/// The reads of a client that lives as long as this process.
#[derive(Default)]
pub struct ProcessReads(Mutex<BTreeMap<String, LastRead>>);

impl Reads for ProcessReads {
    fn last(&self, path: &str) -> Result<Option<LastRead>> {
        let reads = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        Ok(reads.get(path).cloned())
    }

    fn set(&self, path: &str, read: Option<LastRead>) -> Result<()> {
        let mut reads = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        match read {
            Some(read) => reads.insert(path.into(), read),
            None => reads.remove(path),
        };
        Ok(())
    }
}

/// The reads of a server's client. They are in the store, so that any server can take the client's next call.
pub struct StoredReads<'a> {
    pub store: &'a Store,
    pub client: String,
}

impl Reads for StoredReads<'_> {
    fn last(&self, path: &str) -> Result<Option<LastRead>> {
        let stored = self
            .store
            .last_read(&self.client, path)?
            .unwrap_or_default();
        if stored.is_empty() {
            return Ok(None);
        }
        Ok(Some(LastRead {
            sha256: stored.trim_end_matches(PARTIAL_SUFFIX).into(),
            is_whole: !stored.ends_with(PARTIAL_SUFFIX),
        }))
    }

    fn set(&self, path: &str, read: Option<LastRead>) -> Result<()> {
        let stored = match read {
            None => String::new(),
            Some(read) if read.is_whole => read.sha256,
            Some(read) => read.sha256 + PARTIAL_SUFFIX,
        };
        Ok(self
            .store
            .write(|| self.store.set_last_read(&self.client, path, &stored))?)
    }
}
