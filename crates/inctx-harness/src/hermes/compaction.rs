//! Compaction summarises the middle of the history. Its settings count messages, of which a step makes two.

use super::Setup;
use crate::common::history::History;

/// Older tool results longer than this become one line.
const PRUNED_CHARS: usize = 200;

pub(super) fn compact(history: &mut History, setup: &Setup, is_first: bool) {
    let setting = |name: &str| {
        setup
            .settings
            .last(&format!("/compression/{name}"))
            .and_then(|(value, _)| value.as_f64())
    };
    let total = history.entries.len();
    // The first of the protected messages is the user's.
    let head = (if is_first {
        setting("protect_first_n").unwrap_or(3.0) as usize / 2
    } else {
        0
    })
    .min(total);
    let protected = setting("protect_last_n").unwrap_or(20.0) as usize;
    let least_messages = protected
        .clamp(3, 8)
        .min((2 * (total - head)).saturating_sub(3).max(3));

    // The tail's budget is a share of the size at which compaction starts, three quarters of the window.
    let budget =
        (setup.window_tokens as f64 * 0.75 * setting("target_ratio").unwrap_or(0.2) * 4.0) as usize;
    let within = [budget * 3 / 2, budget]
        .map(|size| history.newest_within(size))
        .into_iter()
        .find(|count| *count < total - head);
    let tail = (least_messages / 2 + 1)
        .max(within.unwrap_or(0))
        .min(total - head);

    let unpruned = history.newest_within(budget).max(protected / 2);
    for entry in history
        .entries
        .iter_mut()
        .rev()
        .skip(unpruned)
        .filter(|entry| entry.size > PRUNED_CHARS)
    {
        entry.pieces.clear();
    }
    history.entries.drain(head..total - tail);
}
