//! All that the rules look at, worked out once.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use inctx_context::Source;
use inctx_files::{Document, World};
use inctx_harness::Selected;
use inctx_harness::inventory::Inventory;
use inctx_harness::starts::{Start, survey_starts};
use inctx_harness::survey::Survey;
use inctx_harness::team::{Basis, Team};

use crate::bridgeable::Bridgeable;
use crate::options::Options;
use crate::{Finding, Rule, stale};

/// With fewer folders to start in, a thread saves less time than it takes to read the files again.
const MANY_FOLDERS: usize = 50;

pub(crate) struct Project<'a> {
    pub world: &'a World,
    pub options: Options,
    pub inventory: Inventory,
    pub harnesses: Vec<Checked>,
    /// Whether the harnesses were chosen by the project's files, and not by a person.
    pub is_team_guessed: bool,
    /// This lists each file that is meant for one of the harnesses, or that one of them loads.
    pub documents: Vec<Arc<Document>>,
    /// The `inctx sync` that is for the same harnesses.
    pub sync_command: String,
    pub bridgeable: Bridgeable,
    /// The repository before the change that is being checked.
    pub earlier: Option<&'a World>,
    /// This is false for a past state, whose findings nobody will read.
    pub is_present: bool,
    stale: OnceCell<Vec<Finding>>,
}

pub(crate) struct Checked {
    /// Whether only `AGENTS.md` suggests that the team uses it.
    pub is_guessed: bool,
    /// This survey starts at the root, and has everything that loads on demand.
    pub root: Survey,
    /// The first request from each folder that has instructions of its own, where it loses something.
    pub below: Vec<Start>,
}

impl<'a> Project<'a> {
    pub(crate) fn read(world: &'a World, asked: &[Selected], options: Options) -> Self {
        let inventory = Inventory::of_project(world);
        let team = Team::choose(world, asked, &inventory);
        let holders = inventory.holders(world);
        let folders: BTreeSet<_> = holders.into_iter().map(Path::to_owned).collect();

        let check = |world: &World, selected: &Selected| {
            let mut below = survey_starts(world, selected, &folders);
            below.retain(|start| start.survey.outcomes.values().any(|file| file.is_loss()));
            Checked {
                is_guessed: is_guessed(&team, &inventory, selected),
                root: Survey::of(world, selected, &inventory),
                below,
            }
        };
        let harnesses = if folders.len() < MANY_FOLDERS {
            team.harnesses
                .iter()
                .map(|selected| check(world, selected))
                .collect()
        } else {
            on_threads(world, &team.harnesses, check)
        };

        let mut project = Self::new(world, options, inventory, &team, harnesses);
        if !asked.is_empty() {
            let names: Vec<_> = asked.iter().map(Selected::label).collect();
            project.sync_command += &format!(" --harness {}", names.join(","));
        }
        project
    }

    /// Returns the findings of one of the rules about stale names.
    pub(crate) fn stale(&self, rule: &Rule) -> Vec<Finding> {
        let all = self.stale.get_or_init(|| stale::findings(self));
        all.iter()
            .filter(|finding| finding.rule == rule.name)
            .cloned()
            .collect()
    }

    /// The project as the surveys of one session show it. A mistake in the options is for `check` to report.
    pub(crate) fn surveyed(
        world: &'a World,
        team: &Team,
        inventory: &Inventory,
        surveys: &[Survey],
    ) -> Self {
        let checked = |survey: &Survey| Checked {
            is_guessed: is_guessed(team, inventory, &survey.selected),
            root: survey.clone(),
            below: Vec::new(),
        };
        let options = Options::read(world).unwrap_or_default();
        Self::new(
            world,
            options,
            inventory.clone(),
            team,
            surveys.iter().map(checked).collect(),
        )
    }

    fn new(
        world: &'a World,
        options: Options,
        inventory: Inventory,
        team: &Team,
        harnesses: Vec<Checked>,
    ) -> Self {
        let outcomes = harnesses
            .iter()
            .flat_map(|checked| checked.root.outcomes.values());
        let pieces = outcomes.flat_map(|outcome| outcome.meant.iter().chain(&outcome.pieces));
        let documents = pieces
            .filter(|piece| piece.source != Source::Setting)
            .filter_map(|piece| piece.document());
        let documents = documents.filter(|document| !world.is_bridge(&document.real));
        let documents: BTreeMap<_, _> = documents
            .map(|document| (document.real.as_os_str(), Arc::clone(document)))
            .collect();
        let documents = documents.into_values().collect();
        let is_team_guessed = team.basis == Basis::Found;
        Self {
            world,
            options,
            inventory,
            harnesses,
            is_team_guessed,
            documents,
            sync_command: "inctx sync".into(),
            bridgeable: Bridgeable::default(),
            earlier: None,
            is_present: true,
            stale: OnceCell::new(),
        }
    }
}

/// Checks the first harness on this thread, and each other one on a thread of its own.
fn on_threads(
    world: &World,
    harnesses: &[Selected],
    check: impl Fn(&World, &Selected) -> Checked + Sync,
) -> Vec<Checked> {
    let Some((first, others)) = harnesses.split_first() else {
        return Vec::new();
    };
    let seed = world.seed();
    std::thread::scope(|scope| {
        let mut threads = Vec::new();
        for selected in others {
            threads.push(scope.spawn(|| {
                let world = seed.world();
                (check(&world, selected), world.diagnostics.notes())
            }));
        }
        let mut all = vec![check(world, first)];
        for thread in threads {
            let (checked, notes) = thread
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            world.diagnostics.extend(notes);
            all.push(checked);
        }
        all
    })
}

fn is_guessed(team: &Team, inventory: &Inventory, selected: &Selected) -> bool {
    team.basis == Basis::Found && !inventory.signs.contains(selected.harness.name)
}
