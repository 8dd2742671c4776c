//! What a harness would lack, from each folder that a session may start in.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::PathBuf;

use inctx_core::internal::{Via, World};
use inctx_core::{Cause, Evidence};
use inctx_edit::{Draft, Lock, settings};
use inctx_harness::Selected;
use inctx_harness::bridge::{Bridge, Kind, Lack, MARK};
use inctx_harness::inventory::Inventory;
use inctx_harness::survey::{Outcome, Survey};

use super::plan::Plan;

/// The files without any bridge, on which plans are tried.
pub(super) struct Stage {
    pub bare: Draft,
    lock: Lock,
    inventory: Inventory,
    /// The folders, other than the root, that sessions start in. Some do not exist, and stand for any subfolder.
    starts: BTreeSet<PathBuf>,
    is_user: bool,
}

pub(super) struct View {
    pub root: Survey,
    /// By real path.
    pub losses: BTreeMap<OsString, Loss>,
}

pub(super) struct Loss {
    pub lack: Lack,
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

impl Stage {
    pub(super) fn new(bare: Draft, lock: &Lock, inventory: Inventory, is_user: bool) -> Self {
        let world = bare.world();
        let holders = inventory.holders(&world);
        let below = holders.iter().copied().chain([&*world.cwd]).map(|folder| folder.join("inctx-any-subfolder"));
        let starts = holders.iter().map(PathBuf::from).chain(below).filter(|_| !is_user).collect();
        Self { bare, lock: lock.emptied(), inventory, starts, is_user }
    }

    /// The files with these bridges, and the paths at which a person's file is in the way.
    pub(super) fn with(&self, plan: &Plan) -> (World, Vec<PathBuf>) {
        let (mut draft, mut lock) = (self.bare.clone(), self.lock.clone());
        let wanted = plan.wanted(&self.bare.world());
        // A generated rule that the lock has lost is a conflict to show, and no reason to write a second one.
        for path in wanted.keys().filter(|path| self.bare.text(path).is_some_and(|text| text.contains(MARK))) {
            draft.put(path, None);
        }
        let blocked = lock.reconcile(&mut draft, &wanted).into_iter().map(|conflict| conflict.change.path).collect();
        let world = draft.world();
        lock.mark(&draft, &world);
        (world, blocked)
    }

    /// Why a setting cannot be made. It must not hold up the others in its file.
    pub(super) fn refusal(&self, bridge: &Bridge) -> Option<settings::Error> {
        let Bridge::Setting { at, setting } = bridge else { return None };
        let text = self.bare.text(&self.lock.settings_file(&self.bare, at)).unwrap_or_default();
        setting.added_to(at, &text).err()
    }

    pub(super) fn root_survey(&self, world: &World, selected: &Selected) -> Survey {
        Survey::of(world, selected, &self.inventory)
    }

    pub(super) fn view(&self, world: &World, selected: &Selected) -> View {
        let (root, mut losses) = (self.root_survey(world, selected), BTreeMap::new());
        self.add_losses(world, &root, true, &mut losses);
        // An editor is opened at the root, whatever folder the work is in.
        for folder in self.starts.iter().filter(|_| selected.harness.evidence != Evidence::Documented) {
            let survey = Survey::of(&world.starting_in(folder), selected, &Inventory::default());
            self.add_losses(world, &survey, false, &mut losses);
        }
        View { root, losses }
    }

    fn add_losses(&self, world: &World, survey: &Survey, is_from_root: bool, losses: &mut BTreeMap<OsString, Loss>) {
        for (real, outcome) in survey.outcomes.iter().filter(|(_, outcome)| is_lost(outcome)) {
            let Some(lack) = Lack::of(world, outcome).filter(|lack| lack.is_personal == self.is_user) else { continue };
            let importer = match outcome.meant.as_ref().and_then(|meant| meant.via.last()) {
                Some(Via::Import { by, .. }) if lack.kind == Kind::Import => {
                    survey.outcomes.get(world.real(by).as_os_str())
                }
                _ => None,
            };
            let remedy = outcome.cut_piece().and_then(|piece| piece.cut.as_ref()).map(|cut| &cut.remedy);
            let told = outcome.absence.as_ref().map(|absence| (&absence.why, &absence.fix));
            let Some((why, fix)) = told.or(remedy.map(|remedy| (&remedy.why, &remedy.fix))) else { continue };
            let follows_importer = importer.is_some_and(|importer| importer.absence.is_some());
            let (why, fix) = (why.clone(), fix.clone());
            losses
                .entry(real.clone())
                .or_insert(Loss { lack, count: 0, is_from_root, follows_importer, why, fix })
                .count += 1;
        }
    }
}

/// What a setting turns off is off on purpose. A skill for the user alone is lost if the harness does not even find it.
fn is_lost(outcome: &Outcome) -> bool {
    match outcome.cause() {
        Some(Cause::Excluded) => false,
        Some(Cause::NotRead) if outcome.is_skill() => true,
        _ => outcome.is_loss() && outcome.meant.is_some(),
    }
}
