//! From raw runs to rates, intervals and verdicts.

use std::collections::BTreeSet;

use inctx_files::World;

use super::experiment::{Agent, Arm, Experiment};
use super::record::{Outcome, Record};
use super::stats::{self, Comparison, Estimate, Scale};

/// Tasks point in opposite directions if each differs by this much, in this many runs.
const CLEAR_GAP: f64 = 0.2;
const MIN_RUNS: usize = 5;

#[derive(Clone, PartialEq)]
pub enum Measure {
    Success,
    Behaviour(String),
    Cost,
    Tokens,
    Turns,
    CacheUse,
    FirstRequest,
}

/// One measure of one arm.
pub struct Figure {
    pub values: Vec<f64>,
    pub estimate: Option<Estimate>,
    /// With the first arm.
    pub comparison: Option<Comparison>,
}

/// One arm's runs, of one task or of all.
pub struct Cell<'a> {
    pub arm: &'a Arm,
    /// Those that count.
    pub runs: Vec<&'a Record>,
    pub infrastructure_failures: usize,
    /// One for each of the report's measures.
    pub figures: Vec<Figure>,
}

pub struct Table<'a> {
    /// None for all tasks.
    pub task: Option<&'a str>,
    pub cells: Vec<Cell<'a>>,
}

/// What one harness and model did.
pub struct Report<'a> {
    pub agent: &'a Agent,
    pub measures: Vec<Measure>,
    /// That of all tasks comes first.
    pub tables: Vec<Table<'a>>,
    pub remarks: Vec<String>,
}

impl Measure {
    pub fn scale(&self) -> Scale {
        match self {
            Self::Success | Self::Behaviour(_) => Scale::Rate,
            Self::Cost | Self::Tokens | Self::Turns => Scale::Expense,
            Self::CacheUse | Self::FirstRequest => Scale::Plain,
        }
    }
}

fn values(
    world: &World,
    experiment: &Experiment,
    agent: &Agent,
    measure: &Measure,
    runs: &[&Record],
) -> Vec<f64> {
    let behaviours = experiment.tasks.iter().flat_map(|task| {
        task.behaviours
            .iter()
            .map(move |one| (&task.name, one.get_ref()))
    });
    let judges: Vec<_> = behaviours
        .filter(|(_, one)| matches!(measure, Measure::Behaviour(name) if *name == one.name))
        .map(|(task, one)| (task, one.judge(world)))
        .collect();
    let value = |run: &&Record| match measure {
        Measure::Success => Some(f64::from(u8::from(run.outcome() == Outcome::Passed))),
        Measure::Behaviour(_) => judges
            .iter()
            .find(|(task, _)| **task == run.task)
            .map(|(_, shows)| f64::from(u8::from(shows(run)))),
        Measure::Cost => run.cost(agent.prices),
        Measure::Tokens => Some(run.tokens() as f64),
        Measure::Turns => Some(run.turns() as f64),
        Measure::CacheUse => Some(run.cache_use()),
        Measure::FirstRequest => run.first_request_tokens.map(|tokens| tokens as f64),
    };
    runs.iter().filter_map(value).collect()
}

/// For each measure, all arms in these tables are one family of comparisons.
fn add_comparisons(measures: &[Measure], tables: &mut [Table]) {
    for (at, measure) in measures.iter().enumerate() {
        let pairs = tables.iter().flat_map(|table| {
            table.cells[1..]
                .iter()
                .map(move |cell| [&table.cells[0], cell].map(|cell| &cell.figures[at].values[..]))
        });
        let comparisons = stats::compare(measure.scale(), &pairs.collect::<Vec<_>>());
        tables
            .iter_mut()
            .flat_map(|table| &mut table.cells[1..])
            .zip(comparisons)
            .for_each(|(cell, comparison)| cell.figures[at].comparison = comparison);
    }
}

fn remarks(tasks: &[Table]) -> Vec<String> {
    let (mut remarks, success) = (Vec::new(), |cell: &Cell| cell.figures[0].estimate);
    for (table, task) in tasks.iter().filter_map(|table| Some((table, table.task?))) {
        let all: Vec<_> = table
            .cells
            .iter()
            .flat_map(|cell| &cell.figures[0].values)
            .collect();
        let are_all = |wanted: f64| all.len() > 1 && all.iter().all(|value| **value == wanted);
        let runs = || table.cells.iter().flat_map(|cell| &cell.runs);
        let agents = runs().filter(|run| run.exit_code.is_none()).count();
        let checks = runs().filter(|run| run.check_code.is_none()).count();
        for (count, what) in [(agents, "agent"), (checks, "check")]
            .into_iter()
            .filter(|(count, _)| *count > 0)
        {
            remarks.push(format!(
                "The {what} ran out of time in {count} of the runs of `{task}`. Look at `timeout`."
            ));
        }
        remarks.extend(are_all(1.0).then(|| {
            format!("Ceiling: every run of `{task}` passed, so no arm can do better on it. Try a harder task.")
        }));
        remarks.extend(are_all(0.0).then(|| {
            format!(
                "Floor: no run of `{task}` passed. Look at its check's output in the raw results."
            )
        }));
    }
    for (at, arm) in tasks
        .iter()
        .take(1)
        .flat_map(|table| table.cells.iter().enumerate().skip(1))
    {
        let gap = |table: &Table| {
            success(&table.cells[at])
                .zip(success(&table.cells[0]))
                .filter(|(one, base)| one.runs.min(base.runs) >= MIN_RUNS)
                .map(|(one, base)| one.value - base.value)
        };
        let [up, down] = [1.0, -1.0].map(|sign| {
            tasks
                .iter()
                .filter(|table| gap(table).is_some_and(|gap| gap * sign >= CLEAR_GAP - 1e-9))
                .filter_map(|table| table.task)
                .collect::<Vec<_>>()
                .join("`, `")
        });
        let remark = || {
            format!(
                "Tasks point in opposite directions: `{}` passed more often on `{up}`, and less often on `{down}`. The overall figure hides that.",
                arm.arm.name
            )
        };
        remarks.extend((!up.is_empty() && !down.is_empty()).then(remark));
    }
    remarks
}

impl<'a> Report<'a> {
    pub fn of(
        world: &World,
        experiment: &'a Experiment,
        agent: &'a Agent,
        records: &[&'a Record],
    ) -> Self {
        let mut seen = BTreeSet::new();
        let names = experiment
            .tasks
            .iter()
            .flat_map(|task| &task.behaviours)
            .map(|one| one.get_ref().name.clone())
            .filter(|name| seen.insert(name.clone()));
        let expenses = [
            if agent.prices.is_some() {
                Measure::Cost
            } else {
                Measure::Tokens
            },
            Measure::Turns,
            Measure::CacheUse,
        ];
        let real = [Measure::Success]
            .into_iter()
            .chain(names.map(Measure::Behaviour))
            .chain(expenses);
        let (measures, label): (Vec<_>, _) = (
            real.filter(|_| !experiment.is_offline)
                .chain([Measure::FirstRequest])
                .collect(),
            agent.label(),
        );
        let cell = |task: Option<&str>, arm: &'a Arm| {
            let own = || {
                records.iter().copied().filter(|run| {
                    run.agent == label
                        && run.arm == arm.name
                        && task.is_none_or(|task| task == run.task)
                })
            };
            let runs: Vec<_> = own().filter(|run| run.counts()).collect();
            let figure = |measure: &Measure| {
                let values = values(world, experiment, agent, measure, &runs);
                let estimate = stats::estimate(measure.scale(), &values).map(|one| Estimate {
                    interval: one.interval.filter(|_| *measure != Measure::FirstRequest),
                    ..one
                });
                Figure {
                    estimate,
                    values,
                    comparison: None,
                }
            };
            Cell {
                arm,
                figures: measures.iter().map(figure).collect(),
                infrastructure_failures: own()
                    .filter(|run| run.outcome() == Outcome::Infrastructure)
                    .count(),
                runs,
            }
        };
        let tasks = [None]
            .into_iter()
            .chain(experiment.tasks.iter().map(|task| Some(&*task.name)));
        let mut tables: Vec<_> = tasks
            .map(|task| Table {
                task,
                cells: experiment.arms.iter().map(|arm| cell(task, arm)).collect(),
            })
            .collect();
        let (overall, tasks) = tables.split_at_mut(1);
        add_comparisons(&measures, overall);
        add_comparisons(&measures, tasks);
        Self {
            agent,
            remarks: if experiment.is_offline {
                Vec::new()
            } else {
                remarks(tasks)
            },
            measures,
            tables,
        }
    }
}

impl Cell<'_> {
    /// How many runs had the arm's text or lacked it, and of those how many passed or failed, as asked.
    pub fn count(&self, had_text: bool, outcome: Option<Outcome>) -> usize {
        self.runs
            .iter()
            .filter(|run| {
                run.delivery.is_some() == had_text
                    && outcome.is_none_or(|outcome| outcome == run.outcome())
            })
            .count()
    }
}
