//! What `inctx sync` can build for Gemini CLI. It reads a project's settings only in the folder where it starts, so
//! `context.fileName` would not work from a subfolder; an import does.

use std::path::PathBuf;

use inctx_files::{World, paths};

use crate::bridge::{Bridge, BridgeSet, Bridges, Kind, MissingSource};

pub(super) const BRIDGES: Bridges = Bridges {
    home,
    alternatives,
    ..Bridges::NONE
};

pub(super) fn home(world: &World) -> PathBuf {
    world
        .path_variable("GEMINI_CLI_HOME")
        .unwrap_or_else(|| world.home.clone())
        .join(".gemini")
}

fn alternatives(world: &World, source: &MissingSource) -> Vec<BridgeSet> {
    let at = source.holder.join("GEMINI.md");
    match source.kind {
        Kind::Skill if source.is_personal => source.skill_link(home(world).join("skills")),
        Kind::Skill => source.skill_link(source.holder.join(".gemini/skills")),
        _ if source.is_personal => source.chain_in(world, home(world).join("GEMINI.md")),
        _ if source.is_resident() => {
            let line = format!("@./{}", paths::route(&source.holder, &source.path));
            let copy = source.copy(world, &at);
            vec![vec![Bridge::Import { at, line }], vec![copy]]
        }
        _ => Vec::new(),
    }
}
