//! Why a request was not served from the provider's prompt cache.

use std::path::PathBuf;

use inctx_context::{Reason, Source};
use inctx_harness::transcript::{Changed, Thread, Turn};
use inctx_session::request::Usage;
use jiff::SignedDuration;
use serde::Serialize;

use crate::held::Held;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    /// The prefix changed. Only this is a finding.
    Break,
    Expiry,
    Compaction,
    ModelChange,
    MovedMarker,
    /// Nothing shows why.
    Unknown,
}

pub struct Miss {
    pub turn: usize,
    pub cause: Cause,
    /// The first thing that changed, where that is known.
    pub changed: Option<Changed>,
    /// Those that were paid for again.
    pub tokens: u64,
    pub is_estimate: bool,
}

impl Miss {
    pub fn file(&self) -> Option<&PathBuf> {
        if let Some(Changed::Text { file, .. }) = &self.changed {
            file.as_ref()
        } else {
            None
        }
    }
}

/// What `before` left in the cache, and `now` did not read. None where the usage says nothing of a cache.
fn unread(before: &Turn, now: &Turn, has_cache: bool) -> Option<u64> {
    let [before, now] = [before, now].map(|turn| Usage {
        input: turn.input,
        cache_read: turn.cache_read,
        cache_write: turn.cache_write,
        output: turn.output,
    });
    (has_cache && before.input > 0 && now.input > 0).then(|| now.unread(&before))
}

/// A file in the system prompt that a transcript shows, or a model predicts, to have changed at this turn.
fn changed_file(held: &[Held], turn: usize) -> Option<Changed> {
    let is_replaced = |old: &&Held| {
        old.load.lasts && old.load.last_turn == Some(turn - 1) && old.load.source == Source::File
    };
    let is_new = |new: &&Held| new.load.first_turn == turn && new.load.reason == Reason::Changed;
    let is_gone = |old: &&Held| {
        !held
            .iter()
            .filter(is_new)
            .any(|new| new.text() == old.text())
    };
    let file = held.iter().filter(is_replaced).find(is_gone)?.real.clone();
    Some(Changed::Text {
        place: "the system prompt".into(),
        file,
    })
}

pub(crate) fn misses(thread: &Thread, held: &[Held]) -> Vec<Miss> {
    let lifetime = SignedDuration::from_mins(if thread.caches_long { 60 } else { 5 });
    let has_cache = thread
        .turns
        .iter()
        .any(|turn| turn.cache_read > 0 || turn.cache_write > 0);
    let miss = |(turn, [before, now]): (usize, &[Turn; 2])| {
        let seen = thread
            .changes
            .iter()
            .flatten()
            .find(|change| change.turn == turn);
        let paid = unread(before, now, has_cache);
        // If all was read, the provider had this prefix from elsewhere.
        let tokens = match seen {
            Some(change) => {
                paid.map_or(Some(change.tokens), |tokens| (tokens > 0).then_some(tokens))
            }
            None => paid.filter(|tokens| *tokens >= Usage::MIN_MISS),
        }?;
        let changed = if thread.changes.is_some() {
            seen.map(|change| change.what.clone())
        } else {
            changed_file(held, turn)
        };
        let cause = match &changed {
            _ if thread.compactions.contains(&turn) => Cause::Compaction,
            _ if thread.models.iter().skip(1).any(|(from, _)| *from == turn) => Cause::ModelChange,
            _ if now.time.duration_since(before.time) > lifetime => Cause::Expiry,
            Some(Changed::Marker) => Cause::MovedMarker,
            Some(_) => Cause::Break,
            None => Cause::Unknown,
        };
        Some(Miss {
            turn,
            cause,
            changed: if cause == Cause::Break { changed } else { None },
            tokens,
            is_estimate: paid.is_none(),
        })
    };
    (2..)
        .zip(thread.turns.array_windows())
        .filter_map(miss)
        .collect()
}
