//! Custom subagents, from `.claude/agents`.

use std::collections::BTreeMap;

use inctx_context::skill::Skill;
use inctx_context::{Piece, Reason};
use inctx_files::frontmatter::Repair;
use inctx_files::{Walk, World, paths};

use super::settings::Setup;
use super::text;

/// The agents are keyed by name. An agent's file has the form of a skill's.
pub(super) struct Agents(BTreeMap<String, Skill>);

/// What a subagent's first request holds.
pub(super) struct Brief {
    pub prompt: Option<Piece>,
    pub files: Files,
    pub preloaded_skills: Vec<String>,
    pub lists_skills: bool,
}

pub(super) enum Files {
    All,
    Managed,
    None,
}

impl Agents {
    /// Managed agents beat the project's, nearer ones beat farther, and the user's come last.
    pub(super) fn discover(world: &World, setup: &Setup) -> Self {
        let mut folders: Vec<_> = setup
            .listed_folders(world, "agents")
            .into_iter()
            .map(|f| (String::new(), f))
            .collect();
        folders[1..].rotate_left(1);
        folders.extend(
            setup
                .plugins(world)
                .into_iter()
                .map(|(name, folder)| (name + ":", folder.join("agents"))),
        );
        let mut agents = BTreeMap::new();
        for (prefix, folder) in folders {
            let files = world
                .files_under(&folder, Walk::ALL)
                .into_iter()
                .filter(|path| paths::name(path).ends_with(".md"));
            let found = files.filter_map(|path| {
                Skill::strict(
                    world,
                    &path,
                    Repair::QuoteValuesAndMore,
                    &["name", "description"],
                )
            });
            for mut agent in found {
                agent.name.insert_str(0, &prefix);
                agents.entry(agent.name.to_lowercase()).or_insert(agent);
            }
        }
        Self(agents)
    }

    pub(super) fn listing(&self) -> Vec<Piece> {
        self.0
            .values()
            .map(Skill::agent_entry)
            .map(text::with_dashes_noted)
            .collect()
    }

    pub(super) fn brief(&self, world: &World, kind: &str) -> Brief {
        let Some(agent) = self.0.get(&kind.to_lowercase()) else {
            if !["general-purpose", "claude", "Explore", "Plan"].contains(&kind) {
                world.diagnostics.remark(format!(
                    "Claude Code has no subagent `{kind}` here; a general-purpose one is shown."
                ));
            }
            let files = if matches!(kind, "Explore" | "Plan") {
                Files::None
            } else {
                Files::All
            };
            return Brief {
                prompt: None,
                files,
                preloaded_skills: Vec::new(),
                lists_skills: true,
            };
        };
        let names_skill_tool = |key| {
            agent
                .fields
                .list(key)
                .iter()
                .any(|tool| tool == "Skill" || tool == "*")
        };
        Brief {
            prompt: Some(Piece::file(text::body(&agent.document), Reason::Start)),
            files: if agent.fields.is_true("omitClaudeMd") {
                Files::Managed
            } else {
                Files::All
            },
            preloaded_skills: agent.fields.list("skills"),
            lists_skills: (agent.fields.get("tools").is_none() || names_skill_tool("tools"))
                && !names_skill_tool("disallowedTools"),
        }
    }
}
