//! What becomes of one instruction file on one harness.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use inctx_context::{Piece, Pieces, Reason, Source, Via};
use inctx_files::{Absence, Cause, World, globs};

use crate::{Harness, unread};

#[derive(Clone, Debug)]
pub struct FileFate {
    /// A path that it was found by.
    pub path: PathBuf,
    /// The piece that its author meant this harness to get, if any.
    pub meant: Option<Arc<Piece>>,
    /// What carries it: its own pieces or, if none arrive, one of another file with the same text.
    pub pieces: Pieces,
    pub at_start: bool,
    /// What a cut removes.
    pub lost: Vec<Range<usize>>,
    /// This is set if there are no pieces.
    pub absence: Option<Absence>,
    /// Whether it lies above the repository's root, and is meant for this harness all the same.
    pub is_outer: bool,
}

impl FileFate {
    pub(super) fn absent(path: &Path, absence: Absence) -> Self {
        Self {
            path: path.to_owned(),
            meant: None,
            pieces: Pieces::new(),
            at_start: false,
            lost: Vec::new(),
            absence: Some(absence),
            is_outer: false,
        }
    }

    pub fn cause(&self) -> Option<Cause> {
        self.absence.as_ref().map(|absence| absence.cause)
    }

    /// The piece that a cut shortened, if the cut lost any text.
    pub fn cut_piece(&self) -> Option<&Arc<Piece>> {
        self.pieces
            .iter()
            .find(|piece| piece.cut.is_some() && !self.lost.is_empty())
    }

    pub fn is_skill(&self) -> bool {
        self.path.ends_with("SKILL.md")
            || self
                .pieces
                .iter()
                .any(|piece| piece.source == Source::SkillEntry)
    }

    /// Whether an edit to the repository can get it to `harness` as it is meant.
    pub fn is_mendable(&self, world: &World, harness: &Harness) -> bool {
        if !self.path.starts_with(world.root()) {
            return false;
        }
        match &self.meant {
            Some(meant) if self.cause() == Some(Cause::NotRead) => {
                unread::is_mendable(world, harness, &self.path, meant)
            }
            _ => true,
        }
    }

    pub fn has_lost_its_scope(&self) -> bool {
        let narrows = |via: &Via| matches!(via, Via::Globs(globs) if !globs::cover_all(globs));
        let is_scoped = |meant: &Arc<Piece>| {
            meant.source == Source::File && meant.via.last().is_some_and(narrows)
        };
        self.at_start && self.meant.as_ref().is_some_and(is_scoped)
    }

    /// If only a scoped rule imports it and it loads in every session, returns that rule and the import's line.
    pub fn imported_out_of_scope(&self) -> Option<(&Path, usize)> {
        let via = &self.meant.as_ref()?.via;
        let Via::Import { by, line } = via.last()? else {
            return None;
        };
        let is_scoped = via
            .iter()
            .any(|via| matches!(via, Via::Globs(globs) if !globs::cover_all(globs)));
        let came_by_it = self
            .pieces
            .iter()
            .any(|piece| piece.reason == Reason::Import && piece.trigger.as_ref() == Some(by));
        (is_scoped && came_by_it && self.at_start).then_some((by, *line))
    }

    /// Whether the harness lacks text that it was meant to have, or that it set out to load.
    pub fn is_loss(&self) -> bool {
        match self.cause() {
            None => !self.lost.is_empty(),
            Some(Cause::Unknown) => false,
            Some(Cause::Excluded) if self.is_skill() => false,
            Some(
                Cause::Invalid
                | Cause::OverBudget
                | Cause::TooDeep
                | Cause::Blocked
                | Cause::Outside,
            ) => true,
            Some(_) => self.meant.is_some() || self.is_outer,
        }
    }
}
