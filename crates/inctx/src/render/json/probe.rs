//! What `probe` prints.

use inctx_context::{Evidence, tokens};
use inctx_files::World;
use inctx_run::probe::{Extent, Observed, Probed};
use inctx_run::replay::Replayed;
use schemars::JsonSchema;
use serde::Serialize;

use super::common::{document, path};
use super::explain::{AbsenceJson, CutJson, PieceFields};
use crate::render::probe::told;

#[derive(Serialize, JsonSchema)]
pub(super) struct ProbeOutput {
    cwd: String,
    harnesses: Vec<ProbedJson>,
}

#[derive(Serialize, JsonSchema)]
struct ProbedJson {
    name: &'static str,
    /// The version that is installed.
    version: Option<String>,
    predicted_version: Option<&'static str>,
    #[schemars(with = "String")]
    evidence: Evidence,
    requests: Vec<ObservedRequestJson>,
    absent: Vec<AbsenceJson>,
    differences: Vec<DifferenceJson>,
    /// The files that would load, and that the scratch copy could not have.
    unreproduced: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct ObservedRequestJson {
    after: String,
    pieces: Vec<ObservedPieceJson>,
}

#[derive(Serialize, JsonSchema)]
struct ObservedPieceJson {
    #[serde(flatten)]
    fields: PieceFields,
    text: Option<String>,
}

/// Where a request first differs from the prediction for one source, which is `whole`, `cut` or `absent` in each.
#[derive(Serialize, JsonSchema)]
struct DifferenceJson {
    /// The number of the request, counted from 1.
    request: usize,
    after: String,
    path: String,
    is_entry: bool,
    #[schemars(with = "String")]
    predicted: Extent,
    #[schemars(with = "String")]
    observed: Extent,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct ReplayOutput {
    cases: Vec<ReplayedJson>,
}

#[derive(Serialize, JsonSchema)]
struct ReplayedJson {
    path: String,
    harness: String,
    /// The outcome is `same`, `drift`, `failed`, `skipped` or `recorded`.
    outcome: &'static str,
    detail: Option<String>,
}

fn piece(piece: &Observed, with_text: bool) -> ObservedPieceJson {
    ObservedPieceJson {
        fields: PieceFields {
            source: piece.source,
            path: piece.path.as_ref().map(path),
            sha256: piece.sha256.clone(),
            reason: piece.reason,
            trigger: piece.trigger.as_ref().map(path),
            evidence: Evidence::Observed,
            bytes: piece.text.len(),
            tokens: tokens(&piece.text),
            cut: piece.cut.map(|cut| CutJson {
                kept_bytes: cut.kept_bytes,
                total_bytes: cut.total_bytes,
            }),
        },
        text: with_text.then(|| piece.text.clone()),
    }
}

fn harness(probed: &Probed, with_text: bool) -> ProbedJson {
    let after = |request| {
        probed
            .step_before(request)
            .map_or("start".into(), ToString::to_string)
    };
    let requests = probed
        .requests
        .iter()
        .enumerate()
        .map(|(at, pieces)| ObservedRequestJson {
            after: after(at),
            pieces: pieces.iter().map(|one| piece(one, with_text)).collect(),
        });
    let differences = probed.differences.iter().map(|one| DifferenceJson {
        request: one.request + 1,
        after: after(one.request),
        path: path(&one.path),
        is_entry: one.is_entry,
        predicted: one.predicted,
        observed: one.observed,
    });
    ProbedJson {
        name: probed.selected.harness.name,
        version: probed.installed.clone(),
        predicted_version: probed.selected.version,
        evidence: Evidence::Observed,
        requests: requests.collect(),
        absent: probed.absent.iter().map(AbsenceJson::from).collect(),
        differences: differences.collect(),
        unreproduced: probed.unreproduced.iter().map(path).collect(),
    }
}

pub(crate) fn probed(world: &World, all: &[Probed], with_text: bool) -> String {
    let output = ProbeOutput {
        cwd: path(&world.cwd),
        harnesses: all.iter().map(|one| harness(one, with_text)).collect(),
    };
    document(world, output)
}

pub(crate) fn replayed(world: &World, all: &[Replayed]) -> String {
    let mut cases = Vec::new();
    for one in all {
        let (outcome, detail) = told(&one.outcome);
        cases.push(ReplayedJson {
            path: path(&one.case),
            harness: one.harness.to_string(),
            outcome,
            detail,
        });
    }
    document(world, ReplayOutput { cases })
}
