//! The files that a request's text may come from.

use std::collections::BTreeSet;
use std::sync::Arc;

use inctx_context::{Source, Step};
use inctx_files::{Document, World};
use inctx_harness::Selected;
use inctx_harness::inventory::Inventory;
use inctx_harness::prediction::Prediction;
use inctx_harness::survey::Survey;

/// Returns every version of every instruction file, under each of its names. Those that are predicted come first.
pub(crate) fn instruction_files(
    world: &World,
    selected: &Selected,
    steps: &[Step],
) -> Vec<Arc<Document>> {
    let inventory = Inventory::of_project(world);
    let survey = Survey::of(world, selected, &inventory);
    let prediction = Prediction::of(world, &survey, steps);
    let outcomes = survey
        .outcomes
        .values()
        .flat_map(|outcome| outcome.pieces.iter().chain(&outcome.meant));
    let changed = prediction
        .deliveries
        .iter()
        .flatten()
        .map(|delivery| &delivery.intended);
    let pieces = prediction
        .requests
        .iter()
        .flat_map(|request| &request.pieces)
        .chain(outcomes)
        .chain(changed);
    let loaded = pieces
        .filter(|piece| piece.source != Source::Setting)
        .filter_map(|piece| piece.document().cloned());
    let others = survey
        .outcomes
        .values()
        .map(|outcome| &outcome.path)
        .chain(inventory.found.iter().map(|found| &found.path));
    let mut seen = BTreeSet::new();
    let all = loaded.chain(
        others
            .filter(|path| world.is_file(path))
            .filter_map(|path| world.read(path)),
    );
    all.filter(|file| seen.insert((file.path.clone(), file.sha256().map(str::to_owned))))
        .collect()
}
