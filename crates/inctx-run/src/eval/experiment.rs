//! An experiment: its agents, arms and tasks.

use std::path::{Path, PathBuf};

use inctx_harness::Harness;
use inctx_harness::launch::Launcher;
use serde::Deserialize;
use toml::Spanned;

pub use super::arms::Arm;
use super::arms::{Kind, Place, Rules};
pub use super::behaviour::Behaviour;
pub use super::record::Prices;

pub struct Agent {
    pub harness: &'static Harness,
    pub(super) launcher: &'static Launcher,
    pub model: Option<String>,
    pub prices: Option<Prices>,
    pub(super) uses_subscription: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Task {
    pub name: String,
    pub prompt: String,
    /// The project is as of this commit, but for its instruction files.
    pub from: Option<Spanned<String>>,
    pub setup: Option<String>,
    pub check: Spanned<String>,
    #[serde(default)]
    pub behaviours: Vec<Spanned<Behaviour>>,
    /// The steps that the scripted model takes.
    #[serde(default)]
    pub offline_steps: Vec<Spanned<String>>,
}

pub struct Experiment {
    pub path: PathBuf,
    pub(super) project: Option<PathBuf>,
    /// These files are left out of every copy of the project.
    pub(super) hidden: Vec<PathBuf>,
    pub(super) rules: Rules,
    /// The first arm is what the others are compared with.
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

impl Agent {
    pub fn label(&self) -> String {
        match &self.model {
            Some(model) => format!("{} {model}", self.harness.name),
            None => self.harness.name.into(),
        }
    }

    /// Returns whether the agent's harness has the place that an arm puts its text in.
    pub(super) fn can_express(&self, arm: &Arm) -> bool {
        match arm.kind {
            Kind::Placed(Place::SystemPrompt) => self.launcher.headless.takes_system,
            Kind::Placed(Place::PathRule) => self.harness.can_have_path_rules(),
            _ => !arm.is_skill() || self.harness.can_have_project_skills(),
        }
    }
}

pub(super) fn results_of(path: &Path) -> PathBuf {
    path.with_extension("results")
}

impl Experiment {
    /// Returns the prices of the agent with this label, if it is still listed.
    pub fn prices(&self, agent: &str) -> Option<Prices> {
        self.agents.iter().find(|one| one.label() == agent)?.prices
    }

    /// Returns the folder of the raw results and the page.
    pub fn results(&self) -> PathBuf {
        results_of(&self.path)
    }
}
