//! The one comparison: what was meant to be in a request, against what is.

use std::cell::OnceCell;

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::internal::{Via, links, ranges, shell};
use crate::{Piece, Reason, Source, Step, Timeline};

/// What became of an intended piece.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Fate {
    /// Its text is there.
    Delivered,
    /// It is there, but came only with the result of the write that it was meant to guide.
    Late,
    /// Only part of it is there.
    Cut,
    /// Only another version of it is there.
    Stale,
    /// It is not there.
    Missing,
}

/// An intended piece, and what stands for it in another account.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Delivery {
    /// What was meant to be there.
    pub intended: Arc<Piece>,
    /// What became of it.
    pub fate: Fate,
    /// The piece that carries it: from the same file, or from another with the same text.
    pub actual: Option<Arc<Piece>>,
    /// The byte ranges of the source that a cut removed.
    pub lost: Vec<Range<usize>>,
}

/// Sets `actual` against `intended`, request by request. Both must come from the same steps.
pub fn compare(intended: &Timeline, actual: &Timeline) -> Vec<Vec<Delivery>> {
    let actual = actual.requests();
    let mut compared = Vec::new();
    for (number, (meant, sent)) in intended.requests().iter().zip(&actual).enumerate() {
        let mut deliveries = compare_pieces(&meant.pieces, &sent.pieces);
        let previous = actual[..number].iter().rfind(|earlier| earlier.thread == sent.thread);
        if let Some(previous) = previous.filter(|_| sent.after.as_ref().is_some_and(writes_a_file)) {
            // The model decided on the write with what the request before it held.
            for (now, then) in deliveries.iter_mut().zip(compare_pieces(&meant.pieces, &previous.pieces)) {
                if now.fate == Fate::Delivered && then.fate == Fate::Missing && now.intended.reason != Reason::Read {
                    now.fate = Fate::Late;
                }
            }
        }
        compared.push(deliveries);
    }
    compared
}

fn writes_a_file(step: &Step) -> bool {
    match step {
        Step::Bash(script) => shell::may_write(script),
        _ => step.writes(),
    }
}

/// One delivery for each source in `intended`, in its newest version.
pub fn compare_pieces(intended: &[Arc<Piece>], actual: &[Arc<Piece>]) -> Vec<Delivery> {
    let newest: FxHashMap<_, _> = intended.iter().enumerate().map(|(at, piece)| (piece.identity(), at)).collect();
    let mut by_source: FxHashMap<_, Vec<&Arc<Piece>>> = FxHashMap::default();
    for piece in actual {
        by_source.entry(piece.identity()).or_default().push(piece);
    }
    let plain_texts: Vec<OnceCell<String>> = vec![OnceCell::new(); actual.len()];

    let current = intended.iter().enumerate().filter(|(at, piece)| newest[&piece.identity()] == *at);
    current
        .map(|(_, meant)| {
            let own = by_source.get(&meant.identity()).map(|pieces| from_own_file(meant, pieces));
            match own {
                Some(delivery) if delivery.fate == Fate::Delivered => delivery,
                _ => match find_copy(meant, actual, &plain_texts) {
                    Some(copy) => from_copy(meant, copy),
                    None => own.unwrap_or_else(|| delivery(meant, Fate::Missing, None)),
                },
            }
        })
        .collect()
}

fn delivery(intended: &Arc<Piece>, fate: Fate, actual: Option<&Arc<Piece>>) -> Delivery {
    Delivery { intended: Arc::clone(intended), fate, actual: actual.cloned(), lost: Vec::new() }
}

fn same_text(one: &Piece, other: &Piece) -> bool {
    one.document().zip(other.document()).is_some_and(|(one, other)| one.text == other.text)
}

/// Whether two pieces' files differ only in the paths of their links.
fn is_relinked_copy(one: &Piece, other: &Piece) -> bool {
    let Some((one, other)) = one.document().zip(other.document()) else { return false };
    one.text.lines().map(links::without_relative_paths).eq(other.text.lines().map(links::without_relative_paths))
}

fn from_own_file(meant: &Arc<Piece>, pieces: &[&Arc<Piece>]) -> Delivery {
    let current: Vec<_> = pieces.iter().copied().filter(|piece| same_text(meant, piece)).collect();
    let Some(first) = current.first() else { return delivery(meant, Fate::Stale, pieces.last().copied()) };
    let lost = lost_ranges(&current);
    match current.iter().find(|piece| piece.cut.is_some()) {
        Some(cut) if !lost.is_empty() => Delivery { lost, ..delivery(meant, Fate::Cut, Some(cut)) },
        _ => delivery(meant, Fate::Delivered, Some(first)),
    }
}

/// What cuts took from these pieces of one file, and no other of them supplies. Blank space is no loss.
pub fn lost_ranges(pieces: &[&Arc<Piece>]) -> Vec<Range<usize>> {
    let cut: Vec<_> = pieces.iter().flat_map(|piece| &piece.cut).flat_map(|cut| cut.lost.clone()).collect();
    let Some(document) = pieces.first().and_then(|piece| piece.document()).filter(|_| !cut.is_empty()) else {
        return Vec::new();
    };
    let kept: Vec<_> = pieces.iter().flat_map(|piece| piece.ranges()).collect();
    let mut lost = ranges::subtract(&cut, &kept);
    lost.retain(|range| !document.slice(range.clone()).trim().is_empty());
    lost
}

fn from_copy(meant: &Arc<Piece>, copy: &Arc<Piece>) -> Delivery {
    let lost = if same_text(meant, copy) { lost_ranges(&[copy]) } else { Vec::new() };
    let fate = if lost.is_empty() { Fate::Delivered } else { Fate::Cut };
    Delivery { lost, ..delivery(meant, fate, Some(copy)) }
}

/// A piece of another file that carries the same words, such as a `CLAUDE.md` pasted from `AGENTS.md`.
fn find_copy<'a>(meant: &Piece, actual: &'a [Arc<Piece>], plain_texts: &[OnceCell<String>]) -> Option<&'a Arc<Piece>> {
    let (is_entry, path) = meant.identity()?;
    let wanted = OnceCell::new();
    // An import's trigger is its importer, and not the file that brought both.
    let is_scoped_import = meant.reason == Reason::Import && meant.via.iter().any(|via| matches!(via, Via::Globs(_)));
    let mut candidates = actual.iter().zip(plain_texts).filter(|(piece, _)| {
        // A copy that some other folder's file brought says nothing about work in this one.
        let in_reach = piece.trigger.is_none()
            || piece.trigger == meant.trigger
            || piece.reason == Reason::Import
            || (is_scoped_import && piece.reason == Reason::PathMatch);
        in_reach && piece.identity().is_some_and(|(entry, other)| entry == is_entry && other != path)
    });
    let copy = candidates.find(|(piece, plain)| {
        same_text(meant, piece)
            || (is_entry && is_relinked_copy(meant, piece))
            || (!is_entry && plain.get_or_init(|| plain_text(piece)).contains(wanted.get_or_init(|| plain_text(meant))))
    });
    copy.map(|(piece, _)| piece)
}

/// If `copy` was cut, and its file has all the lines of `meant` in a row, those that the cut removed.
pub fn lost_in_copy(meant: &Piece, copy: &Piece) -> Option<Vec<Range<usize>>> {
    let lines = |text: &str, parts: &[Range<usize>]| -> Vec<(Range<usize>, String)> {
        let mut all = Vec::new();
        for part in parts {
            let mut end = part.start;
            for line in text[part.clone()].split_inclusive('\n') {
                end += line.len();
                all.push((end - line.len()..end, plain_line(line)));
            }
        }
        all.into_iter().filter(|(_, line)| !line.is_empty()).collect()
    };
    let (cut, carrier) = (copy.cut.as_ref().filter(|_| !meant.is_entry())?, &copy.document()?.text);
    let wanted = lines(&meant.document()?.text, &meant.ranges());
    let there = lines(carrier, std::slice::from_ref(&(0..carrier.len())));
    let run = there.windows(wanted.len().max(1)).find(|run| run.iter().zip(&wanted).all(|(a, b)| a.1 == b.1))?;
    let is_lost = |line: &Range<usize>| cut.lost.iter().any(|lost| lost.start < line.end && line.start < lost.end);
    Some(ranges::merge(
        wanted.into_iter().zip(run).filter(|(_, there)| is_lost(&there.0)).map(|(own, _)| own.0).collect(),
    ))
}

/// A bridge's copy has no `@` before an import, and other paths in its links, so neither counts here.
pub fn plain_line(line: &str) -> String {
    links::without_relative_paths(line).replace('@', "").trim_start_matches('\u{feff}').trim().to_owned()
}

/// A piece's lines without blank ones or outer space, each between line ends so that only whole lines match.
pub fn plain_text(piece: &Piece) -> String {
    // A harness that rewrites a word in a pasted copy has still sent that copy.
    let text = if piece.source == Source::File { piece.excerpt.text_as_written().into() } else { piece.text() };
    text.lines()
        .map(plain_line)
        .filter(|line| !line.is_empty())
        .fold(String::from("\n"), |all, line| all + &line + "\n")
}
