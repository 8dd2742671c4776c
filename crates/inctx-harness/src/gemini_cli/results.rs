//! What happens to instruction text because it travels in a tool's result.

use std::sync::Arc;

use inctx_context::{Piece, Reason, Source, Step};
use inctx_files::{Absence, Cause, Excerpt, Remedy, Unit, World};

use crate::common::history::{CALL_SIZE, History, read_size};

const MAX_BYTES: usize = 64 << 10;
/// A read shows no more lines than this.
const MAX_READ_LINES: usize = 2_000;
/// The words that open the nested files in a result, and those around each file, less its path.
const OPENING_BYTES: usize = 43;
const LABEL_BYTES: (usize, usize) = (23, 32);
/// Once results pass the first size, those before the newest of the second shrink to their two ends.
const MASKING_BYTES: (usize, usize) = (320_000, 200_000);
const MASKED_END_CHARS: usize = 250;

fn capped() -> Remedy {
    Remedy::new(
        "Gemini CLI cuts a tool's result, with the instructions at its end, at 64 KiB, and does not send them again.",
        "Shorten it, or import it from a file that loads at the start.",
    )
}

pub(super) fn add(world: &World, history: &mut History, step: &Step, pieces: Vec<Piece>) {
    let own_size = match step {
        Step::Read(file) if read_size(world, step) > MAX_READ_LINES && !pieces.is_empty() => {
            let shown = world
                .read(file)
                .map(|file| Excerpt::whole(&file).head_lines(MAX_READ_LINES, usize::MAX));
            shown.map_or(0, |shown| shown.count(Unit::Bytes))
        }
        Step::Read(_) => read_size(world, step),
        _ => CALL_SIZE,
    };
    let mut used = own_size + OPENING_BYTES;
    let mut arrived = Vec::new();
    for piece in pieces {
        let Some(path) = piece.path() else { continue };
        let room = match piece.reason {
            Reason::Read => MAX_BYTES,
            Reason::Skill => MAX_BYTES - CALL_SIZE,
            _ => {
                let label = LABEL_BYTES.0 + path.as_os_str().len();
                let room = MAX_BYTES.saturating_sub(used + label);
                used += label
                    + piece.excerpt.count(Unit::Bytes)
                    + LABEL_BYTES.1
                    + path.as_os_str().len();
                room
            }
        };
        if room == 0 {
            let mut absence = Absence::with_remedy(path, Cause::OverBudget, capped());
            absence.by = step.target().map(Into::into);
            world.diagnostics.absent(absence);
            // Where an earlier part of the file did arrive, that part is a cut file.
            if let Some(earlier) = arrived
                .iter()
                .rposition(|earlier: &Piece| earlier.path() == piece.path())
            {
                let mut joined = arrived[earlier].clone();
                let kept = joined.excerpt.clone();
                joined.excerpt = kept.clone().join(piece.excerpt);
                arrived[earlier] = joined.cut_to(kept, capped);
            }
            continue;
        }
        let kept = piece.excerpt.head(room, Unit::Bytes);
        arrived.push(piece.cut_to(kept, capped));
    }
    history.push(arrived, own_size.min(MAX_BYTES));
    mask_old(history);
}

/// Skill bodies stay whole.
fn mask_old(history: &mut History) {
    if history.newest_within(MASKING_BYTES.0) == history.entries.len() {
        return;
    }
    let old = history.entries.len() - history.newest_within(MASKING_BYTES.1);
    for entry in history.entries[..old]
        .iter_mut()
        .filter(|entry| entry.size > 2 * MASKED_END_CHARS)
    {
        entry.size = 2 * MASKED_END_CHARS;
        let long = |piece: &Piece| {
            piece.source != Source::SkillBody
                && piece.excerpt.count(Unit::Utf16) > 2 * MASKED_END_CHARS
        };
        for piece in entry.pieces.iter_mut().filter(|piece| long(piece)) {
            let head = piece.excerpt.head(MASKED_END_CHARS, Unit::Utf16);
            let tail = piece.excerpt.tail(MASKED_END_CHARS, Unit::Utf16);
            let why = "Gemini CLI shrinks old tool results to their two ends, with the instructions in them.";
            let remedy = || Remedy::new(why, "Import it from a file that loads at the start.");
            *piece = Arc::new(Piece::clone(piece).cut_to(head.then("\n...\n").join(tail), remedy));
        }
    }
}
