//! What becomes of each of a project's instruction files on one harness.
//!
//! One imagined session reads a sample file in every scope. What arrives in it is set against what the reference
//! rules send in the same session, so no harness needs a second account of what it loads on demand.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use inctx_context::{
    Fate, Piece, Pieces, Reason, Reference, Source, Step, Timeline, Via, compare, compare_pieces,
    lost_ranges, play,
};
use inctx_files::{Absence, Cause, Document, World, frontmatter, globs};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::inventory::Inventory;
use crate::{Harness, Selected, outer, unread};

#[derive(Clone)]
pub struct Survey {
    pub selected: Selected,
    /// What the first request holds.
    pub resident: Pieces,
    /// By real path.
    pub outcomes: BTreeMap<OsString, FileFate>,
    /// The real paths of the files that imports name, by the reference rules or by the harness's own.
    pub imports: Vec<PathBuf>,
}

/// What becomes of one file.
#[derive(Clone, Debug)]
pub struct FileFate {
    /// A path that it was found by.
    pub path: PathBuf,
    /// The piece that its author meant this harness to get, if any.
    pub meant: Option<Arc<Piece>>,
    /// What carries it: its own pieces or, if none arrive, one of another file with the same text.
    pub pieces: Pieces,
    pub at_start: bool,
    /// What a cut removes.
    pub lost: Vec<Range<usize>>,
    /// Set if there are no pieces.
    pub absence: Option<Absence>,
    /// Whether it lies above the repository's root, and is meant for this harness all the same.
    pub is_outer: bool,
}

/// When a rule arrives, for an agent that is about to write a file that it covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timing {
    Before,
    /// With the result of a read or, failing that, of the write.
    ReadOrAfter,
    /// With the result of a read; a write alone never brings it.
    ReadOnly,
    After,
    Never,
}

impl FileFate {
    fn absent(path: &Path, absence: Absence) -> Self {
        Self {
            path: path.to_owned(),
            meant: None,
            pieces: Pieces::new(),
            at_start: false,
            lost: Vec::new(),
            absence: Some(absence),
            is_outer: false,
        }
    }

    pub fn cause(&self) -> Option<Cause> {
        self.absence.as_ref().map(|absence| absence.cause)
    }

    /// The piece that a cut shortened, if the cut lost any text.
    pub fn cut_piece(&self) -> Option<&Arc<Piece>> {
        self.pieces
            .iter()
            .find(|piece| piece.cut.is_some() && !self.lost.is_empty())
    }

    pub fn is_skill(&self) -> bool {
        self.path.ends_with("SKILL.md")
            || self
                .pieces
                .iter()
                .any(|piece| piece.source == Source::SkillEntry)
    }

    /// Whether an edit to the repository can get it to `harness` as it is meant.
    pub fn is_mendable(&self, world: &World, harness: &Harness) -> bool {
        if !self.path.starts_with(world.root()) {
            return false;
        }
        match &self.meant {
            Some(meant) if self.cause() == Some(Cause::NotRead) => {
                unread::is_mendable(world, harness, &self.path, meant)
            }
            _ => true,
        }
    }

    pub fn has_lost_its_scope(&self) -> bool {
        let narrows = |via: &Via| matches!(via, Via::Globs(globs) if !globs::cover_all(globs));
        let is_scoped = |meant: &Arc<Piece>| {
            meant.source == Source::File && meant.via.last().is_some_and(narrows)
        };
        self.at_start && self.meant.as_ref().is_some_and(is_scoped)
    }

    /// If only a scoped rule imports it and it loads in every session, returns that rule and the import's line.
    pub fn imported_out_of_scope(&self) -> Option<(&Path, usize)> {
        let via = &self.meant.as_ref()?.via;
        let Via::Import { by, line } = via.last()? else {
            return None;
        };
        let is_scoped = via
            .iter()
            .any(|via| matches!(via, Via::Globs(globs) if !globs::cover_all(globs)));
        let came_by_it = self
            .pieces
            .iter()
            .any(|piece| piece.reason == Reason::Import && piece.trigger.as_ref() == Some(by));
        (is_scoped && came_by_it && self.at_start).then_some((by, *line))
    }

    /// Whether the harness lacks text that it was meant to have, or that it set out to load.
    pub fn is_loss(&self) -> bool {
        match self.cause() {
            None => !self.lost.is_empty(),
            Some(Cause::Unknown) => false,
            Some(Cause::Excluded) if self.is_skill() => false,
            Some(
                Cause::Invalid
                | Cause::OverBudget
                | Cause::TooDeep
                | Cause::Blocked
                | Cause::Outside,
            ) => true,
            Some(_) => self.meant.is_some() || self.is_outer,
        }
    }
}

/// The intended and the predicted timeline of the same steps.
pub(crate) fn play_both(
    world: &World,
    selected: &Selected,
    steps: &[Step],
) -> (Timeline, Timeline) {
    let intended = play(
        world,
        |world| Box::new(Reference::start(world, selected.harness.own)),
        steps,
    );
    // A file that is meant to be imported is instruction text when the agent reads it, on any harness.
    let mut world = world.fresh();
    let imports = imports_of(&world, &intended);
    world.add_imports(imports.iter().map(PathBuf::as_path));
    let predicted = play(&world, |world| selected.start(world), steps);
    (intended, predicted)
}

/// Returns the real paths of the files that imports name in a session, whether or not they arrive.
fn imports_of(world: &World, timeline: &Timeline) -> Vec<PathBuf> {
    let mut imports = Vec::new();
    for (_, piece) in timeline.arrivals() {
        imports.extend(piece.imported_path().map(Path::to_owned));
    }
    for absence in timeline.absences() {
        if absence.by.is_some() && matches!(absence.cause, Cause::TooDeep | Cause::Outside) {
            imports.push(world.real(&absence.path));
        }
    }
    imports
}

/// By real path, the last reason that a session gave for turning each file down.
///
/// That a file is hidden or repeated says least: a failed import of it is what its author needs to hear of.
pub(crate) fn verdicts<'a>(
    world: &World,
    timeline: &'a Timeline,
) -> FxHashMap<OsString, &'a Absence> {
    let mut absences: Vec<_> = timeline.absences().iter().collect();
    absences.sort_by_key(|absence| {
        (
            absence.cause != Cause::Duplicate,
            absence.cause != Cause::Shadowed,
        )
    });
    absences
        .into_iter()
        .map(|absence| (world.real(&absence.path).into(), absence))
        .collect()
}

fn unasked(timeline: &Timeline) -> Pieces {
    let pieces = timeline
        .arrivals()
        .map(|(_, piece)| piece)
        .filter(|piece| piece.reason != Reason::Read);
    pieces.cloned().collect()
}

impl Survey {
    pub fn of(world: &World, selected: &Selected, inventory: &Inventory) -> Self {
        let mut world = world.fresh();
        world.targets_exist = true;
        let steps: Vec<_> = inventory.samples.iter().cloned().map(Step::Read).collect();
        let (intended, predicted) = play_both(&world, selected, &steps);
        let resident: Pieces = predicted
            .arrivals()
            .filter(|(request, _)| *request == 0)
            .map(|(_, piece)| piece.clone())
            .collect();
        let mut surveyor = Surveyor::new(&world, selected.harness, &predicted, &resident);
        surveyor.add_arrivals(&intended, &predicted);
        surveyor.add_outer_files();
        let outcomes = surveyor.finish(inventory);
        for outcome in outcomes
            .values()
            .filter(|outcome| outcome.has_lost_its_scope())
        {
            let title = selected.harness.title;
            world.diagnostics.note(
                &outcome.path,
                format!("It is meant for some files only, but {title} loads it in every session."),
            );
        }
        Self {
            selected: selected.clone(),
            imports: [
                imports_of(&world, &intended),
                imports_of(&world, &predicted),
            ]
            .concat(),
            resident,
            outcomes,
        }
    }

    pub fn resident_tokens(&self) -> usize {
        self.resident.iter().map(|piece| piece.tokens()).sum()
    }

    /// By real path, when each rule for `file` arrives. The survey's one sample must be that file.
    pub fn timings(&self, world: &World, file: &Path) -> BTreeMap<OsString, Timing> {
        let (intended, predicted) =
            play_both(world, &self.selected, &[Step::Write(file.to_owned())]);
        let late = compare(&intended, &predicted)
            .into_iter()
            .flatten()
            .filter(|delivery| delivery.fate == Fate::Late);
        let after_write = late
            .map(|delivery| delivery.intended)
            .chain(unasked(&predicted));
        let after_write: FxHashSet<OsString> = after_write
            .filter_map(|piece| Some(piece.real_path()?.into()))
            .collect();

        let covering = self.outcomes.iter().filter(|(_, outcome)| {
            let mut pieces = outcome.meant.iter().chain(&outcome.pieces);
            // A skill is a rule for a file only where its `paths` or its folder say so.
            outcome.is_outer
                || pieces.any(|piece| {
                    !matches!(piece.source, Source::SkillEntry | Source::AgentEntry)
                        || piece.trigger.is_some()
                })
        });
        let timing = |(real, outcome): (&OsString, &FileFate)| {
            let timing = match (!outcome.pieces.is_empty(), after_write.contains(real)) {
                _ if outcome.at_start => Timing::Before,
                (true, true) => Timing::ReadOrAfter,
                (true, false) => Timing::ReadOnly,
                (false, true) => Timing::After,
                (false, false) => Timing::Never,
            };
            (real.clone(), timing)
        };
        covering.map(timing).collect()
    }
}

/// Works out the fate of each file from the two timelines of one session.
struct Surveyor<'a> {
    world: &'a World,
    harness: &'static Harness,
    /// The pieces that the harness sent without being asked.
    arrived: Pieces,
    at_start: FxHashSet<*const Piece>,
    verdicts: FxHashMap<OsString, &'a Absence>,
    outcomes: BTreeMap<OsString, FileFate>,
}

impl<'a> Surveyor<'a> {
    fn new(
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
    fn add_arrivals(&mut self, intended: &Timeline, predicted: &Timeline) {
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
    fn add_outer_files(&mut self) {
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
    fn finish(mut self, inventory: &Inventory) -> BTreeMap<OsString, FileFate> {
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
