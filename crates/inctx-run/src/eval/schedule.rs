//! Which runs are still to do, in which order, and within what cap.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use inctx_files::{Host, World, in_parallel, paths, sha256};
use serde_json::json;

use super::experiment::{Experiment, Prices};
use super::record::{Outcome, Record, Request};
use super::trial::Trial;
use crate::{Error, Interrupt};

/// What has been spent, in tokens and money, beside the caps.
pub(super) struct Purse {
    spent: Mutex<(u64, f64)>,
    caps: (Option<u64>, Option<f64>),
}

impl Purse {
    pub(super) fn add(&self, request: &Request, prices: Option<Prices>) {
        let mut spent = self.spent.lock().unwrap_or_else(PoisonError::into_inner);
        *spent = (
            spent.0.saturating_add(request.tokens()),
            spent.1 + prices.map_or(0.0, |prices| request.cost(prices)),
        );
    }

    pub(super) fn is_empty(&self) -> bool {
        let (tokens, cost) = *self.spent.lock().unwrap_or_else(PoisonError::into_inner);
        self.caps.0.is_some_and(|cap| tokens >= cap) || self.caps.1.is_some_and(|cap| cost >= cap)
    }
}

pub struct Schedule<'a> {
    experiment: &'a Experiment,
    /// Every arm and task once, shuffled, and then again: so drift in a provider, or an early stop, hits all alike.
    trials: Vec<(String, Trial<'a>)>,
    /// The attempts of each.
    records: BTreeMap<String, Vec<Record>>,
    purse: Arc<Purse>,
    _turn: Option<File>,
}

/// It changes with all that would make an old run another experiment's.
fn key(
    Trial {
        experiment,
        agent,
        arm,
        task,
        repeat,
    }: Trial,
) -> String {
    let rules = arm.text.as_ref().map(|_| &experiment.rules);
    sha256(
        json!([
            agent.label(),
            arm,
            rules,
            task.name,
            task.prompt,
            task.setup,
            task.check.get_ref(),
            repeat
        ])
        .to_string()
        .as_bytes(),
    )[..20]
        .into()
}

impl<'a> Schedule<'a> {
    /// With the runs that were made before, unless it is offline.
    pub fn open(experiment: &'a Experiment) -> Result<Self, Error> {
        let mut trials = Vec::new();
        for (repeat, agent) in (0..experiment.repeats)
            .flat_map(|repeat| experiment.agents.iter().map(move |agent| (repeat, agent)))
        {
            let all = experiment.arms.iter().flat_map(|arm| {
                experiment.tasks.iter().map(move |task| Trial {
                    experiment,
                    agent,
                    arm,
                    task,
                    repeat,
                })
            });
            trials.extend(all.map(|trial| (key(trial), trial)));
        }
        trials.sort_by_cached_key(|(key, trial)| {
            (
                trial.repeat,
                sha256(format!("{} {key}", experiment.seed).as_bytes()),
            )
        });
        let purse = Arc::new(Purse {
            spent: Mutex::default(),
            caps: (experiment.max_tokens, experiment.max_cost),
        });
        let mut schedule = Self {
            experiment,
            trials,
            records: BTreeMap::new(),
            purse,
            _turn: None,
        };
        (!experiment.is_offline)
            .then(|| schedule.load())
            .transpose()?;
        Ok(schedule)
    }

    fn load(&mut self) -> Result<(), Error> {
        let (folder, lock) = (
            self.experiment.results(),
            self.experiment.results().join(".gitignore"),
        );
        let turn = crate::driver::write(&lock, "*\n")
            .and_then(|()| File::open(&lock).map_err(|cause| Error::file(&lock, cause)))?;
        turn.try_lock()
            .map_err(|_| Error::file(&folder, "this experiment is already running"))?;
        self._turn = Some(turn);
        let mut files: Vec<_> = folder
            .join("runs")
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path())
            .collect();
        files.sort_by_key(|path| (path.as_os_str().len(), path.clone()));
        // Those of an earlier form of the experiment were paid for too.
        for (key, path) in files.iter().filter_map(|path| {
            Some((
                paths::name(path).strip_suffix(".json")?.split_once('-')?.0,
                path,
            ))
        }) {
            let record: Record = fs::read(path)
                .and_then(|bytes| Ok(serde_json::from_slice(&bytes)?))
                .map_err(|cause| {
                    Error::file(
                        path,
                        format!("{cause}; remove it, and that run is made again"),
                    )
                })?;
            let prices = self.experiment.prices(&record.agent);
            record
                .requests
                .iter()
                .for_each(|request| self.purse.add(request, prices));
            self.records.entry(key.into()).or_default().push(record);
        }
        Ok(())
    }

    fn open_trials(&self) -> Vec<(String, Trial<'a>)> {
        let is_open = |attempts: &Vec<Record>| {
            !attempts.iter().any(Record::counts)
                && attempts
                    .iter()
                    .filter(|one| one.outcome() == Outcome::Infrastructure)
                    .count()
                    <= self.experiment.reruns
        };
        self.trials
            .iter()
            .filter(|(key, _)| self.records.get(key).is_none_or(is_open))
            .cloned()
            .collect()
    }

    pub fn total(&self) -> usize {
        self.trials.len()
    }

    pub fn left(&self) -> usize {
        self.open_trials().len()
    }

    pub fn is_at_cap(&self) -> bool {
        self.purse.is_empty()
    }

    /// In the order of the plan.
    pub fn records(&self) -> Vec<&Record> {
        self.trials
            .iter()
            .filter_map(|(key, _)| self.records.get(key))
            .flatten()
            .collect()
    }

    /// Each run is saved as it ends. Reruns come after the others, when the provider may have recovered.
    pub fn run(
        &mut self,
        host: &Arc<dyn Host>,
        interrupt: &Interrupt,
        on_each: impl Fn(&Record),
    ) -> Result<(), Error> {
        let (purse, has_failed, mut failure) = (self.purse.clone(), AtomicBool::new(false), None);
        let goes_on =
            || !interrupt.has_come() && !purse.is_empty() && !has_failed.load(Ordering::Relaxed);
        while let open @ [_, ..] = &self.open_trials()[..]
            && goes_on()
        {
            let work = |user: &World, (_, trial): &(String, Trial)| {
                goes_on().then(|| {
                    trial
                        .run(user, &purse, interrupt)
                        .inspect_err(|_| has_failed.store(true, Ordering::Relaxed))
                })
            };
            in_parallel(
                open,
                self.experiment.jobs,
                || World::new(host.clone()),
                work,
                |(key, _), record| {
                    let Some(record) = record.and_then(|record| {
                        record
                            .map_err(|error| _ = failure.get_or_insert(error))
                            .ok()
                    }) else {
                        return Ok(());
                    };
                    let attempts = self.records.entry(key.clone()).or_default();
                    let path = self
                        .experiment
                        .results()
                        .join(format!("runs/{key}-{}.json", attempts.len()));
                    (!self.experiment.is_offline)
                        .then(|| {
                            inctx_edit::write_file(
                                &path,
                                format!("{:#}\n", json!(record)).as_bytes(),
                            )
                        })
                        .transpose()
                        .map_err(|cause| Error::file(&path, cause))?;
                    on_each(&record);
                    attempts.push(record);
                    Ok::<_, Error>(())
                },
            )?;
        }
        failure
            .or(interrupt.has_come().then_some(Error::Interrupted))
            .map_or(Ok(()), Err)
    }
}
