//! Keeps what a session's hook calls have worked out from rule files, so that each call need not read them all.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::PathBuf;
use std::time::SystemTime;

use inctx_files::{Memo, World};

/// The file only saves time, so a failure to read or write it is no failure of the hook.
pub(crate) struct MemoFile<'a> {
    path: PathBuf,
    memo: &'a Memo,
}

impl<'a> MemoFile<'a> {
    /// Gives the memo to `world`, and to all the worlds that share its files.
    pub(crate) fn open(world: &'a World, path: PathBuf) -> Self {
        let text = fs::read_to_string(&path).unwrap_or_default();
        let memo = world.use_memo(Memo::new(text, SystemTime::now()));
        Self { path, memo }
    }

    pub(crate) fn save(self) {
        let additions = self.memo.take_additions();
        if !additions.is_empty() {
            let file = OpenOptions::new().append(true).create(true).open(self.path);
            file.and_then(|mut file| file.write_all(additions.as_bytes()))
                .ok();
        }
    }
}
