//! Proposals, as `memory review` and `dream` print them.

use inctx_files::World;
use inctx_memory::ProposalId;
use inctx_memory::proposal::{Proposal, Status};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::common::path;

#[derive(Serialize, JsonSchema)]
pub(crate) struct ReviewOutput {
    proposals: Vec<ProposalJson>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum ProposalTarget {
    Note,
    File,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct ProposalJson {
    /// A proposal that was not queued has no id.
    #[schemars(with = "Option<i64>")]
    id: Option<ProposalId>,
    path: String,
    target: ProposalTarget,
    diff: String,
    why: String,
    /// The number of sessions that showed the pattern.
    sessions: usize,
    /// The number of sessions that were read.
    of: usize,
    evidence: Vec<QuoteJson>,
    /// The tokens that the change adds to every request.
    resident_tokens: i64,
    /// Whether the words come only from tools' output.
    untrusted: bool,
    pattern: Option<String>,
    /// The status is `pending`, `accepted` or `rejected`.
    #[schemars(with = "String")]
    status: Status,
    author: String,
    agent: Option<String>,
    #[schemars(with = "String")]
    time: Timestamp,
    decided_by: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct QuoteJson {
    session: String,
    turn: usize,
    quote: String,
}

/// Returns a note's path as it is, and a rule file's as an absolute one, as all files' are in JSON.
pub(crate) fn target_path(world: &World, proposal: &Proposal) -> String {
    let draft = &proposal.draft;
    if draft.is_for_note() {
        draft.path.clone()
    } else {
        path(&world.root().join(&draft.path))
    }
}

impl ProposalJson {
    pub(crate) fn new(world: &World, proposal: &Proposal) -> Self {
        let draft = &proposal.draft;
        let grounds = draft.grounds.clone().unwrap_or_default();
        let evidence = grounds.evidence.into_iter().map(|one| QuoteJson {
            session: one.session,
            turn: one.turn,
            quote: one.quote,
        });
        Self {
            id: proposal.id,
            path: target_path(world, proposal),
            target: if draft.is_for_note() {
                ProposalTarget::Note
            } else {
                ProposalTarget::File
            },
            diff: draft.diff(),
            why: draft.why.clone(),
            sessions: grounds.sessions.len(),
            of: grounds.of,
            evidence: evidence.collect(),
            resident_tokens: grounds.resident_tokens,
            untrusted: grounds.is_untrusted,
            pattern: draft.grounds.is_some().then_some(grounds.pattern),
            status: proposal.status,
            author: proposal.author.clone(),
            agent: proposal.agent.clone(),
            time: proposal.created,
            decided_by: proposal.decided_by.clone(),
        }
    }
}

impl ReviewOutput {
    pub(crate) fn new(world: &World, proposals: &[Proposal]) -> Self {
        Self {
            proposals: proposals
                .iter()
                .map(|one| ProposalJson::new(world, one))
                .collect(),
        }
    }
}
