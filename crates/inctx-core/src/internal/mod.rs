//! What the other inctx crates share with this one. Nothing here is stable: it may change in any release.

mod cause;
mod disk;
mod document;
mod excerpt;
mod json;
mod parallel;
mod play;
mod world;

pub mod frontmatter;
pub mod globs;
pub mod invisible;
pub mod label;
pub mod layout;
pub mod links;
pub mod markdown;
pub mod matcher;
pub mod paths;
pub mod ranges;
pub mod request;
pub mod secrets;
pub mod shell;
pub mod skill;

use std::path::PathBuf;

pub use crate::compare::{compare_pieces, lost_in_copy, lost_ranges, plain_line, plain_text};
pub use crate::piece::tokens;
pub use crate::reference::Reference;
pub use crate::session::log as session_log;
pub use cause::root_cause;
pub use disk::MAX_FILE_BYTES;
pub use document::{Document, sha256};
pub use excerpt::{Excerpt, Unit};
pub use json::well_formed;
pub use parallel::in_parallel;
pub use play::{Model, Pieces, is_instruction, play, reads_of, refreshed};
pub use world::{FolderCache, Note, Walk, World};

/// Why something is lost, and what would bring it back.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Remedy {
    pub why: String,
    pub fix: Option<String>,
}

impl Remedy {
    pub fn new(why: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { why: why.into(), fix: Some(fix.into()) }
    }

    pub fn unfixable(why: impl Into<String>) -> Self {
        Self { why: why.into(), fix: None }
    }
}

/// One link in the chain that brings a piece.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Via {
    Import { by: PathBuf, line: usize },
    Globs(Vec<String>),
    Setting { file: PathBuf, key: &'static str },
}
