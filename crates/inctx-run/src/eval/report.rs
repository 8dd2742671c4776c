//! From raw runs to rates, intervals and verdicts.

use inctx_files::World;

use super::experiment::{Agent, Arm, Experiment};
use super::record::{Record, RunOutcome};
use super::stats::{self, Comparison, Estimate, Scale};

/// Tasks point in opposite directions if each differs by this much, in this many runs.
const CLEAR_GAP: f64 = 0.2;
const MIN_RUNS: usize = 5;

#[derive(Clone, PartialEq)]
pub enum Measure {
    Success,
    Behaviour { name: String, is_wanted: bool },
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
    /// The comparison with the first arm.
    pub comparison: Option<Comparison>,
}

/// One arm's runs, of one task or of all.
pub struct Cell<'a> {
    pub arm: &'a Arm,
    /// The runs that count.
    pub runs: Vec<&'a Record>,
    pub infrastructure_failures: usize,
    /// There is a figure for each of the report's measures.
    pub figures: Vec<Figure>,
}

pub struct Table<'a> {
    /// The table of all tasks has no task.
    pub task: Option<&'a str>,
    pub cells: Vec<Cell<'a>>,
}

/// What one harness and model did.
pub struct Report<'a> {
    pub agent: &'a Agent,
    pub measures: Vec<Measure>,
    /// The table of all tasks comes first.
    pub tables: Vec<Table<'a>>,
    pub remarks: Vec<String>,
}

impl Measure {
    pub fn scale(&self) -> Scale {
        match self {
            Self::Success | Self::Behaviour { .. } => Scale::Rate,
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
        .filter(|(_, one)| matches!(measure, Measure::Behaviour { name, .. } if *name == one.name))
        .map(|(task, one)| (task, one.judge(world), one.counts_breaches()))
        .collect();
    let value = |run: &&Record| match measure {
        Measure::Success => Some(f64::from(u8::from(run.outcome() == RunOutcome::Passed))),
        Measure::Behaviour { .. } => judges
            .iter()
            .find(|(task, ..)| **task == run.task)
            .map(|(_, shows, counts_breaches)| f64::from(u8::from(shows(run) != *counts_breaches))),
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
        let cells = tables.iter_mut().flat_map(|table| &mut table.cells[1..]);
        for (cell, comparison) in cells.zip(comparisons) {
            let is_unwanted = matches!(
                measure,
                Measure::Behaviour {
                    is_wanted: false,
                    ..
                }
            );
            cell.figures[at].comparison = if is_unwanted {
                comparison.map(Comparison::reversed)
            } else {
                comparison
            };
        }
    }
}

/// Remarks on what keeps one task from telling the arms apart.
fn task_remarks(table: &Table, task: &str) -> Vec<String> {
    let runs: Vec<_> = table.cells.iter().flat_map(|cell| &cell.runs).collect();
    let mut remarks = Vec::new();
    let late_agents = runs.iter().filter(|run| run.exit_code.is_none()).count();
    let late_checks = runs.iter().filter(|run| run.check_code.is_none()).count();
    for (what, count) in [("agent", late_agents), ("check", late_checks)] {
        if count > 0 {
            remarks.push(format!(
                "The {what} ran out of time in {count} of the runs of `{task}`. Look at `timeout`."
            ));
        }
    }
    let passed = runs
        .iter()
        .filter(|run| run.outcome() == RunOutcome::Passed)
        .count();
    if runs.len() > 1 && passed == runs.len() {
        remarks.push(format!("Ceiling: every run of `{task}` passed, so no arm can do better on it. Try a harder task."));
    }
    if runs.len() > 1 && passed == 0 {
        remarks.push(format!(
            "Floor: no run of `{task}` passed. Look at its check's output in the raw results."
        ));
    }
    remarks
}

/// Returns how much more often the arm at `at` passed than the first arm, if both have runs enough.
fn success_gap(table: &Table, at: usize) -> Option<f64> {
    let own = table.cells[at].figures[0].estimate?;
    let base = table.cells[0].figures[0].estimate?;
    (own.runs.min(base.runs) >= MIN_RUNS).then_some(own.value - base.value)
}

fn remarks(arms: &[Arm], tasks: &[Table]) -> Vec<String> {
    let mut remarks = Vec::new();
    for table in tasks {
        remarks.extend(task_remarks(table, table.task.unwrap_or_default()));
    }
    for (at, arm) in arms.iter().enumerate().skip(1) {
        let mut better = Vec::new();
        let mut worse = Vec::new();
        for table in tasks {
            let gap = success_gap(table, at).unwrap_or(0.0);
            // A gap of exactly the threshold may come out a little under it.
            if gap.abs() >= CLEAR_GAP - 1e-9 {
                let side = if gap > 0.0 { &mut better } else { &mut worse };
                side.extend(table.task);
            }
        }
        if !better.is_empty() && !worse.is_empty() {
            remarks.push(format!(
                "Tasks point in opposite directions: `{}` passed more often on `{}`, and less often on `{}`. \
                The overall figure hides that.",
                arm.name, better.join("`, `"), worse.join("`, `")
            ));
        }
    }
    remarks
}

/// Returns what is measured. Success comes first unless the experiment is offline, and the first request comes last.
fn measures(experiment: &Experiment, agent: &Agent) -> Vec<Measure> {
    if experiment.is_offline {
        return vec![Measure::FirstRequest];
    }
    let mut measures = vec![Measure::Success];
    for behaviour in experiment.tasks.iter().flat_map(|task| &task.behaviours) {
        let measure = Measure::Behaviour {
            name: behaviour.get_ref().name.clone(),
            is_wanted: behaviour.get_ref().wanted,
        };
        if !measures.contains(&measure) {
            measures.push(measure);
        }
    }
    let expense = if agent.prices.is_some() {
        Measure::Cost
    } else {
        Measure::Tokens
    };
    measures.extend([
        expense,
        Measure::Turns,
        Measure::CacheUse,
        Measure::FirstRequest,
    ]);
    measures
}

impl<'a> Report<'a> {
    pub fn of(
        world: &World,
        experiment: &'a Experiment,
        agent: &'a Agent,
        records: &[&'a Record],
    ) -> Self {
        let measures = measures(experiment, agent);
        let label = agent.label();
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
                let mut estimate = stats::estimate(measure.scale(), &values);
                // The first request is counted exactly, so an interval would mislead.
                if *measure == Measure::FirstRequest
                    && let Some(estimate) = &mut estimate
                {
                    estimate.interval = None;
                }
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
                    .filter(|run| run.outcome() == RunOutcome::Infrastructure)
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
                remarks(&experiment.arms, tasks)
            },
            measures,
            tables,
        }
    }
}

impl Cell<'_> {
    /// Counts the runs that had the arm's text or lacked it. With an `outcome`, only those that ended so count.
    pub fn count(&self, had_text: bool, outcome: Option<RunOutcome>) -> usize {
        self.runs
            .iter()
            .filter(|run| {
                run.delivery.is_some() == had_text
                    && outcome.is_none_or(|outcome| outcome == run.outcome())
            })
            .count()
    }
}
