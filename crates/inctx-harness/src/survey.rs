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
use inctx_files::{Absence, Cause, World, frontmatter, globs};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::inventory::Inventory;
use crate::{Harness, Selected, outer, unread};

#[derive(Clone)]
pub struct Survey {
    pub selected: Selected,
    /// What the first request holds.
    pub resident: Pieces,
    /// By real path.
    pub outcomes: BTreeMap<OsString, Outcome>,
    /// The real paths of the files that imports name, by the reference rules or by the harness's own.
    pub imports: Vec<PathBuf>,
}

/// What becomes of one file.
#[derive(Clone, Debug)]
pub struct Outcome {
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

impl Outcome {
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
        let unread = self
            .meant
            .as_ref()
            .filter(|_| self.cause() == Some(Cause::NotRead));
        self.path.starts_with(world.root())
            && unread.is_none_or(|meant| unread::is_mendable(world, harness, &self.path, meant))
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
        let at_start: FxHashSet<_> = resident.iter().map(Arc::as_ptr).collect();
        let (arrived, verdicts) = (unasked(&predicted), verdicts(&world, &predicted));

        let mut own_pieces: FxHashMap<OsString, Pieces> = FxHashMap::default();
        for piece in arrived
            .iter()
            .filter(|piece| piece.source != Source::RuleEntry)
        {
            piece.real_path().into_iter().for_each(|real| {
                own_pieces
                    .entry(real.into())
                    .or_default()
                    .push(piece.clone())
            });
        }
        let outcome = |path: &Path, meant, pieces: Pieces, lost, absence| {
            let at_start = pieces
                .iter()
                .any(|piece| at_start.contains(&Arc::as_ptr(piece)));
            Outcome {
                path: path.to_owned(),
                meant,
                pieces,
                at_start,
                lost,
                absence,
                is_outer: false,
            }
        };

        let doubtful = doubtful_rules(&world, &predicted);
        let mut outcomes: BTreeMap<OsString, Outcome> = BTreeMap::new();
        for delivery in compare_pieces(&unasked(&intended), &arrived) {
            let Some(document) = delivery.intended.document() else {
                continue;
            };
            let real = OsString::from(&document.real);
            let pieces = own_pieces
                .remove(&real)
                .unwrap_or_else(|| delivery.actual.into_iter().collect());
            let absence = pieces.is_empty().then(|| {
                let importer = delivery
                    .intended
                    .trigger
                    .as_ref()
                    .filter(|_| delivery.intended.reason == Reason::Import);
                let importer = importer
                    .and_then(|path| outcomes.get(world.real(path).as_os_str())?.absence.as_ref());
                match (verdicts.get(&real), importer) {
                    (Some(verdict), _) => Absence::clone(verdict),
                    (None, Some(importer)) => lost_with(&world, &document.path, importer),
                    (None, None) => in_doubt(&world, &delivery.intended, &document.path, &doubtful)
                        .unwrap_or_else(|| {
                            unread::absence(
                                &world,
                                selected.harness,
                                &document.path,
                                &delivery.intended,
                            )
                        }),
                }
            });
            outcomes.insert(
                real,
                outcome(
                    &document.path,
                    Some(delivery.intended.clone()),
                    pieces,
                    delivery.lost,
                    absence,
                ),
            );
        }
        for (real, pieces) in own_pieces {
            let (path, lost) = (
                pieces[0].path().unwrap_or(Path::new(&real)).to_owned(),
                lost_ranges(&pieces.iter().collect::<Vec<_>>()),
            );
            outcomes.insert(real, outcome(&path, None, pieces, lost, None));
        }
        for delivery in compare_pieces(&outer::meant(&world, selected.harness), &arrived) {
            let Some(document) = delivery.intended.document() else {
                continue;
            };
            let real = OsString::from(&document.real);
            if delivery.fate != Fate::Missing || outcomes.contains_key(&real) {
                continue;
            }
            let absence = match verdicts.get(&real) {
                Some(verdict) => Absence::clone(verdict),
                None => outer::absence(&world, selected.harness, &document.path),
            };
            let lost = outcome(
                &document.path,
                None,
                Pieces::new(),
                Vec::new(),
                Some(absence),
            );
            outcomes.insert(
                real,
                Outcome {
                    is_outer: true,
                    ..lost
                },
            );
        }
        for (real, verdict) in verdicts {
            outcomes.entry(real).or_insert_with(|| {
                outcome(
                    &verdict.path,
                    None,
                    Pieces::new(),
                    Vec::new(),
                    Some(verdict.clone()),
                )
            });
        }
        for found in &inventory.found {
            let absence = || Some(unread::not_meant(&world, selected.harness, found));
            outcomes
                .entry(world.real(&found.path).into())
                .or_insert_with(|| {
                    outcome(&found.path, None, Pieces::new(), Vec::new(), absence())
                });
        }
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
        let timing = |(real, outcome): (&OsString, &Outcome)| {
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
