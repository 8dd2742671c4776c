//! Reads the texts of notes from files.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use inctx_files::paths;

use crate::{Error, MAX_NOTE_BYTES, Result};

/// Returns the names of the plain files below `top`, without hidden ones and editors' backups.
pub(crate) fn files(top: &Path) -> Result<Vec<String>> {
    let entries = ignore::WalkBuilder::new(top)
        .standard_filters(false)
        .hidden(true)
        .sort_by_file_name(Ord::cmp)
        .build();
    let entries = entries
        .collect::<std::result::Result<Vec<_>, _>>()
        .map_err(|cause| Error::file(top, cause))?;
    let files = entries
        .iter()
        .filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
    Ok(files
        .filter_map(|entry| paths::relative(top, entry.path()))
        .filter(|name| !name.ends_with('~'))
        .collect())
}

/// Reads a note's text. It reads just past the limit, so that a longer text is refused and not cut.
pub fn text_of(input: impl Read) -> std::io::Result<String> {
    let mut bytes = Vec::new();
    input
        .take(MAX_NOTE_BYTES as u64 + 1)
        .read_to_end(&mut bytes)?;
    if bytes.len() > MAX_NOTE_BYTES {
        return Err(std::io::Error::other("it is over 102,400 bytes; split it"));
    }
    String::from_utf8(bytes).map_err(|_| std::io::Error::other("it is not UTF-8; save it as that"))
}

pub(crate) fn read(path: &Path) -> Result<String> {
    File::open(path)
        .and_then(text_of)
        .map_err(|cause| Error::file(path, cause))
}
