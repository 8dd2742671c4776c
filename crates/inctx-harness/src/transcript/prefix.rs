//! Where a request stops repeating the ones before it, which is where a provider's cache stops serving it.

use std::hash::BuildHasher;
use std::path::PathBuf;

use inctx_context::matcher::Matcher;
use inctx_context::tokens;
use inctx_files::secrets::redacted;
use inctx_session::request::{Block, Place};
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

/// How many blocks Anthropic looks back from a marker.
const LOOKBACK: usize = 20;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    pub turn: usize,
    pub what: Changed,
    /// An estimate of the earlier request's tokens from there on.
    pub tokens: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Changed {
    /// `how` is a past participle.
    Tool { name: String, how: String },
    Text {
        place: String,
        file: Option<PathBuf>,
    },
    /// A field of the request that the cache depends on.
    Setting(String),
    /// The text is the same, and no `cache_control` stands where the cached part can be found.
    Marker,
}

/// A request's blocks, each with a hash of all that a cache compares.
#[derive(Default)]
pub(super) struct Prefix {
    pub blocks: Vec<Block>,
    pub hashes: Vec<u64>,
}

fn estimate(blocks: &[Block]) -> u64 {
    blocks
        .iter()
        .map(|block| tokens(&block.value.to_string()) as u64)
        .sum()
}

pub(super) fn message_of(block: &Block) -> Option<usize> {
    if let Place::Message(index, _) = block.place {
        Some(index)
    } else {
        None
    }
}

impl Prefix {
    pub(super) fn new(blocks: Vec<Block>) -> Self {
        let hash = |block: &Block| {
            FxBuildHasher.hash_one((
                std::mem::discriminant(&block.place),
                block.is_models(),
                block.value.to_string(),
            ))
        };
        Self {
            hashes: blocks.iter().map(hash).collect(),
            blocks,
        }
    }

    pub(super) fn last_message(&self) -> Option<usize> {
        self.blocks.iter().rev().find_map(message_of)
    }

    pub(super) fn message_tokens(&self) -> u64 {
        estimate(
            &self.blocks[self
                .blocks
                .iter()
                .take_while(|block| message_of(block).is_none())
                .count()..],
        )
    }

    fn has_tool(&self, place: &Place) -> bool {
        self.blocks.iter().any(|block| block.place == *place)
    }

    /// For a request that begins with all of `old`: the tokens that its markers leave out of reach.
    pub(super) fn unreachable_tokens(&self, old: &Self) -> Option<u64> {
        let written = old.blocks.iter().rposition(|block| block.is_marked)?;
        let later = self.blocks.get(written..)?;
        // A run of calls or of results may count as one place, so only messages are counted.
        let reach = later.iter().position(|block| block.is_marked).map(|at| {
            later[..at]
                .chunk_by(|one, other| one.place == other.place)
                .count()
        });
        let kept = self.blocks[..written]
            .iter()
            .rposition(|block| block.is_marked)
            .map_or(0, |at| at + 1);
        reach
            .is_none_or(|places| places >= LOOKBACK)
            .then(|| estimate(&old.blocks[kept..=written]))
    }

    /// The first thing that differs from `old`, and the tokens from there on.
    pub(super) fn change_from(&self, old: &Self, matcher: &Matcher) -> Option<(Changed, u64)> {
        let at = old
            .hashes
            .iter()
            .zip(&self.hashes)
            .position(|(old, new)| old != new)?;
        let before = &old.blocks[at];
        let now = &self.blocks[at];
        let tool = |name: &String, how: &str| Changed::Tool {
            name: name.clone(),
            how: how.into(),
        };
        let what = match (&before.place, &now.place) {
            (Place::Tool(name), _) if !self.has_tool(&before.place) => tool(name, "removed"),
            (_, Place::Tool(name)) if !old.has_tool(&now.place) => tool(name, "added"),
            (_, Place::Tool(name)) => tool(
                name,
                if before.place == now.place {
                    "changed"
                } else {
                    "moved"
                },
            ),
            _ => {
                let texts = [now.text(), before.text()];
                let file = changed_file(matcher, &texts);
                // Some programs end each request with a note of the moment, which costs only itself.
                if file.is_none()
                    && message_of(before)
                        .is_some_and(|index| index > 1 && Some(index) == old.last_message())
                {
                    return None;
                }
                Changed::Text {
                    place: place(now, &texts),
                    file,
                }
            }
        };
        Some((what, estimate(&old.blocks[at..])))
    }
}

/// The first file whose text is in one of these, and not so in the other.
fn changed_file(matcher: &Matcher, texts: &[String; 2]) -> Option<PathBuf> {
    let [new, old] = texts.each_ref().map(|text| {
        let spans = matcher.spans(text).into_iter();
        spans
            .filter_map(|span| Some((span.file?.real.clone(), span.text.trim().to_owned())))
            .collect::<Vec<_>>()
    });
    new.iter()
        .chain(&old)
        .find(|span| !new.contains(span) || !old.contains(span))
        .map(|(path, _)| path.clone())
}

/// A system prompt's line is quoted. A message's is not, since the ledger keeps no one's prompts.
fn place(block: &Block, [new, old]: &[String; 2]) -> String {
    let line = new
        .lines()
        .zip(old.lines())
        .take_while(|(new, old)| new == old)
        .count();
    match &block.place {
        Place::Message(index, _) => format!("line {} of message {}", line + 1, index + 1),
        _ => {
            let quote = redacted(new)
                .lines()
                .nth(line)
                .filter(|text| !text.trim().is_empty())
                .map(|text| format!(" (\"{:.60}\")", text.trim()));
            format!(
                "line {} of the system prompt{}",
                line + 1,
                quote.unwrap_or_default()
            )
        }
    }
}
