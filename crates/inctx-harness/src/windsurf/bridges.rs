//! What `inctx sync` can build for Windsurf.

use std::path::PathBuf;

use inctx_files::World;

use crate::bridge::{BridgeSet, Bridges, Kind, MissingSource, RuleForm};

pub(super) const BRIDGES: Bridges = Bridges {
    home,
    rule_form: Some(&RULES),
    alternatives,
    ..Bridges::NONE
};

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

fn alternatives(world: &World, source: &MissingSource) -> Vec<BridgeSet> {
    match source.kind {
        Kind::Skill => Vec::new(),
        _ if source.is_personal => {
            source.chain_in(world, home(world).join("memories/global_rules.md"))
        }
        _ => source.rule(
            world,
            world.root(),
            &world.root().join(".windsurf/rules"),
            &RULES,
        ),
    }
}
