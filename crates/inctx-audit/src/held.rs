//! A text that a thread held, with how that is known.

use std::path::PathBuf;

use inctx_context::{Evidence, Source, plain_line};
use inctx_files::secrets;
use inctx_harness::transcript::Load;

/// A load, and what the repository adds to it.
#[derive(Clone)]
pub struct Held {
    pub load: Load,
    pub evidence: Evidence,
    /// Its path with links resolved.
    pub real: Option<PathBuf>,
    /// The bytes that arrived, and those of the whole.
    pub cut: Option<(usize, usize)>,
    pub as_of: Option<AsOf>,
    pub(crate) lines: Vec<String>,
}

/// Where a version stands in git's history.
#[derive(Clone)]
pub struct AsOf {
    /// The commit that brought it. None if no commit has it.
    pub commit: Option<String>,
    pub has_changed: bool,
}

/// A text's lines as they are compared: without secrets, outer space or blank ones.
pub(crate) fn lines_of(text: &str) -> Vec<String> {
    secrets::redacted(text)
        .lines()
        .map(plain_line)
        .filter(|line| !line.is_empty())
        .collect()
}

impl Held {
    pub(crate) fn new(load: Load, evidence: Evidence) -> Self {
        let lines = match &load.text {
            Some(text) if load.source != Source::SkillEntry => lines_of(text),
            _ => Vec::new(),
        };
        Self {
            real: load.path.clone(),
            load,
            evidence,
            cut: None,
            as_of: None,
            lines,
        }
    }

    pub fn text(&self) -> &str {
        self.load.text.as_deref().unwrap_or_default()
    }

    pub fn is_entry(&self) -> bool {
        matches!(
            self.load.source,
            Source::SkillEntry | Source::AgentEntry | Source::RuleEntry
        )
    }
}
