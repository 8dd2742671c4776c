//! Which runs are still to do, in which order, and within what cap.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use inctx_files::{Host, World, in_parallel, paths, sha256};
use serde_json::json;

use super::budget::Budget;
use super::experiment::Experiment;
use super::record::{Record, RunOutcome};
use super::trial::Trial;
use crate::{Error, Interrupt};

#[derive(Clone)]
struct PlannedTrial<'a> {
    key: String,
    trial: Trial<'a>,
}

pub struct Schedule<'a> {
    experiment: &'a Experiment,
    /// The plan has every arm and task once, shuffled, and then again. So drift in a provider, or an early stop, hits
    /// all alike.
    plan: Vec<PlannedTrial<'a>>,
    /// The attempts of each trial, by its key.
    records: BTreeMap<String, Vec<Record>>,
    budget: Arc<Budget>,
    /// The lock keeps a second process from running the same experiment.
    _lock: Option<File>,
}

/// Returns a key that changes with all that would make an old run another experiment's.
fn key(trial: &Trial) -> String {
    let task = trial.task;
    let rules = trial.arm.text.is_some().then_some(&trial.experiment.rules);
    let mut facts = json!([
        trial.agent.label(),
        trial.arm,
        rules,
        task.name,
        task.prompt,
        task.setup,
        task.check.get_ref(),
        trial.repeat
    ]);
    // A task without it keeps the key that its runs were saved under.
    if let Some(from) = &task.from {
        facts = json!([facts, from.get_ref()]);
    }
    sha256(facts.to_string().as_bytes())[..20].into()
}

fn plan(experiment: &Experiment) -> Vec<PlannedTrial<'_>> {
    let mut plan = Vec::new();
    for repeat in 0..experiment.repeats {
        for agent in &experiment.agents {
            for arm in &experiment.arms {
                for task in &experiment.tasks {
                    let trial = Trial {
                        experiment,
                        agent,
                        arm,
                        task,
                        repeat,
                    };
                    plan.push(PlannedTrial {
                        key: key(&trial),
                        trial,
                    });
                }
            }
        }
    }
    plan.sort_by_cached_key(|planned| {
        let lot = sha256(format!("{} {}", experiment.seed, planned.key).as_bytes());
        (planned.trial.repeat, lot)
    });
    plan
}

impl<'a> Schedule<'a> {
    /// Plans the experiment, and unless it is offline reads the runs that were made before.
    pub fn open(experiment: &'a Experiment) -> Result<Self, Error> {
        let mut schedule = Self {
            experiment,
            plan: plan(experiment),
            records: BTreeMap::new(),
            budget: Arc::new(Budget::new(experiment.max_tokens, experiment.max_cost)),
            _lock: None,
        };
        if !experiment.is_offline {
            schedule.load()?;
        }
        Ok(schedule)
    }

    fn load(&mut self) -> Result<(), Error> {
        let folder = self.experiment.results();
        let lock_file = folder.join(".gitignore");
        crate::driver::write(&lock_file, "*\n")?;
        let lock = File::open(&lock_file).map_err(|cause| Error::file(&lock_file, cause))?;
        lock.try_lock()
            .map_err(|_| Error::file(&folder, "this experiment is already running"))?;
        self._lock = Some(lock);

        let Ok(entries) = folder.join("runs").read_dir() else {
            return Ok(());
        };
        let mut files: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
        // A shorter name comes first, so that attempt 10 follows attempt 9.
        files.sort_by_key(|path| (path.as_os_str().len(), path.clone()));
        for path in &files {
            let stem = paths::name(path).strip_suffix(".json");
            let Some((key, _attempt)) = stem.and_then(|stem| stem.split_once('-')) else {
                continue;
            };
            let record: Record = fs::read(path)
                .and_then(|bytes| Ok(serde_json::from_slice(&bytes)?))
                .map_err(|cause| {
                    Error::file(
                        path,
                        format!("{cause}; remove it, and that run is made again"),
                    )
                })?;
            // The runs of an earlier form of the experiment were paid for too.
            let prices = self.experiment.prices(&record.agent);
            for request in &record.requests {
                self.budget.add(request, prices);
            }
            self.records.entry(key.into()).or_default().push(record);
        }
        Ok(())
    }

    fn attempts(&self, key: &str) -> &[Record] {
        self.records.get(key).map_or(&[], Vec::as_slice)
    }

    fn open_trials(&self) -> Vec<PlannedTrial<'a>> {
        let is_open = |planned: &&PlannedTrial| {
            let attempts = self.attempts(&planned.key);
            let failures = attempts
                .iter()
                .filter(|one| one.outcome() == RunOutcome::Infrastructure);
            !attempts.iter().any(Record::counts) && failures.count() <= self.experiment.reruns
        };
        self.plan.iter().filter(is_open).cloned().collect()
    }

    pub fn total(&self) -> usize {
        self.plan.len()
    }

    pub fn left(&self) -> usize {
        self.open_trials().len()
    }

    pub fn is_at_cap(&self) -> bool {
        self.budget.is_used_up()
    }

    /// Returns the attempts in the order of the plan.
    pub fn records(&self) -> Vec<&Record> {
        self.plan
            .iter()
            .flat_map(|planned| self.attempts(&planned.key))
            .collect()
    }

    fn save(&self, key: &str, record: &Record) -> Result<(), Error> {
        if self.experiment.is_offline {
            return Ok(());
        }
        let name = format!("runs/{key}-{}.json", self.attempts(key).len());
        let path = self.experiment.results().join(name);
        let text = format!("{:#}\n", json!(record));
        inctx_edit::write_file(&path, text.as_bytes()).map_err(|cause| Error::file(&path, cause))
    }

    /// Makes the open runs, and saves each as it ends. Reruns come after the others, when the provider may have recovered.
    pub fn run(
        &mut self,
        host: &Arc<dyn Host>,
        interrupt: &Interrupt,
        on_each: impl Fn(&Record),
    ) -> Result<(), Error> {
        let budget = self.budget.clone();
        let has_failed = AtomicBool::new(false);
        let mut first_failure = None;
        let goes_on =
            || !interrupt.has_come() && !budget.is_used_up() && !has_failed.load(Ordering::Relaxed);
        let run_trial = |user: &World, planned: &PlannedTrial| {
            if !goes_on() {
                return None;
            }
            let result = planned.trial.run(user, &budget, interrupt);
            if result.is_err() {
                has_failed.store(true, Ordering::Relaxed);
            }
            Some(result)
        };
        while goes_on() {
            let open = self.open_trials();
            if open.is_empty() {
                break;
            }
            let jobs = self.experiment.jobs;
            // After a failure the runs that are under way still end, and are kept.
            let keep = |planned: &PlannedTrial, result: Option<Result<Record, Error>>| {
                match result {
                    Some(Ok(record)) => {
                        self.save(&planned.key, &record)?;
                        on_each(&record);
                        self.records
                            .entry(planned.key.clone())
                            .or_default()
                            .push(record);
                    }
                    Some(Err(error)) => {
                        first_failure.get_or_insert(error);
                    }
                    None => {}
                }
                Ok::<_, Error>(())
            };
            in_parallel(&open, jobs, || World::new(host.clone()), run_trial, keep)?;
        }
        match first_failure {
            Some(error) => Err(error),
            None if interrupt.has_come() => Err(Error::Interrupted),
            None => Ok(()),
        }
    }
}
