//! A source that did not arrive.

use std::path::{Path, PathBuf};

use serde::Serialize;

/// Why something is lost, and what would bring it back.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Remedy {
    pub why: String,
    pub fix: Option<String>,
}

impl Remedy {
    pub fn new(why: impl Into<String>, fix: impl Into<String>) -> Self {
        Self {
            why: why.into(),
            fix: Some(fix.into()),
        }
    }

    pub fn unfixable(why: impl Into<String>) -> Self {
        Self {
            why: why.into(),
            fix: None,
        }
    }
}

/// Why a source is not in a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Cause {
    /// The harness does not look there.
    NotRead,
    /// Another file takes its place.
    Shadowed,
    /// It arrives on demand, and nothing has asked for it.
    NotTriggered,
    /// It did not fit a size limit.
    OverBudget,
    /// The harness cannot read or parse it.
    Invalid,
    /// A setting turns it off.
    Excluded,
    /// The user has not trusted the folder.
    Untrusted,
    /// The harness's content filter rejects it.
    Blocked,
    /// It lies outside the folder that the harness keeps to.
    Outside,
    /// It is at the end of too long a chain of imports.
    TooDeep,
    /// The same text arrives from elsewhere.
    Duplicate,
    /// Compaction removed it.
    Compacted,
    /// A subagent's parent had it, and the subagent does not.
    NotInherited,
    /// It is not known whether it arrives.
    Unknown,
}

/// A source that did not arrive, with the cause and what to do about it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Absence {
    /// The source.
    pub path: PathBuf,
    /// The kind of cause.
    pub cause: Cause,
    /// The file that stops it, if one does.
    pub by: Option<PathBuf>,
    /// The cause in a sentence.
    pub why: String,
    /// What would make it arrive, if anything.
    pub fix: Option<String>,
}

#[doc(hidden)]
impl Absence {
    pub fn new(path: &Path, cause: Cause, why: impl Into<String>) -> Self {
        Self {
            path: path.to_owned(),
            cause,
            by: None,
            why: why.into(),
            fix: None,
        }
    }

    pub fn with_remedy(path: &Path, cause: Cause, remedy: Remedy) -> Self {
        Self {
            fix: remedy.fix,
            ..Self::new(path, cause, remedy.why)
        }
    }

    pub fn by(mut self, path: &Path) -> Self {
        self.by = Some(path.to_owned());
        self
    }

    pub fn fix(mut self, fix: impl Into<String>) -> Self {
        self.fix = Some(fix.into());
        self
    }
}
