//! What a harness would source, from each folder that a session may start in.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::PathBuf;

use inctx_context::Via;
use inctx_files::{Cause, World};
use inctx_harness::Selected;
use inctx_harness::bridge::{Kind, MissingSource};
use inctx_harness::inventory::Inventory;
use inctx_harness::starts::survey_starts;
use inctx_harness::survey::{FileFate, Survey};

use super::obstacle::Ground;
use super::plan::Plan;

/// The files without any bridge, on which plans are tried.
pub(super) struct Stage<'a> {
    pub ground: Ground<'a>,
    inventory: Inventory,
    /// The folders, other than the root, that sessions start in. Some do not exist, and stand for any subfolder.
    starts: BTreeSet<PathBuf>,
    is_user: bool,
}

pub(super) struct View {
    pub root: Survey,
    /// The losses are keyed by real path.
    pub losses: BTreeMap<OsString, Loss>,
}

pub(super) struct Loss {
    pub source: MissingSource,
    /// From how many of the starting folders it is lost.
    pub count: usize,
    pub is_from_root: bool,
    /// Whether the file that imports it is lost too.
    pub follows_importer: bool,
    pub why: String,
    pub fix: Option<String>,
}

impl View {
    pub(super) fn count(&self, real: &OsString) -> usize {
        self.losses.get(real).map_or(0, |loss| loss.count)
    }

    pub(super) fn total(&self) -> usize {
        self.losses.values().map(|loss| loss.count).sum()
    }
}

impl<'a> Stage<'a> {
    pub(super) fn new(ground: Ground<'a>, inventory: Inventory, is_user: bool) -> Self {
        let mut starts = BTreeSet::new();
        if !is_user {
            let holders = inventory.holders(&ground.world);
            starts.insert(ground.world.cwd.join("inctx-any-subfolder"));
            for holder in holders {
                starts.insert(holder.to_owned());
                starts.insert(holder.join("inctx-any-subfolder"));
            }
        }
        Self {
            ground,
            inventory,
            starts,
            is_user,
        }
    }

    /// The files with these bridges, and the paths at which a person's file is in the way.
    pub(super) fn with(&self, plan: &Plan) -> (World, Vec<PathBuf>) {
        let mut draft = self.ground.bare.clone();
        let mut lock = self.ground.lock.clone();
        let conflicts = lock.reconcile(&mut draft, &plan.wanted(&self.ground));
        let mut world = draft.world();
        lock.mark(&draft, &mut world);
        (
            world,
            conflicts
                .into_iter()
                .map(|conflict| conflict.change.path)
                .collect(),
        )
    }

    pub(super) fn root_survey(&self, world: &World, selected: &Selected) -> Survey {
        Survey::of(world, selected, &self.inventory)
    }

    pub(super) fn view(&self, world: &World, selected: &Selected) -> View {
        let root = self.root_survey(world, selected);
        let mut losses = BTreeMap::new();
        self.add_losses(world, &root, 1, &mut losses);
        for loss in losses.values_mut() {
            loss.is_from_root = true;
        }
        for start in survey_starts(world, selected, &self.starts) {
            self.add_losses(world, &start.survey, start.count, &mut losses);
        }
        View { root, losses }
    }

    fn add_losses(
        &self,
        world: &World,
        survey: &Survey,
        folder_count: usize,
        losses: &mut BTreeMap<OsString, Loss>,
    ) {
        for (real, outcome) in survey
            .outcomes
            .iter()
            .filter(|(_, outcome)| is_lost(outcome))
        {
            let Some(source) = MissingSource::of(world, outcome)
                .filter(|source| source.is_personal == self.is_user)
            else {
                continue;
            };
            if self.inventory.fixtures.hold(&source.path) {
                continue;
            }
            let importer = match outcome.meant.as_ref().and_then(|meant| meant.via.last()) {
                Some(Via::Import { by, .. }) if source.kind == Kind::Import => {
                    survey.outcomes.get(world.real(by).as_os_str())
                }
                _ => None,
            };
            let remedy = outcome
                .cut_piece()
                .and_then(|piece| piece.cut.as_ref())
                .map(|cut| &cut.remedy);
            let told = outcome
                .absence
                .as_ref()
                .map(|absence| (&absence.why, &absence.fix));
            let Some((why, fix)) = told.or(remedy.map(|remedy| (&remedy.why, &remedy.fix))) else {
                continue;
            };
            let follows_importer = importer.is_some_and(|importer| importer.absence.is_some());
            losses
                .entry(real.clone())
                .or_insert(Loss {
                    source,
                    count: 0,
                    is_from_root: false,
                    follows_importer,
                    why: why.clone(),
                    fix: fix.clone(),
                })
                .count += folder_count;
        }
    }
}

/// What a setting turns off is off on purpose. A skill for the user alone is lost if the harness does not even find it.
fn is_lost(outcome: &FileFate) -> bool {
    match outcome.cause() {
        Some(Cause::Excluded) => false,
        Some(Cause::NotRead) if outcome.is_skill() => true,
        _ => outcome.is_loss() && outcome.meant.is_some(),
    }
}
