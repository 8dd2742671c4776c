//! A lock between processes. The system releases it when its holder is killed.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use same_file::Handle;

pub(crate) struct FileMutex {
    path: PathBuf,
    _held: Handle,
}

impl FileMutex {
    /// Waits for any other holder.
    pub(crate) fn acquire(path: &Path) -> io::Result<Self> {
        loop {
            let file = File::options()
                .create(true)
                .truncate(false)
                .read(true)
                .write(true)
                .open(path)?;
            file.lock()?;
            // A holder removes the file when it is done. A lock on a removed file keeps nobody out.
            let held = Handle::from_file(file)?;
            if Handle::from_path(path).is_ok_and(|current| current == held) {
                return Ok(Self {
                    path: path.to_owned(),
                    _held: held,
                });
            }
        }
    }
}

impl Drop for FileMutex {
    fn drop(&mut self) {
        // A file that stays does no harm, since the lock is not its presence.
        fs::remove_file(&self.path).ok();
    }
}
