//! The memory's index, as a source.

use std::path::PathBuf;
use std::process::Command;

use crate::{Cue, Failure, Note, Source};
use inctx_context::label::MEMORY_INDEX;

/// Starts each context with the guide and the list of notes from `inctx memory index`.
///
/// It runs the `inctx` on the `PATH`, so that this library needs no database. Give the model tools to read the notes with.
#[derive(Clone, Debug)]
pub struct MemoryIndex {
    folder: PathBuf,
}

impl MemoryIndex {
    /// For the repository that `folder` is in.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self {
            folder: folder.into(),
        }
    }
}

impl Source for MemoryIndex {
    fn notes(&self, cue: Cue<'_>) -> Result<Vec<Note>, Failure> {
        if cue != Cue::Start {
            return Ok(Vec::new());
        }
        let output = Command::new("inctx")
            .args(["memory", "index"])
            .current_dir(&self.folder)
            .output();
        match output.map_err(|cause| format!("cannot run `inctx`: {cause}"))? {
            output if output.status.success() => Ok(vec![Note::new(
                MEMORY_INDEX,
                String::from_utf8(output.stdout)?,
            )]),
            output => Err(String::from_utf8_lossy(&output.stderr).trim().into()),
        }
    }
}
