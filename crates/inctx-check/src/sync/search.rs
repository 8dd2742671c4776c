//! Tries a harness's alternatives against its model, and keeps those that work.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::PathBuf;

use inctx_edit::Lock;
use inctx_files::World;
use inctx_harness::Selected;
use inctx_harness::bridge::{Bridge, BridgeSet, Kind, MissingSource};

use super::plan::Plan;
use super::reach;
use super::view::{Stage, View};

/// A bridge can hide another file, whose own bridge brings its imports, five levels deep, each with a few alternatives.
const MAX_ROUNDS: usize = 24;

/// Each try plans the whole team again, so only the bridges that cost the most get one.
const MAX_ALTERNATIVES: usize = 3;

/// Returns the bridges for the whole team.
///
/// One harness's bridge may be read by another, which then gets the text twice in every request. Such a bridge gives
/// way to any other that loses nothing and repeats less.
pub(super) fn best_plan(stage: &Stage, lock: &Lock, team: &[Selected]) -> Plan {
    let plan_without = |avoided: &BTreeSet<PathBuf>| {
        team.iter().fold(Plan::default(), |plan, selected| {
            bridged(stage, lock, selected, avoided, plan)
        })
    };
    let losses = |plan: &Plan| {
        let (world, _) = stage.with(plan);
        team.iter()
            .map(|selected| stage.view(&world, selected).total())
            .collect::<Vec<_>>()
    };
    let mut avoided = BTreeSet::new();
    let mut plan = plan_without(&avoided);
    let mut repeats = reach::repeats_at_start(stage, &plan, team);
    for path in repeats.costliest_first().into_iter().take(MAX_ALTERNATIVES) {
        let mut trial_avoids = avoided.clone();
        trial_avoids.insert(path);
        let trial = plan_without(&trial_avoids);
        let trial_repeats = reach::repeats_at_start(stage, &trial, team);
        // A generated file's header is no reason to prefer it to a link, so the gain must be a real one.
        if trial_repeats.tokens * 10 < repeats.tokens * 9
            && losses(&trial)
                .iter()
                .zip(losses(&plan))
                .all(|(with_trial, before)| *with_trial <= before)
        {
            avoided = trial_avoids;
            plan = trial;
            repeats = trial_repeats;
        }
    }
    plan
}

/// Returns `start` with the bridges for one more harness, none of them at an `avoided` path.
fn bridged(
    stage: &Stage,
    lock: &Lock,
    selected: &Selected,
    avoided: &BTreeSet<PathBuf>,
    start: Plan,
) -> Plan {
    let harness = selected.harness;
    let look = |plan: &Plan| {
        let (world, blocked) = stage.with(plan);
        (stage.view(&world, selected), world, blocked)
    };
    let (mut view, mut world, _) = look(&start);
    let unaided = view.total();
    let mut plan = start.clone();
    let is_open =
        |bridge: &Bridge| !avoided.contains(bridge.at()) && stage.ground.obstacle(bridge).is_none();
    let mut kept = standing_links(&world, lock, selected, &view);
    kept.retain(is_open);
    if !kept.is_empty() {
        plan.add(harness, &kept);
        (view, world, _) = look(&plan);
    }

    let mut tried: BTreeMap<OsString, Vec<BridgeSet>> = BTreeMap::new();
    for _ in 0..MAX_ROUNDS {
        // The next alternative for every loss is tried at once, since a repository may have thousands.
        let mut losses: Vec<_> = view
            .losses
            .iter()
            .filter(|(_, loss)| !loss.follows_importer)
            .collect();
        losses.sort_by_key(|(_, loss)| loss.source.kind);
        let mut trial = plan.clone();
        let mut attempts = Vec::new();
        for (real, loss) in losses {
            let tried = tried.entry(real.clone()).or_default();
            let fits = |bridge: &Bridge| trial.has_room_for(bridge) && is_open(bridge);
            let mut alternatives = (harness.bridges.alternatives)(&world, &loss.source).into_iter();
            if let Some(bridge_set) = alternatives
                .find(|bridge_set| !tried.contains(bridge_set) && bridge_set.iter().all(fits))
            {
                trial.add(harness, &bridge_set);
                tried.push(bridge_set.clone());
                attempts.push((real.clone(), bridge_set));
            }
        }
        if attempts.is_empty() {
            break;
        }
        let (after, after_world, blocked) = look(&trial);
        let blocked: BTreeSet<_> = blocked.iter().map(|path| &**path).collect();
        let is_blocked = |bridge: &Bridge| {
            blocked
                .range(bridge.at()..)
                .next()
                .is_some_and(|path| path.starts_with(bridge.at()))
        };
        let count = attempts.len();
        attempts.retain(|(real, bridge_set)| {
            after.count(real) < view.count(real) && !bridge_set.iter().any(is_blocked)
        });
        for (_, bridge_set) in &attempts {
            plan.add(harness, bridge_set);
        }
        if attempts.len() == count {
            view = after;
            world = after_world;
        } else if !attempts.is_empty() {
            (view, world, _) = look(&plan);
        }
    }
    if view.total() > unaided { start } else { plan }
}

/// Links to `AGENTS.md` that an earlier run made. What needed one may be one person's file, such as `CLAUDE.local.md`,
/// and a teammate's run must not take the link away.
fn standing_links(world: &World, lock: &Lock, selected: &Selected, view: &View) -> BridgeSet {
    let arriving = view
        .root
        .outcomes
        .iter()
        .filter(|(real, _)| view.count(real) == 0);
    let files = arriving
        .filter_map(|(_, outcome)| MissingSource::of(world, outcome))
        .filter(|source| source.kind == Kind::File);
    let bridges = files
        .flat_map(|source| (selected.harness.bridges.alternatives)(world, &source))
        .flatten();
    bridges
        .filter(|bridge| matches!(bridge, Bridge::Link { at, .. } if lock.has_link(at) && !world.holds_file(at)))
        .collect()
}
