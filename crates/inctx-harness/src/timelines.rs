//! Plays the same steps under the reference rules and on a harness, and reads the two timelines.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use inctx_context::{Pieces, Reason, Reference, Step, Timeline, play};
use inctx_files::{Absence, Cause, World};
use rustc_hash::FxHashMap;

use crate::Selected;

/// Returns the intended and the predicted timeline of the same steps.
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
pub(crate) fn imports_of(world: &World, timeline: &Timeline) -> Vec<PathBuf> {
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

/// Returns, by real path, the last reason that a session gave for turning each file down.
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

/// Returns the pieces that arrived without the agent's reading them.
pub(crate) fn unasked(timeline: &Timeline) -> Pieces {
    let pieces = timeline
        .arrivals()
        .map(|(_, piece)| piece)
        .filter(|piece| piece.reason != Reason::Read);
    pieces.cloned().collect()
}
