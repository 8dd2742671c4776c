//! What `inctx sync` can build for Pi, which has no imports and no rules with a scope.

use std::path::PathBuf;

use inctx_core::internal::World;

use crate::bridge::{Bridges, Lack, Way};

pub(super) const BRIDGES: Bridges = Bridges { home, ways, ..Bridges::NONE };

pub(super) fn home(world: &World) -> PathBuf {
    world.path_variable("PI_CODING_AGENT_DIR").unwrap_or_else(|| world.home.join(".pi/agent"))
}

fn ways(world: &World, lack: &Lack) -> Vec<Way> {
    if lack.is_personal {
        lack.chain_in(world, home(world).join("AGENTS.md"))
    } else {
        lack.overriding(world).into_iter().collect()
    }
}
