//! What a subagent starts with. Most kinds get none of the instruction files.

use std::sync::Arc;

use inctx_context::skill::Skill;
use inctx_context::{Piece, Pieces, Reason, Source};
use inctx_files::{World, frontmatter};

/// Each field says whether the subagent gets that part of its parent's system message.
struct Inherited {
    agents: bool,
    skills: bool,
    files: bool,
}

impl Inherited {
    fn by_built_in(world: &World, kind: &str) -> Self {
        match kind.to_lowercase().as_str() {
            "explore" => Self {
                agents: false,
                skills: false,
                files: false,
            },
            "task" | "code-review" | "research" | "security-review" => Self {
                agents: true,
                skills: true,
                files: false,
            },
            other => {
                if other != "general-purpose" {
                    world.diagnostics.remark(format!(
                        "Copilot CLI has no subagent `{kind}` here; a general-purpose one is shown."
                    ));
                }
                Self {
                    agents: true,
                    skills: true,
                    files: true,
                }
            }
        }
    }

    fn by_custom(agent: &Skill) -> Self {
        let tools = agent.fields.list("tools");
        let has_tool = |name: &str| {
            agent.fields.get("tools").is_none()
                || tools.iter().any(|tool| tool == name || tool == "*")
        };
        Self {
            agents: has_tool("task"),
            skills: has_tool("skill"),
            files: agent.fields.is_true("include-custom-instructions"),
        }
    }
}

/// Returns the list of agents, a custom agent's own prompt, the list of skills and the files, as far as it gets them.
pub(super) fn first_request(
    world: &World,
    parent: &Pieces,
    agents: &[Skill],
    kind: &str,
) -> Pieces {
    let custom = agents.iter().find(|agent| agent.name == kind);
    let inherited = match custom {
        Some(agent) => Inherited::by_custom(agent),
        None => Inherited::by_built_in(world, kind),
    };
    let mut pieces = Pieces::new();
    if inherited.agents {
        pieces.extend(
            parent
                .iter()
                .filter(|piece| piece.source == Source::AgentEntry)
                .cloned(),
        );
    }
    if let Some(agent) = custom {
        pieces.push(Arc::new(Piece::file(
            frontmatter::body(&agent.document),
            Reason::Start,
        )));
    }
    for piece in parent {
        let is_inherited = match piece.source {
            Source::AgentEntry => false,
            Source::SkillEntry => inherited.skills,
            _ => inherited.files,
        };
        if is_inherited {
            pieces.push(Arc::clone(piece));
        }
    }
    pieces
}
