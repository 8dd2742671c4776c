//! What a caller plugs into a session.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{Call, Failure};

/// Decides whether a call may run. The strictest verdict of all gates counts.
pub trait Gate: Send + Sync {
    /// It is asked just before the call would run, and again after a person has allowed it.
    fn check(&self, call: &Call) -> Result<Verdict, Failure>;

    /// It is told what happens in the session and in its subagents. A resumed session tells it all again.
    fn observe(&self, _progress: Progress<'_>) {}

    /// It is asked when the model ends its turn. [`Verdict::Deny`] sends the model back with that reason.
    /// [`Verdict::Ask`] lets it go, and leaves the reason in [`Session::unfinished`](crate::Session::unfinished).
    fn check_finish(&self) -> Result<Verdict, Failure> {
        Ok(Verdict::Allow)
    }
}

/// Something that a gate may want to remember.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Progress<'a> {
    /// The user has said something.
    Prompt,
    /// A call that ran has returned.
    Result {
        /// This is the call.
        call: &'a Call,
        /// Whether it failed.
        is_error: bool,
    },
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
