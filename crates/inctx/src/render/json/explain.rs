//! What `explain` and `demo` print.

use std::path::Path;

use inctx_context::{Cut, Evidence, Piece, Reason, Source};
use inctx_files::{Absence, Cause, World};
use inctx_harness::Selected;
use inctx_harness::prediction::Prediction;
use inctx_harness::survey::{Survey, Timing};
use schemars::JsonSchema;
use serde::Serialize;

use super::common::{document, path};

#[derive(Serialize, JsonSchema)]
pub(super) struct ExplainOutput {
    cwd: String,
    file: Option<String>,
    harnesses: Vec<PredictionJson>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct HarnessJson {
    name: &'static str,
    /// The version that is modelled.
    version: Option<&'static str>,
    /// The version that was asked for, if that is another.
    requested_version: Option<String>,
    #[schemars(with = "String")]
    evidence: Evidence,
}

#[derive(Serialize, JsonSchema)]
struct PredictionJson {
    #[serde(flatten)]
    harness: HarnessJson,
    requests: Vec<RequestJson>,
    /// The sources that the last request lacks.
    absent: Vec<AbsenceJson>,
    /// The rules that cover the file. This is left out if no file was named.
    #[serde(skip_serializing_if = "Option::is_none")]
    rules: Option<Vec<RuleJson>>,
}

#[derive(Serialize, JsonSchema)]
struct RequestJson {
    /// The step before the request, or `start`.
    after: String,
    pieces: Vec<PieceJson>,
}

/// The fields that a piece of a request has in every command.
#[derive(Serialize, JsonSchema)]
pub(crate) struct PieceFields {
    #[schemars(with = "String")]
    pub source: Source,
    pub path: Option<String>,
    /// The hash of all the source's bytes, if they are known.
    pub sha256: Option<String>,
    #[schemars(with = "String")]
    pub reason: Reason,
    /// The touched file that brought the piece, or its importer.
    pub trigger: Option<String>,
    #[schemars(with = "String")]
    pub evidence: Evidence,
    pub bytes: usize,
    /// An estimate of the text's tokens.
    pub tokens: usize,
    pub cut: Option<CutJson>,
}

#[derive(Serialize, JsonSchema)]
struct PieceJson {
    #[serde(flatten)]
    fields: PieceFields,
    /// The parts of the source that the text comes from.
    ranges: Vec<RangeJson>,
    /// The text is given only with `--text`.
    text: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct CutJson {
    pub kept_bytes: usize,
    pub total_bytes: usize,
}

#[derive(Serialize, JsonSchema)]
struct RangeJson {
    start: usize,
    end: usize,
    first_line: usize,
    last_line: usize,
}

/// Why a source does not arrive. Every field is null for a source that does.
#[derive(Default, Serialize, JsonSchema)]
pub(super) struct CauseJson {
    #[schemars(with = "Option<String>")]
    cause: Option<Cause>,
    /// The file that stops or imports the source.
    by: Option<String>,
    pub why: Option<String>,
    pub fix: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct AbsenceJson {
    path: String,
    #[serde(flatten)]
    cause: CauseJson,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Arrival {
    BeforeWrite,
    AfterWrite,
    Never,
    Unknown,
}

#[derive(Serialize, JsonSchema)]
struct RuleJson {
    path: String,
    /// When the rule arrives, for a write with no read before it.
    arrives: Arrival,
    /// Whether a read of the file brings the rule.
    on_read: bool,
    cut: Option<CutJson>,
    #[serde(flatten)]
    cause: CauseJson,
}

impl From<&Selected> for HarnessJson {
    fn from(selected: &Selected) -> Self {
        Self {
            name: selected.harness.name,
            version: selected.version,
            requested_version: selected.asked.clone(),
            evidence: selected.harness.evidence,
        }
    }
}

impl From<&Cut> for CutJson {
    fn from(cut: &Cut) -> Self {
        Self {
            kept_bytes: cut.kept_bytes,
            total_bytes: cut.total_bytes,
        }
    }
}

impl From<&Absence> for CauseJson {
    fn from(absence: &Absence) -> Self {
        Self {
            cause: Some(absence.cause),
            by: absence.by.as_ref().map(path),
            why: Some(absence.why.clone()),
            fix: absence.fix.clone(),
        }
    }
}

impl From<&Absence> for AbsenceJson {
    fn from(absence: &Absence) -> Self {
        Self {
            path: path(&absence.path),
            cause: absence.into(),
        }
    }
}

fn piece(piece: &Piece, with_text: bool) -> PieceJson {
    let text = piece.text();
    let mut ranges = Vec::new();
    if let Some(document) = piece.document() {
        for range in piece.ranges() {
            let lines = document.lines_of(&range);
            ranges.push(RangeJson {
                start: range.start,
                end: range.end,
                first_line: *lines.start(),
                last_line: *lines.end(),
            });
        }
    }
    PieceJson {
        fields: PieceFields {
            source: piece.source,
            path: piece.path().as_ref().map(path),
            sha256: piece.sha256().map(str::to_owned),
            reason: piece.reason,
            trigger: piece.trigger.as_ref().map(path),
            evidence: piece.evidence,
            bytes: text.len(),
            tokens: piece.tokens(),
            cut: piece.cut.as_ref().map(CutJson::from),
        },
        ranges,
        text: with_text.then(|| text.into()),
    }
}

fn rules(world: &World, survey: &Survey, file: &Path) -> Vec<RuleJson> {
    let mut rules = Vec::new();
    for (real, timing) in survey.timings(world, file) {
        let outcome = &survey.outcomes[&real];
        let arrives = match timing {
            Timing::Before => Arrival::BeforeWrite,
            Timing::ReadOrAfter | Timing::After => Arrival::AfterWrite,
            Timing::Never if outcome.cause() == Some(Cause::Unknown) => Arrival::Unknown,
            Timing::ReadOnly | Timing::Never => Arrival::Never,
        };
        let cause = match &outcome.absence {
            Some(absence) if timing == Timing::Never => absence.into(),
            _ => CauseJson::default(),
        };
        let cut = outcome.cut_piece().and_then(|piece| piece.cut.as_ref());
        rules.push(RuleJson {
            path: path(&outcome.path),
            arrives,
            on_read: matches!(timing, Timing::ReadOrAfter | Timing::ReadOnly),
            cut: cut.map(CutJson::from),
            cause,
        });
    }
    rules
}

pub(crate) fn explanation(
    world: &World,
    predictions: &[Prediction],
    file: Option<&Path>,
    with_text: bool,
) -> String {
    let mut harnesses = Vec::new();
    for prediction in predictions {
        let requests = prediction.requests.iter().map(|request| RequestJson {
            after: request
                .after
                .as_ref()
                .map_or("start".into(), ToString::to_string),
            pieces: request
                .pieces
                .iter()
                .map(|one| piece(one, with_text))
                .collect(),
        });
        let absent = prediction.absent(world, prediction.requests.len() - 1);
        harnesses.push(PredictionJson {
            harness: (&prediction.survey.selected).into(),
            requests: requests.collect(),
            absent: absent.iter().map(AbsenceJson::from).collect(),
            rules: file.map(|file| rules(world, prediction.survey, file)),
        });
    }
    let output = ExplainOutput {
        cwd: path(&world.cwd),
        file: file.as_ref().map(path),
        harnesses,
    };
    document(world, output)
}
