//! Sets what was meant to be in each request against what is predicted to be.

use std::cell::OnceCell;
use std::ffi::OsStr;
use std::ops::Range;
use std::sync::Arc;

use inctx_files::{links, ranges};
use rustc_hash::FxHashMap;

use crate::holding::{Carrier, Rule, Shown, plain_lines};
use crate::{Fate, Piece, Reason, Step, Timeline, Via};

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
        let previous = actual[..number]
            .iter()
            .rfind(|earlier| earlier.thread == sent.thread);
        if let Some(previous) = previous
            && sent.after.as_ref().is_some_and(writes_a_file)
        {
            // The model decided on the write with what the request before it held.
            for (now, then) in deliveries
                .iter_mut()
                .zip(compare_pieces(&meant.pieces, &previous.pieces))
            {
                if now.fate == Fate::Delivered
                    && then.fate == Fate::Missing
                    && now.intended.reason != Reason::Read
                {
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
        Step::Bash(script) => inctx_actions::shell::parse(script)
            .iter()
            .any(inctx_actions::may_write),
        _ => step.writes(),
    }
}

/// A piece of a request, whose lines are worked out only if some rule is looked for in them.
struct Sent<'a> {
    piece: &'a Arc<Piece>,
    lines: OnceCell<Vec<String>>,
}

/// The pieces of a request, indexed so that a missing rule is compared only with those that may be its copy.
struct Index<'a> {
    sent: Vec<Sent<'a>>,
    /// The places of the lines in lists, by how their files begin.
    entries: FxHashMap<String, Vec<usize>>,
    /// The places of the other pieces, by the file that brought them. Imports and resident files have none.
    texts: FxHashMap<Option<&'a OsStr>, Vec<usize>>,
}

impl<'a> Index<'a> {
    fn new(pieces: &'a [Arc<Piece>]) -> Self {
        let mut index = Self {
            sent: Vec::new(),
            entries: FxHashMap::default(),
            texts: FxHashMap::default(),
        };
        for (at, piece) in pieces.iter().enumerate() {
            index.sent.push(Sent {
                piece,
                lines: OnceCell::new(),
            });
            let places = if piece.is_entry() {
                index.entries.entry(beginning(piece)).or_default()
            } else if piece.reason == Reason::Import {
                index.texts.entry(None).or_default()
            } else {
                index.texts.entry(trigger(piece)).or_default()
            };
            places.push(at);
        }
        index
    }

    /// Returns the pieces that may be a copy of `meant`, in the request's order.
    fn candidates(&self, meant: &Piece) -> Vec<&Sent<'a>> {
        let mut places: Vec<usize> = Vec::new();
        if meant.is_entry() {
            places.extend(self.entries.get(&beginning(meant)).into_iter().flatten());
        } else if is_scoped_import(meant) {
            places.extend(0..self.sent.len());
        } else {
            for brought_by in [None, trigger(meant)] {
                places.extend(self.texts.get(&brought_by).into_iter().flatten());
            }
        }
        places.sort_unstable();
        places.dedup();
        places.into_iter().map(|at| &self.sent[at]).collect()
    }
}

fn trigger(piece: &Piece) -> Option<&OsStr> {
    Some(piece.trigger.as_ref()?.as_os_str())
}

/// Returns the first lines of a piece's file, as a copy with other links also has them.
fn beginning(piece: &Piece) -> String {
    let text = piece.document().map_or("", |document| &document.text);
    let lines = text.lines().take(2);
    lines.map(links::without_relative_paths).collect()
}

/// Returns one delivery for each source in `intended`, in its newest version.
pub fn compare_pieces(intended: &[Arc<Piece>], actual: &[Arc<Piece>]) -> Vec<Delivery> {
    let newest: FxHashMap<_, _> = intended
        .iter()
        .enumerate()
        .map(|(at, piece)| (piece.identity(), at))
        .collect();
    let mut by_source: FxHashMap<_, Vec<&Arc<Piece>>> = FxHashMap::default();
    for piece in actual {
        by_source.entry(piece.identity()).or_default().push(piece);
    }
    let index = OnceCell::new();

    let mut deliveries = Vec::new();
    for (at, meant) in intended.iter().enumerate() {
        if newest[&meant.identity()] != at {
            continue;
        }
        let own = from_same_text(
            meant,
            by_source.get(&meant.identity()).map_or(&[], Vec::as_slice),
        );
        let copy = if own.fate == Fate::Delivered {
            None
        } else {
            from_copy(meant, index.get_or_init(|| Index::new(actual)))
        };
        deliveries.push(copy.unwrap_or(own));
    }
    deliveries
}

fn same_text(one: &Piece, other: &Piece) -> bool {
    one.document()
        .zip(other.document())
        .is_some_and(|(one, other)| Arc::ptr_eq(one, other) || one.text == other.text)
}

/// Whether two pieces' files differ only in the paths of their links.
fn is_relinked_copy(one: &Piece, other: &Piece) -> bool {
    let Some((one, other)) = one.document().zip(other.document()) else {
        return false;
    };
    one.text
        .lines()
        .map(links::without_relative_paths)
        .eq(other.text.lines().map(links::without_relative_paths))
}

/// Judges by pieces of the rule's own file, or of a file that has the very same text.
fn from_same_text(meant: &Arc<Piece>, pieces: &[&Arc<Piece>]) -> Delivery {
    let current: Vec<_> = pieces
        .iter()
        .copied()
        .filter(|piece| same_text(meant, piece))
        .collect();
    // What a harness leaves out by design, such as a comment, is no loss. Only a cut is.
    let mut lost = lost_ranges(&current);
    let cut = current
        .iter()
        .find(|piece| piece.cut.is_some() && !lost.is_empty());
    let shown = match cut {
        Some(_) => Shown::Bytes(ranges::subtract(&meant.ranges(), &lost)),
        None if current.is_empty() => Shown::OtherVersion,
        None => Shown::Whole,
    };
    let actual = cut.or(current.first()).or(pieces.last()).copied();
    let carrier = actual.map(|piece| Carrier {
        real: piece.real_path(),
        shown,
        is_cut: cut.is_some(),
    });
    let fate = Rule::new(meant).holding(carrier.as_slice()).fate;
    if fate != Fate::Cut {
        lost.clear();
    }
    Delivery {
        intended: Arc::clone(meant),
        fate,
        actual: actual.cloned(),
        lost,
    }
}

/// Returns what cuts took from these pieces of one file, and no other of them supplies. Blank space is no loss.
pub fn lost_ranges(pieces: &[&Arc<Piece>]) -> Vec<Range<usize>> {
    let cut: Vec<_> = pieces
        .iter()
        .flat_map(|piece| &piece.cut)
        .flat_map(|cut| cut.lost.clone())
        .collect();
    if cut.is_empty() {
        return cut;
    }
    let kept: Vec<_> = pieces.iter().flat_map(|piece| piece.ranges()).collect();
    let mut lost = ranges::subtract(&cut, &kept);
    lost.retain(|range| {
        pieces[0]
            .document()
            .is_some_and(|document| !document.slice(range.clone()).trim().is_empty())
    });
    lost
}

/// Judges by a piece of another file that carries the same words, such as a `CLAUDE.md` pasted from `AGENTS.md`.
///
/// A copy that has drifted from the rule is no delivery of it.
fn from_copy(meant: &Arc<Piece>, index: &Index) -> Option<Delivery> {
    let (is_entry, path) = meant.identity()?;
    let rule = Rule::new(meant);
    let mut cut_copy = None;
    for Sent { piece, lines } in index.candidates(meant) {
        let is_another_file = piece
            .identity()
            .is_some_and(|(entry, other)| entry == is_entry && other != path);
        if !is_another_file || !is_in_reach(meant, piece) {
            continue;
        }
        if same_text(meant, piece) {
            return Some(from_same_text(meant, &[piece]));
        }
        let shown = if !is_entry {
            Shown::Lines(lines.get_or_init(|| plain_lines(piece)))
        } else if is_relinked_copy(meant, piece) {
            Shown::Whole
        } else {
            continue;
        };
        let carrier = Carrier {
            real: piece.real_path(),
            shown,
            is_cut: piece.cut.is_some(),
        };
        if !rule.is_carried_by(&carrier) {
            continue;
        }
        let holding = rule.holding(&[carrier]);
        let actual = Some(Arc::clone(piece));
        let delivery = Delivery {
            intended: Arc::clone(meant),
            fate: holding.fate,
            actual,
            lost: holding.lacking,
        };
        match delivery.fate {
            Fate::Delivered => return Some(delivery),
            Fate::Cut => cut_copy = cut_copy.or(Some(delivery)),
            _ => {}
        }
    }
    cut_copy
}

/// A copy that some other folder's file brought says nothing about work in this one.
fn is_in_reach(meant: &Piece, copy: &Piece) -> bool {
    copy.trigger.is_none()
        || copy.trigger == meant.trigger
        || copy.reason == Reason::Import
        || (is_scoped_import(meant) && copy.reason == Reason::PathMatch)
}

/// The trigger of such an import is its importer, and not the file that brought both.
fn is_scoped_import(piece: &Piece) -> bool {
    piece.reason == Reason::Import && piece.via.iter().any(|via| matches!(via, Via::Globs(_)))
}
