//! What still does not arrive with the bridges in place, and what they make arrive twice.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use inctx_context::{Piece, Source, plain_text};
use inctx_files::World;
use inctx_harness::bridge::{Bridge, BridgeSet, Kind};
use inctx_harness::inventory::Inventory;
use inctx_harness::survey::Survey;
use inctx_harness::{Harness, Selected};

use super::plan::Plan;
use super::view::{Stage, View};

pub struct Missing {
    pub harness: &'static Harness,
    pub path: PathBuf,
    /// Whether only a session that starts below the root lacks it.
    pub only_from_subfolder: bool,
    pub why: String,
    pub fix: Option<String>,
}

pub struct Repeat {
    pub harness: &'static Harness,
    pub path: PathBuf,
    /// The files that carry it.
    pub carriers: Vec<PathBuf>,
    pub tokens: usize,
}

pub(super) fn missing(
    stage: &Stage,
    world: &World,
    selected: &Selected,
    view: &View,
) -> Vec<Missing> {
    let harness = selected.harness;
    let mut missing = Vec::new();
    for loss in view.losses.values() {
        let alternatives: Vec<BridgeSet> = (harness.bridges.alternatives)(world, &loss.source);
        let mut why = loss.why.clone();
        let mut fix = loss.fix.clone();
        let obstacle = alternatives
            .iter()
            .flatten()
            .find_map(|bridge| Some((bridge, stage.ground.obstacle(bridge)?)));
        let link = alternatives.iter().flatten().find(|bridge| {
            let adds_text = matches!(bridge, Bridge::Import { .. } | Bridge::Copy { .. });
            adds_text && world.is_link(bridge.at()) && !world.is_bridge(bridge.at())
        });
        if let Some((bridge, obstacle)) = obstacle {
            why = format!("{why} {}", obstacle.sentence(world, bridge));
            fix = obstacle.fix().map(str::to_owned);
        } else if let Some(link) = link {
            why = format!(
                "{why} inctx adds no text to {}, which is a link.",
                world.show(link.at())
            );
        } else if alternatives.is_empty()
            && loss.source.kind != Kind::Skill
            && !loss.source.globs.is_empty()
        {
            why = format!("{} has no rules for some files only.", harness.title);
            fix = None;
        }
        let path = loss.source.path.clone();
        missing.push(Missing {
            harness,
            path,
            only_from_subfolder: !loss.is_from_root,
            why,
            fix,
        });
    }
    missing
}

/// The text that a plan makes the team's harnesses get more than once in their first request.
#[derive(Default)]
pub(super) struct RepeatsAtStart {
    pub tokens: usize,
    by_bridge: BTreeMap<PathBuf, usize>,
}

impl RepeatsAtStart {
    pub(super) fn costliest_first(&self) -> Vec<PathBuf> {
        let mut bridges: Vec<_> = self.by_bridge.keys().cloned().collect();
        bridges.sort_by_key(|path| std::cmp::Reverse(self.by_bridge[path]));
        bridges
    }
}

pub(super) fn repeats_at_start(stage: &Stage, plan: &Plan, team: &[Selected]) -> RepeatsAtStart {
    let mut all = RepeatsAtStart::default();
    let (world, _) = stage.with(plan);
    let first_request =
        |world: &World, selected| Survey::of(world, selected, &Inventory::default());
    for selected in team {
        for repeat in repeats(
            selected,
            &first_request(&stage.ground.world, selected),
            &first_request(&world, selected),
        ) {
            all.tokens += repeat.tokens * (repeat.carriers.len() - 1);
            for carrier in repeat
                .carriers
                .into_iter()
                .filter(|carrier| plan.has(carrier))
            {
                *all.by_bridge.entry(carrier).or_default() += repeat.tokens;
            }
        }
    }
    all
}

pub(super) fn needs_hook(selected: &Selected, survey: &Survey) -> bool {
    let is_scoped = |meant: &Piece| meant.source == Source::File && meant.trigger.is_some();
    let mut later = survey.outcomes.values().filter(|outcome| !outcome.at_start);
    selected.harness.hook.is_some()
        && later.any(|outcome| outcome.meant.as_deref().is_some_and(is_scoped))
}

/// Returns each piece that a survey saw arrive, with its words.
fn arrivals(survey: &Survey) -> Vec<(&Piece, String)> {
    let pieces = survey.outcomes.values().flat_map(|outcome| &outcome.pieces);
    let distinct: BTreeMap<_, _> = pieces.map(|piece| (Arc::as_ptr(piece), &**piece)).collect();
    distinct
        .into_values()
        .map(|piece| (piece, plain_text(piece)))
        .collect()
}

pub(super) fn repeats(selected: &Selected, before: &Survey, after: &Survey) -> Vec<Repeat> {
    let old = arrivals(before);
    let new = arrivals(after);
    let repeat = |meant: &Arc<Piece>| {
        let words = plain_text(meant);
        // Two folders may have the same text, each for its own files.
        let is_for_another_folder = |piece: &Piece| {
            piece.trigger.is_some()
                && meant.trigger.is_some()
                && piece.trigger != meant.trigger
                && piece.real_path() != meant.real_path()
                && piece.sha256() == meant.sha256()
        };
        let carriers = |arrivals: &[(&Piece, String)]| -> Vec<PathBuf> {
            let carries = |(piece, text): &&(&Piece, String)| {
                let is_the_skill =
                    || piece.source == meant.source && piece.sha256() == meant.sha256();
                if meant.source == Source::File {
                    !piece.is_entry() && text.contains(&words) && !is_for_another_folder(piece)
                } else {
                    is_the_skill()
                }
            };
            arrivals
                .iter()
                .filter(carries)
                .filter_map(|(piece, _)| Some(piece.path()?.to_owned()))
                .collect()
        };
        let mut now = carriers(&new);
        now.sort();
        let path = meant.path()?.to_owned();
        let is_new = now.len() > 1 && now.len() > carriers(&old).len();
        is_new.then(|| Repeat {
            harness: selected.harness,
            path,
            carriers: now,
            tokens: meant.tokens(),
        })
    };
    after
        .outcomes
        .values()
        .filter_map(|outcome| outcome.meant.as_ref())
        .filter_map(repeat)
        .collect()
}
