//! What still does not arrive with the bridges in place, and what they make arrive twice.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use inctx_core::internal::{World, plain_text};
use inctx_core::{Piece, Source};
use inctx_harness::bridge::{Bridge, Kind, Way};
use inctx_harness::inventory::is_ignored;
use inctx_harness::survey::Survey;
use inctx_harness::{Harness, Selected};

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

/// A file of the user's that keeps one of these ways from being built.
fn obstacle(stage: &Stage, world: &World, ways: &[Way]) -> Option<String> {
    let refusal = |bridge: &Bridge| {
        stage.refusal(bridge).map(|cause| format!("inctx cannot edit {}: {cause}.", world.show(bridge.at())))
    };
    let link = |bridge: &Bridge| match bridge {
        Bridge::Import { at, .. } | Bridge::Copy { at, .. } if world.is_link(at) && !world.is_bridge(at) => {
            Some(format!("inctx adds no text to {}, which is a link.", world.show(at)))
        }
        _ => None,
    };
    ways.iter().flatten().find_map(refusal).or_else(|| ways.iter().flatten().find_map(link))
}

pub(super) fn missing(stage: &Stage, world: &World, selected: &Selected, view: &View) -> Vec<Missing> {
    let (harness, title) = (selected.harness, selected.harness.title);
    let missing = view.losses.values().map(|loss| {
        let ways = (harness.bridges.ways)(world, &loss.lack);
        let has_way = !ways.is_empty();
        let (why, fix) = match loss.lack.kind {
            Kind::Skill => (loss.why.clone(), loss.fix.clone()),
            _ if has_way && !loss.lack.is_personal && is_ignored(world, &loss.lack.path) => {
                (format!("{} Git ignores it, so inctx makes no copy of it.", loss.why), None)
            }
            _ if !has_way && !loss.lack.globs.is_empty() => {
                (format!("{title} has no rules for some files only."), None)
            }
            _ => (loss.why.clone(), loss.fix.clone()),
        };
        let why = obstacle(stage, world, &ways).map_or(why, |obstacle| format!("{} {obstacle}", loss.why));
        Missing { harness, path: loss.lack.path.clone(), only_from_subfolder: !loss.is_from_root, why, fix }
    });
    missing.collect()
}

pub(super) fn needs_hook(selected: &Selected, survey: &Survey) -> bool {
    let is_scoped = |meant: &Piece| meant.source == Source::File && meant.trigger.is_some();
    let mut later = survey.outcomes.values().filter(|outcome| !outcome.at_start);
    selected.harness.hook.is_some() && later.any(|outcome| outcome.meant.as_deref().is_some_and(is_scoped))
}

/// Each piece that a survey saw arrive, with its words.
fn arrivals(survey: &Survey) -> Vec<(&Piece, String)> {
    let pieces = survey.outcomes.values().flat_map(|outcome| &outcome.pieces);
    let distinct: BTreeMap<_, _> = pieces.map(|piece| (Arc::as_ptr(piece), &**piece)).collect();
    distinct.into_values().map(|piece| (piece, plain_text(piece))).collect()
}

pub(super) fn repeats(selected: &Selected, before: &Survey, after: &Survey) -> Vec<Repeat> {
    let (old, new) = (arrivals(before), arrivals(after));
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
                let is_the_skill = || piece.source == meant.source && piece.sha256() == meant.sha256();
                if meant.source == Source::File {
                    !piece.is_entry() && text.contains(&words) && !is_for_another_folder(piece)
                } else {
                    is_the_skill()
                }
            };
            arrivals.iter().filter(carries).filter_map(|(piece, _)| Some(piece.path()?.to_owned())).collect()
        };
        let mut now = carriers(&new);
        now.sort();
        let path = meant.path()?.to_owned();
        let is_new = now.len() > 1 && now.len() > carriers(&old).len();
        is_new.then(|| Repeat { harness: selected.harness, path, carriers: now, tokens: meant.tokens() })
    };
    after.outcomes.values().filter_map(|outcome| outcome.meant.as_ref()).filter_map(repeat).collect()
}
