//! What becomes of each of a project's instruction files on one harness.
//!
//! One imagined session reads a sample file in every scope. What arrives in it is set against what the reference
//! rules send in the same session, so no harness needs a second account of what it loads on demand.

mod fate;
mod surveyor;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use inctx_context::{Fate, Pieces, Source, Step, compare};
use inctx_files::World;
use rustc_hash::FxHashSet;

use crate::Selected;
use crate::inventory::Inventory;
use crate::timelines::{imports_of, play_both, unasked};
use surveyor::Surveyor;

pub use fate::FileFate;

#[derive(Clone)]
pub struct Survey {
    pub selected: Selected,
    /// What the first request holds.
    pub resident: Pieces,
    /// The fates are keyed by real path.
    pub outcomes: BTreeMap<OsString, FileFate>,
    /// The real paths of the files that imports name, by the reference rules or by the harness's own.
    pub imports: Vec<PathBuf>,
}

/// When a rule arrives, for an agent that is about to write a file that it covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timing {
    Before,
    /// The rule arrives with the result of a read or, failing that, of the write.
    ReadOrAfter,
    /// The rule arrives with the result of a read; a write alone never brings it.
    ReadOnly,
    After,
    Never,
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

    /// Returns, by real path, when each rule for `file` arrives. The survey's one sample must be that file.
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
