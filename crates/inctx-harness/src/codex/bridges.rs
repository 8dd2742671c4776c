//! What `inctx sync` can build for Codex, which has no imports and no rules with a scope.

use std::path::PathBuf;

use inctx_edit::settings::Setting;
use inctx_files::{World, paths};

use super::files::DEFAULT_BUDGET;
use crate::bridge::{Bridge, BridgeSet, Bridges, Kind, MissingSource};

pub(super) const BRIDGES: Bridges = Bridges {
    home,
    alternatives,
    caveat: |bridge| {
        bridge
            .at()
            .ends_with("config.toml")
            .then_some("Codex reads a project's settings only once it is trusted.")
    },
    ..Bridges::NONE
};

/// More than the markers and the label that a copy adds to a source.
const LABEL_BYTES: usize = 512;

pub(super) fn home(world: &World) -> PathBuf {
    world
        .path_variable("CODEX_HOME")
        .unwrap_or_else(|| world.home.join(".codex"))
}

fn alternatives(world: &World, source: &MissingSource) -> Vec<BridgeSet> {
    let folder = if source.is_personal {
        home(world)
    } else {
        world.root().join(".codex")
    };
    let set = |setting| {
        vec![Bridge::Setting {
            at: folder.join("config.toml"),
            setting,
        }]
    };
    let room = || {
        let shared: usize = source
            .chain(world)
            .iter()
            .map(|source| world.size(&source.path) + LABEL_BYTES)
            .sum();
        let overrides = paths::down(world.root(), &source.holder)
            .into_iter()
            .map(|above| above.join("AGENTS.override.md"));
        let own: usize = overrides
            .filter(|path| !world.is_bridge(path))
            .map(|path| world.size(&path))
            .sum();
        set(Setting::value(
            &["project_doc_max_bytes"],
            (shared + own).next_multiple_of(DEFAULT_BUDGET),
        ))
    };
    match source.kind {
        Kind::Skill if source.is_cut => vec![set(Setting::value(
            &["features", "omit_skill_descriptions"],
            false,
        ))],
        Kind::Skill => Vec::new(),
        _ if source.is_personal => source.chain_in(world, folder.join("AGENTS.md")),
        _ if source.is_cut => vec![room()],
        _ => source
            .overriding(world)
            .map(|copies| vec![copies.clone(), [copies, room()].concat()])
            .unwrap_or_default(),
    }
}
