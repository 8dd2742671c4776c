//! The experiment's file, and all that can be refused before a run.

use std::collections::BTreeSet;
use std::num::NonZero;
use std::ops::Range;
use std::path::{Path, PathBuf};

use inctx_context::Step;
use inctx_files::{World, paths};
use inctx_harness::launch::{Launcher, Play};
use inctx_harness::{Harness, Selected};
use regex::Regex;
use serde::Deserialize;
use toml::Spanned;

pub use super::arms::Arm;
use super::arms::{self, Rules};
pub use super::behaviour::Behaviour;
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

/// For a million tokens. Cached ones cost as input does, unless they have a price.
#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Prices {
    pub input: f64,
    pub output: f64,
    pub cache_read: Option<f64>,
    pub cache_write: Option<f64>,
}

pub struct Agent {
    pub harness: &'static Harness,
    pub(super) launcher: &'static Launcher,
    pub model: Option<String>,
    pub prices: Option<Prices>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Task {
    pub name: String,
    pub prompt: String,
    pub setup: Option<String>,
    pub check: Spanned<String>,
    #[serde(default)]
    pub behaviours: Vec<Spanned<Behaviour>>,
    /// What the scripted model does.
    #[serde(default)]
    pub offline_steps: Vec<Spanned<String>>,
}

pub struct Experiment {
    pub path: PathBuf,
    pub(super) project: Option<PathBuf>,
    /// What no copy of the project has.
    pub(super) hidden: Vec<PathBuf>,
    pub(super) rules: Rules,
    /// The first is what the others are compared with.
    pub arms: Vec<Arm>,
    pub agents: Vec<Agent>,
    pub tasks: Vec<Task>,
    pub is_offline: bool,
    pub repeats: usize,
    pub(super) seed: u64,
    pub(super) jobs: usize,
    pub(super) timeout: u32,
    pub(super) reruns: usize,
    pub(super) variables: Vec<(String, String)>,
    pub max_tokens: Option<u64>,
    pub max_cost: Option<f64>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Real,
    Offline,
    /// Nothing is run, so no key or program is needed.
    Rescore,
}

/// Where it is in the file, and what is wrong.
type Mistake = (Range<usize>, String);

fn require(
    is_so: bool,
    span: Range<usize>,
    message: impl FnOnce() -> String,
) -> Result<(), Mistake> {
    is_so.then_some(()).ok_or_else(|| (span, message()))
}

impl Agent {
    pub fn label(&self) -> String {
        self.model
            .as_ref()
            .map_or(self.harness.name.into(), |model| {
                format!("{} {model}", self.harness.name)
            })
    }
}

impl File {
    fn agent(
        &self,
        world: &World,
        entry: &Spanned<AgentEntry>,
        mode: Mode,
    ) -> Result<Agent, Mistake> {
        let (
            AgentEntry {
                harness: name,
                model,
                prices,
            },
            span,
        ) = (entry.get_ref(), entry.get_ref().harness.span());
        let harness = name
            .get_ref()
            .parse::<Selected>()
            .map_err(|error| (span.clone(), error.to_string()))?
            .harness;
        let launcher = harness
            .launcher
            .ok_or_else(|| (span.clone(), Error::NoLauncher(harness.title).to_string()))?;
        let key = launcher.errand.key;
        require(
            self.max_cost.is_none() || prices.is_some(),
            span.clone(),
            || "`max_cost` needs this agent's `prices`".into(),
        )?;
        let mut all = prices.iter().flat_map(|one| {
            [
                Some(one.input),
                Some(one.output),
                one.cache_read,
                one.cache_write,
            ]
        });
        require(
            all.all(|price| price.is_none_or(|price| price >= 0.0)),
            span.clone(),
            || "a price is below 0".into(),
        )?;
        if mode == Mode::Real {
            require(
                model.as_ref().is_some_and(|name| !name.is_empty()),
                span.clone(),
                || "this agent needs a `model`, unless you run with --offline".into(),
            )?;
            require(
                self.env.iter().any(|name| name.get_ref() == key),
                span.clone(),
                || format!("{} needs {key}; list it in `env`", harness.title),
            )?;
        }
        (mode != Mode::Rescore)
            .then(|| crate::process::program(world, harness))
            .transpose()
            .map_err(|error| (span, error.to_string()))?;
        Ok(Agent {
            harness,
            launcher,
            model: model.clone(),
            prices: *prices,
        })
    }

    fn check_tasks(&self, world: &World, folder: &Path, agents: &[Agent]) -> Result<(), Mistake> {
        let (mut names, own_file) = (
            BTreeSet::new(),
            Regex::new(r#"\$\{?EXPERIMENT\}?"?/([\w./-]+)"#).ok(),
        );
        for (span, task) in self
            .tasks
            .get_ref()
            .iter()
            .map(|task| (task.span(), task.get_ref()))
        {
            require(names.insert(&task.name), span.clone(), || {
                format!("two tasks are called `{}`", task.name)
            })?;
            require(
                !task.prompt.trim().is_empty() && !task.check.get_ref().trim().is_empty(),
                span,
                || "a task needs a prompt and a check".into(),
            )?;
            for found in own_file
                .iter()
                .flat_map(|pattern| pattern.captures_iter(task.check.get_ref()))
            {
                require(
                    world.exists(&folder.join(&found[1])),
                    task.check.span(),
                    || {
                        format!(
                            "the check names {}, which is not beside this file",
                            &found[1]
                        )
                    },
                )?;
            }
            let mut counted = BTreeSet::new();
            for behaviour in &task.behaviours {
                let name = &behaviour.get_ref().name;
                require(counted.insert(name), behaviour.span(), || {
                    format!("two behaviours are called `{name}`")
                })?;
                behaviour
                    .get_ref()
                    .fault(world)
                    .map_or(Ok(()), |message| Err((behaviour.span(), message)))?;
            }
            for text in &task.offline_steps {
                let step = Step::parse(text.get_ref(), folder)
                    .map_err(|error| (text.span(), error.to_string()))?;
                let unable = agents
                    .iter()
                    .find(|agent| !matches!((agent.launcher.play)(&step), Some(Play::Call(..))));
                unable.map_or(Ok(()), |agent| {
                    Err((
                        text.span(),
                        format!("on {} this step is no tool call", agent.harness.title),
                    ))
                })?;
            }
        }
        Ok(())
    }

    fn checked(self, world: &World, path: &Path, mode: Mode) -> Result<Experiment, Mistake> {
        let (folder, is_offline) = (paths::parent(path), mode == Mode::Offline);
        let project = self
            .project
            .as_ref()
            .map(|name| world.real(&paths::resolve(folder, name.get_ref())));
        self.project.iter().try_for_each(|name| {
            require(
                project.as_ref().is_some_and(|path| path.is_dir()),
                name.span(),
                || "`project` is no folder".into(),
            )
        })?;
        let rules = self
            .rules
            .as_ref()
            .map(|rules| {
                rules
                    .get_ref()
                    .clone()
                    .read(world, folder)
                    .map_err(|message| (rules.span(), message))
            })
            .transpose()?
            .unwrap_or_default();
        let agents = self
            .agents
            .get_ref()
            .iter()
            .map(|entry| self.agent(world, entry, mode))
            .collect::<Result<Vec<_>, _>>()?;
        require(
            agents
                .iter()
                .map(Agent::label)
                .collect::<BTreeSet<_>>()
                .len()
                == agents.len().max(1),
            self.agents.span(),
            || "list at least one agent, and each once".into(),
        )?;
        let mut arms: Vec<Arm> = Vec::new();
        for entry in self.arms.get_ref() {
            for arm in arms::parse(world, entry.get_ref(), &rules, project.as_deref())
                .map_err(|message| (entry.span(), message))?
            {
                let unable = agents.iter().find(|agent| !arm.suits(agent));
                unable.map_or(Ok(()), |agent| {
                    Err((
                        entry.span(),
                        format!(
                            "{} cannot express the arm `{}`",
                            agent.harness.title, arm.name
                        ),
                    ))
                })?;
                require(
                    arms.iter().all(|other| other.name != arm.name),
                    entry.span(),
                    || format!("two arms are called `{}`", arm.name),
                )?;
                arms.push(arm);
            }
        }
        require(!arms.is_empty(), self.arms.span(), || {
            "list at least one arm".into()
        })?;
        require(!self.tasks.get_ref().is_empty(), self.tasks.span(), || {
            "list at least one task".into()
        })?;
        self.check_tasks(world, folder, &agents)?;
        let (span, repeats) = self
            .repeats
            .map_or((0..0, 10), |repeats| (repeats.span(), repeats.into_inner()));
        let runs = repeats.saturating_mul(arms.len() * agents.len() * self.tasks.get_ref().len());
        require((1..=MAX_RUNS).contains(&runs), span, || {
            "an experiment has 1 to 100,000 runs".into()
        })?;
        require(
            mode != Mode::Real || self.max_tokens.is_some() || self.max_cost.is_some(),
            0..0,
            || "set a spending cap: `max_tokens` or `max_cost`".into(),
        )?;
        self.max_cost.iter().try_for_each(|cap| {
            require(*cap.get_ref() > 0.0, cap.span(), || {
                "`max_cost` must be above 0".into()
            })
        })?;
        let variable = |name: &Spanned<String>| {
            let value = world
                .environment
                .variable(name.get_ref())
                .filter(|value| !value.is_empty());
            value
                .map(|value| (name.get_ref().clone(), value))
                .ok_or_else(|| {
                    (
                        name.span(),
                        format!("the variable {} is not set", name.get_ref()),
                    )
                })
        };
        let own = [path.to_owned(), results_of(path), folder.join("checks")]
            .into_iter()
            .chain(rules.file.clone());
        Ok(Experiment {
            hidden: own
                .chain(self.hidden)
                .map(|name| paths::resolve(folder, name))
                .collect(),
            variables: self
                .env
                .iter()
                .filter(|_| mode == Mode::Real)
                .map(variable)
                .collect::<Result<_, _>>()?,
            tasks: self
                .tasks
                .into_inner()
                .into_iter()
                .map(Spanned::into_inner)
                .collect(),
            repeats: if is_offline { 1 } else { repeats },
            seed: self.seed.unwrap_or(1),
            jobs: self.jobs.map_or(2, NonZero::get),
            timeout: self.timeout.map_or(900, NonZero::get),
            reruns: self.reruns.unwrap_or(2),
            max_tokens: self.max_tokens.map(NonZero::get).filter(|_| !is_offline),
            max_cost: self
                .max_cost
                .map(Spanned::into_inner)
                .filter(|_| !is_offline),
            path: path.into(),
            project,
            rules,
            arms,
            agents,
            is_offline,
        })
    }
}

fn results_of(path: &Path) -> PathBuf {
    path.with_extension("results")
}

impl Experiment {
    /// `path` is absolute.
    pub fn read(world: &World, path: &Path, mode: Mode) -> Result<Self, Error> {
        let document = world
            .read(path)
            .filter(|file| file.is_utf8() && file.unread_bytes() == 0);
        let text = &document
            .ok_or_else(|| {
                Error::file(
                    path,
                    "it must be a readable file in UTF-8, of at most 8 MiB",
                )
            })?
            .text
            .clone();
        let file = toml::from_str::<File>(text)
            .map_err(|error| (error.span().unwrap_or_default(), error.message().to_owned()));
        let line = |at: usize| {
            text.as_bytes()
                .iter()
                .take(at)
                .filter(|byte| **byte == b'\n')
                .count()
                + 1
        };
        file.and_then(|file| file.checked(world, path, mode))
            .map_err(|(span, message)| Error::Experiment {
                path: world.show(path).into(),
                line: line(span.start),
                message,
            })
    }

    /// Those of the agent with this label, if it is still listed.
    pub fn prices(&self, agent: &str) -> Option<Prices> {
        self.agents.iter().find(|one| one.label() == agent)?.prices
    }

    /// The folder of its raw results and its page.
    pub fn results(&self) -> PathBuf {
        results_of(&self.path)
    }
}
