//! What `inctx sync` can build for Cursor.

use inctx_files::World;

use crate::bridge::{BridgeSet, Bridges, Kind, MissingSource, RuleForm};

pub(super) const BRIDGES: Bridges = Bridges {
    home: |world| world.home.join(".cursor"),
    rule_form: Some(&RULES),
    alternatives,
    ..Bridges::NONE
};

/// Cursor's pages show globs without quotes.
static RULES: RuleForm = RuleForm {
    ending: ".mdc",
    fields: |globs| match globs {
        [] => "alwaysApply: true\n".into(),
        _ => format!("globs: {}\nalwaysApply: false\n", globs.join(",")),
    },
    can_negate: false,
};

fn alternatives(world: &World, source: &MissingSource) -> Vec<BridgeSet> {
    let base = if source.is_personal {
        &source.holder
    } else {
        world.root()
    };
    if source.kind == Kind::Skill {
        Vec::new()
    } else {
        source.rule(world, base, &base.join(".cursor/rules"), &RULES)
    }
}
