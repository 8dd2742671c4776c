//! What git can see of a synced folder.

use std::collections::BTreeSet;
use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use inctx_files::paths;
use unicode_normalization::UnicodeNormalization;

use crate::{Error, Result};

/// These match the ignore file itself and the files that hold a text which was set aside.
pub(super) const SET_ASIDE_PATTERNS: &str = "/.gitignore\n.*.????????";

/// The repository around a folder. Its files are named from that folder, with a `/` in front as notes are.
#[derive(Default)]
pub(super) struct Checkout {
    pub branch: Option<String>,
    /// These are in lower case, since on some systems a write to one spelling changes the other.
    tracked: BTreeSet<String>,
    /// The files in which a merge has left a conflict.
    pub unmerged: BTreeSet<String>,
    /// Why the repository cannot be read, in which case any file may be tracked.
    pub failure: Option<String>,
}

impl Checkout {
    /// Returns none for a folder that is in no repository.
    pub(super) fn around(top: &Path) -> Result<Option<Self>> {
        let top = dunce::canonicalize(top).map_err(|cause| Error::file(top, cause))?;
        let Some(root) = top.ancestors().find(|folder| folder.join(".git").exists()) else {
            return Ok(None);
        };
        let unreadable = |cause: Box<dyn std::error::Error>| Self {
            failure: Some(cause.to_string()),
            ..Self::default()
        };
        Ok(Some(Self::read(root, &top).unwrap_or_else(unreadable)))
    }

    pub(super) fn tracks(&self, name: &str) -> bool {
        self.tracked.contains(&name.to_lowercase())
    }

    pub(super) fn tracks_below(&self, folder: &str) -> bool {
        let prefix = format!("/{folder}/").to_lowercase();
        self.tracked.iter().any(|name| name.starts_with(&prefix))
    }

    fn read(root: &Path, top: &Path) -> std::result::Result<Self, Box<dyn std::error::Error>> {
        let repository = gix::open_opts(root, gix::open::Options::isolated())?;
        let hash = repository.object_hash();
        let index = gix::index::File::at_or_default(
            repository.index_path(),
            hash,
            false,
            Default::default(),
        )?;
        let folder: String = paths::slashed(top.strip_prefix(root)?).nfc().collect();
        let prefix = if folder.is_empty() {
            folder
        } else {
            format!("{folder}/")
        };
        let mut checkout = Self {
            branch: repository.head_name()?.map(|name| name.to_string()),
            ..Self::default()
        };
        for entry in index.entries() {
            let path: String = entry.path(&index).to_string().nfc().collect();
            let Some(name) = path.strip_prefix(&prefix) else {
                continue;
            };
            checkout.tracked.insert(format!("/{name}").to_lowercase());
            if entry.stage_raw() != 0 {
                checkout.unmerged.insert(format!("/{name}"));
            }
        }
        Ok(checkout)
    }
}

/// Makes `patterns` the last lines of the folder's `.gitignore`, where nothing can override them. They must match that
/// file too: one that is never committed stays when another branch is checked out.
pub(super) fn ignore(folder: &Path, patterns: &str) -> Result<()> {
    let file = folder.join(".gitignore");
    if folder.is_symlink() || file.is_symlink() {
        return Err(Error::file(&file, "it is behind a link"));
    }
    let mut text = match fs::read(&file) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Vec::new(),
        text => text.map_err(|cause| Error::file(&file, cause))?,
    };
    let lines = format!("# `inctx memory sync` keeps these out of git.\n{patterns}\n");
    if text.ends_with(lines.as_bytes()) {
        return Ok(());
    }
    if !text.is_empty() && !text.ends_with(b"\n") {
        text.push(b'\n');
    }
    text.extend(lines.as_bytes());
    inctx_edit::write_file(&file, &text).map_err(|cause| Error::file(&file, cause))
}
