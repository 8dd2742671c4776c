//! What a harness sends by itself, and what it holds back on purpose, by its model.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use inctx_context::{
    Delivery, Fate, Piece, Pieces, Reason, Source, Step, Via, compare_pieces, play,
};
use inctx_files::{Absence, Cause, Excerpt, World, ranges};
use inctx_harness::Selected;
use inctx_harness::hook::Dialect;

/// A tool shows a file of this size whole on every harness.
const MAX_WHOLE_READ: usize = 8_000;

pub(crate) struct Native {
    pub at_start: Pieces,
    /// What the steps bring.
    pub attached: Pieces,
    refusals: Vec<Absence>,
}

impl Native {
    /// `agent` is the type of a subagent. `steps` happened; `files` are only asked about.
    pub(crate) fn predict(
        world: &World,
        selected: &Selected,
        agent: Option<&str>,
        steps: &[Step],
        files: &[PathBuf],
    ) -> Self {
        let start = |world: &World| selected.start(world);
        let all: Vec<_> = steps
            .iter()
            .cloned()
            .chain(agent.map(|kind| Step::Subagent(kind.into())))
            .collect();
        let timeline = play(world, start, &all);
        let brought = |wanted: Range<usize>| {
            timeline
                .arrivals()
                .filter(move |(at, _)| wanted.contains(at))
                .map(|(_, piece)| piece.clone())
        };
        let first = if agent.is_some() { all.len() } else { 0 };
        let is_whole = |piece: &Arc<Piece>| {
            piece.reason != Reason::Read || piece.text().len() <= MAX_WHOLE_READ
        };

        // A harness says what it holds against a folder's file only when something there is read.
        let mut imagined = world.fresh();
        imagined.targets_exist = true;
        let reads: Vec<_> = files.iter().cloned().map(Step::Read).collect();
        let asked = (!reads.is_empty()).then(|| play(&imagined, start, &reads));
        let on_purpose = |absence: &&Absence| {
            matches!(
                absence.cause,
                Cause::Untrusted | Cause::Excluded | Cause::Blocked
            )
        };
        Self {
            at_start: brought(first..first + 1).collect(),
            attached: brought(1..steps.len() + 1).filter(is_whole).collect(),
            refusals: asked
                .as_ref()
                .unwrap_or(&timeline)
                .absences()
                .iter()
                .filter(on_purpose)
                .cloned()
                .collect(),
        }
    }

    /// Whether the user or the harness keeps it out: itself, a bridge that carries it, or a file that imports it.
    pub(crate) fn withholds(&self, world: &World, dialect: &Dialect, piece: &Arc<Piece>) -> bool {
        let is_refused = |path: &Path| {
            self.refusals
                .iter()
                .any(|refusal| world.real(&refusal.path) == world.real(path))
                || (!piece.is_entry() && (dialect.excludes)(world, path))
        };
        let importers = piece.via.iter().filter_map(|via| {
            if let Via::Import { by, .. } = via {
                Some(&**by)
            } else {
                None
            }
        });
        let refused_files = self
            .refusals
            .iter()
            .filter_map(|refusal| world.read(&refusal.path));
        let carriers: Pieces = refused_files
            .map(|file| Arc::new(Piece::file(Excerpt::whole(&file), Reason::Start)))
            .collect();
        let is_in_project = |path: &Path| path.starts_with(world.root());
        let distrusts_project = self.refusals.iter().any(|refusal| {
            let is_main_file = refusal
                .path
                .parent()
                .is_some_and(|folder| world.cwd.starts_with(folder));
            refusal.cause == Cause::Untrusted && is_in_project(&refusal.path) && is_main_file
        });
        piece.path().into_iter().chain(importers).any(is_refused)
            || compare_pieces(std::slice::from_ref(piece), &carriers)
                .iter()
                .any(|delivery| delivery.fate != Fate::Missing)
            || (distrusts_project && piece.path().is_some_and(is_in_project))
    }
}

/// The parts of each of `meant` that `actual` holds, in whole lines.
pub(crate) fn held(
    meant: &[Arc<Piece>],
    actual: &[Arc<Piece>],
) -> Vec<(Arc<Piece>, Vec<Range<usize>>)> {
    // A list that is short of room for some descriptions is still a list. One with none tells the model nothing.
    let mut entries = actual
        .iter()
        .filter(|piece| piece.source == Source::SkillEntry);
    let lists_only_names =
        entries.all(|entry| entry.cut.as_ref().is_some_and(|cut| cut.kept_bytes == 0));
    let parts = |Delivery {
                     intended,
                     fate,
                     lost,
                     ..
                 }: Delivery| {
        let text = &intended.document()?.text;
        let in_lines = |range: &Range<usize>| {
            let start = text[..text.floor_char_boundary(range.start)]
                .rfind('\n')
                .map_or(0, |at| at + 1);
            let end = text.ceil_char_boundary(range.end);
            start..text[end..].find('\n').map_or(text.len(), |at| end + at)
        };
        let lost: Vec<_> = match fate {
            Fate::Cut if intended.is_entry() => (!lists_only_names).then(Vec::new)?,
            Fate::Cut | Fate::Delivered => lost.iter().map(in_lines).collect(),
            _ => return None,
        };
        let kept = ranges::subtract(std::slice::from_ref(&(0..text.len())), &lost);
        Some((intended, kept))
    };
    compare_pieces(meant, actual)
        .into_iter()
        .filter_map(parts)
        .collect()
}
