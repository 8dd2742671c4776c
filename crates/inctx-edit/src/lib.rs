//! Changes to users' files. They are made on a [`Draft`], which models can read as if it were the disk, and a
//! [`Lock`] records which of them are inctx's, so that nothing else is ever overwritten or removed.
//!
//! This crate is internal to inctx and may change in any release. The stable library is `inctx-core`.

mod block;
mod change;
mod draft;
mod lock;
mod owned;
mod patch;
pub mod settings;

use std::path::PathBuf;

pub use block::find as find_block;
pub use change::{Change, Node, commit, write_file};
pub use draft::Draft;
pub use lock::Lock;
pub use owned::{Conflict, Wanted};
pub use patch::with_line_ends_of;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot write {path}, so nothing was changed")]
    Write { path: PathBuf, source: std::io::Error },
    #[error("cannot use {path}: {cause}")]
    Unusable { path: PathBuf, cause: String },
}
