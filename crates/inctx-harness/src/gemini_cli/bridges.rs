//! What `inctx sync` can build for Gemini CLI. It reads a project's settings only in the folder where it starts, so
//! `context.fileName` would not work from a subfolder; an import does.

use std::path::PathBuf;

use inctx_core::internal::{World, paths};

use crate::bridge::{Bridge, Bridges, Kind, Lack, Way};

pub(super) const BRIDGES: Bridges = Bridges { home, ways, ..Bridges::NONE };

pub(super) fn home(world: &World) -> PathBuf {
    world.path_variable("GEMINI_CLI_HOME").unwrap_or_else(|| world.home.clone()).join(".gemini")
}

fn ways(world: &World, lack: &Lack) -> Vec<Way> {
    let at = lack.holder.join("GEMINI.md");
    match lack.kind {
        Kind::Skill if lack.is_personal => lack.skill_link(home(world).join("skills")),
        Kind::Skill => lack.skill_link(lack.holder.join(".gemini/skills")),
        _ if lack.is_personal => lack.chain_in(world, home(world).join("GEMINI.md")),
        _ if lack.is_resident() => {
            let line = format!("@./{}", paths::route(&lack.holder, &lack.path));
            let copy = lack.copy(world, &at);
            vec![vec![Bridge::Import { at, line }], vec![copy]]
        }
        _ => Vec::new(),
    }
}
