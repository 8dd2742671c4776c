//! A conversation's messages, as far as they hold instruction text or push it out of a compaction's reach.

use inctx_context::{Piece, Pieces, Step};
use inctx_files::{Unit, World};

use super::shared;

/// What one step added.
pub(crate) struct Entry {
    pub pieces: Pieces,
    /// An estimate of its size in characters, other text included.
    pub size: usize,
}

#[derive(Default)]
pub(crate) struct History {
    pub entries: Vec<Entry>,
}

/// About what a tool call and a short result take.
pub(crate) const CALL_SIZE: usize = 120;

/// The size of the file that a step shows the model.
pub(crate) fn read_size(world: &World, step: &Step) -> usize {
    if let Step::Read(path) = step {
        world.size(path)
    } else {
        0
    }
}

impl History {
    pub(crate) fn push(&mut self, pieces: Vec<Piece>, other_text: usize) {
        let attached = pieces
            .iter()
            .filter(|piece| piece.reason != inctx_context::Reason::Read);
        let size = other_text
            + attached
                .map(|piece| piece.excerpt.count(Unit::Bytes))
                .sum::<usize>();
        self.entries.push(Entry {
            pieces: shared(pieces),
            size,
        });
    }

    /// `start`, then the history.
    pub(crate) fn after(&self, start: &Pieces) -> Pieces {
        start
            .iter()
            .chain(self.entries.iter().flat_map(|entry| &entry.pieces))
            .cloned()
            .collect()
    }

    /// How many of the newest entries fit in `size`.
    pub(crate) fn newest_within(&self, size: usize) -> usize {
        let totals = self.entries.iter().rev().scan(0, |total, entry| {
            *total += entry.size;
            Some(*total)
        });
        totals.take_while(|total| *total <= size).count()
    }

    pub(crate) fn keep_newest(&mut self, count: usize) {
        self.entries
            .drain(..self.entries.len().saturating_sub(count));
    }
}
