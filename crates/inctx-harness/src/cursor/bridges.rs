//! What `inctx sync` can build for Cursor.

use inctx_core::internal::World;

use crate::bridge::{Bridges, Kind, Lack, RuleForm, Way};

pub(super) const BRIDGES: Bridges =
    Bridges { home: |world| world.home.join(".cursor"), rule_form: Some(&RULES), ways, ..Bridges::NONE };

/// Its pages show globs without quotes.
static RULES: RuleForm = RuleForm {
    ending: ".mdc",
    fields: |globs| match globs {
        [] => "alwaysApply: true\n".into(),
        _ => format!("globs: {}\nalwaysApply: false\n", globs.join(",")),
    },
    can_negate: false,
};

fn ways(world: &World, lack: &Lack) -> Vec<Way> {
    let base = if lack.is_personal { &lack.holder } else { world.root() };
    if lack.kind == Kind::Skill { Vec::new() } else { lack.rule(world, base, &base.join(".cursor/rules"), &RULES) }
}
