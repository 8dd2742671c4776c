//! What `eval` prints.

use std::collections::BTreeMap;

use inctx_files::World;
use inctx_run::eval::record::{DeliveryPlace, Record, RunOutcome};
use inctx_run::eval::report::{Cell, Figure, Measure, Report};
use inctx_run::eval::stats::Verdict;
use schemars::JsonSchema;
use serde::Serialize;

use super::common::{as_object, document, path};
use crate::render::eval::results::Results;

#[derive(Serialize, JsonSchema)]
pub(super) struct EvalOutput {
    /// There is an entry for each arm of each agent.
    arms: Vec<ArmJson>,
    runs: Vec<RunJson>,
    remarks: Vec<RemarkJson>,
    offline: bool,
    planned: usize,
    at_cap: bool,
    tokens: u64,
    cost: Option<f64>,
    page: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct ArmJson {
    #[serde(flatten)]
    figures: FiguresJson,
    harness: &'static str,
    model: Option<String>,
    tasks: Vec<FiguresJson>,
}

/// One arm's figures, over one task or all. A measure is left out if it was not taken, and is null without runs.
#[derive(Default, Serialize, JsonSchema)]
struct FiguresJson {
    name: String,
    first_request_tokens: Option<f64>,
    runs: usize,
    infrastructure_failures: usize,
    delivered: Option<usize>,
    failed_not_delivered: Option<usize>,
    failed_not_followed: Option<usize>,
    #[serde(serialize_with = "as_object")]
    #[schemars(with = "BTreeMap<String, Option<MeasureJson>>")]
    behaviours: Vec<(String, Option<MeasureJson>)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    success: Option<Option<MeasureJson>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cost: Option<Option<MeasureJson>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tokens: Option<Option<MeasureJson>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    turns: Option<Option<MeasureJson>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cache_use: Option<Option<MeasureJson>>,
}

#[derive(Serialize, JsonSchema)]
struct MeasureJson {
    value: f64,
    /// The 95% interval.
    interval: Option<[f64; 2]>,
    runs: usize,
    /// The verdict against the first arm is `better`, `worse` or `cannot-tell`.
    #[schemars(with = "Option<String>")]
    verdict: Option<Verdict>,
    p: Option<f64>,
    runs_needed: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
struct RunJson {
    agent: String,
    arm: String,
    task: String,
    repeat: usize,
    /// The outcome is `passed`, `failed`, `infrastructure` or `stopped`. An offline run has none.
    #[schemars(with = "Option<String>")]
    outcome: Option<RunOutcome>,
    turns: usize,
    first_request_tokens: Option<usize>,
    delivered_turn: Option<usize>,
    /// The place of the arm's text is `system`, `message` or `result`.
    #[schemars(with = "Option<String>")]
    place: Option<DeliveryPlace>,
    skill_called: bool,
}

#[derive(Serialize, JsonSchema)]
struct RemarkJson {
    agent: String,
    message: String,
}

fn measure(figure: &Figure) -> Option<MeasureJson> {
    let estimate = figure.estimate?;
    Some(MeasureJson {
        value: estimate.value,
        interval: estimate.interval,
        runs: estimate.runs,
        verdict: figure.comparison.map(|one| one.verdict),
        p: figure.comparison.map(|one| one.p),
        runs_needed: figure.comparison.and_then(|one| one.runs_needed),
    })
}

fn figures(name: &str, report: &Report, cell: &Cell, is_offline: bool) -> FiguresJson {
    let mut json = FiguresJson {
        name: name.into(),
        runs: cell.runs.len(),
        infrastructure_failures: cell.infrastructure_failures,
        ..FiguresJson::default()
    };
    if cell.arm.text.is_some() {
        json.delivered = Some(cell.count(true, None));
        if !is_offline {
            json.failed_not_delivered = Some(cell.count(false, Some(RunOutcome::Failed)));
            json.failed_not_followed = Some(cell.count(true, Some(RunOutcome::Failed)));
        }
    }
    for (kind, figure) in report.measures.iter().zip(&cell.figures) {
        let measure = measure(figure);
        match kind {
            Measure::Success => json.success = Some(measure),
            Measure::Behaviour { name, .. } => json.behaviours.push((name.clone(), measure)),
            Measure::Cost => json.cost = Some(measure),
            Measure::Tokens => json.tokens = Some(measure),
            Measure::Turns => json.turns = Some(measure),
            Measure::CacheUse => json.cache_use = Some(measure),
            Measure::FirstRequest => json.first_request_tokens = measure.map(|one| one.value),
        }
    }
    json
}

fn arm(report: &Report, at: usize, is_offline: bool) -> ArmJson {
    let overall = &report.tables[0].cells[at];
    let tasks = report.tables[1..].iter().map(|table| {
        figures(
            table.task.unwrap_or_default(),
            report,
            &table.cells[at],
            is_offline,
        )
    });
    ArmJson {
        figures: figures(&overall.arm.name, report, overall, is_offline),
        harness: report.agent.harness.name,
        model: report.agent.model.clone(),
        tasks: tasks.collect(),
    }
}

fn run(record: &Record, is_offline: bool) -> RunJson {
    RunJson {
        agent: record.agent.clone(),
        arm: record.arm.clone(),
        task: record.task.clone(),
        repeat: record.repeat,
        outcome: if is_offline {
            None
        } else {
            Some(record.outcome())
        },
        turns: record.turns(),
        first_request_tokens: record.first_request_tokens,
        delivered_turn: record.delivery.map(|delivery| delivery.turn),
        place: record.delivery.map(|delivery| delivery.place),
        skill_called: record.skill_called,
    }
}

pub(crate) fn results(world: &World, results: &Results) -> String {
    let is_offline = results.experiment.is_offline;
    let mut arms = Vec::new();
    let mut remarks = Vec::new();
    for report in &results.reports {
        for at in 0..results.experiment.arms.len() {
            arms.push(arm(report, at, is_offline));
        }
        for message in &report.remarks {
            remarks.push(RemarkJson {
                agent: report.agent.label(),
                message: message.clone(),
            });
        }
    }
    let output = EvalOutput {
        arms,
        runs: results
            .records
            .iter()
            .map(|one| run(one, is_offline))
            .collect(),
        remarks,
        offline: is_offline,
        planned: results.planned,
        at_cap: results.is_at_cap,
        tokens: if is_offline { 0 } else { results.tokens() },
        cost: if is_offline { None } else { results.cost() },
        page: results.page.as_ref().map(path),
    };
    document(world, output)
}
