//! The JSON that programs read. A field here is a promise: add to it, and never rename or remove.

use std::path::Path;

use inctx_context::Piece;
use inctx_files::{Absence, Cause, Document, World};
use inctx_harness::Selected;
use inctx_harness::prediction::Prediction;
use inctx_harness::survey::{Survey, Timing};
use inctx_harness::trace::{Place, Trace, Traced};
use serde_json::{Value, json};

use super::page::is_unsafe;
use super::places;

pub(crate) fn path(path: &impl AsRef<Path>) -> Value {
    path.as_ref().to_string_lossy().into()
}

pub(super) fn merged(mut first: Value, more: Value) -> Value {
    if let (Some(fields), Value::Object(more)) = (first.as_object_mut(), more) {
        fields.extend(more);
    }
    first
}

/// One object with the schema's number, `fields` and the notes.
pub(crate) fn document(world: &World, fields: Value) -> String {
    let notes: Vec<_> = world
        .diagnostics
        .notes()
        .iter()
        .map(|note| json!({"path": note.path.as_ref().map(path), "message": note.message}))
        .collect();
    printed(&merged(
        merged(json!({"schema": 1}), fields),
        json!({"notes": notes}),
    ))
}

pub(super) fn printed(whole: &Value) -> String {
    // JSON must escape only the first 32 control characters; a terminal acts on others too.
    let mut text = String::new();
    for character in format!("{whole:#}\n").chars() {
        match character {
            '\u{7f}'.. if is_unsafe(character) => {
                text += &format!("\\u{:04x}", u32::from(character))
            }
            _ => text.push(character),
        }
    }
    text
}

fn harness(selected: &Selected) -> Value {
    json!({
        "name": selected.harness.name,
        "version": selected.version,
        "requested_version": selected.asked,
        "evidence": selected.harness.evidence,
    })
}

fn spans(document: &Document, ranges: &[std::ops::Range<usize>]) -> Value {
    let span = |range: &std::ops::Range<usize>| {
        let lines = document.lines_of(range);
        json!({"start": range.start, "end": range.end, "first_line": lines.start(), "last_line": lines.end()})
    };
    ranges.iter().map(span).collect()
}

fn piece(piece: &Piece, with_text: bool) -> Value {
    let text = piece.text();
    json!({
        "source": piece.source,
        "path": piece.path().as_ref().map(path),
        "sha256": piece.sha256(),
        "reason": piece.reason,
        "trigger": piece.trigger.as_ref().map(path),
        "evidence": piece.evidence,
        "bytes": text.len(),
        "tokens": piece.tokens(),
        "cut": piece.cut,
        "ranges": piece.document().map_or(json!([]), |document| spans(document, &piece.ranges())),
        "text": with_text.then_some(text),
    })
}

fn cause(absence: Option<&Absence>) -> Value {
    json!({
        "cause": absence.map(|absence| absence.cause),
        "by": absence.and_then(|absence| absence.by.as_ref()).map(path),
        "why": absence.map(|absence| &absence.why),
        "fix": absence.and_then(|absence| absence.fix.as_ref()),
    })
}

fn rules(world: &World, survey: &Survey, file: &Path) -> Value {
    let rule = |(real, timing): (std::ffi::OsString, Timing)| {
        let outcome = &survey.outcomes[&real];
        let arrives = match timing {
            Timing::Before => "before-write",
            Timing::ReadOrAfter | Timing::After => "after-write",
            Timing::Never if outcome.cause() == Some(Cause::Unknown) => "unknown",
            Timing::ReadOnly | Timing::Never => "never",
        };
        let fields = json!({
            "path": path(&outcome.path),
            "arrives": arrives,
            "on_read": matches!(timing, Timing::ReadOrAfter | Timing::ReadOnly),
            "cut": outcome.cut_piece().and_then(|piece| piece.cut.as_ref()),
        });
        merged(
            fields,
            cause(outcome.absence.as_ref().filter(|_| timing == Timing::Never)),
        )
    };
    survey.timings(world, file).into_iter().map(rule).collect()
}

pub(crate) fn explanation(
    world: &World,
    predictions: &[Prediction],
    file: Option<&Path>,
    with_text: bool,
) -> String {
    let of_prediction = |prediction: &Prediction| {
        let requests = prediction.requests.iter().map(|request| {
            let pieces: Value = request.pieces.iter().map(|each| piece(each, with_text)).collect();
            json!({"after": request.after.as_ref().map_or("start".into(), ToString::to_string), "pieces": pieces})
        });
        let absent = prediction.absent(world, prediction.requests.len() - 1);
        let absent = absent
            .iter()
            .map(|absence| merged(json!({"path": path(&absence.path)}), cause(Some(absence))));
        let session =
            json!({"requests": requests.collect::<Value>(), "absent": absent.collect::<Value>()});
        let rules = file.map_or(
            Value::Null,
            |file| json!({"rules": rules(world, prediction.survey, file)}),
        );
        merged(merged(harness(&prediction.survey.selected), session), rules)
    };
    let harnesses: Value = predictions.iter().map(of_prediction).collect();
    document(
        world,
        json!({"cwd": path(&world.cwd), "file": file.as_ref().map(path), "harnesses": harnesses}),
    )
}

pub(crate) fn places(world: &World, traced: &[(Place, Vec<Trace>)]) -> String {
    let of_place = |(place, traces): &(Place, Vec<Trace>)| {
        let of_trace = |trace: &Trace| {
            let (fate, absence) = match &trace.fate {
                Traced::AtStart => ("start", None),
                Traced::OnDemand
                | Traced::OnRequest(_)
                | Traced::WithSkill
                | Traced::AfterSkill => ("on-demand", None),
                Traced::Cut(..) => ("cut", None),
                Traced::Absent(absence) => (
                    if absence.cause == Cause::Unknown {
                        "unknown"
                    } else {
                        "never"
                    },
                    Some(absence),
                ),
            };
            let (why, fix) = places::reasons(world, place, trace);
            let fields = merged(
                merged(json!({"fate": fate}), cause(absence)),
                json!({"why": why, "fix": fix}),
            );
            merged(harness(trace.selected), fields)
        };
        let (line, text) = places::line_of(world, place).unzip();
        json!({"path": path(&place.path), "line": line, "text": text, "harnesses": traces.iter().map(of_trace).collect::<Value>()})
    };
    document(
        world,
        json!({"places": traced.iter().map(of_place).collect::<Value>()}),
    )
}
