//! An experiment's results, as text and as JSON.

pub(crate) mod html;

use std::collections::BTreeSet;
use std::path::PathBuf;

use inctx_files::World;
use inctx_run::eval::experiment::Experiment;
use inctx_run::eval::record::{Outcome, Record};
use inctx_run::eval::report::{Cell, Figure, Measure, Report, Table};
use inctx_run::eval::stats::{Comparison, Verdict};
use serde_json::{Value, json};

use super::json;
use super::page::{BAD, DIM, GOOD, PLAIN, Page, STRONG, WARN, padded, width};
use super::words::{count, number};

pub(crate) struct Results<'a> {
    pub experiment: &'a Experiment,
    pub reports: Vec<Report<'a>>,
    /// With those that do not count.
    pub records: Vec<&'a Record>,
    pub planned: usize,
    pub is_at_cap: bool,
    pub page: Option<PathBuf>,
}

pub(crate) fn plan(experiment: &Experiment, left: usize, total: usize) -> String {
    let parts = [
        (experiment.agents.len(), "agent"),
        (experiment.arms.len(), "arm"),
        (experiment.tasks.len(), "task"),
        (experiment.repeats, "repeat"),
    ];
    let caps = [
        experiment
            .max_tokens
            .map(|cap| format!("{} tokens", number(cap as usize))),
        experiment.max_cost.map(|cap| format!("${cap:.2}")),
    ];
    format!(
        "{} of {} to go ({}), up to a cap of {}. The agents run with your rights, and no sandbox.",
        count(left, "run", "runs"),
        number(total),
        parts
            .map(|(size, name)| count(size, name, &format!("{name}s")))
            .join(", "),
        caps.into_iter().flatten().collect::<Vec<_>>().join(" or ")
    )
}

/// For a person, and in JSON.
fn names(measure: &Measure) -> (&str, &str) {
    match measure {
        Measure::Success => ("success", "success"),
        Measure::Behaviour(name) => (name, name),
        Measure::Cost => ("cost", "cost"),
        Measure::Tokens => ("tokens", "tokens"),
        Measure::Turns => ("turns", "turns"),
        Measure::CacheUse => ("input read from the cache", "cache_use"),
        Measure::FirstRequest => ("tokens in the first request", "first_request"),
    }
}

fn amount(measure: &Measure, value: f64) -> String {
    match measure {
        Measure::Success | Measure::Behaviour(_) | Measure::CacheUse => {
            format!("{:.0}%", (value * 100.0).min(100.0))
        }
        Measure::Cost => format!("${value:.3}"),
        Measure::Turns => format!("{value:.1}"),
        Measure::Tokens | Measure::FirstRequest => number(value.round() as usize),
    }
}

/// With its interval, or for an exact figure its distance from the first arm's.
fn figure(measure: &Measure, own: &Figure, first: &Figure) -> String {
    let Some(estimate) = own.estimate else {
        return "no runs".into();
    };
    let gap = first
        .estimate
        .map(|first| estimate.value - first.value)
        .filter(|_| *measure == Measure::FirstRequest && !std::ptr::eq(own, first));
    let interval = estimate
        .interval
        .map(|[low, high]| format!(" ({} to {})", amount(measure, low), amount(measure, high)));
    amount(measure, estimate.value)
        + &interval
            .or(gap.map(|gap| format!(" ({gap:+.0})")))
            .unwrap_or_default()
}

fn verdict(
    Comparison {
        verdict,
        runs_needed,
        ..
    }: Comparison,
) -> String {
    match verdict {
        Verdict::Better => "better".into(),
        Verdict::Worse => "worse".into(),
        Verdict::CannotTell => {
            format!(
                "cannot tell at this size; about {} runs would",
                number(runs_needed.unwrap_or_default())
            )
        }
    }
}

/// Whether the text arrived, and if runs failed, whether they had it.
fn delivery(cell: &Cell, is_offline: bool) -> String {
    let distinct = |part: &dyn Fn(&(usize, String)) -> String| {
        cell.runs
            .iter()
            .filter_map(|run| run.delivery.as_ref().map(part))
            .collect::<BTreeSet<_>>()
    };
    let place = |(_, place): &(usize, String)| {
        [
            ("system", "the system prompt"),
            ("result", "a tool's result"),
        ]
        .into_iter()
        .find(|(name, _)| name == place)
        .map_or("a message", |(_, words)| words)
        .to_owned()
    };
    let turns = || {
        cell.runs
            .iter()
            .filter_map(|run| Some(run.delivery.as_ref()?.0))
    };
    let mut parts = vec![match turns().min().zip(turns().max()) {
        _ if cell.arm.text.is_none() => "no text".into(),
        None => format!("in none of {}", count(cell.runs.len(), "run", "runs")),
        Some((first, last)) => {
            let turn = if first == last {
                first.to_string()
            } else {
                format!("{first} to {last}")
            };
            format!(
                "in {} of {}, from turn {turn}, in {}",
                cell.count(true, None),
                count(cell.runs.len(), "run", "runs"),
                Vec::from_iter(distinct(&place)).join(" or ")
            )
        }
    }];
    let [with, without] = [true, false].map(|had_text| cell.count(had_text, Some(Outcome::Failed)));
    parts.extend((cell.arm.is_skill() && !is_offline).then(|| {
        format!(
            "the skill was called in {}",
            cell.runs.iter().filter(|run| run.skill_called).count()
        )
    }));
    parts.extend(
        (cell.arm.text.is_some() && with + without > 0 && !is_offline).then(|| {
            format!(
                "of the failures, {without} not delivered and {with} delivered and not followed"
            )
        }),
    );
    parts.extend((cell.infrastructure_failures > 0).then(|| {
        format!(
            "{} left out",
            count(
                cell.infrastructure_failures,
                "infrastructure failure",
                "infrastructure failures"
            )
        )
    }));
    parts.join("; ")
}

fn title(report: &Report, table: &Table) -> String {
    format!(
        "{}, {}",
        report.agent.label(),
        table
            .task
            .map_or("all tasks".into(), |task| format!("task {task}"))
    )
}

/// With one task, its table is that of all.
fn tables<'a, 'b>(report: &'b Report<'a>) -> &'b [Table<'a>] {
    &report.tables[usize::from(report.tables.len() == 2)..]
}

impl Results<'_> {
    fn cost(&self) -> Option<f64> {
        self.records
            .iter()
            .map(|run| run.cost(self.experiment.prices(&run.agent)))
            .sum()
    }

    fn tokens(&self) -> u64 {
        self.records
            .iter()
            .map(|run| run.tokens())
            .fold(0, u64::saturating_add)
    }

    fn summary(&self) -> String {
        if self.experiment.is_offline {
            return "Offline, one run each with a scripted model: delivery and tokens (o200k) are exact, and say nothing \
                of how a model behaves. It loads no skill and opens no file unless a task has `offline_steps`. Run it \
                without --offline to measure a real model.".into();
        }
        let (done, cost) = (
            self.records.iter().filter(|run| run.counts()).count(),
            self.cost()
                .map(|cost| format!(" and ${cost:.2}"))
                .unwrap_or_default(),
        );
        let rest = match () {
            () if done >= self.planned => "",
            () if self.is_at_cap => " It reached its cap; raise that to go on.",
            () => " The rest were not run, or used up their `reruns`.",
        };
        let basis = format!(
            "Intervals are 95%. Verdicts compare with `{}`, are corrected for the number of arms, and count runs for each arm.",
            self.experiment.arms[0].name
        );
        format!(
            "{} of {} count, for {} tokens{cost}.{rest} {basis}",
            number(done),
            count(self.planned, "run", "runs"),
            number(self.tokens() as usize)
        )
    }

    fn write_table(&self, page: &mut Page, report: &Report, table: &Table) {
        let columns = table
            .cells
            .iter()
            .map(|cell| width(&cell.arm.name))
            .max()
            .unwrap_or_default()
            .min(24)
            + 2;
        let label =
            |cell: &Cell| format!("    {}", padded(&format!("{} ", cell.arm.name), columns));
        page.blank();
        page.line(&[(&title(report, table), STRONG)]);
        for (at, measure) in report.measures.iter().enumerate().filter(|(at, _)| {
            table
                .cells
                .iter()
                .any(|cell| cell.figures[*at].estimate.is_some())
        }) {
            page.paragraph(2, names(measure).0, DIM);
            for (cell, own) in table.cells.iter().map(|cell| (cell, &cell.figures[at])) {
                let style = own.comparison.map_or(PLAIN, |one| {
                    [(Verdict::Better, GOOD), (Verdict::Worse, BAD)]
                        .into_iter()
                        .find(|(kind, _)| *kind == one.verdict)
                        .map_or(DIM, |(_, style)| style)
                });
                let (figure, verdict) = (
                    padded(
                        &(figure(measure, own, &table.cells[0].figures[at]) + " "),
                        20,
                    ),
                    own.comparison.map(verdict).unwrap_or_default(),
                );
                page.labelled(
                    &[
                        (&label(cell), PLAIN),
                        (
                            if verdict.is_empty() {
                                figure.trim_end()
                            } else {
                                &figure
                            },
                            PLAIN,
                        ),
                    ],
                    &verdict,
                    style,
                );
            }
        }
        page.paragraph(2, "delivery", DIM);
        table.cells.iter().for_each(|cell| {
            page.labelled(
                &[(&label(cell), PLAIN)],
                &delivery(cell, self.experiment.is_offline),
                PLAIN,
            )
        });
    }

    pub(crate) fn text(&self, world: &World) -> String {
        let mut page = Page::default();
        for report in &self.reports {
            tables(report)
                .iter()
                .for_each(|table| self.write_table(&mut page, report, table));
            page.blank();
            report
                .remarks
                .iter()
                .for_each(|remark| page.labelled(&[("note  ", WARN)], remark, PLAIN));
        }
        page.blank();
        page.paragraph(0, &self.summary(), PLAIN);
        self.page.iter().for_each(|path| {
            page.paragraph(0, &format!("{} plots every run.", world.show(path)), PLAIN)
        });
        page.finish()
    }

    fn cell_json(&self, report: &Report, cell: &Cell) -> Value {
        let figure = |Figure {
                          estimate,
                          comparison,
                          ..
                      }: &Figure| {
            json!(estimate.map(|one| json!({
                "value": one.value, "interval": one.interval, "runs": one.runs,
                "verdict": comparison.map(|one| one.verdict), "p": comparison.map(|one| one.p), "runs_needed": comparison.and_then(|one| one.runs_needed),
            })))
        };
        let figures = |are_behaviours: bool| {
            let own = report
                .measures
                .iter()
                .zip(&cell.figures)
                .filter(move |(measure, _)| {
                    matches!(measure, Measure::Behaviour(_)) == are_behaviours
                        && **measure != Measure::FirstRequest
                });
            own.map(move |(measure, one)| (names(measure).1.to_owned(), figure(one)))
        };
        let if_judged = |count: usize| {
            (cell.arm.text.is_some() && !self.experiment.is_offline).then_some(count)
        };
        let mut fields = json!({
            "name": cell.arm.name,
            "first_request_tokens": cell.figures.last().and_then(|one| one.estimate).map(|one| one.value),
            "runs": cell.runs.len(),
            "infrastructure_failures": cell.infrastructure_failures,
            "delivered": cell.arm.text.as_ref().map(|_| cell.count(true, None)),
            "failed_not_delivered": if_judged(cell.count(false, Some(Outcome::Failed))),
            "failed_not_followed": if_judged(cell.count(true, Some(Outcome::Failed))),
            "behaviours": figures(true).collect::<Value>(),
        });
        figures(false).for_each(|(name, value)| fields[name] = value);
        fields
    }

    pub(crate) fn json(&self, world: &World) -> String {
        let arm = |report: &Report, at: usize| {
            let task = |table: &Table| {
                json::merged(
                    self.cell_json(report, &table.cells[at]),
                    json!({"name": table.task}),
                )
            };
            let more = json!({"harness": report.agent.harness.name, "model": report.agent.model, "tasks": report.tables[1..].iter().map(task).collect::<Value>()});
            json::merged(self.cell_json(report, &report.tables[0].cells[at]), more)
        };
        let run = |run: &&Record| {
            let (turn, place) = run.delivery.clone().unzip();
            json!({"agent": run.agent, "arm": run.arm, "task": run.task, "repeat": run.repeat, "outcome": (!self.experiment.is_offline).then(|| run.outcome()), "turns": run.turns(),
                "first_request_tokens": run.first_request_tokens, "delivered_turn": turn, "place": place, "skill_called": run.skill_called})
        };
        json::document(
            world,
            json!({
                "arms": self.reports.iter().flat_map(|report| (0..self.experiment.arms.len()).map(move |at| arm(report, at))).collect::<Value>(),
                "runs": self.records.iter().map(run).collect::<Value>(),
                "remarks": self.reports.iter().flat_map(|report| report.remarks.iter().map(|text| json!({"agent": report.agent.label(), "message": text}))).collect::<Value>(),
                "offline": self.experiment.is_offline, "planned": self.planned, "at_cap": self.is_at_cap, "tokens": if self.experiment.is_offline { 0 } else { self.tokens() }, "cost": self.cost().filter(|_| !self.experiment.is_offline), "page": self.page.as_ref().map(json::path),
            }),
        )
    }
}
