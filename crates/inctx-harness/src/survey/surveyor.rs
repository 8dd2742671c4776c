//! Works out the fate of each file from the two timelines of one session.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use inctx_context::{Fate, Piece, Pieces, Reason, Source, Timeline, compare_pieces, lost_ranges};
use inctx_files::{Absence, Cause, Document, World, frontmatter};
use rustc_hash::{FxHashMap, FxHashSet};

use super::fate::FileFate;
use crate::inventory::Inventory;
use crate::timelines::{unasked, verdicts};
use crate::{Harness, outer, unread};

pub(super) struct Surveyor<'a> {
    world: &'a World,
    harness: &'static Harness,
    /// The pieces that the harness sent without being asked.
    arrived: Pieces,
    at_start: FxHashSet<*const Piece>,
    verdicts: FxHashMap<OsString, &'a Absence>,
    outcomes: BTreeMap<OsString, FileFate>,
}

impl<'a> Surveyor<'a> {
    pub(super) fn new(
        world: &'a World,
        harness: &'static Harness,
        predicted: &'a Timeline,
        resident: &Pieces,
    ) -> Self {
        Self {
            world,
            harness,
            arrived: unasked(predicted),
            at_start: resident.iter().map(Arc::as_ptr).collect(),
            verdicts: verdicts(world, predicted),
            outcomes: BTreeMap::new(),
        }
    }

    /// Adds the files that were meant to arrive, and then the others that did.
    pub(super) fn add_arrivals(&mut self, intended: &Timeline, predicted: &Timeline) {
        let mut own_pieces: FxHashMap<OsString, Pieces> = FxHashMap::default();
        for piece in &self.arrived {
            if piece.source != Source::RuleEntry
                && let Some(real) = piece.real_path()
            {
                own_pieces
                    .entry(real.into())
                    .or_default()
                    .push(piece.clone());
            }
        }
        let doubtful = doubtful_rules(self.world, predicted);
        for delivery in compare_pieces(&unasked(intended), &self.arrived) {
            let meant = delivery.intended;
            let Some(document) = meant.document() else {
                continue;
            };
            let real = OsString::from(&document.real);
            let pieces = own_pieces
                .remove(&real)
                .unwrap_or_else(|| delivery.actual.into_iter().collect());
            let mut fate = self.carried(&document.path, pieces, delivery.lost);
            if fate.pieces.is_empty() {
                fate.absence = Some(self.absence(&meant, document, &doubtful));
            }
            fate.meant = Some(meant);
            self.outcomes.insert(real, fate);
        }
        for (real, pieces) in own_pieces {
            let path = pieces[0].path().unwrap_or(Path::new(&real)).to_owned();
            let lost = lost_ranges(&pieces.iter().collect::<Vec<_>>());
            let fate = self.carried(&path, pieces, lost);
            self.outcomes.insert(real, fate);
        }
    }

    fn carried(&self, path: &Path, pieces: Pieces, lost: Vec<Range<usize>>) -> FileFate {
        let at_start = pieces
            .iter()
            .any(|piece| self.at_start.contains(&Arc::as_ptr(piece)));
        FileFate {
            path: path.to_owned(),
            meant: None,
            pieces,
            at_start,
            lost,
            absence: None,
            is_outer: false,
        }
    }

    /// Says why nothing carries a piece that was meant to arrive.
    fn absence(&self, meant: &Arc<Piece>, file: &Document, doubtful: &Pieces) -> Absence {
        let world = self.world;
        if let Some(verdict) = self.verdicts.get(file.real.as_os_str()) {
            return Absence::clone(verdict);
        }
        if meant.reason == Reason::Import
            && let Some(importer) = &meant.trigger
            && let Some(fate) = self.outcomes.get(world.real(importer).as_os_str())
            && let Some(absence) = &fate.absence
        {
            return lost_with(world, &file.path, absence);
        }
        in_doubt(world, meant, &file.path, doubtful)
            .unwrap_or_else(|| unread::absence(world, self.harness, &file.path, meant))
    }

    /// Adds the files above the repository's root that are lost.
    pub(super) fn add_outer_files(&mut self) {
        let meant = outer::meant(self.world, self.harness);
        if meant.is_empty() {
            return;
        }
        for delivery in compare_pieces(&meant, &self.arrived) {
            let Some(document) = delivery.intended.document() else {
                continue;
            };
            let real = OsString::from(&document.real);
            if delivery.fate != Fate::Missing || self.outcomes.contains_key(&real) {
                continue;
            }
            let absence = match self.verdicts.get(&real) {
                Some(verdict) => Absence::clone(verdict),
                None => outer::absence(self.world, self.harness, &document.path),
            };
            let fate = FileFate {
                is_outer: true,
                ..FileFate::absent(&document.path, absence)
            };
            self.outcomes.insert(real, fate);
        }
    }

    /// Adds the files that the harness turned down, and then the rest of the inventory.
    pub(super) fn finish(mut self, inventory: &Inventory) -> BTreeMap<OsString, FileFate> {
        for (real, verdict) in self.verdicts {
            self.outcomes
                .entry(real)
                .or_insert_with(|| FileFate::absent(&verdict.path, verdict.clone()));
        }
        for found in &inventory.found {
            let real = self.world.real(&found.path).into();
            self.outcomes.entry(real).or_insert_with(|| {
                FileFate::absent(
                    &found.path,
                    unread::not_meant(self.world, self.harness, found),
                )
            });
        }
        self.outcomes
    }
}

/// The rules that may or may not arrive because of the way in which they are written.
fn doubtful_rules(world: &World, timeline: &Timeline) -> Pieces {
    let doubts = timeline
        .absences()
        .iter()
        .filter(|absence| absence.cause == Cause::Unknown && absence.fix.is_some());
    let documents = doubts.filter_map(|absence| world.read(&absence.path));
    documents
        .map(|document| Arc::new(Piece::file(frontmatter::body(&document), Reason::Start)))
        .collect()
}

/// A file whose text is in such a rule is not known to be lost either.
fn in_doubt(world: &World, meant: &Arc<Piece>, path: &Path, doubtful: &Pieces) -> Option<Absence> {
    if doubtful.is_empty() {
        return None;
    }
    let copy = compare_pieces(std::slice::from_ref(meant), doubtful)
        .pop()?
        .actual?;
    let copy = copy.path()?;
    let why = format!(
        "Its text is in {}, and it is not known whether that arrives.",
        world.show(copy)
    );
    Some(Absence::new(path, Cause::Unknown, why).by(copy))
}

fn lost_with(world: &World, path: &Path, importer: &Absence) -> Absence {
    let why = format!(
        "It is imported by {}, which does not arrive.",
        world.show(&importer.path)
    );
    Absence::new(path, importer.cause, why)
        .by(&importer.path)
        .fix("Get its importer to arrive first.")
}
