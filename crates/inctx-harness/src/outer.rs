//! Instruction files in the folders above the repository's root, such as a superproject's.
//!
//! The reference rules stop at the root, so the hook and `sync` never deliver these files. A harness that lacks one
//! has still lost it.

use std::path::Path;
use std::sync::Arc;

use inctx_context::{Piece, Pieces, Reason};
use inctx_files::layout::{Activation, FoundKind, STANDARD};
use inctx_files::{Absence, Cause, World, frontmatter};

use crate::common::git;
use crate::{Harness, REFERENCE};

/// Returns the files above the root that are meant for every session of `harness` below them.
pub(crate) fn meant(world: &World, harness: &Harness) -> Pieces {
    if harness.name == REFERENCE.name {
        return Pieces::new();
    }
    // The checkout around a worktree has only another version of the worktree's own files.
    let checkout = git::enclosing_checkout(world).filter(|main| !git::is_bare(world, main));
    let mut pieces = Pieces::new();
    for folder in world.root().ancestors().skip(1) {
        // The home folder's files are the user's, and each harness has its own place for those.
        if folder == world.home
            || checkout
                .as_ref()
                .is_some_and(|main| folder.starts_with(main))
        {
            continue;
        }
        for found in STANDARD
            .find(world, folder)
            .into_iter()
            .chain(harness.own.find(world, folder))
        {
            if found.activation != Activation::Always || found.kind == FoundKind::Skill {
                continue;
            }
            let Some(document) = world.read(&found.path) else {
                continue;
            };
            let text = frontmatter::prose(&document);
            if !text.is_blank() {
                pieces.push(Arc::new(Piece::file(text, Reason::Start)));
            }
        }
    }
    pieces
}

/// Returns the absence of such a file that `harness` had no word on.
pub(crate) fn absence(world: &World, harness: &Harness, path: &Path) -> Absence {
    let top = if world.git_root.is_some() {
        "the repository's root"
    } else {
        "the working folder"
    };
    let why = format!(
        "It lies above {top}, and {} does not read it from there.",
        harness.title
    );
    let fix = format!(
        "Copy what applies here into the AGENTS.md in {top}, or start in the folder that it is for."
    );
    Absence::new(path, Cause::NotRead, why).fix(fix)
}
