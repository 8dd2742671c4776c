//! Keeps what a session has done, for guards with `first` and `then`. All of a session's threads share one file.

use std::collections::BTreeMap;
use std::fs::{File, OpenOptions};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

use inctx_guard::Activity;

pub(crate) struct ActivityFile {
    /// There is none if the file cannot be opened.
    file: Option<File>,
    stored: Vec<u8>,
    /// Each checkout that the session worked in has its own, under its root.
    pub checkouts: BTreeMap<PathBuf, Activity>,
}

impl ActivityFile {
    /// Waits for the session's other hooks. A file that a kill has torn counts as empty.
    pub(crate) fn open(path: &Path) -> Self {
        let mut stored = Vec::new();
        let mut open = || -> io::Result<File> {
            let mut file = OpenOptions::new()
                .read(true)
                .write(true)
                .create(true)
                .truncate(false)
                .open(path)?;
            file.lock()?;
            file.read_to_end(&mut stored)?;
            Ok(file)
        };
        let file = open().ok();
        let checkouts = serde_json::from_slice(&stored).unwrap_or_default();
        Self {
            file,
            stored,
            checkouts,
        }
    }

    /// Returns whether what it holds is now on the disk.
    pub(crate) fn save(&mut self) -> bool {
        let (Some(file), Ok(bytes)) = (&mut self.file, serde_json::to_vec(&self.checkouts)) else {
            return false;
        };
        let mut write = || -> io::Result<()> {
            file.rewind()?;
            file.write_all(&bytes)?;
            file.set_len(bytes.len() as u64)
        };
        bytes == self.stored || write().is_ok()
    }
}
