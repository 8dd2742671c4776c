//! What `inctx sync` can build for Claude Code.
//!
//! From a subfolder it drops an import or a linked rule whose target is above. So `AGENTS.md` gets a link under a
//! name that it always reads, and rules are real files.

use std::path::PathBuf;

use inctx_core::internal::World;

use crate::bridge::{Bridge, Bridges, Kind, Lack, RuleForm, Way, paths_field, quoted};
use crate::inventory::is_ignored;

pub(super) const BRIDGES: Bridges = Bridges { home, rule_form: Some(&RULES), ways, ..Bridges::NONE };

static RULES: RuleForm = RuleForm { ending: ".md", fields, can_negate: true };

pub(super) fn home(world: &World) -> PathBuf {
    world.path_variable("CLAUDE_CONFIG_DIR").unwrap_or_else(|| world.home.join(".claude"))
}

fn fields(globs: &[String]) -> String {
    let plain: Vec<_> = globs.iter().map(String::as_str).filter(|glob| !glob.starts_with('!')).collect();
    // Copilot reads this folder too, and takes `!a` as all but `a`. It prefers `applyTo`.
    let for_copilot = (plain.len() < globs.len()).then(|| format!("applyTo: {}\n", quoted(&plain.join(","))));
    paths_field(globs) + &for_copilot.unwrap_or_default()
}

fn ways(world: &World, lack: &Lack) -> Vec<Way> {
    let base = if lack.globs.is_empty() || lack.is_personal { &lack.holder } else { world.root() };
    let folder = if lack.is_personal { home(world) } else { base.join(".claude") };
    let main = folder.join("CLAUDE.md");
    let rule = || lack.rule(world, base, &folder.join("rules"), &RULES);
    match lack.kind {
        Kind::Skill if lack.is_personal => lack.skill_link(folder.join("skills")),
        Kind::Skill => lack.skill_link(lack.holder.join(".claude/skills")),
        Kind::File if lack.is_personal => {
            vec![lack.link(main.clone()), vec![Bridge::Import { at: main, line: format!("@{}", lack.name(world)) }]]
        }
        Kind::File => [vec![lack.link(base.join("CLAUDE.md")), lack.link(main)], rule()].concat(),
        // Where git ignores the folder, a copy could go stale unseen. A link cannot, though it works only from the root.
        Kind::Rule if !lack.is_personal && lack.holder == base && is_ignored(world, &folder.join("rules/rule.md")) => {
            let mut ways = rule();
            let link = lack.link(ways[0][0].at().to_owned());
            ways.push(link);
            ways
        }
        Kind::Rule | Kind::Import => rule(),
    }
}
