//! What `inctx sync` can build for Claude Code.
//!
//! From a subfolder it drops an import or a linked rule whose target is above. So `AGENTS.md` gets a link under a
//! name that it always reads, and rules are real files.

use std::path::PathBuf;

use inctx_files::World;

use crate::bridge::{
    Bridge, BridgeSet, Bridges, Kind, MissingSource, RuleForm, paths_field, quoted,
};
use crate::inventory::is_ignored;

pub(super) const BRIDGES: Bridges = Bridges {
    home,
    rule_form: Some(&RULES),
    alternatives,
    ..Bridges::NONE
};

static RULES: RuleForm = RuleForm {
    ending: ".md",
    fields,
    can_negate: true,
};

pub(super) fn home(world: &World) -> PathBuf {
    world
        .path_variable("CLAUDE_CONFIG_DIR")
        .unwrap_or_else(|| world.home.join(".claude"))
}

fn fields(globs: &[String]) -> String {
    let plain: Vec<_> = globs
        .iter()
        .map(String::as_str)
        .filter(|glob| !glob.starts_with('!'))
        .collect();
    // Copilot reads this folder too, and takes `!a` as all but `a`. It prefers `applyTo`.
    let for_copilot =
        (plain.len() < globs.len()).then(|| format!("applyTo: {}\n", quoted(&plain.join(","))));
    paths_field(globs) + &for_copilot.unwrap_or_default()
}

fn alternatives(world: &World, source: &MissingSource) -> Vec<BridgeSet> {
    let base = if source.globs.is_empty() || source.is_personal {
        &source.holder
    } else {
        world.root()
    };
    let folder = if source.is_personal {
        home(world)
    } else {
        base.join(".claude")
    };
    let main = folder.join("CLAUDE.md");
    let rule = || source.rule(world, base, &folder.join("rules"), &RULES);
    match source.kind {
        Kind::Skill if source.is_personal => source.skill_link(folder.join("skills")),
        Kind::Skill => source.skill_link(source.holder.join(".claude/skills")),
        Kind::File if source.is_personal => {
            vec![
                source.link(main.clone()),
                vec![Bridge::Import {
                    at: main,
                    line: format!("@{}", source.name(world)),
                }],
            ]
        }
        Kind::File => [
            vec![source.link(base.join("CLAUDE.md")), source.link(main)],
            rule(),
        ]
        .concat(),
        // Where git ignores the folder, a copy could go stale unseen. A link cannot, though it works only from the root.
        Kind::Rule
            if !source.is_personal
                && source.holder == base
                && is_ignored(world, &folder.join("rules/rule.md")) =>
        {
            let mut alternatives = rule();
            let link = source.link(alternatives[0][0].at().to_owned());
            alternatives.push(link);
            alternatives
        }
        Kind::Rule | Kind::Import => rule(),
    }
}
