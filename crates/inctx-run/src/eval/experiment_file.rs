//! Reads an experiment's file, and refuses all that can be refused before a run.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZero;
use std::ops::Range;
use std::path::{Path, PathBuf};

use inctx_context::Step;
use inctx_files::{World, paths};
use inctx_harness::Selected;
use inctx_harness::launch::{Play, Subscription};
use regex::Regex;
use serde::Deserialize;
use toml::Spanned;

use super::arms::{self, Arm, Kind, Rules};
use super::experiment::{Agent, Behaviour, Experiment, Mode, Prices, Task, results_of};
use super::git::commit_of;
use crate::Error;

const MAX_RUNS: usize = 100_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    project: Option<Spanned<PathBuf>>,
    #[serde(default)]
    hidden: Vec<PathBuf>,
    rules: Option<Spanned<Rules>>,
    arms: Spanned<Vec<Spanned<toml::Value>>>,
    agents: Spanned<Vec<Spanned<AgentEntry>>>,
    tasks: Spanned<Vec<Spanned<Task>>>,
    repeats: Option<Spanned<usize>>,
    seed: Option<u64>,
    jobs: Option<NonZero<usize>>,
    timeout: Option<NonZero<u32>>,
    reruns: Option<usize>,
    #[serde(default)]
    env: Vec<Spanned<String>>,
    max_tokens: Option<NonZero<u64>>,
    max_cost: Option<Spanned<f64>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct AgentEntry {
    harness: Spanned<String>,
    model: Option<String>,
    prices: Option<Prices>,
}

/// What is wrong in the file, and where.
struct Mistake {
    span: Range<usize>,
    message: String,
}

impl Mistake {
    fn at<T>(value: &Spanned<T>, message: impl ToString) -> Self {
        Self {
            span: value.span(),
            message: message.to_string(),
        }
    }

    fn in_whole_file(message: &str) -> Self {
        Self {
            span: 0..0,
            message: message.into(),
        }
    }
}

/// Returns a sentence, without its full stop, on what can stand in for a key.
pub(super) fn about_subscription(subscription: Subscription) -> String {
    match subscription {
        Subscription::Token { variable, source } => {
            format!("{variable} can stand in for the key; {source}")
        }
        Subscription::Unusable(why) => format!("A subscription cannot be used: {why}"),
    }
}

/// Replaces the commit that a task starts from with its full id, so that a branch that has moved starts new runs.
fn pin_commit(task: &mut Task, project: Option<&Path>, arms: &[Arm]) -> Result<(), Mistake> {
    let Some(from) = &mut task.from else {
        return Ok(());
    };
    let project = project.ok_or_else(|| Mistake::at(from, "`from` needs `project`"))?;
    if arms.iter().any(|arm| matches!(arm.kind, Kind::Commit(_))) {
        return Err(Mistake::at(
            from,
            "`from` does not go with an arm that has a `ref`",
        ));
    }
    *from.get_mut() =
        commit_of(project, from.get_ref()).map_err(|message| Mistake::at(from, message))?;
    Ok(())
}

/// Refuses a check that names a file beside the experiment that is not there.
fn check_named_files(world: &World, folder: &Path, check: &Spanned<String>) -> Result<(), Mistake> {
    let Ok(pattern) = Regex::new(r#"\$\{?EXPERIMENT\}?"?/([\w./-]+)"#) else {
        return Ok(());
    };
    for found in pattern.captures_iter(check.get_ref()) {
        let name = &found[1];
        if !world.exists(&folder.join(name)) {
            return Err(Mistake::at(
                check,
                format!("the check names {name}, which is not beside this file"),
            ));
        }
    }
    Ok(())
}

fn check_task(
    world: &World,
    folder: &Path,
    agents: &[Agent],
    entry: &Spanned<Task>,
) -> Result<(), Mistake> {
    let task = entry.get_ref();
    if task.prompt.trim().is_empty() || task.check.get_ref().trim().is_empty() {
        return Err(Mistake::at(entry, "a task needs a prompt and a check"));
    }
    check_named_files(world, folder, &task.check)?;
    let mut names = BTreeSet::new();
    for behaviour in &task.behaviours {
        let name = &behaviour.get_ref().name;
        if !names.insert(name) {
            return Err(Mistake::at(
                behaviour,
                format!("two behaviours are called `{name}`"),
            ));
        }
        if let Some(message) = behaviour.get_ref().fault(world) {
            return Err(Mistake::at(behaviour, message));
        }
    }
    for text in &task.offline_steps {
        let step = Step::parse(text.get_ref(), folder).map_err(|error| Mistake::at(text, error))?;
        for agent in agents {
            if !matches!((agent.launcher.play)(&step), Some(Play::Call(..))) {
                return Err(Mistake::at(
                    text,
                    format!("on {} this step is no tool call", agent.harness.title),
                ));
            }
        }
    }
    Ok(())
}

impl File {
    fn agent(&self, world: &World, entry: &AgentEntry, mode: Mode) -> Result<Agent, Mistake> {
        let name = &entry.harness;
        let selected: Selected = name
            .get_ref()
            .parse()
            .map_err(|error| Mistake::at(name, error))?;
        let harness = selected.harness;
        let Some(launcher) = harness.launcher else {
            return Err(Mistake::at(name, Error::NoLauncher(harness.title)));
        };
        if self.max_cost.is_some() && entry.prices.is_none() {
            return Err(Mistake::at(name, "`max_cost` needs this agent's `prices`"));
        }
        if entry.prices.is_some_and(|prices| !prices.are_valid()) {
            return Err(Mistake::at(name, "a price is below 0"));
        }
        let is_listed = |name: &str| self.env.iter().any(|variable| variable.get_ref() == name);
        let subscription = launcher.headless.subscription;
        let uses_subscription = mode == Mode::Real
            && matches!(subscription, Subscription::Token { variable, .. } if is_listed(variable));
        if mode == Mode::Real {
            if entry.model.as_ref().is_none_or(String::is_empty) {
                return Err(Mistake::at(
                    name,
                    "this agent needs a `model`, unless you run with --offline",
                ));
            }
            let key = launcher.headless.key;
            if !uses_subscription && !is_listed(key) {
                return Err(Mistake::at(
                    name,
                    format!(
                        "{} needs {key}; list it in `env`. {}",
                        harness.title,
                        about_subscription(subscription)
                    ),
                ));
            }
        }
        if mode != Mode::Rescore {
            crate::process::program(world, harness).map_err(|error| Mistake::at(name, error))?;
        }
        Ok(Agent {
            harness,
            launcher,
            model: entry.model.clone(),
            prices: entry.prices,
            uses_subscription,
        })
    }

    fn agents(&self, world: &World, mode: Mode) -> Result<Vec<Agent>, Mistake> {
        let mut agents = Vec::new();
        for entry in self.agents.get_ref() {
            agents.push(self.agent(world, entry.get_ref(), mode)?);
        }
        let labels: BTreeSet<_> = agents.iter().map(Agent::label).collect();
        if agents.is_empty() || labels.len() < agents.len() {
            return Err(Mistake::at(
                &self.agents,
                "list at least one agent, and each once",
            ));
        }
        Ok(agents)
    }

    fn project(&self, world: &World, folder: &Path) -> Result<Option<PathBuf>, Mistake> {
        let Some(name) = &self.project else {
            return Ok(None);
        };
        let project = world.real(&paths::resolve(folder, name.get_ref()));
        if !project.is_dir() {
            return Err(Mistake::at(name, "`project` is no folder"));
        }
        Ok(Some(project))
    }

    fn rules(&self, world: &World, folder: &Path) -> Result<Rules, Mistake> {
        let Some(entry) = &self.rules else {
            return Ok(Rules::default());
        };
        entry
            .get_ref()
            .clone()
            .read(world, folder)
            .map_err(|message| Mistake::at(entry, message))
    }

    fn arms(
        &self,
        world: &World,
        rules: &Rules,
        project: Option<&Path>,
        agents: &[Agent],
    ) -> Result<Vec<Arm>, Mistake> {
        let mut arms: Vec<Arm> = Vec::new();
        for entry in self.arms.get_ref() {
            let parsed = arms::parse(world, entry.get_ref(), rules, project);
            for arm in parsed.map_err(|message| Mistake::at(entry, message))? {
                let name = &arm.name;
                if let Some(agent) = agents.iter().find(|agent| !agent.can_express(&arm)) {
                    return Err(Mistake::at(
                        entry,
                        format!("{} cannot express the arm `{name}`", agent.harness.title),
                    ));
                }
                if arms.iter().any(|other| other.name == *name) {
                    return Err(Mistake::at(entry, format!("two arms are called `{name}`")));
                }
                arms.push(arm);
            }
        }
        if arms.is_empty() {
            return Err(Mistake::at(&self.arms, "list at least one arm"));
        }
        Ok(arms)
    }

    fn check_tasks(&self, world: &World, folder: &Path, agents: &[Agent]) -> Result<(), Mistake> {
        if self.tasks.get_ref().is_empty() {
            return Err(Mistake::at(&self.tasks, "list at least one task"));
        }
        let mut names = BTreeSet::new();
        let mut wishes = BTreeMap::new();
        for task in self.tasks.get_ref() {
            let name = &task.get_ref().name;
            if !names.insert(name) {
                return Err(Mistake::at(task, format!("two tasks are called `{name}`")));
            }
            check_task(world, folder, agents, task)?;
            for behaviour in &task.get_ref().behaviours {
                let Behaviour { name, wanted, .. } = behaviour.get_ref();
                if wishes
                    .insert(name, wanted)
                    .is_some_and(|other| other != wanted)
                {
                    return Err(Mistake::at(
                        behaviour,
                        format!("`{name}` is wanted in one task and unwanted in another"),
                    ));
                }
            }
        }
        Ok(())
    }

    fn repeats(&self, runs_per_repeat: usize) -> Result<usize, Mistake> {
        let repeats = self.repeats.clone().unwrap_or(Spanned::new(0..0, 10));
        let runs = repeats.get_ref().saturating_mul(runs_per_repeat);
        if !(1..=MAX_RUNS).contains(&runs) {
            return Err(Mistake::at(&repeats, "an experiment has 1 to 100,000 runs"));
        }
        Ok(repeats.into_inner())
    }

    fn check_caps(&self, mode: Mode) -> Result<(), Mistake> {
        if mode == Mode::Real && self.max_tokens.is_none() && self.max_cost.is_none() {
            return Err(Mistake::in_whole_file(
                "set a spending cap: `max_tokens` or `max_cost`",
            ));
        }
        if let Some(cap) = &self.max_cost
            && (*cap.get_ref() <= 0.0 || cap.get_ref().is_nan())
        {
            return Err(Mistake::at(cap, "`max_cost` must be above 0"));
        }
        Ok(())
    }

    fn variables(&self, world: &World) -> Result<Vec<(String, String)>, Mistake> {
        let mut variables = Vec::new();
        for entry in &self.env {
            let name = entry.get_ref();
            match world.environment.variable(name) {
                Some(value) if !value.is_empty() => variables.push((name.clone(), value)),
                _ => {
                    return Err(Mistake::at(
                        entry,
                        format!("the variable {name} is not set"),
                    ));
                }
            }
        }
        Ok(variables)
    }

    fn into_experiment(
        self,
        world: &World,
        path: &Path,
        mode: Mode,
    ) -> Result<Experiment, Mistake> {
        let folder = paths::parent(path);
        let project = self.project(world, folder)?;
        let rules = self.rules(world, folder)?;
        let agents = self.agents(world, mode)?;
        let arms = self.arms(world, &rules, project.as_deref(), &agents)?;
        self.check_tasks(world, folder, &agents)?;
        let repeats = self.repeats(arms.len() * agents.len() * self.tasks.get_ref().len())?;
        self.check_caps(mode)?;
        let variables = if mode == Mode::Real {
            self.variables(world)?
        } else {
            Vec::new()
        };

        let mut hidden = vec![path.to_owned(), results_of(path), folder.join("checks")];
        hidden.extend(rules.file.clone());
        hidden.extend(self.hidden);
        let mut tasks: Vec<_> = self
            .tasks
            .into_inner()
            .into_iter()
            .map(Spanned::into_inner)
            .collect();
        for task in &mut tasks {
            pin_commit(task, project.as_deref(), &arms)?;
        }
        let mut experiment = Experiment {
            path: path.into(),
            project,
            hidden: hidden
                .iter()
                .map(|name| paths::resolve(folder, name))
                .collect(),
            rules,
            arms,
            agents,
            tasks,
            is_offline: mode == Mode::Offline,
            repeats,
            seed: self.seed.unwrap_or(1),
            jobs: self.jobs.map_or(2, NonZero::get),
            timeout: self.timeout.map_or(900, NonZero::get),
            reruns: self.reruns.unwrap_or(2),
            variables,
            max_tokens: self.max_tokens.map(NonZero::get),
            max_cost: self.max_cost.map(Spanned::into_inner),
        };
        // A scripted model costs nothing, and does the same every time.
        if experiment.is_offline {
            experiment.repeats = 1;
            experiment.max_tokens = None;
            experiment.max_cost = None;
        }
        Ok(experiment)
    }
}

impl Experiment {
    /// Reads the experiment at `path`, which is absolute.
    pub fn read(world: &World, path: &Path, mode: Mode) -> Result<Self, Error> {
        let Some(document) = world
            .read(path)
            .filter(|file| file.is_utf8() && file.unread_bytes() == 0)
        else {
            return Err(Error::file(
                path,
                "it must be a readable file in UTF-8, of at most 8 MiB",
            ));
        };
        let experiment = match toml::from_str::<File>(&document.text) {
            Ok(file) => file.into_experiment(world, path, mode),
            Err(error) => Err(Mistake {
                span: error.span().unwrap_or_default(),
                message: error.message().into(),
            }),
        };
        experiment.map_err(|mistake| {
            let before = document.text.bytes().take(mistake.span.start);
            Error::Experiment {
                path: world.show(path).into(),
                line: before.filter(|byte| *byte == b'\n').count() + 1,
                message: mistake.message,
            }
        })
    }
}
