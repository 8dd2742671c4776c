//! What `inctx sync` can build for Copilot CLI.

use inctx_files::World;

use super::home;
use crate::bridge::{BridgeSet, Bridges, Kind, MissingSource, RuleForm, quoted};

pub(crate) const BRIDGES: Bridges = Bridges {
    home,
    rule_form: Some(&RULES),
    alternatives,
    ..Bridges::NONE
};

static RULES: RuleForm = RuleForm {
    ending: ".instructions.md",
    fields: |globs| {
        format!(
            "applyTo: {}\n",
            quoted(&if globs.is_empty() {
                "**".into()
            } else {
                globs.join(",")
            })
        )
    },
    can_negate: false,
};

fn alternatives(world: &World, source: &MissingSource) -> Vec<BridgeSet> {
    let (base, folder) = if source.is_personal {
        (&*source.holder, home(world))
    } else {
        (world.root(), world.root().join(".github"))
    };
    let rule = || source.rule(world, base, &folder.join("instructions"), &RULES);
    match source.kind {
        Kind::Skill if source.holder == base => source.skill_link(folder.join("skills")),
        Kind::Skill => Vec::new(),
        Kind::File if source.is_personal => [
            vec![source.link(folder.join("copilot-instructions.md"))],
            rule(),
        ]
        .concat(),
        _ => rule(),
    }
}
