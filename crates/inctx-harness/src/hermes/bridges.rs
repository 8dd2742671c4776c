//! What `inctx sync` can build for Hermes. It reads one file at the start, and looks upward only for `.hermes.md`.

use std::path::PathBuf;

use inctx_core::internal::World;

use crate::bridge::{Bridges, Kind, Lack, Way};

pub(super) const BRIDGES: Bridges = Bridges {
    home,
    ways,
    caveat: |bridge| {
        let caveat = "SOUL.md also gives Hermes its persona, and replaces the built-in one.";
        bridge.at().ends_with("SOUL.md").then_some(caveat)
    },
    ..Bridges::NONE
};

pub(super) fn home(world: &World) -> PathBuf {
    world.path_variable("HERMES_HOME").unwrap_or_else(|| world.home.join(".hermes"))
}

fn ways(world: &World, lack: &Lack) -> Vec<Way> {
    match lack.kind {
        Kind::Skill if lack.is_personal => lack.skill_link(home(world).join("skills")),
        // Its only list of skills is for all projects.
        Kind::Skill => Vec::new(),
        _ if lack.is_personal => lack.chain_in(world, home(world).join("SOUL.md")),
        _ => lack.chain_in(world, lack.holder.join(".hermes.md")),
    }
}
