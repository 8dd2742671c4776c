//! What a caller plugs into a session.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{Call, Failure};

/// Decides whether a call may run. The strictest verdict of all gates counts.
pub trait Gate: Send + Sync {
    /// It is asked just before the call would run, and again after a person has allowed it.
    fn check(&self, call: &Call) -> Result<Verdict, Failure>;
}

/// A gate's answer.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// It has no objection.
    Allow,
    /// The call does not run, and the model is given this reason.
    Deny(String),
    /// A person must decide, and is given this reason.
    Ask(String),
}

/// Adds context on demand, such as an index of documents or a memory.
pub trait Source: Send + Sync {
    /// The notes for a cue. One that is already in the context is not sent again.
    fn notes(&self, cue: Cue<'_>) -> Result<Vec<Note>, Failure>;
}

/// An occasion for a source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cue<'a> {
    /// The first request, or the first after compaction.
    Start,
    /// The user said this.
    Prompt(&'a str),
    /// A tool read or wrote this file.
    File(&'a Path),
}

/// A text that is delivered and logged as a file is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Note {
    /// Its name, which need not be a file's. A new text under one name replaces the old.
    pub path: PathBuf,
    /// What the model is given.
    pub text: String,
}

impl Note {
    /// A note with this name and text.
    pub fn new(path: impl Into<PathBuf>, text: impl Into<String>) -> Self {
        Self {
            path: path.into(),
            text: text.into(),
        }
    }
}

impl<F: Fn(&Call) -> Result<Verdict, Failure> + Send + Sync> Gate for F {
    fn check(&self, call: &Call) -> Result<Verdict, Failure> {
        self(call)
    }
}
