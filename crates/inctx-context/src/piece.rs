//! A stretch of instruction text in a model's context, with where it came from and why it is there.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use inctx_files::{Document, Excerpt, Remedy, ranges};

/// What kind of thing a piece's text comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Source {
    /// An instruction file.
    File,
    /// A skill's line in the list of skills.
    SkillEntry,
    /// A skill's instructions.
    SkillBody,
    /// A custom subagent's line in the list of subagents.
    AgentEntry,
    /// A rule's line in a list of rules that the model may fetch.
    RuleEntry,
    /// A harness's memory.
    Note,
    /// Text given in a settings file.
    Setting,
    /// Text that comes from no file.
    Unattributed,
}

/// Why a piece entered the context.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Reason {
    /// It loads when a session starts.
    Start,
    /// Another file imports it.
    Import,
    /// A file in its folder was touched.
    Nested,
    /// A file that its globs cover was touched.
    PathMatch,
    /// A skill was called.
    Skill,
    /// The agent read it itself.
    Read,
    /// It changed during the session.
    Changed,
    /// It was restored after compaction.
    Compact,
    /// It was sent when the session was resumed.
    Resume,
    /// A hook sent it.
    Hook,
    /// A search brought it.
    Retrieved,
}

/// How a claim is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Evidence {
    /// The claim comes from a transcript, or the requests themselves.
    Observed,
    /// The claim comes from a model of a harness that was tested against the real one.
    Predicted,
    /// The claim comes from a vendor's pages alone.
    Documented,
}

/// One link in the chain that brings a piece.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Via {
    Import { by: PathBuf, line: usize },
    Globs(Vec<String>),
    Setting { file: PathBuf, key: &'static str },
}

/// How much of a source arrived, where not all of it did.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Cut {
    /// The bytes of the source that arrived.
    pub kept_bytes: usize,
    /// The bytes that would have arrived without the cut.
    pub total_bytes: usize,
    #[doc(hidden)]
    #[serde(skip)]
    pub lost: Vec<Range<usize>>,
    #[doc(hidden)]
    #[serde(skip)]
    pub remedy: Remedy,
}

impl Cut {
    #[doc(hidden)]
    pub fn new(kept_bytes: usize, total_bytes: usize, remedy: Remedy) -> Self {
        Self {
            kept_bytes,
            total_bytes,
            lost: Vec::new(),
            remedy,
        }
    }
}

/// A stretch of instruction text in a model's context.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Piece {
    /// What kind of thing the text comes from.
    pub source: Source,
    /// Why it entered the context.
    pub reason: Reason,
    /// The file that brought it: the one that was touched, or its importer.
    pub trigger: Option<PathBuf>,
    /// How this is known.
    pub evidence: Evidence,
    /// This is set if part of the source was lost.
    pub cut: Option<Cut>,
    #[doc(hidden)]
    pub excerpt: Excerpt,
    #[doc(hidden)]
    pub via: Vec<Via>,
}

impl Piece {
    /// The source's path, as the harness found it. Links in it are not resolved.
    pub fn path(&self) -> Option<&Path> {
        self.document().map(|document| document.path.as_path())
    }

    /// The source's version: the SHA-256 of all its bytes in hex, where they are known.
    pub fn sha256(&self) -> Option<&str> {
        self.document()?.sha256()
    }

    /// The text that arrived.
    pub fn text(&self) -> Cow<'_, str> {
        self.excerpt.text()
    }

    /// The byte ranges of the source that the text comes from. In a file that is not UTF-8 they refer to its text
    /// with U+FFFD in place of each bad sequence.
    pub fn ranges(&self) -> Vec<Range<usize>> {
        self.excerpt.ranges()
    }

    /// An estimate of the text's tokens.
    pub fn tokens(&self) -> usize {
        tokens(&self.text())
    }
}

/// An estimate, fitted to o200k: 4.2 bytes a token in English, and 0.7 tokens a character in Chinese.
pub fn tokens(text: &str) -> usize {
    let ascii = text.bytes().filter(u8::is_ascii).count();
    (ascii * 10).div_ceil(42) + ((text.chars().count() - ascii) * 7).div_ceil(10)
}

#[doc(hidden)]
impl Piece {
    pub fn new(source: Source, excerpt: Excerpt, reason: Reason) -> Self {
        Self {
            source,
            reason,
            trigger: None,
            evidence: Evidence::Predicted,
            cut: None,
            excerpt,
            via: Vec::new(),
        }
    }

    pub fn file(excerpt: Excerpt, reason: Reason) -> Self {
        Self::new(Source::File, excerpt, reason)
    }

    pub fn document(&self) -> Option<&Arc<Document>> {
        self.excerpt.document()
    }

    /// The source's path with links resolved, which is what makes two sources the same.
    pub fn real_path(&self) -> Option<&Path> {
        self.document().map(|document| document.real.as_path())
    }

    /// Returns the source's real path, if an import brings it.
    pub fn imported_path(&self) -> Option<&Path> {
        let is_imported = self.via.iter().any(|via| matches!(via, Via::Import { .. }));
        if is_imported { self.real_path() } else { None }
    }

    /// Whether it is a line in a list, which is a different thing from the text of the file that it lists.
    pub fn is_entry(&self) -> bool {
        matches!(
            self.source,
            Source::SkillEntry | Source::AgentEntry | Source::RuleEntry
        )
    }

    /// What makes two pieces stand for the same thing.
    pub fn identity(&self) -> Option<(bool, &OsStr)> {
        Some((self.is_entry(), self.real_path()?.as_os_str()))
    }

    pub fn triggered_by(mut self, path: &Path) -> Self {
        self.trigger = Some(path.to_owned());
        self
    }

    pub fn via(mut self, via: Via) -> Self {
        self.via.push(via);
        self
    }

    pub fn because(mut self, reason: Reason) -> Self {
        self.reason = reason;
        self
    }

    /// The piece for a file that `self` imports at byte `offset`.
    pub fn importing(&self, offset: usize, excerpt: Excerpt) -> Self {
        let mut piece = Self::file(excerpt, Reason::Import);
        piece.via.clone_from(&self.via);
        match self.document() {
            Some(by) => piece.triggered_by(&by.path).via(Via::Import {
                by: by.path.clone(),
                line: by.line_at(offset),
            }),
            None => piece,
        }
    }

    /// Keeps only `kept`, which is a part of the present text, and records what went and why.
    pub fn cut_to(mut self, kept: Excerpt, remedy: impl FnOnce() -> Remedy) -> Self {
        let mut lost = ranges::subtract(&self.ranges(), &kept.ranges());
        if !lost.is_empty() {
            lost.extend(self.cut.take().into_iter().flat_map(|earlier| earlier.lost));
            let kept_bytes = ranges::total(&kept.ranges());
            let unread = self
                .document()
                .map_or(0, |document| document.unread_bytes());
            let total_bytes = kept_bytes + ranges::total(&lost) + unread;
            self.cut = Some(Cut {
                kept_bytes,
                total_bytes,
                lost: ranges::merge(lost),
                remedy: remedy(),
            });
        }
        self.excerpt = kept;
        self
    }
}
