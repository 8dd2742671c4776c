//! Which harnesses a run is for, and their record in `inctx.toml`. A bridge is no sign of use, so nothing else tells
//! the other commands of them.

use inctx_edit::settings::Setting;
use inctx_files::World;
use inctx_harness::bridge::Bridge;
use inctx_harness::config::{self, Config};
use inctx_harness::inventory::Inventory;
use inctx_harness::team::{Basis, Team};
use inctx_harness::{HARNESSES, Selected};

use super::Request;
use super::plan::Plan;

pub(super) struct Choice {
    pub harnesses: Vec<Selected>,
    /// Whether `inctx.toml` has a list already.
    pub is_listed: bool,
    pub remarks: Vec<String>,
    /// Those whose own files the repository has, which a first list would hide from the other commands.
    passed_over: Vec<&'static str>,
}

fn has(all: &[Selected], name: &str) -> bool {
    all.iter().any(|selected| selected.harness.name == name)
}

impl Choice {
    /// A harness stays once it is `synced`, until someone takes it off the list. `world` has what earlier runs wrote.
    pub(super) fn new(
        world: &World,
        request: &Request,
        inventory: &Inventory,
        synced: &[String],
        adopters: Vec<Selected>,
    ) -> Self {
        let usual = Team::choose(world, &[], inventory);
        let is_listed = !request.user && usual.basis != Basis::Found;
        let synced = synced
            .iter()
            .filter_map(|name| name.parse::<Selected>().ok());
        let stays = |one: &Selected| !is_listed || has(&usual.harnesses, one.harness.name);
        let kept: Vec<_> = synced.filter(stays).chain(adopters).collect();
        let is_installed = |selected: &Selected| {
            let home = (selected.harness.bridges.home)(world);
            // Where two share a folder, it is a sign of the first alone.
            let owner = HARNESSES
                .iter()
                .find(|other| (other.bridges.home)(world) == home);
            let is_own = owner.is_some_and(|owner| owner.name == selected.harness.name);
            let sign = if is_own {
                home.clone()
            } else {
                world.home.join(format!(".{}", selected.harness.name))
            };
            world.is_folder(&sign) && !home.ends_with(".agents")
        };
        let is_signed = |found: &Selected| inventory.signs.contains(found.harness.name);
        let first = if !request.harnesses.is_empty() {
            Team::choose(world, &request.harnesses, inventory).harnesses
        } else if request.user {
            HARNESSES
                .into_iter()
                .map(Selected::from)
                .filter(is_installed)
                .collect()
        } else if is_listed || kept.is_empty() {
            usual.harnesses.clone()
        } else {
            // Once some are known, `AGENTS.md` alone suggests no other.
            usual
                .harnesses
                .iter()
                .filter(|found| is_signed(found))
                .cloned()
                .collect()
        };
        let mut harnesses = [first, kept].concat();
        // In this order a later harness can use an earlier one's bridges, and the order of flags changes nothing.
        harnesses.sort_by_key(|selected| {
            HARNESSES
                .iter()
                .position(|harness| harness.name == selected.harness.name)
        });
        harnesses.dedup_by_key(|selected| selected.harness.name);
        let passed_over = inventory
            .signs
            .iter()
            .copied()
            .filter(|name| !is_listed && !has(&harnesses, name))
            .collect();
        let remarks = world
            .diagnostics
            .notes()
            .into_iter()
            .filter(|note| note.path.is_none())
            .map(|note| note.message)
            .collect();
        Self {
            harnesses,
            is_listed,
            remarks,
            passed_over,
        }
    }

    /// Adds to the plan those that no person has listed in `bare`, and returns a note on those that are left out.
    pub(super) fn record(&self, bare: &World, plan: &mut Plan) -> Option<String> {
        let at = bare.root().join(config::FILE_NAME);
        let listed = Config::read(bare).harnesses;
        for selected in self
            .harnesses
            .iter()
            .filter(|selected| !has(&listed, selected.harness.name))
        {
            let setting = Setting::item(&["harnesses"], selected.label());
            plan.add(
                selected.harness,
                &[Bridge::Setting {
                    at: at.clone(),
                    setting,
                }],
            );
        }
        (!self.passed_over.is_empty()).then(|| {
            format!(
                "From now on inctx looks only at the harnesses in {}. This repository has files of others too, which \
                 `inctx sync --harness {}` adds.",
                config::FILE_NAME,
                self.passed_over.join(",")
            )
        })
    }
}
