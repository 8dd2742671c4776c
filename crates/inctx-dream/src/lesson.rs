//! A change that would help, and the draft of a proposal that makes it.

use inctx_context::tokens;
use inctx_files::frontmatter::body_start;
use inctx_files::{paths, sha256};
use inctx_memory::Tier;
use inctx_memory::proposal::{Draft, Grounds};
use inctx_rules::Rule;
use inctx_rules::addition::Addition;

use crate::known::Known;
use crate::words::slug;

pub(crate) enum Target {
    Note {
        tier: Tier,
        name: String,
        text: String,
    },
    /// This is a path, and the whole new text of the note or file there.
    File(String, String),
    Removal(String),
}

impl Target {
    /// The note is named after `about`.
    pub(crate) fn note(tier: Tier, about: &str, text: String) -> Self {
        Self::Note {
            tier,
            name: slug(about),
            text,
        }
    }

    pub(crate) fn addition(known: &Known, addition: Addition) -> Option<Self> {
        Some(Self::File(
            paths::relative(known.world.root(), &addition.path)?,
            addition.text,
        ))
    }

    pub(crate) fn rewording(known: &Known, rule: &Rule, words: &str) -> Option<Self> {
        Some(Self::File(
            known.shared_name(&rule.file.real)?,
            rule.file_with(words),
        ))
    }
}

pub(crate) struct Lesson {
    pub target: Target,
    pub why: String,
    /// Whether its words come from a tool's output, which anyone may have written.
    pub is_untrusted: bool,
}

/// Returns what a text at this path adds to every request.
fn resident_tokens(known: &Known, path: &str, text: Option<&str>) -> i64 {
    let text = text.unwrap_or_default();
    let (head, body) = text.split_at(body_start(text));
    let is_nested = path.contains('/') && !path.starts_with('.');
    let count = if path.starts_with('/') {
        text.lines()
            .next()
            .map_or(0, |line| tokens(&format!("- {path} (v1): {line:.110}")))
    } else if known.skills.iter().any(|skill| skill == path) {
        if head.contains("disable-model-invocation: true") {
            0
        } else {
            tokens(head)
        }
    } else if head.contains("\npaths:") || is_nested || !path.ends_with(".md") {
        0
    } else {
        tokens(body)
    };
    count as i64
}

impl Lesson {
    pub(crate) fn new(target: Target, why: String) -> Self {
        Self {
            target,
            why,
            is_untrusted: false,
        }
    }

    /// `is_taken` says whether another proposal has a note's path.
    pub(crate) fn into_draft(
        self,
        known: &Known,
        grounds: Grounds,
        is_taken: impl Fn(&str) -> bool,
    ) -> Draft {
        let (path, text) = match self.target {
            Target::File(path, text) => (path, Some(text)),
            Target::Removal(path) => (path, None),
            Target::Note { tier, name, text } => {
                let folder = tier.name().trim_matches('/');
                let mut path = format!("/{folder}/{name}.md");
                if known.text(&path).is_some() || is_taken(&path) {
                    path = format!(
                        "/{folder}/{name}-{:.4}.md",
                        sha256(grounds.pattern.as_bytes())
                    );
                }
                (path, Some(format!("{text}\n")))
            }
        };
        let base = known.text(&path);
        let resident_tokens = resident_tokens(known, &path, text.as_deref())
            - resident_tokens(known, &path, base.as_deref());
        Draft {
            path,
            base,
            text,
            move_to: None,
            why: self.why,
            grounds: Some(Grounds {
                resident_tokens,
                is_untrusted: self.is_untrusted,
                ..grounds
            }),
        }
    }
}
