//! What `dream` prints.

use inctx_analyst::SYSTEM_PROMPT;
use inctx_dream::effects::{Effect, Rate};
use inctx_files::World;
use inctx_memory::ProposalId;
use schemars::JsonSchema;
use serde::Serialize;

use super::common::document;
use super::proposals::{ProposalJson, target_path};
use crate::render::dream::{Dream, Outgoing, Spent};

#[derive(Serialize, JsonSchema)]
pub(super) struct DreamOutput {
    /// The most worthwhile comes first.
    proposals: Vec<ProposalJson>,
    read: ReadJson,
    /// It is null where no analyst was asked.
    model: Option<SpentJson>,
    /// It is there for `--dry-run` with an agent or a model.
    outgoing: Option<OutgoingJson>,
}

#[derive(Serialize, JsonSchema)]
struct ReadJson {
    transcripts: usize,
    new: usize,
    sessions: usize,
}

#[derive(Serialize, JsonSchema)]
struct SpentJson {
    tokens: usize,
    answered: usize,
    malformed: usize,
    dropped: usize,
    complete: bool,
    error: Option<String>,
    /// This many questions have no answer file yet, or were not sent.
    waiting: usize,
}

#[derive(Serialize, JsonSchema)]
struct OutgoingJson {
    url: String,
    system: &'static str,
    requests: Vec<String>,
    tokens: usize,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct EffectsOutput {
    effects: Vec<EffectJson>,
}

#[derive(Serialize, JsonSchema)]
struct EffectJson {
    #[schemars(with = "Option<i64>")]
    id: Option<ProposalId>,
    path: String,
    accepted: Option<String>,
    before: Option<RateJson>,
    since: Option<RateJson>,
}

#[derive(Serialize, JsonSchema)]
struct RateJson {
    sessions: usize,
    of: usize,
}

fn spent(spent: &Spent) -> SpentJson {
    let progress = &spent.progress;
    SpentJson {
        tokens: spent.tokens,
        answered: progress.answered,
        malformed: progress.malformed,
        dropped: progress.dropped,
        complete: progress.waiting + progress.malformed == 0,
        error: spent.error.clone(),
        waiting: progress.waiting,
    }
}

fn outgoing(outgoing: &Outgoing) -> OutgoingJson {
    OutgoingJson {
        url: outgoing.address.clone(),
        system: SYSTEM_PROMPT,
        requests: outgoing
            .questions
            .iter()
            .map(|question| question.text.clone())
            .collect(),
        tokens: outgoing.tokens(),
    }
}

pub(crate) fn dream(world: &World, dream: &Dream) -> String {
    let output = DreamOutput {
        proposals: dream
            .proposals
            .iter()
            .map(|one| ProposalJson::new(world, one))
            .collect(),
        read: ReadJson {
            transcripts: dream.transcripts,
            new: dream.new,
            sessions: dream.sessions,
        },
        model: dream.spent.as_ref().map(spent),
        outgoing: dream.outgoing.as_ref().map(outgoing),
    };
    document(world, output)
}

pub(crate) fn effects(world: &World, all: &[Effect]) -> String {
    let rate = |rate: Rate| RateJson {
        sessions: rate.sessions,
        of: rate.of,
    };
    let mut effects = Vec::new();
    for effect in all {
        effects.push(EffectJson {
            id: effect.proposal.id,
            path: target_path(world, effect.proposal),
            accepted: effect.proposal.decided.map(|time| time.to_string()),
            before: effect.rates.map(|rates| rate(rates.before)),
            since: effect.rates.map(|rates| rate(rates.since)),
        });
    }
    document(world, EffectsOutput { effects })
}
