//! A file's text as Claude Code parts it from its frontmatter, which ends at any three dashes.

use std::sync::Arc;

use inctx_context::skill::Skill;
use inctx_context::{Piece, Reason, Source};
use inctx_files::frontmatter::{self, Repair};
use inctx_files::{Document, Excerpt};

use super::TITLE;
use crate::common::cut_at_dashes;

/// Returns the file without its frontmatter.
pub(super) fn body(document: &Arc<Document>) -> Excerpt {
    Excerpt::starting_at(
        document,
        frontmatter::body_start_at_any_dashes(&document.text),
    )
    .trim()
}

/// Returns the file without its frontmatter and block comments.
pub(super) fn prose(document: &Arc<Document>) -> Excerpt {
    frontmatter::without_comments(
        document,
        frontmatter::body_start_at_any_dashes(&document.text),
    )
}

pub(super) fn skill_body(skill: &Skill) -> Piece {
    Piece::new(Source::SkillBody, body(&skill.document), Reason::Skill)
}

/// Marks a skill's or an agent's entry as cut, if dashes in the frontmatter took some of its description.
pub(super) fn with_dashes_noted(entry: Piece) -> Piece {
    cut_at_dashes(entry, TITLE, Repair::QuoteValuesAndMore)
}
