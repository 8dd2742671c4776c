//! All that the rules look at, worked out once.

use std::collections::BTreeMap;
use std::sync::Arc;

use inctx_core::internal::{Document, World};
use inctx_core::{Evidence, Source};
use inctx_harness::Selected;
use inctx_harness::inventory::Inventory;
use inctx_harness::survey::Survey;
use inctx_harness::team::{Basis, Team};

use crate::options::{Options, OptionsError};

pub(crate) struct Project<'a> {
    pub world: &'a World,
    pub options: Options,
    pub inventory: Inventory,
    pub harnesses: Vec<Checked>,
    /// Each file that is meant for one of the harnesses, or that one of them loads.
    pub documents: Vec<Arc<Document>>,
    /// The `inctx sync` that is for the same harnesses.
    pub sync_command: String,
}

pub(crate) struct Checked {
    /// Whether only `AGENTS.md` suggests that the team uses it.
    pub is_guessed: bool,
    /// From the root, with everything that loads on demand.
    pub root: Survey,
    /// The first request from each folder that has instructions of its own, where it loses something.
    pub below: Vec<(String, Survey)>,
}

impl<'a> Project<'a> {
    pub(crate) fn read(world: &'a World, asked: &[Selected]) -> Result<Self, OptionsError> {
        let options = Options::read(world)?;
        let inventory = Inventory::of_project(world);
        let team = Team::choose(world, asked, &inventory);
        let folders = inventory.holders(world);

        let check = |selected: &Selected| {
            // An editor is opened at the root, whatever folder the work is in.
            let folders = folders.iter().filter(|_| selected.harness.evidence != Evidence::Documented);
            let below = folders.map(|folder| {
                (world.show(folder), Survey::of(&world.starting_in(folder), selected, &Inventory::default()))
            });
            Checked {
                is_guessed: team.basis == Basis::Found && !inventory.signs.contains(selected.harness.name),
                root: Survey::of(world, selected, &inventory),
                below: below.filter(|(_, survey)| survey.outcomes.values().any(|outcome| outcome.is_loss())).collect(),
            }
        };
        let harnesses: Vec<_> = team.harnesses.iter().map(check).collect();

        let outcomes = harnesses.iter().flat_map(|checked| checked.root.outcomes.values());
        let pieces = outcomes.flat_map(|outcome| outcome.meant.iter().chain(&outcome.pieces));
        let documents = pieces.filter(|piece| piece.source != Source::Setting).filter_map(|piece| piece.document());
        let documents = documents.filter(|document| !world.is_bridge(&document.real));
        let documents: BTreeMap<_, _> =
            documents.map(|document| (document.real.as_os_str(), Arc::clone(document))).collect();
        let documents = documents.into_values().collect();
        let names = asked.iter().map(Selected::label).collect::<Vec<_>>().join(",");
        let sync_command = if asked.is_empty() { "inctx sync".into() } else { format!("inctx sync --harness {names}") };
        Ok(Self { world, options, inventory, harnesses, documents, sync_command })
    }
}
