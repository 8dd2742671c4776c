//! What `inctx sync` can build for Copilot CLI.

use inctx_core::internal::World;

use super::home;
use crate::bridge::{Bridges, Kind, Lack, RuleForm, Way, quoted};

pub(crate) const BRIDGES: Bridges = Bridges { home, rule_form: Some(&RULES), ways, ..Bridges::NONE };

static RULES: RuleForm = RuleForm {
    ending: ".instructions.md",
    fields: |globs| format!("applyTo: {}\n", quoted(&if globs.is_empty() { "**".into() } else { globs.join(",") })),
    can_negate: false,
};

fn ways(world: &World, lack: &Lack) -> Vec<Way> {
    let (base, folder) =
        if lack.is_personal { (&*lack.holder, home(world)) } else { (world.root(), world.root().join(".github")) };
    let rule = || lack.rule(world, base, &folder.join("instructions"), &RULES);
    match lack.kind {
        Kind::Skill if lack.holder == base => lack.skill_link(folder.join("skills")),
        Kind::Skill => Vec::new(),
        Kind::File if lack.is_personal => [vec![lack.link(folder.join("copilot-instructions.md"))], rule()].concat(),
        _ => rule(),
    }
}
