//! What `inctx sync` can build for Windsurf.

use std::path::PathBuf;

use inctx_core::internal::World;

use crate::bridge::{Bridges, Kind, Lack, RuleForm, Way};

pub(super) const BRIDGES: Bridges = Bridges { home, rule_form: Some(&RULES), ways, ..Bridges::NONE };

static RULES: RuleForm = RuleForm {
    ending: ".md",
    fields: |globs| match globs {
        [] => "trigger: always_on\n".into(),
        _ => format!("trigger: glob\nglobs: {}\n", globs.join(",")),
    },
    can_negate: false,
};

pub(super) fn home(world: &World) -> PathBuf {
    world.home.join(".codeium/windsurf")
}

fn ways(world: &World, lack: &Lack) -> Vec<Way> {
    match lack.kind {
        Kind::Skill => Vec::new(),
        _ if lack.is_personal => lack.chain_in(world, home(world).join("memories/global_rules.md")),
        _ => lack.rule(world, world.root(), &world.root().join(".windsurf/rules"), &RULES),
    }
}
