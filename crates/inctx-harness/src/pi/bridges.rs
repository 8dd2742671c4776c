//! What `inctx sync` can build for Pi, which has no imports and no rules with a scope.

use std::path::PathBuf;

use inctx_files::World;

use crate::bridge::{BridgeSet, Bridges, MissingSource};

pub(super) const BRIDGES: Bridges = Bridges {
    home,
    alternatives,
    ..Bridges::NONE
};

pub(super) fn home(world: &World) -> PathBuf {
    world
        .path_variable("PI_CODING_AGENT_DIR")
        .unwrap_or_else(|| world.home.join(".pi/agent"))
}

fn alternatives(world: &World, source: &MissingSource) -> Vec<BridgeSet> {
    if source.is_personal {
        source.chain_in(world, home(world).join("AGENTS.md"))
    } else {
        source.overriding(world).into_iter().collect()
    }
}
